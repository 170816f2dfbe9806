/* What system calls do to descriptors, and the bytes that they move. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "track/state.h"

/* Not the host's own values, since these are the same on every architecture in syscalls.c. */
enum {
	FLAG_CLOSE_ON_EXEC = 02000000,
	COMMAND_DUP = 0,
	COMMAND_SET_FLAGS = 2,
	COMMAND_DUP_CLOSE_ON_EXEC = 1030,
	REQUEST_KEEP_ON_EXEC = 0x5450,
	REQUEST_CLOSE_ON_EXEC = 0x5451,
	RANGE_UNSHARE = 2,
	RANGE_ON_EXEC = 4,
	MAX_TRANSFER = INT32_MAX,
};

struct fd_table **thread_files(struct thread *thread)
{
	return thread->own_files ? &thread->own_files : &thread->process->files;
}

void call_forget(struct tracker *tracker, struct thread *thread)
{
	thread->pending.call = CALL_OTHER;
	for (size_t i = 0; i < COUNT_OF(thread->pending.files); i++)
		file_release(&tracker->budget, TAKE(thread->pending.files[i]));
}

static bool has_flag(int32_t flags, int32_t flag)
{
	return flags != EVENT_UNKNOWN && flags & flag;
}

static bool begins_with(const struct event *event, const char *prefix)
{
	return event->text_size >= strlen(prefix) &&
	       memcmp(event->text, prefix, strlen(prefix)) == 0;
}

void on_descriptor(struct tracker *tracker, const struct event *event)
{
	struct fd_table *dumped = map_get_pointer(&tracker->dumped_tables, event->descriptor.table);
	struct process *process = map_get_pointer(&tracker->processes, event->descriptor.pid);

	if ((!dumped && !process) || !event->text_size)
		return;
	enum file_kind kind = begins_with(event, "/")	      ? FILE_PATH
			      : begins_with(event, "socket:") ? FILE_SOCKET
							      : FILE_SPECIAL;
	struct fd_table **table = dumped ? &dumped : &process->files;
	struct open_file *known = table_get(*table, event->descriptor.fd);
	/* An address tells more than the socket's inode. */
	bool keep = kind == FILE_SOCKET && known && known->kind == FILE_SOCKET && *known->name;

	table_set(&tracker->budget, table, event->descriptor.fd,
		  keep ? file_hold(known)
		       : file_new(&tracker->budget, kind, event->text, event->text_size),
		  has_flag(event->descriptor.flags, FLAG_CLOSE_ON_EXEC));
}

/* The port of a client that connects to us is a passing one, so only a server's is shown. */
static struct open_file *peer_at(struct tracker *tracker, const struct event *event, bool with_port)
{
	char address[INET6_ADDRSTRLEN];
	char peer[sizeof(address) + 8];
	bool v6 = event->text_size == sizeof(struct in6_addr);

	if (!v6 && event->text_size != sizeof(struct in_addr))
		return NULL;
	inet_ntop(v6 ? AF_INET6 : AF_INET, event->text, address, sizeof(address));
	int size = snprintf(peer, sizeof(peer),
			    !with_port ? "%s"
			    : v6       ? "[%s]:%u"
				       : "%s:%u",
			    address, event->detail);
	return file_new(&tracker->budget, FILE_SOCKET, peer, size);
}

static struct open_file *new_socket(struct tracker *tracker, int32_t family)
{
	const char *name = family == AF_UNIX ? "unix" : family == AF_NETLINK ? "netlink" : "";

	return file_new(&tracker->budget, FILE_SOCKET, name, strlen(name));
}

static void unshare_files(struct tracker *tracker, struct thread *thread)
{
	struct fd_table *copy = table_copy(&tracker->budget, *thread_files(thread));

	table_release(&tracker->budget, thread->own_files);
	thread->own_files = table_share(&copy);
	table_release(&tracker->budget, copy);
}

