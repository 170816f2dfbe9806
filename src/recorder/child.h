/*
 * Runs a command as a child that behaves as if it had been started in this process's place. From
 * child_start() on, this process is a subreaper, has all signals blocked and passes them on, stops
 * when its child does, and keeps of its inherited descriptors only standard error.
 */
#pragma once

#include <signal.h>

#include "collect/proc/tree.h"

struct outcome {
	int exit_code;	   /* As a shell would give it. */
	int signal;	   /* The one that killed it, or 0. */
	int exec_error;	   /* The errno value if the command could not be started, else 0. */
	bool left_running; /* Some descendant has outlived it. */
};

struct child {
	pid_t pid;
	int signals; /* Readable when child_attend() has work. */
	int gate;
	bool stop_requested;
	struct family family;
	struct outcome outcome; /* Set by child_reap(). */
};

/* Forks. The child waits until child_release(). Free it even if this fails. */
int child_start(struct child *child, char *const *argv, struct error *err);
void child_release(struct child *child);
/* Handles the signals that wait, and reaps orphans. True once the child is a zombie. */
bool child_attend(struct child *child);
/* Reaps the zombie. */
void child_reap(struct child *child);
void child_free(struct child *child);
