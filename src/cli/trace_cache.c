/*
 * The cache behind --trace holds one small store for each trace, named by a digest of the files'
 * identities and of totup's own. An entry appears and disappears by a rename. Users share a lock on
 * the folder, and whoever finds it free afterwards trims the cache.
 */
#include <dirent.h>
#include <fcntl.h>
#include <fts.h>

#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/arena.h"
#include "cli/interrupt.h"
#include "cli/traces.h"
#include "import/spool.h"
#include "store/reader.h"

enum {
	MAX_ENTRIES = 32,
	MAX_IDLE_S = 30 * 24 * 3600,
};

#define MAX_BYTES (INT64_C(2) << 30)
/* A file can change again within one tick of its filesystem's clock, and keep its times. */
#define FINE_TICK_NS (20 * NS_PER_MS)
#define COARSE_TICK_NS (2 * NS_PER_S)

struct survey {
	XXH128_hash_t digest;
	int64_t bytes;
	int64_t settled_ns; /* A change after this will show. */
	bool unsteady;	    /* Something is not a file, or has no size, as in tracefs. */
};

static int64_t timespec_ns(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * NS_PER_S + time.tv_nsec);
}

/* Adds a file, or all files in a tree. Their order does not matter. */
static void survey_add(struct survey *survey, const char *path)
{
	FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);

	survey->unsteady |= !walk;
	for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (entry->fts_info != FTS_F) {
			survey->unsteady |= entry->fts_level == 0 && entry->fts_info != FTS_D &&
					    entry->fts_info != FTS_DP;
			continue;
		}
		const struct stat *file = entry->fts_statp;
		int64_t changed_ns = timespec_ns(file->st_ctim);
		uint64_t identity[] = {file->st_dev, file->st_ino, file->st_size,
				       timespec_ns(file->st_mtim), changed_ns};
		XXH128_hash_t hash = XXH3_128bits(identity, sizeof(identity));

		survey->digest.low64 += hash.low64;
		survey->digest.high64 += hash.high64;
		survey->bytes += file->st_size;
		survey->unsteady |= entry->fts_level == 0 && !file->st_size;
		survey->settled_ns =
			MAX(survey->settled_ns,
			    changed_ns + (file->st_ctim.tv_nsec ? FINE_TICK_NS : COARSE_TICK_NS));
	}
	if (walk)
		fts_close(walk);
}

/* The entry's path, or NULL if the input cannot be known again. */
static const char *entry_path(struct arena *arena, const char *cache,
			      const struct trace_places *places)
{
	struct survey survey = {0};

	VECTOR_EACH(place, &places->list) {
		VECTOR_EACH(path, &place->paths) {
			if (strcmp(*path, "-") == 0)
				return NULL;
			survey_add(&survey, *path);
		}
	}
	int64_t wait_ns = survey.settled_ns - clock_read_ns(CLOCK_REALTIME);
	/* A time far in the future is another machine's clock, which says nothing of the tick. */
	if (survey.unsteady || (wait_ns > FINE_TICK_NS && wait_ns <= COARSE_TICK_NS))
		return NULL;
	if (wait_ns > 0 && wait_ns <= FINE_TICK_NS)
		usleep(wait_ns / NS_PER_US);
	survey_add(&survey, "/proc/self/exe");
	return arena_printf(arena, "%s/%016" PRIx64 "%016" PRIx64, cache, survey.digest.high64,
			    survey.digest.low64);
}

/* Gives the locked folder, or a negative number if there is none that is ours alone. */
static int cache_open(struct arena *arena, const char **path)
{
	const char *cache_home = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");
	struct stat status;

	*path = cache_home && *cache_home ? arena_printf(arena, "%s/totup/traces", cache_home)
		: home && *home		  ? arena_printf(arena, "%s/.cache/totup/traces", home)
					  : NULL;
	if (!*path || file_make_folders(*path) < 0)
		return -1;
	int fd = open(*path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
	    !(status.st_mode & (S_IWGRP | S_IWOTH)) && flock(fd, LOCK_SH) == 0)
		return fd;
	fd_close(&fd);
	return -1;
}