static void enter(struct tracker *tracker, struct thread *thread, enum call call,
		  const struct event *event)
{
	struct fd_budget *budget = &tracker->budget;
	struct fd_table **table = thread_files(thread);
	struct open_file **files = thread->pending.files;
	const int32_t *args = event->syscall.args;

	switch (call) {
	case CALL_SENDFILE:
		files[0] = file_hold(table_get(*table, args[1]));
		files[1] = file_hold(table_get(*table, args[0]));
		break;
	case CALL_SPLICE:
		files[0] = file_hold(table_get(*table, args[0]));
		files[1] = file_hold(table_get(*table, args[2]));
		break;
	case CALL_OPEN:
	case CALL_CREAT:
	case CALL_CHDIR:
		files[0] =
			file_at(budget, thread->process->directory, event->text, event->text_size);
		break;
	case CALL_OPENAT:
	case CALL_OPENAT2:
		files[0] = file_at(budget,
				   args[0] == AT_FDCWD ? thread->process->directory
						       : table_get(*table, args[0]),
				   event->text, event->text_size);
		break;
	case CALL_EXECVE:
		files[0] = file_at(budget, NULL, event->text, event->text_size);
		break;
	/* Another thread can be given the same number before these return. */
	case CALL_CLOSE:
		table_set(budget, table, args[0], NULL, false);
		break;
	case CALL_CLOSE_RANGE:
		if (has_flag(args[2], RANGE_UNSHARE))
			unshare_files(tracker, thread);
		table_close_range(budget, *thread_files(thread), args[0], args[1],
				  has_flag(args[2], RANGE_ON_EXEC));
		break;
	case CALL_CONNECT:
		files[1] = peer_at(tracker, event, true);
		/* fall through */
	default:
		files[0] = file_hold(table_get(*table, args[0]));
	}
}

static void transfer(struct tracker *tracker, struct thread *thread, struct open_file *file,
		     enum transfer_kind kind, int64_t bytes, int64_t now_ns)
{
	struct tuple nameless = {.from = thread ? &thread->process->resource : NULL};
	struct tuple *tuple = &nameless;
	bool out = kind & (TRANSFER_WRITE | TRANSFER_SEND);
	bool socket = kind & (TRANSFER_RECEIVE | TRANSFER_SEND);

	if (bytes < 0 || bytes > MAX_TRANSFER || (file && file->kind == FILE_SPECIAL))
		return;
	if (file && file->kind == FILE_SOCKET)
		socket = true;
	else if (socket)
		file = NULL;
	if (thread && file && *file->name) {
		tuple = &file->tuple;
		if (file->user != thread->process->serial)
			*tuple = (struct tuple){.from = nameless.from, .to = &file->resource};
		file->user = thread->process->serial;
	} else if (thread) {
		tuple = &thread->process->nameless[socket];
		tracker->doubts |= socket ? 0 : DOUBT_PATHS;
	}

	if (socket) {
		sink_add(tracker->sink, out ? METRIC_NET_TX_BYTES : METRIC_NET_RX_BYTES, tuple,
			 now_ns, bytes);
		tracker->transfers |= out ? TRANSFER_SEND : TRANSFER_RECEIVE;
	} else {
		sink_add(tracker->sink, out ? METRIC_FILE_WRITE_BYTES : METRIC_FILE_READ_BYTES,
			 tuple, now_ns, bytes);
		sink_add(tracker->sink, out ? METRIC_FILE_WRITES : METRIC_FILE_READS, tuple, now_ns,
			 1);
	}
}

