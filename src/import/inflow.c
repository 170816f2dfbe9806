#include "import/inflow.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "import/importer.h"

enum {
	CHUNK_BYTES = 1 << 17,
	ANY_ZLIB_HEADER = MAX_WBITS + 32,
};

struct inflow {
	int fd;
	const volatile sig_atomic_t *cancelled;
	struct cursor raw;
	uint64_t raw_total;
	bool raw_ended;
	bool deflated;
	bool between_frames;
	z_stream zlib;
	ZSTD_DStream *zstd;
	const char *damage;
	size_t head_size;
	size_t head_read;
	uint8_t head[IMPORT_PROBE_BYTES];
	uint8_t chunk[CHUNK_BYTES];
};

static ssize_t read_raw(struct inflow *inflow, void *out, size_t room, struct error *err)
{
	ssize_t got = inflow->raw_ended ? 0 : -1;

	while (got < 0) {
		if (inflow->cancelled && *inflow->cancelled)
			return error_set(err, -EINTR, "interrupted");
		if ((got = read(inflow->fd, out, room)) < 0 && errno != EINTR)
			return error_system(err, "cannot read");
	}
	inflow->raw_ended = got == 0;
	inflow->raw_total += got;
	return got;
}

/* Each unpacks what it can of the input at hand, and gives the size of the output. */
static size_t inflate_some(struct inflow *inflow, void *out, size_t room)
{
	z_stream *zlib = &inflow->zlib;

	if (inflow->between_frames && cursor_left(&inflow->raw))
		inflateReset(zlib);
	zlib->next_in = inflow->raw.at;
	zlib->avail_in = MIN(cursor_left(&inflow->raw), CHUNK_BYTES);
	zlib->next_out = out;
	zlib->avail_out = MIN(room, INT32_MAX);
	int status = inflate(zlib, Z_NO_FLUSH);
	inflow->raw.at = zlib->next_in;
	inflow->between_frames = status == Z_STREAM_END;
	if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
		inflow->damage = zlib->msg ?: "the compressed data is damaged";
	return zlib->next_out - (uint8_t *)out;
}

static size_t unzstd_some(struct inflow *inflow, void *out, size_t room)
{
	ZSTD_inBuffer input = {.src = inflow->raw.at, .size = cursor_left(&inflow->raw)};
	ZSTD_outBuffer output = {.dst = out, .size = room};
	size_t status = ZSTD_decompressStream(inflow->zstd, &output, &input);

	inflow->raw.at += input.pos;
	if (input.pos || output.pos)
		inflow->between_frames = status == 0;
	if (ZSTD_isError(status))
		inflow->damage = ZSTD_getErrorName(status);
	return output.pos;
}

static ssize_t unpack(struct inflow *inflow, void *out, size_t room, struct error *err)
{
	if (!inflow_is_packed(inflow)) {
		size_t size = MIN(room, cursor_left(&inflow->raw));
		if (!size)
			return read_raw(inflow, out, room, err);
		memcpy(out, cursor_take(&inflow->raw, size), size);
		return size;
	}
	while (!inflow->damage) {
		size_t made = inflow->zstd ? unzstd_some(inflow, out, room)
					   : inflate_some(inflow, out, room);
		if (made)
			return made;
		if (cursor_left(&inflow->raw) || inflow->damage)
			continue;
		ssize_t got = read_raw(inflow, inflow->chunk, sizeof(inflow->chunk), err);
		if (got == 0 && !inflow->between_frames)
			inflow->damage = "the compressed data is cut short";
		if (got <= 0)
			return got;
		inflow->raw = cursor_over(inflow->chunk, got);
	}
	return 0;
}

static bool begins_with(const struct cursor *in, const char *magic, size_t size)
{
	return cursor_left(in) >= size && memcmp(in->at, magic, size) == 0;
}