struct entry {
	const char *path;
	int64_t used_ns;
};

static int latest_first(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)b)->used_ns, ((const struct entry *)a)->used_ns);
}

static int is_entry(const struct dirent *entry)
{
	return strncmp(entry->d_name, "new-", 4) == 0 ||
	       strspn(entry->d_name, "0123456789abcdef") == 32;
}

/* Half an entry must never stand under its name. */
static void evict(struct arena *arena, const char *cache, const char *path)
{
	const char *doomed = arena_printf(arena, "%s/new-doomed", cache);

	if (doomed && (strcmp(path, doomed) == 0 ||
		       (file_remove_tree(doomed) == 0 && rename(path, doomed) == 0)))
		file_remove_tree(doomed);
}

/* Keeps the latest entry whatever its size. With the lock to ourselves, a new one is a leftover. */
static void cache_trim(struct arena *arena, const char *cache)
{
	CLEANUP(vector_free) VECTOR(struct entry) entries = {0};
	CLEANUP(mem_free) struct dirent **names = NULL;
	struct survey kept = {0};
	struct stat status;

	for (int i = scandir(cache, &names, is_entry, NULL); i-- > 0; free(names[i])) {
		const char *path = arena_printf(arena, "%s/%s", cache, names[i]->d_name);
		if (path && *names[i]->d_name == 'n')
			evict(arena, cache, path);
		else if (path && stat(path, &status) == 0)
			vector_push(&entries, (struct entry){path, timespec_ns(status.st_mtim)});
	}
	vector_sort(&entries, latest_first);
	for (size_t i = 0; i < entries.count; i++) {
		const struct entry *entry = &entries.items[i];
		survey_add(&kept, entry->path);
		if (i && (i >= MAX_ENTRIES || kept.bytes > MAX_BYTES ||
			  entry->used_ns < entries.items->used_ns - MAX_IDLE_S * NS_PER_S))
			evict(arena, cache, entry->path);
	}
}

static char *make_folder(struct arena *arena, const char *parent, const char *prefix)
{
	char *pattern = arena_printf(arena, "%s/%s-XXXXXX", parent, prefix);

	return pattern ? mkdtemp(pattern) : NULL;
}

int cli_add_trace(struct store_reader *reader, const char *path, struct error *err)
{
	CLEANUP(trace_places_free) struct trace_places places = {0};
	CLEANUP(arena_free) struct arena arena = {0};
	const char *cache;

	TRY(import_find(path, &places, err));
	CLEANUP(fd_close) int lock = cache_open(&arena, &cache);
	const char *entry = lock >= 0 ? entry_path(&arena, cache, &places) : NULL;
	if (entry && access(entry, F_OK) == 0) {
		utimensat(AT_FDCWD, entry, NULL, 0);
		const struct intern *warnings = &store_reader_source(reader)->warnings;
		size_t before = warnings->list.count;
		if (store_reader_add(reader, entry, NULL, err) == 0 &&
		    warnings->list.count == before)
			return 0;
		evict(&arena, cache, entry);
	}

	DEFER_INTERRUPTS;
	const char *folder = (lock >= 0 ? make_folder(&arena, cache, "new") : NULL)
				     ?: make_folder(&arena, spool_folder(), "totup");
	if (!folder)
		return error_system(
			err,
			"cannot make a folder for the import under $XDG_CACHE_HOME or $TMPDIR");
	/* The reader maps what it adds, so the files may move or go at once. */
	int status = cli_import(&(struct import_request){.store = folder}, &places, err)
			     ?: store_reader_add(reader, folder, NULL, err);
	if (status < 0 || !entry || rename(folder, entry) < 0)
		file_remove_tree(folder);
	if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
		cache_trim(&arena, cache);
	return status;
}
