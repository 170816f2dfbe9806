#include "collect/bpf/probes.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define FIRST_PID_NAMESPACE 0xeffffffcU

enum { ITERATOR_READ_BYTES = 32768 };

/* libbpf explains failures only in its log, whose callback takes no context. */
static _Thread_local char first_warning[256];

static int keep_warning(enum libbpf_print_level level, const char *format, va_list args)
{
	if (level == LIBBPF_WARN && !*first_warning) {
		vsnprintf(first_warning, sizeof(first_warning), format, args);
		first_warning[strcspn(first_warning, "\n")] = '\0';
	}
	return 0;
}

static int refusal(struct error *err)
{
	return error_system(err, "the kernel refused the BPF programs (%s)",
			    *first_warning ? first_warning : "libbpf gives no reason");
}

static bool has_capability(unsigned capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[CAP_TO_INDEX(capability)].effective & (1U << capability % 32);
}

bool probes_are_allowed(void)
{
	return has_capability(CAP_SYS_ADMIN) ||
	       (has_capability(CAP_BPF) && has_capability(CAP_PERFMON));
}

static int tell_namespace(struct probes *probes, struct error *err)
{
	struct bpf_map *map = bpf_object__find_map_by_name(probes->object, ".rodata.owner");
	struct stat status;

	if (!map)
		return 0;
	if (stat("/proc/self/ns/pid", &status) < 0)
		return error_system(err, "cannot tell the pid namespace from /proc/self/ns/pid");
	uint32_t inode = status.st_ino == FIRST_PID_NAMESPACE ? 0 : status.st_ino;
	probes->is_contained = inode;
	return bpf_map__set_initial_value(map, &inode, sizeof(inode)) < 0 ? refusal(err) : 0;
}

bool probes_kernel_has(struct probes *probes, const char *name, unsigned kind)
{
	probes->kernel = probes->kernel ?: btf__load_vmlinux_btf();
	return probes->kernel && btf__find_by_name_kind(probes->kernel, name, kind) > 0;
}

static int tell_cast(struct probes *probes, struct error *err)
{
	struct bpf_map *map = bpf_object__find_map_by_name(probes->object, ".rodata.peek");

	if (!map)
		return 0;
	uint32_t can_cast = !getenv("TOTUP_NO_BPF_CAST") &&
			    probes_kernel_has(probes, "bpf_rdonly_cast", BTF_KIND_FUNC);
	return bpf_map__set_initial_value(map, &can_cast, sizeof(can_cast)) < 0 ? refusal(err) : 0;
}

int probes_open(struct probes *probes, const void *image, size_t size, struct error *err)
{
	if (!probes_are_allowed())
		return error_set(err, -EPERM, "BPF needs root, or CAP_BPF and CAP_PERFMON");

	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "totup");
	*first_warning = '\0';
	libbpf_set_print(keep_warning);
	probes->object = bpf_object__open_mem(image, size, &options);
	if (!probes->object)
		return refusal(err);
	TRY(tell_namespace(probes, err));
	return tell_cast(probes, err);
}

int probes_attach_one(struct probes *probes, struct bpf_program *program, struct error *err)
{
	if (vector_reserve(&probes->links, probes->links.count + 1) < 0)
		return error_memory(err);
	struct bpf_link *link = bpf_program__attach(program);
	if (!link)
		return refusal(err);
	probes->links.items[probes->links.count++] = link;
	if (bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
		probes->iterator = link;
	return 0;
}

int probes_attach(struct probes *probes, struct error *err)
{
	struct bpf_program *program;

	btf__free(TAKE(probes->kernel));
	if (bpf_object__load(probes->object) < 0)
		return refusal(err);
	bpf_object__for_each_program(program, probes->object)
	{
		if (!bpf_program__autoload(program) || !bpf_program__autoattach(program))
			continue;
		TRY(probes_attach_one(probes, program, err));
	}
	return 0;
}

int probes_iterate(struct probes *probes, struct buffer *out, struct error *err)
{
	CLEANUP(fd_close) int fd = bpf_iter_create(bpf_link__fd(probes->iterator));
	if (fd < 0)
		return error_system(err, "cannot start the BPF iterator");

	out->bytes.count = 0;
	for (;;) {
		uint8_t *room = buffer_room(out, ITERATOR_READ_BYTES);
		if (!room)
			return error_memory(err);
		ssize_t got = read(fd, room, ITERATOR_READ_BYTES);
		if (got == 0)
			return 0;
		/* The kernel pauses with EAGAIN after a million objects that wrote nothing. */
		if (got > 0)
			out->bytes.count += got;
		else if (errno != EAGAIN)
			return error_system(err, "cannot run the BPF iterator");
	}
}

uint64_t probes_missed(const struct probes *probes)
{
	struct bpf_program *program;
	uint64_t missed = 0;

	bpf_object__for_each_program(program, probes->object)
	{
		struct bpf_prog_info info = {0};
		bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &(__u32){sizeof(info)});
		missed += info.recursion_misses;
	}
	return missed;
}

void probes_close(struct probes *probes)
{
	VECTOR_EACH(link, &probes->links)
		bpf_link__destroy(*link);
	vector_free(&probes->links);
	btf__free(probes->kernel);
	bpf_object__close(probes->object);
	*probes = (struct probes){0};
}
