#include "collect/bpf/file_slots.h"

enum {
	/* For the names of all tenants together. */
	MAX_NAME_BYTES = 3 << 20,
	/* A hook may still be adding to a slot as its claim is voided, so it is read once more. */
	TENANT_SAMPLES = 2,
};

struct tenant {
	struct owner owner;
	uint16_t samples;
	bool merged; /* With no name, it is (other) rather than (unattributed). */
	struct file_name name;
};

struct file_mirror {
	struct file_counts taken;
	uint64_t claims;
	struct tenant *tenant; /* Growth without one is (other). */
};

/* What stands for the unknown start of a path. */
static const char *const prefixes[] = {
	[PATH_CUT] = "...",
	[PATH_WHOLE] = "",
	[PATH_UNMOUNTED] = "(unmounted)",
};

int file_slots_init(struct file_slots *slots)
{
	slots->own_pid = getpid();
	slots->mirrors = calloc(slots->count, sizeof(*slots->mirrors));
	return slots->mirrors ? 0 : -ENOMEM;
}

static void evict(struct file_slots *slots, struct file_mirror *mirror)
{
	if (mirror->tenant)
		slots->name_bytes -= mirror->tenant->name.size;
	free(TAKE(mirror->tenant));
}

static void spell(const struct file_claim *claim, struct file_name *name)
{
	char *next = stpcpy(name->text, prefixes[claim->form]);
	size_t prefix_size = next - name->text;

	for (const char *end = claim->names + claim->size; end > claim->names;) {
		const char *start = memrchr(claim->names, '\0', end - 1 - claim->names);
		start = start ? start + 1 : claim->names;
		*next++ = '/';
		next = mempcpy(next, start, end - 1 - start);
		end = start;
	}
	*next++ = '\0';
	name->size = next - name->text;
	name->mount_size = claim->form == PATH_CUT
				   ? 0
				   : MAX(prefix_size + claim->size - claim->size_in_mount, 1);
}

static bool is_excluded(const struct exclusions *list, enum path_form form, const char *path)
{
	/* A glob might have matched the part that is missing. */
	return list && list->globs.count && (form != PATH_WHOLE || exclusions_match(list, path));
}

static struct tenant *new_tenant(struct file_slots *slots, const struct file_claim *claim)
{
	bool known = claim->form != PATH_UNKNOWN && claim->size;
	union {
		struct file_name name;
		char room[sizeof(*claim)];
	} path;

	path.name = (struct file_name){0};
	if (known && slots->name_bytes < MAX_NAME_BYTES) {
		spell(claim, &path.name);
		if (is_excluded(slots->into->exclusions, claim->form, path.name.text))
			path.name.size = 0;
	}

	struct tenant *tenant = malloc(sizeof(*tenant) + path.name.size);
	if (!tenant)
		return NULL;
	*tenant = (struct tenant){.owner = claim->owner, .merged = known};
	memcpy(&tenant->name, &path, sizeof(path.name) + path.name.size);
	slots->name_bytes += path.name.size;
	return tenant;
}

/* Charges the tenant with a slot's growth. */
static int settle(struct file_slots *slots, struct file_mirror *mirror,
		  const struct file_counts *now)
{
	const struct tenant *tenant = mirror->tenant;
	struct resource *process = &resource_other;
	struct file_counts growth;

	for (size_t way = 0; way < COUNT_OF(now->bytes); way++) {
		growth.bytes[way] = now->bytes[way] - mirror->taken.bytes[way];
		growth.calls[way] = now->calls[way] - mirror->taken.calls[way];
	}
	mirror->taken = *now;
	/* Its readings of /proc and /sys would be most of what an idle host's recorder stores. */
	if (tenant && tenant->owner.pid == slots->own_pid)
		growth.bytes[0] = growth.calls[0] = 0;
	if (!(growth.bytes[0] | growth.bytes[1] | growth.calls[0] | growth.calls[1]))
		return 0;

	if (tenant)
		TRY(identities_owner(&slots->into->identities, &tenant->owner, &process));
	if (tenant && tenant->name.size)
		return file_tally_add(&slots->tally, process, &tenant->name, &growth);
	return file_tally_add_nameless(&slots->tally, process,
				       !tenant || tenant->merged ? &resource_other : NULL, &growth);
}

int file_slots_hand_over(struct file_slots *slots, const struct file_claim *claim)
{
	struct file_mirror *mirror = &slots->mirrors[claim->slot];

	TRY(settle(slots, mirror, &claim->before));
	evict(slots, mirror);
	mirror->claims = claim->claims;
	mirror->tenant = new_tenant(slots, claim);
	return mirror->tenant ? 0 : -ENOMEM;
}

int file_slots_read(struct file_slots *slots)
{
	for (size_t i = 0; i < slots->count; i++) {
		const struct file_slot *slot = &slots->mapped[i];
		struct file_mirror *mirror = &slots->mirrors[i];
		struct file_counts now = *(const volatile struct file_counts *)&slot->counts;

		/* If a claim is still in the ring, some of the growth may be the next tenant's. */
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (__atomic_load_n(&slot->claims, __ATOMIC_RELAXED) != mirror->claims)
			continue;
		if (memcmp(&now, &mirror->taken, sizeof(now)) != 0)
			TRY(settle(slots, mirror, &now));
		if (mirror->tenant && ++mirror->tenant->samples == TENANT_SAMPLES)
			evict(slots, mirror);
	}
	return 0;
}

void file_slots_free(struct file_slots *slots)
{
	for (size_t i = 0; slots->mirrors && i < slots->count; i++)
		evict(slots, &slots->mirrors[i]);
	free(slots->mirrors);
	file_tally_free(&slots->tally);
}
