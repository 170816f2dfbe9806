#include "collect/cpus.h"

#include <stdio.h>

#include "base/file.h"
#include "base/folder.h"

/* The kernel's core ids repeat in each package, so a core takes the number of its first CPU. */
static void read_core(struct cpu *cpu, int folder)
{
	CLEANUP(buffer_free) struct buffer list = {0};

	if (file_read(folder, "topology/thread_siblings_list", &list) < 0)
		return;
	snprintf(cpu->core, sizeof(cpu->core), "core%lu",
		 strtoul((char *)list.bytes.items, NULL, 10) % CPUS_LIMIT);
	cpu->resource.texts[CPU_CORE] = cpu->core;
}

/* A kernel without NUMA has no link to a node, and all its CPUs are on one. */
static void read_node(struct cpu *cpu, DIR *folder)
{
	const char *name = "node0";

	for (struct dirent *entry; (entry = readdir(folder));) {
		if (strncmp(entry->d_name, "node", 4) == 0) {
			name = entry->d_name;
			break;
		}
	}
	snprintf(cpu->node, sizeof(cpu->node), "%.16s", name);
	cpu->resource.texts[CPU_NODE] = cpu->node;
}

struct cpu *cpus_get(struct cpus *cpus, int root, uint64_t number)
{
	if (number >= CPUS_LIMIT || vector_extend(&cpus->by_number, number + 1) < 0)
		return NULL;
	struct cpu **slot = &cpus->by_number.items[number];
	if (*slot || !(*slot = calloc(1, sizeof(**slot))))
		return *slot;

	char path[64];
	snprintf(path, sizeof(path), "sys/devices/system/cpu/cpu%u", (unsigned)number);
	CLEANUP(folder_close) DIR *folder = folder_open(root, path);
	if (folder) {
		read_core(*slot, dirfd(folder));
		read_node(*slot, folder);
	}
	(*slot)->resource.number = number;
	return *slot;
}

void cpus_free(struct cpus *cpus)
{
	VECTOR_EACH(cpu, &cpus->by_number)
		free(*cpu);
	vector_free(&cpus->by_number);
}