/* False if the call moves no bytes. `pending` is blank if its entry was missed. */
static bool leave_transfer(struct tracker *tracker, struct thread *thread, enum call call,
			   const struct pending_call *pending, int64_t result, int64_t now_ns)
{
	struct open_file *const *files = pending->files;

	switch (call) {
	case CALL_READ:
		tracker->transfers |= TRANSFER_READ | TRANSFER_RECEIVE;
		transfer(tracker, thread, files[0], TRANSFER_READ, result, now_ns);
		return true;
	case CALL_WRITE:
		tracker->transfers |= TRANSFER_WRITE | TRANSFER_SEND;
		transfer(tracker, thread, files[0], TRANSFER_WRITE, result, now_ns);
		return true;
	case CALL_RECV:
	case CALL_RECVMSG:
		if (!has_flag(pending->args[call == CALL_RECV ? 3 : 2], MSG_PEEK))
			transfer(tracker, thread, files[0], TRANSFER_RECEIVE, result, now_ns);
		return true;
	case CALL_SEND:
		transfer(tracker, thread, files[0], TRANSFER_SEND, result, now_ns);
		return true;
	case CALL_SENDFILE:
	case CALL_SPLICE:
		tracker->transfers |= TRANSFER_READ | TRANSFER_WRITE;
		transfer(tracker, thread, files[0], TRANSFER_READ, result, now_ns);
		transfer(tracker, thread, files[1], TRANSFER_WRITE, result, now_ns);
		return true;
	default:
		return false;
	}
}

/* For a call that returns a descriptor: gives a hold on its file, and the flags that it was made
 * with. */
static struct open_file *opened(struct tracker *tracker, enum call call,
				struct pending_call *pending, const struct event *event,
				int32_t *flags)
{
	const struct open_file *listener = pending->files[0];

	switch (call) {
	case CALL_SOCKET:
	case CALL_SOCKETPAIR:
		*flags = pending->args[1];
		return new_socket(tracker, pending->args[0]);
	case CALL_ACCEPT4:
		*flags = pending->args[3];
		/* fall through */
	case CALL_ACCEPT:
		return peer_at(tracker, event, false)
			       ?: new_socket(tracker,
					     listener && strcmp(listener->name, "unix") == 0
						     ? AF_UNIX
						     : AF_UNSPEC);
	case CALL_PIPE2:
		*flags = pending->args[1];
		/* fall through */
	case CALL_PIPE:
	case CALL_SPECIAL:
		return file_new(&tracker->budget, FILE_SPECIAL, "", 0);
	case CALL_FCNTL:
		*flags = pending->args[1] == COMMAND_DUP ? 0 : FLAG_CLOSE_ON_EXEC;
		break;
	case CALL_OPEN:
		*flags = pending->args[1];
		break;
	case CALL_OPENAT:
	case CALL_DUP3:
		*flags = pending->args[2];
		break;
	default:
		break;
	}
	return TAKE(pending->files[0]);
}

static void set_close_on_exec(struct tracker *tracker, struct fd_table **table, int32_t fd,
			      bool close)
{
	table_set(&tracker->budget, table, fd, file_hold(table_get(*table, fd)), close);
}

static void connected(struct tracker *tracker, struct fd_table **table,
		      struct pending_call *pending)
{
	if (!pending->files[1])
		return;
	if (pending->files[0] && pending->files[0]->kind == FILE_SOCKET)
		file_set_peer(pending->files[0], pending->files[1]->name);
	else
		table_set(&tracker->budget, table, pending->args[0], TAKE(pending->files[1]),
			  false);
}

/* Applies a call that succeeded. */
static void leave(struct tracker *tracker, struct thread *thread, enum call call,
		  struct pending_call *pending, const struct event *event, int64_t now_ns)
{
	struct fd_table **table = thread_files(thread);
	const int32_t *args = pending->args;
	const struct open_file *file = pending->files[0];
	bool pair = call == CALL_PIPE || call == CALL_PIPE2 || call == CALL_SOCKETPAIR;
	bool duplicates = call == CALL_FCNTL &&
			  (args[1] == COMMAND_DUP || args[1] == COMMAND_DUP_CLOSE_ON_EXEC);

