/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Gives any program a task's owner, which identities_owner() turns into a resource. It takes plain
 * loads and no lookup. Tasks must be BTF pointers, as from bpf_get_current_task_btf().
 */
#pragma once

#include "collect/bpf/kernel.h"
#include "collect/owner.h"

enum { PID_MAX_LEVELS = 33 };

/* The inode of the reader's pid namespace, or 0 for the machine's own. probes_open() sets it. */
const volatile __u32 reader_namespace SEC(".rodata.owner");

/* The task's id in the reader's pid namespace, or 0 if it is not in there. */
static __always_inline __u32 task_visible_id(struct task_struct *task)
{
	if (!reader_namespace)
		return task->pid;

	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 deepest = BPF_CORE_READ(pid, level);
	for (__u32 level = 1; level < PID_MAX_LEVELS && level <= deepest; level++) {
		struct upid *upid = &pid->numbers[level];
		if (BPF_CORE_READ(upid, ns, ns.inum) == reader_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

static __always_inline struct cgroup *deeper_cgroup(struct cgroup *best, struct css_set *set,
						    __u32 controller)
{
	struct cgroup_subsys_state **states = set->subsys;
	struct cgroup *cgroup = states[controller]->cgroup;

	return cgroup->level >= best->level && cgroup->level > 0 ? cgroup : best;
}

#define DEEPER_CGROUP(best, set, controller)                                             \
	(bpf_core_enum_value_exists(enum cgroup_subsys_id, controller)                   \
		 ? deeper_cgroup(best, set,                                              \
				 bpf_core_enum_value(enum cgroup_subsys_id, controller)) \
		 : (best))

/*
 * With cgroup v1 a task is in several trees, and its deepest place says most about it. Of equally
 * deep ones the later wins. proc_read_cgroup() follows the same rule.
 */
static __always_inline struct cgroup *task_cgroup(struct task_struct *task)
{
	struct css_set *set = task->cgroups;
	struct cgroup *best = set->dfl_cgrp;

	best = DEEPER_CGROUP(best, set, pids_cgrp_id);
	best = DEEPER_CGROUP(best, set, cpu_cgrp_id);
	return DEEPER_CGROUP(best, set, memory_cgrp_id);
}

static __always_inline __u64 cgroup_key(struct cgroup *cgroup)
{
	return (__u64)cgroup->root->hierarchy_id << CGROUP_HIERARCHY_SHIFT | cgroup->kn->id;
}

/* Fills all of `owner`. For a task outside the reader's pid namespace it is nobody. */
static __always_inline void owner_read(struct task_struct *task, struct owner *owner)
{
	struct task_struct *leader = task->group_leader;
	__u32 pid = task_visible_id(leader);

	if (!pid) {
		*owner = (struct owner){0};
		return;
	}
	owner->pid = pid;
	owner->uid = task->real_cred->uid.val;
	owner->birth_ns = leader->start_boottime;
	owner->cgroup = cgroup_key(task_cgroup(task));
	__builtin_memcpy(__builtin_assume_aligned(owner->name, 8),
			 __builtin_assume_aligned(leader->comm, 8), sizeof(owner->name));
}
