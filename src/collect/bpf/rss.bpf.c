/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Reads each address space's counters of resident pages, which takes no lock. */
#include "collect/bpf/mm.h"
#include "collect/bpf/names_report.h"
#include "collect/bpf/owner.bpf.h"

char licence[] SEC("license") = "Dual MIT/GPL";

/* A counter can be a little below zero, since CPUs pass on their changes in batches. */
#define PAGES(memory, kind)                                                                     \
	({                                                                                      \
		__s64 pages_ =                                                                  \
			bpf_core_field_exists(((struct mm_struct___atomic *)0)->rss_stat.count) \
				? ((struct mm_struct___atomic *)(memory))                       \
					  ->rss_stat.count[kind]                                \
					  .counter                                              \
				: (memory)->rss_stat[kind].count;                               \
		pages_ > 0 ? pages_ : 0;                                                        \
	})

SEC("iter/task")
int sweep_rss(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	if (!task)
		return 0;
	struct mm_struct___memory *memory = task_memory(task);
	if (!memory)
		return 0;
	/* Unlike the leader, the owner is there to the end, and a vfork() child is not one. */
	if (task != (bpf_core_field_exists(memory->owner) ? memory->owner : task->group_leader))
		return 0;

	struct rss_report report = {
		.pages = PAGES(memory, MM_FILEPAGES) + PAGES(memory, MM_ANONPAGES) +
			 PAGES(memory, MM_SHMEMPAGES),
	};
	owner_read(task, &report.owner);
	if (report.owner.pid)
		bpf_seq_write(context->meta->seq, &report, sizeof(report));
	return 0;
}