	if (call == CALL_FCNTL && !duplicates) {
		if (args[1] == COMMAND_SET_FLAGS)
			set_close_on_exec(tracker, table, args[0], has_flag(args[2], FD_CLOEXEC));
	} else if (call == CALL_IOCTL) {
		if (args[1] == REQUEST_CLOSE_ON_EXEC || args[1] == REQUEST_KEEP_ON_EXEC)
			set_close_on_exec(tracker, table, args[0],
					  args[1] == REQUEST_CLOSE_ON_EXEC);
	} else if (call == CALL_CONNECT) {
		connected(tracker, table, pending);
	} else if (call == CALL_CHDIR || call == CALL_FCHDIR) {
		file_release(&tracker->budget, thread->process->directory);
		thread->process->directory = TAKE(pending->files[0]);
	} else if (call == CALL_UNSHARE) {
		if (has_flag(args[0], CLONE_FILES))
			unshare_files(tracker, thread);
	} else if (call == CALL_EXECVE) {
		if (!has_events(tracker, EVENT_EXEC))
			thread_exec(tracker, thread, file ? file->name : "",
				    file ? strlen(file->name) : 0, now_ns);
	} else if (call == CALL_DUP2 && args[0] == event->syscall.result) {
		return;
	} else if (call != CALL_CLOSE && call != CALL_CLOSE_RANGE && call != CALL_CLONE &&
		   call != CALL_FORK) {
		for (int i = 0; i <= pair; i++) {
			int32_t flags = 0;
			struct open_file *made = opened(tracker, call, pending, event, &flags);
			table_set(&tracker->budget, table,
				  pair ? event->syscall.args[i] : event->syscall.result, made,
				  has_flag(flags, FLAG_CLOSE_ON_EXEC));
		}
	}
}

static enum call call_of(struct tracker *tracker, const struct event *event)
{
	if (LIKELY(event->call != CALL_BY_NUMBER))
		return event->call < CALL_COUNT ? event->call : CALL_OTHER;
	if (tracker->knows_numbers)
		tracker->transfers = TRANSFER_ANY;
	else
		tracker->doubts |= DOUBT_MACHINE;
	return (uint32_t)event->syscall.number < CALL_NUMBER_LIMIT
		       ? tracker->calls[event->syscall.number]
		       : CALL_OTHER;
}

void on_call(struct tracker *tracker, struct cpu *cpu, const struct event *event, int64_t now_ns)
{
	enum call call = call_of(tracker, event);
	struct thread *thread = event_actor(tracker, cpu, event);
	struct pending_call *pending = thread ? &thread->pending : NULL;

	/* Its switch-in was missed, so the end of its wait is unknown. */
	if (thread && UNLIKELY(is_queued(thread)))
		thread_unqueue(tracker, thread, now_ns);

	if (event->type == EVENT_CALL_ENTRY) {
		if (!thread)
			return;
		call_forget(tracker, thread);
		if (call <= CALL_PENDING)
			return;
		*pending = (struct pending_call){
			.call = call, .cpu = cpu, .losses = cpu->losses, .since_ns = now_ns};
		memcpy(pending->args, event->syscall.args, sizeof(pending->args));
		enter(tracker, thread, call, event);
		return;
	}

	/* After a loss, this may be the exit of a later call. */
	bool paired = thread && pending->call && (call == pending->call || call == CALL_PENDING) &&
		      cpu->lost_ns <= pending->since_ns && pending->cpu->losses == pending->losses;
	struct pending_call missed = {
		.args = {EVENT_UNKNOWN, EVENT_UNKNOWN, EVENT_UNKNOWN, EVENT_UNKNOWN}};
	int64_t result = event->syscall.result;

	call = paired ? pending->call : call;
	if (call > CALL_PENDING &&
	    !leave_transfer(tracker, thread, call, paired ? pending : &missed, result, now_ns) &&
	    thread &&
	    ((result >= 0 && result <= INT32_MAX) ||
	     (call == CALL_CONNECT && result == -EINPROGRESS)))
		leave(tracker, thread, call, paired ? pending : &missed, event, now_ns);
	if (thread)
		call_forget(tracker, thread);
}
