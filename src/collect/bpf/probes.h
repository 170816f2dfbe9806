/* A BPF object that is built into the program, from opening it to reading its iterators. */
#pragma once

#include <bpf/libbpf.h>

#include "base/bytes.h"
#include "base/error.h"

/* A zeroed one is closed. */
struct probes {
	struct bpf_object *object;
	VECTOR(struct bpf_link *) links;
	struct bpf_link *iterator;
	bool is_contained;  /* The object reads owners, in a pid namespace that hides some. */
	struct btf *kernel; /* Read on demand, and kept until the programs are loaded. */
};

/* Whether this process has the capabilities. The kernel may still refuse. */
bool probes_are_allowed(void);
/* Gives -EPERM, quickly, to a process without the privileges. Maps may then be sized. */
int probes_open(struct probes *probes, const void *image, size_t size, struct error *err);
/* Before attaching: whether the kernel has a name of this BTF_KIND_. */
bool probes_kernel_has(struct probes *probes, const char *name, unsigned kind);
/* Loads and attaches the programs that are not turned off. One of them may be an iterator. */
int probes_attach(struct probes *probes, struct error *err);
/* Attaches one that was loaded and left out. */
int probes_attach_one(struct probes *probes, struct bpf_program *program, struct error *err);
/* Runs the iterator, and replaces the buffer's content with what it wrote. */
int probes_iterate(struct probes *probes, struct buffer *out, struct error *err);
/* How often the kernel has skipped a program because it was already running on that CPU. */
uint64_t probes_missed(const struct probes *probes);
void probes_close(struct probes *probes);
