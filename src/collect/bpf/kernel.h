/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The few kernel fields that the programs read. libbpf finds each by name in the running kernel's
 * BTF, so neither their order here nor the kernel of the build machine matters.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define TASK_DEAD 0x80

enum cgroup_subsys_id {
	cpu_cgrp_id,
	memory_cgrp_id,
	pids_cgrp_id,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	int level;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct ns_common {
	unsigned inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned level;
	struct upid numbers[1];
};

struct cred {
	struct {
		__u32 val;
	} uid;
};

struct signal_struct {
	struct {
		int counter;
	} live;
};

struct thread_info {
	__u32 cpu;
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct sched_info {
	__u64 run_delay;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned __state; /* NOLINT(bugprone-reserved-identifier): the kernel's name */
	unsigned cpu;	  /* In thread_info since Linux 5.16. */
	struct sched_entity se;
	struct sched_info sched_info;
	unsigned flags;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	int pid;
	struct pid *thread_pid;
	struct css_set *cgroups;
	__u64 utime;
	__u64 stime;
	unsigned long nvcsw;
	unsigned long nivcsw;
	__u64 start_boottime;
	const struct cred *real_cred;
	char comm[16];
	struct signal_struct *signal;
	int tgid;
	struct files_struct *files;
	struct io_uring_task *io_uring;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop
