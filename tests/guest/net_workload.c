/*
 * Sends known payloads between sockets of its own on the loopback interface.
 *
 * net_workload KIND FAMILY: every form of call, each under a name of its own. Prints a line of JSON
 * for each: the name, the peer that it should be shown with, and the bytes received and sent.
 * net_workload scan COUNT: one byte to each of so many addresses in 127.1.0.0/16.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

#include "base/macros.h"
#include "uring.h"

struct end {
	int fd;
	struct sockaddr_storage address;
	socklen_t size;
	const char *shown; /* Its address, as the other end's peer. */
};

static struct end client;
static struct end server;
static unsigned service;
static bool connected;
static char data[4096];
static long size = 100;

static void bind_end(struct end *end, int type, const char *host, unsigned port)
{
	struct sockaddr_in *v4 = (struct sockaddr_in *)&end->address;
	struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)&end->address;
	int family = strchr(host, ':') ? AF_INET6 : AF_INET;

	*v6 = (struct sockaddr_in6){.sin6_family = family, .sin6_port = htons(port)};
	inet_pton(family, host, family == AF_INET ? (void *)&v4->sin_addr : &v6->sin6_addr);
	end->size = family == AF_INET ? sizeof(*v4) : sizeof(*v6);
	end->fd = MUST(socket(family, type, 0));
	MUST(bind(end->fd, (struct sockaddr *)v4, end->size));
	MUST(getsockname(end->fd, (struct sockaddr *)v4, &end->size));
}

static void open_ends(const char *kind, const char *family)
{
	int type = strncmp(kind, "tcp", 3) == 0 ? SOCK_STREAM : SOCK_DGRAM;
	bool v6 = strcmp(family, "ipv6") == 0;
	bool mapped = strcmp(family, "mapped") == 0;
	const char *server_host = v6 ? "::1" : mapped ? "::ffff:127.0.0.1" : "127.0.0.1";

	bind_end(&server, type, server_host, 0);
	service = ntohs(((struct sockaddr_in *)&server.address)->sin_port);
	bind_end(&client, type, v6 ? "::1" : mapped ? "::ffff:127.0.0.2" : "127.0.0.2", 0);
	server.shown = v6 ? "[::1]" : "127.0.0.1";
	client.shown = v6 ? "[::1]" : "127.0.0.2";

	connected = strcmp(kind, "udp") != 0;
	if (type == SOCK_STREAM)
		MUST(listen(server.fd, strcmp(kind, "tcp-no-backlog") == 0 ? 0 : 8));
	if (connected)
		MUST(connect(client.fd, (struct sockaddr *)&server.address, server.size));
	if (type == SOCK_STREAM)
		server.fd = MUST(accept(server.fd, NULL, NULL));
}

/* A NULL end is a peer that cannot be known. */
static void report(const char *name, const struct end *other, long received, long sent)
{
	if (other)
		printf("[\"%s\", \"%s:%u\", %ld, %ld]\n", name, other->shown, service, received,
		       sent);
	else
		printf("[\"%s\", \"(unattributed)\", %ld, %ld]\n", name, received, sent);
}

/* Each pair of calls moves a size of its own. */
#define SEND(name, to, call) (size += 2, prctl(PR_SET_NAME, name), report(name, to, 0, MUST(call)))
#define RECEIVE(name, from, call) (prctl(PR_SET_NAME, name), report(name, from, MUST(call), 0))

static long lengths(const struct mmsghdr *messages, long count)
{
	return MUST(count) == 2 ? (long)messages[0].msg_len + messages[1].msg_len : -1;
}

static void use_addressed_calls(void)
{
	struct sockaddr_storage from;
	struct sockaddr *to = connected ? NULL : (struct sockaddr *)&server.address;
	socklen_t to_size = connected ? 0 : server.size;
	socklen_t from_size = sizeof(from);
	struct iovec part = {data, 333};
	struct msghdr out = {
		.msg_name = to, .msg_namelen = to_size, .msg_iov = &part, .msg_iovlen = 1};
	struct msghdr in = {
		.msg_name = &from, .msg_namelen = sizeof(from), .msg_iov = &part, .msg_iovlen = 1};
	struct mmsghdr outs[] = {{.msg_hdr = out}, {.msg_hdr = out}};
	struct mmsghdr ins[] = {{.msg_hdr = in}, {.msg_hdr = in}};

	SEND("sendto", &server, sendto(client.fd, data, size, 0, to, to_size));
	prctl(PR_SET_NAME, "peek");
	MUST(recv(server.fd, data, 1, MSG_PEEK));
	MUST(recvmsg(server.fd, &(struct msghdr){.msg_iov = &part, .msg_iovlen = 1}, MSG_PEEK));
	MUST(recvmmsg(server.fd, ins, 1, MSG_PEEK, NULL));
	RECEIVE("recvfrom", &client,
		recvfrom(server.fd, data, sizeof(data), 0, (struct sockaddr *)&from, &from_size));
	SEND("sendmsg", &server, sendmsg(client.fd, &out, 0));
	RECEIVE("recvmsg", &client, recvmsg(server.fd, &in, 0));
	SEND("sendmmsg", &server, lengths(outs, sendmmsg(client.fd, outs, 2, 0)));
	RECEIVE("recvmmsg", &client, lengths(ins, recvmmsg(server.fd, ins, 2, MSG_WAITALL, NULL)));
	SEND("reply", &client,
	     sendto(server.fd, data, size, 0, (struct sockaddr *)&client.address, client.size));
	RECEIVE("recv", connected ? &server : NULL, recv(client.fd, data, sizeof(data), 0));
}

