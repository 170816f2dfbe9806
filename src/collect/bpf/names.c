#include "collect/bpf/names.h"

#include <bpf/bpf.h>

#include "collect/bpf/names_report.h"
#include "collect/bpf/probes.h"

enum { RING_BYTES = 2 << 20 };

static _Alignas(8) const uint8_t image[] = {
#include "collect/names.bpf.inc"
};

struct bpf_names {
	struct collector collector;
	struct witness witness;
	struct probes probes;
	struct ring_buffer *ring;
	int links_fd;
	uint64_t swept_tick;
};

static struct bpf_names *names_of(struct witness *witness)
{
	return (struct bpf_names *)((char *)witness - offsetof(struct bpf_names, witness));
}

/* Writes the path backwards from `end`, and gives its start; NULL if a link is missing. */
static const char *build_path(const struct bpf_names *self, uint64_t key, char *end)
{
	char *start = end;

	*end = '\0';
	for (unsigned depth = 0; depth < CGROUP_MAX_DEPTH; depth++) {
		struct cgroup_link link;
		if (bpf_map_lookup_elem(self->links_fd, &key, &link) < 0)
			break;
		if (!link.parent)
			return start == end ? "/" : start;
		size_t length = strnlen(link.name, sizeof(link.name) - 1);
		start = memcpy(start - length, link.name, length);
		*--start = '/';
		key = link.parent;
	}
	return NULL;
}

static int sweep(struct bpf_names *self, struct error *err)
{
	CLEANUP(buffer_free) struct buffer nothing = {0};

	self->swept_tick = self->collector.into->identities.tick;
	return probes_iterate(&self->probes, &nothing, err);
}

static int name_cgroup(struct witness *witness, uint64_t key)
{
	struct bpf_names *self = names_of(witness);
	struct identities *identities = &self->collector.into->identities;
	char room[CGROUP_MAX_DEPTH * CGROUP_NAME_SIZE + 1];
	struct error ignored;

	const char *path = build_path(self, key, room + sizeof(room) - 1);
	/* Newer cgroups may have pushed it out. */
	if (!path && self->swept_tick != identities->tick && sweep(self, &ignored) == 0)
		path = build_path(self, key, room + sizeof(room) - 1);
	return path ? identities_learn_cgroup(identities, key, path) : 0;
}

static int learn_line(void *context, void *data, size_t size)
{
	struct bpf_names *self = context;
	const struct argv_report *report = data;

	return command_lines_learn(&self->collector.into->identities.lines, &report->owner,
				   report->words, size - sizeof(report->owner));
}

static int catch_up(struct witness *witness)
{
	return ring_buffer__consume(names_of(witness)->ring) < 0 ? -ENOMEM : 0;
}

static int begin(struct collector *collector, struct error *err)
{
	return sweep((struct bpf_names *)collector, err);
}

static int drain(struct collector *collector, struct error *err)
{
	return catch_up(&((struct bpf_names *)collector)->witness) < 0 ? error_memory(err) : 0;
}

static int sample(struct collector *collector, struct span tick, struct error *err)
{
	return drain(collector, err);
}

static void drop(struct collector *collector)
{
	struct bpf_names *self = (struct bpf_names *)collector;

	collector->into->identities.witness = NULL;
	ring_buffer__free(self->ring);
	probes_close(&self->probes);
	free(self);
}

static int attach(struct bpf_names *self, bool with_argv, struct error *err)
{
	static const char *const argv_programs[] = {"argv_at_fork", "argv_at_exec"};

	TRY(probes_open(&self->probes, image, sizeof(image), err));
	struct bpf_object *object = self->probes.object;
	struct bpf_map *ring = bpf_object__find_map_by_name(object, "lines");
	bpf_map__set_max_entries(ring, with_argv ? RING_BYTES : getpagesize());
	for (size_t i = 0; i < COUNT_OF(argv_programs); i++)
		bpf_program__set_autoload(
			bpf_object__find_program_by_name(object, argv_programs[i]), with_argv);
	TRY(probes_attach(&self->probes, err));

	self->links_fd = bpf_object__find_map_fd_by_name(object, "links");
	self->collector.fd = bpf_map__fd(ring);
	self->ring = ring_buffer__new(self->collector.fd, learn_line, self, NULL);
	return self->ring ? 0 : error_system(err, "cannot set up the BPF maps");
}

int bpf_names_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {
		.begin = begin, .drain = drain, .sample = sample, .drop = drop};
	struct bpf_names *self = collector_new(into, &ops, sizeof(*self));
	if (!self)
		return error_memory(err);

	self->witness = (struct witness){.name_cgroup = name_cgroup, .catch_up = catch_up};
	into->identities.witness = &self->witness;
	return collector_hand_over(&self->collector, attach(self, into->identities.with_argv, err),
				   out);
}