static int choose_decoder(struct inflow *inflow, struct error *err)
{
	/* `atrace -z` prints a line or two, and then a zlib stream. */
	static const char atrace[] = "TRACE:\n\x78";
	struct cursor *raw = &inflow->raw;
	const uint8_t *marker = memmem(raw->at, MIN(cursor_left(raw), 64), atrace, strlen(atrace));
	bool zlib = marker && marker + sizeof(atrace) <= raw->end &&
		    (0x7800 + marker[strlen(atrace)]) % 31 == 0 && marker[strlen(atrace)] != ' ';

	if (zlib)
		raw->at = marker + strlen(atrace) - 1;
	if (zlib || begins_with(raw, "\x1f\x8b\x08", 3)) {
		inflow->deflated = inflateInit2(&inflow->zlib, ANY_ZLIB_HEADER) == Z_OK;
		return inflow->deflated ? 0 : error_memory(err);
	}
	/* pzstd begins with a frame that is to be skipped. */
	if (begins_with(raw, "\x28\xb5\x2f\xfd", 4) || begins_with(raw, "\x50\x2a\x4d\x18", 4)) {
		inflow->zstd = ZSTD_createDStream();
		return inflow->zstd ? 0 : error_memory(err);
	}
	return 0;
}

int inflow_open(int fd, struct mapping bytes, const volatile sig_atomic_t *cancelled,
		struct inflow **out, struct error *err)
{
	CLEANUP(inflow_drop) struct inflow *inflow = calloc(1, sizeof(*inflow));
	if (!inflow)
		return error_memory(err);

	inflow->fd = fd;
	inflow->cancelled = cancelled;
	inflow->raw_ended = fd < 0;
	while (!inflow->raw_ended && inflow->raw_total < IMPORT_PROBE_BYTES)
		TRY(read_raw(inflow, inflow->chunk + inflow->raw_total,
			     IMPORT_PROBE_BYTES - inflow->raw_total, err));
	inflow->raw_total = fd < 0 ? bytes.size : inflow->raw_total;
	inflow->raw = cursor_over(fd < 0 ? bytes.bytes : inflow->chunk, inflow->raw_total);
	TRY(choose_decoder(inflow, err));

	for (ssize_t got = 1; got && inflow->head_size < sizeof(inflow->head);
	     inflow->head_size += got)
		TRY(got = unpack(inflow, inflow->head + inflow->head_size,
				 sizeof(inflow->head) - inflow->head_size, err));
	*out = TAKE(inflow);
	return 0;
}

void inflow_drop(struct inflow **inflow)
{
	if (!*inflow)
		return;
	if ((*inflow)->deflated)
		inflateEnd(&(*inflow)->zlib);
	ZSTD_freeDStream((*inflow)->zstd);
	free(TAKE(*inflow));
}

struct mapping inflow_head(const struct inflow *inflow)
{
	return (struct mapping){.bytes = inflow->head, .size = inflow->head_size};
}

ssize_t inflow_read(struct inflow *inflow, void *out, size_t room, struct error *err)
{
	size_t size = MIN(room, inflow->head_size - inflow->head_read);

	if (!size)
		return unpack(inflow, out, room, err);
	memcpy(out, inflow->head + inflow->head_read, size);
	inflow->head_read += size;
	return size;
}

bool inflow_is_packed(const struct inflow *inflow)
{
	return inflow->deflated || inflow->zstd;
}

uint64_t inflow_offset(const struct inflow *inflow)
{
	return inflow->raw_total - cursor_left(&inflow->raw);
}

const char *inflow_damage(const struct inflow *inflow)
{
	return inflow->damage;
}

int inflow_spool(struct inflow *inflow, struct spool *spool, struct error *err)
{
	uint8_t buffer[1 << 16];
	uint64_t used = 0;
	int status = 0;

	spool_init(spool, 0);
	for (ssize_t got;
	     status == 0 && (got = inflow_read(inflow, buffer, sizeof(buffer), err));) {
		TRY(got);
		spool->allowance += (inflow_offset(inflow) - used) * SPOOL_MAX_RATIO;
		used = inflow_offset(inflow);
		status = spool_allow(spool, got) ?: spool_put(spool, buffer, got);
	}
	return spool_finish(spool, status, err);
}
