#include "recorder/probe_table.h"

#include <fnmatch.h>
#include <stdio.h>

#include "collect/bpf/cpu.h"
#include "collect/bpf/disk.h"
#include "collect/bpf/file.h"
#include "collect/bpf/names.h"
#include "collect/bpf/net.h"
#include "collect/bpf/rss.h"
#include "collect/proc/cgroups.h"
#include "collect/proc/disk_claims.h"
#include "collect/proc/host.h"
#include "collect/proc/idle.h"
#include "collect/proc/nics.h"
#include "collect/proc/sampled.h"
#include "collect/proc/space.h"

static int open_cpu(struct collection *into, struct collector **out, struct error *err)
{
	return bpf_cpu_open(into, 0, out, err);
}

const struct probe probe_table[] = {
	{
		.name = "names",
		.metrics = "",
		.sees = "the cgroups of the processes that BPF measures",
		.needs = "Linux 5.14 or later with CONFIG_DEBUG_INFO_BTF and CONFIG_CGROUPS",
		.open = bpf_names_open,
		.uses_bpf = true,
		.serves_others = true,
	},
	{
		.name = "cpu",
		.metrics = "cpu.time cpu.wait cpu.switches cpu.user cpu.kernel",
		.sees = "each thread's time on each CPU",
		.needs = "Linux 5.14 or later with CONFIG_DEBUG_INFO_BTF",
		.open = open_cpu,
		.uses_bpf = true,
		.fallback = proc_cpu_open,
		.fallback_misses = "short-lived processes, or exactly which CPU a thread used",
	},
	{
		.name = "idle",
		.metrics = "cpu.idle cpu.steal",
		.sees = "idle and stolen time",
		.needs = "/proc/stat",
		.open = proc_idle_open,
	},
	{
		.name = "files",
		.metrics = "file.*",
		.sees = "who reads and writes which file",
		.needs = "Linux 6.1 or later with CONFIG_DEBUG_INFO_BTF and CONFIG_FTRACE_SYSCALLS",
		.open = bpf_file_open,
		.uses_bpf = true,
	},
	{
		.name = "rss",
		.metrics = "mem.rss",
		.sees = "each process's memory",
		.needs = "Linux 5.14 or later with CONFIG_DEBUG_INFO_BTF",
		.open = bpf_rss_open,
		.uses_bpf = true,
		.fallback = proc_rss_open,
		.fallback_misses = "changes in a sleeping process's memory at once",
	},
	{
		.name = "memory",
		.metrics = "mem.used",
		.sees = "the host's memory",
		.needs = "/proc/meminfo",
		.open = proc_memory_open,
	},
	{
		.name = "pressure",
		.metrics = "pressure.*",
		.sees = "pressure stalls",
		.needs = "a kernel with CONFIG_PSI, which some must boot with psi=1",
		.open = proc_pressure_open,
	},
	{
		.name = "cgroups",
		.metrics = "cgroup.*",
		.sees = "cgroups' memory, throttling, OOM kills and pressure",
		.needs = "cgroup v1 or v2 at /sys/fs/cgroup",
		.open = proc_cgroups_open,
	},
	{
		.name = "mounts",
		.metrics = "fs.used",
		.sees = "the space in use on each mount",
		.needs = "/proc/self/mountinfo",
		.open = proc_space_open,
	},
	{
		.name = "nics",
		.metrics = "nic.*",
		.sees = "network interfaces' counters",
		.needs = "/proc/net/dev",
		.open = proc_nics_open,
	},
	{
		.name = "disk",
		.metrics = "disk.*",
		.sees = "each process's use of each disk",
		.needs = "Linux 6.1 or later with CONFIG_DEBUG_INFO_BTF, and /proc/diskstats",
		.open = bpf_disk_open,
		.uses_bpf = true,
		.fallback = proc_disk_claims_open,
		.fallback_misses = "disk latency, or exactly which process used a disk",
	},
	{
		.name = "net",
		.metrics = "net.*",
		.sees = "each process's traffic with each peer",
		.needs = "Linux 6.1 or later with CONFIG_DEBUG_INFO_BTF and CONFIG_FTRACE_SYSCALLS",
		.open = bpf_net_open,
		.uses_bpf = true,
	},
	{0},
};
_Static_assert(COUNT_OF(probe_table) - 1 <= PROBES_MAX, "raise PROBES_MAX");

static int unknown_probe(const char *name, int length, struct error *err)
{
	char known[256] = "";
	size_t used = 0;

	for (const struct probe *probe = probe_table; probe->name && used < sizeof(known); probe++)
		used += snprintf(known + used, sizeof(known) - used, "%s%s", used ? ", " : "",
				 probe->name);
	return error_usage(err, "there is no probe '%.*s': choose from %s", length, name, known);
}

int probe_table_select(const char *names, unsigned *out, struct error *err)
{
	*out = 0;
	do {
		size_t length = strcspn(names, ",");
		const struct probe *probe = probe_table;
		while (probe->name &&
		       (strlen(probe->name) != length || memcmp(probe->name, names, length) != 0))
			probe++;
		if (!probe->name)
			return unknown_probe(names, (int)length, err);
		*out |= 1U << (probe - probe_table);
		names += length;
	} while (*names++);
	return 0;
}

bool probe_gives(const struct probe *probe, const char *metric)
{
	for (const char *next = probe->metrics; *next; next += strspn(next, " ")) {
		char glob[64];
		size_t length = strcspn(next, " ");
		snprintf(glob, sizeof(glob), "%.*s", (int)length, next);
		if (fnmatch(glob, metric, 0) == 0)
			return true;
		next += length;
	}
	return false;
}