static void use_stream_calls(void)
{
	struct iovec parts[] = {{data, 7}, {data, 500}};
	int file = MUST(memfd_create("data", 0));
	int pipes[2];

	MUST(write(file, data, sizeof(data)));
	MUST(pipe(pipes));
	SEND("write", &server, write(client.fd, data, size));
	RECEIVE("read", &client, read(server.fd, data, sizeof(data)));
	SEND("writev", &server, writev(client.fd, parts, 2));
	RECEIVE("readv", &client, readv(server.fd, parts, 2));
	SEND("sendfile", &server, sendfile(client.fd, file, &(off_t){0}, size));
	RECEIVE("splice-in", &client, splice(server.fd, NULL, pipes[1], NULL, sizeof(data), 0));
	SEND("splice-out", &client, splice(pipes[0], NULL, server.fd, NULL, sizeof(data), 0));
	RECEIVE("read-back", &server, read(client.fd, data, sizeof(data)));
}

static void use_ring(void)
{
	struct ring ring = open_ring(0);
	uintptr_t buffer = (uintptr_t)data;

	SEND("ring-send", &server, PERFORM(SEND, .fd = client.fd, .addr = buffer, .len = size));
	prctl(PR_SET_NAME, "peek");
	PERFORM(RECV, .fd = server.fd, .addr = buffer, .len = 1, .msg_flags = MSG_PEEK);
	RECEIVE("ring-recv", &client, PERFORM(RECV, .fd = server.fd, .addr = buffer, .len = size));
	SEND("ring-write", &server,
	     PERFORM(WRITE, .flags = IOSQE_ASYNC, .fd = client.fd, .addr = buffer, .len = size));
	RECEIVE("beside-ring", &client, read(server.fd, data, sizeof(data)));
}

#ifdef __x86_64__
/* Makes i386's socketcall. The program is static, so its own data has 32-bit addresses. */
static long socketcall(int number, const uint32_t arguments[6])
{
	static uint32_t copy[6];
	int result = 102;

	memcpy(copy, arguments, sizeof(copy));
	__asm__ volatile("int $0x80"
			 : "+a"(result)
			 : "b"(number), "c"(copy)
			 : "memory", "cc", "r8", "r9", "r10", "r11");
	return result;
}

#define LOW(pointer) ((uint32_t)(uintptr_t)(pointer))

static void use_32_bit_calls(void)
{
	static struct sockaddr_storage from;
	static uint32_t part[2];
	static uint32_t header[7];

	SEND("sendto-32", &server,
	     socketcall(11, (uint32_t[6]){client.fd, LOW(data), size, 0, LOW(&server.address),
					  server.size}));
	memcpy(part, (uint32_t[]){LOW(data), sizeof(data)}, sizeof(part));
	memcpy(header, (uint32_t[7]){LOW(&from), sizeof(from), LOW(part), 1}, sizeof(header));
	RECEIVE("recvmsg-32", &client, socketcall(17, (uint32_t[6]){server.fd, LOW(header)}));
}
#endif

static void scan(long count)
{
	bind_end(&client, SOCK_DGRAM, "127.0.0.1", 0);
	bind_end(&server, SOCK_DGRAM, "0.0.0.0", 7000);
	struct sockaddr_in target = {.sin_family = AF_INET, .sin_port = htons(7000)};

	for (long i = 0; i < count; i++) {
		target.sin_addr.s_addr = htonl(0x7f010000 + (uint16_t)i);
		MUST(sendto(client.fd, data, 1, 0, (struct sockaddr *)&target, sizeof(target)));
	}
	prctl(PR_SET_NAME, "scanned");
	MUST(recvfrom(server.fd, data, 1, 0, (struct sockaddr *)&target, &server.size));
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(EXIT_FAILURE, "usage: net_workload KIND FAMILY [ring] [32-bit] | scan COUNT");
	if (strcmp(argv[1], "scan") == 0) {
		scan(strtol(argv[2], NULL, 10));
		return EXIT_SUCCESS;
	}

	open_ends(argv[1], argv[2]);
	use_addressed_calls();
	if (strncmp(argv[1], "tcp", 3) == 0)
		use_stream_calls();
	for (char **more = argv + 3; *more; more++) {
		if (strcmp(*more, "ring") == 0)
			use_ring();
#ifdef __x86_64__
		if (strcmp(*more, "32-bit") == 0)
			use_32_bit_calls();
#endif
	}
	return EXIT_SUCCESS;
}
