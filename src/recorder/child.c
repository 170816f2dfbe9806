#include "recorder/child.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/folder.h"

enum {
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNAL_BASE = 128,
};

/* The state of signals that this process inherited, which the command gets back. */
struct inherited {
	sigset_t mask;
	struct sigaction on_child;
};

static _Noreturn void become(char *const *argv, int gate, const struct inherited *inherited)
{
	char byte;

	/* What it uses on the way to exec is the command's cost. */
	prctl(PR_SET_NAME, basename(argv[0]));
	/* The gate opens by its end, so the command runs even if its parent is killed. */
	while (read(gate, &byte, 1) > 0)
		;
	sigaction(SIGCHLD, &inherited->on_child, NULL);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
	execvp(argv[0], argv);

	int cause = errno;
	send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

/* When the command closes a pipe or a lock, the other side must see that. */
static void let_go_of_descriptors(void)
{
	CLEANUP(folder_close) DIR *folder = folder_open(AT_FDCWD, "/proc/self/fd");
	CLEANUP(fd_close) int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		int fd = strtol(entry->d_name, NULL, 10);
		if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
			close(fd);
	}
}

static void list_children(pid_list *out)
{
	CLEANUP(fd_close) int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);

	proc_list_children(proc, getpid(), getpid(), out);
}

static bool has_children(void)
{
	siginfo_t info;

	return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* A shell that execs its last command leaves it its children, as in `totup run 2> >(tee log)`. */
static int note_strangers(struct family *family)
{
	CLEANUP(vector_free) pid_list children = {0};

	if (has_children())
		list_children(&children);
	VECTOR_EACH(pid, &children)
		TRY(map_put(&family->strangers, *pid, true));
	return 0;
}

int child_start(struct child *child, char *const *argv, struct error *err)
{
	struct inherited inherited;
	sigset_t all;
	int gate[2];

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &inherited.mask);
	/* Children of a process that ignores SIGCHLD vanish without a status. */
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	*child = (struct child){
		.signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC),
		.gate = -1,
	};
	if (note_strangers(&child->family) < 0)
		return error_memory(err);
	if (child->signals < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return error_system(err, "cannot prepare to run %s", argv[0]);
	CLEANUP(fd_close) int far_end = gate[1];
	child->gate = gate[0];

	child->pid = fork();
	if (child->pid < 0)
		return error_system(err, "cannot start %s", argv[0]);
	if (child->pid == 0) {
		close(child->gate);
		become(argv, far_end, &inherited);
	}
	let_go_of_descriptors();
	return 0;
}

void child_release(struct child *child)
{
	shutdown(child->gate, SHUT_WR);
}

static bool is_for_child(const struct child *child, const struct signalfd_siginfo *info)
{
	/* A signal from the command is for its group or its parent; one from us is our SIGPIPE. */
	if (info->ssi_code <= SI_USER)
		return (pid_t)info->ssi_pid != child->pid && (pid_t)info->ssi_pid != getpid();

	switch (info->ssi_signo) {
	case SIGALRM: /* Timers outlive exec, but fork does not pass them on. */
		return true;
	case SIGHUP: /* A hang-up reaches only the session's leader. */
	case SIGCONT:
		return getsid(0) == getpid();
	default: /* The terminal signals the whole group. */
		return false;
	}
}

static void pass_signals_on(struct child *child)
{
	struct signalfd_siginfo info;

	while (read(child->signals, &info, sizeof(info)) == sizeof(info)) {
		int signal = info.ssi_signo;
		if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU ||
		    signal == SIGCONT)
			child->stop_requested = signal != SIGCONT;
		if (is_for_child(child, &info))
			kill(child->pid, signal);
	}
}

static bool is_in_foreground(void)
{
	CLEANUP(fd_close) int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return tcgetpgrp(terminal) == getpgrp();
}

/*
 * The shell learns of a stop from us, and only once the command has put the terminal in order.
 * Whoever stops the command alone would not think of waking us, so then we go on, unless it looks
 * like a full-screen program that suspends itself.
 */
static void stop_with_child(struct child *child)
{
	siginfo_t info = {0};
	sigset_t only;

	if (waitid(P_PID, child->pid, &info, WSTOPPED | WNOHANG) < 0 || !info.si_pid)
		return;
	if (!child->stop_requested && (info.si_status == SIGSTOP || !is_in_foreground()))
		return;
	sigemptyset(&only);
	sigaddset(&only, info.si_status);
	raise(info.si_status);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

static uint64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

/* Reaps one zombie, or any with -1. Gives its pid, or else 0 or less. */
static pid_t reap(struct family *family, pid_t pid, int *status)
{
	struct rusage used;

	pid = wait4(pid, status, WNOHANG, &used);
	if (pid <= 0 || map_remove(&family->strangers, pid))
		return pid;
	struct cpu_usage usage = {
		.user_ns = timeval_ns(used.ru_utime),
		.kernel_ns = timeval_ns(used.ru_stime),
		.switches = used.ru_nvcsw + used.ru_nivcsw,
	};
	usage.time_ns = usage.user_ns + usage.kernel_ns;
	cpu_usage_add(&family->reaped, &usage);
	return pid;
}

bool child_attend(struct child *child)
{
	pass_signals_on(child);
	stop_with_child(child);
	for (;;) {
		siginfo_t info = {0};
		waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
		if (info.si_pid == child->pid)
			return true;
		if (!info.si_pid || reap(&child->family, info.si_pid, NULL) <= 0)
			return false;
	}
}

void child_reap(struct child *child)
{
	CLEANUP(vector_free) pid_list children = {0};
	struct outcome *outcome = &child->outcome;
	int status = 0;

	reap(&child->family, child->pid, &status);
	outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	outcome->exit_code =
		outcome->signal ? EXIT_SIGNAL_BASE + outcome->signal : WEXITSTATUS(status);
	recv(child->gate, &outcome->exec_error, sizeof(outcome->exec_error), MSG_DONTWAIT);

	while (reap(&child->family, -1, NULL) > 0)
		;
	if (has_children())
		list_children(&children);
	VECTOR_EACH(pid, &children)
		outcome->left_running |= !map_get(&child->family.strangers, *pid);
}

void child_free(struct child *child)
{
	fd_close(&child->signals);
	fd_close(&child->gate);
	map_free(&child->family.strangers);
}
