/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Names the peer of a transfer, and counts it. Sockets are given by their bare address. */
#pragma once

#include "collect/bpf/file_kernel.h"
#include "collect/bpf/net_report.h"
#include "collect/bpf/notes.bpf.h"
#include "collect/bpf/owner.bpf.h"
#include "collect/bpf/tally.bpf.h"

#include <bpf/bpf_endian.h>

#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define IPPROTO_UDP 17
#define SOCK_BINDPORT_LOCK 8

enum {
	FIRST_USER_PORT = 1024,
	FIRST_PASSING_PORT = 32768,
	/* Past the first, new peers merge into (other). Past the second, new processes do too. */
	PEER_LIMIT = TALLY_ENTRIES * 3 / 4,
	PROCESS_LIMIT = TALLY_ENTRIES * 15 / 16,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct in6_addr {
	__u32 words[4];
};

/* This and the next two all start at a socket's address. */
struct sock_common {
	__u32 skc_daddr;
	__u16 skc_dport;
	__u16 skc_family;
	struct in6_addr skc_v6_daddr;
};

struct sock {
	__u8 sk_kern_sock : 1;
	__u8 sk_userlocks : 4;
	__u16 sk_type;
	__u16 sk_protocol;
	__u32 sk_max_ack_backlog;
};

struct inet_sock {
	__u16 inet_sport;
};

#pragma clang attribute pop

/* The start of a sockaddr_in or a sockaddr_in6. */
struct socket_address {
	__u16 family;
	__u16 port;
	__u32 ipv4;
	__u32 ipv6[4];
};

/* Whether a socket serves, where its own state does not tell. */
NOTES(roles, 4096);

static __always_inline __u16 local_port(__u64 socket)
{
	return bpf_ntohs((__u16)PEEK(socket, inet_sock, inet_sport));
}

static __always_inline __u16 remote_port(__u64 socket)
{
	return bpf_ntohs((__u16)PEEK(socket, sock_common, skc_dport));
}

/* The ports tell a socket from an earlier one at its address. */
static __always_inline __u64 role_key(__u64 socket, __u32 local, __u32 remote)
{
	return hash_pair(socket, local << 16 | remote);
}

/* An accepted socket inherits its listener's backlog, which leaves only those of listen(0). */
static __always_inline void note_accepted(__u64 socket)
{
	if ((__u32)PEEK(socket, sock, sk_max_ack_backlog))
		return;
	__u64 key = role_key(socket, local_port(socket), remote_port(socket));
	note_put(&roles, key, bpf_jiffies64(), true);
}

static __always_inline bool stream_serves(__u64 socket, __u16 local, __u16 remote)
{
	if ((__u32)PEEK(socket, sock, sk_max_ack_backlog))
		return true;
	__u64 key = role_key(socket, local, remote);
	struct note *note = note_find(&roles, key);
	if (note)
		note->time = bpf_jiffies64();
	return note;
}

/* UDP has no accept. A server mostly chooses its port, and otherwise hears before it speaks. */
static __always_inline bool datagram_serves(__u64 socket, __u16 local, __u16 remote, bool sent)
{
	bool connected = remote_port(socket);

	if (remote < FIRST_USER_PORT && remote < local)
		return false;
	if (BPF_CORE_READ_BITFIELD_PROBED((struct sock *)socket, sk_userlocks) & SOCK_BINDPORT_LOCK)
		return !connected || local < remote;
	if (connected || remote < FIRST_PASSING_PORT)
		return false;

	__u64 key = role_key(socket, local, 0);
	struct note *note = note_find(&roles, key);
	if (!note) {
		note_put(&roles, key, bpf_jiffies64(), !sent);
		return !sent;
	}
	note->time = bpf_jiffies64();
	return note->value;
}

static __always_inline void set_ipv4(struct peer *peer, __u32 address)
{
	peer->address[2] = bpf_htonl(0xffff);
	peer->address[3] = address;
}

/* This and the next give the remote port, or 0 if there is no address. */
static __always_inline __u16 read_named_peer(__u64 name, struct peer *peer)
{
	struct socket_address address;

	bpf_probe_read_user(&address, __builtin_offsetof(struct socket_address, ipv6),
			    (void *)name);
	if (address.family == AF_INET)
		set_ipv4(peer, address.ipv4);
	else if (address.family != AF_INET6 ||
		 bpf_probe_read_user(peer->address, sizeof(peer->address),
				     ((struct socket_address *)name)->ipv6) < 0)
		return 0;
	return bpf_ntohs(address.port);
}

static __always_inline __u16 read_connected_peer(__u64 socket, __u16 family, struct peer *peer)
{
	if (family == AF_INET) {
		set_ipv4(peer, PEEK(socket, sock_common, skc_daddr));
	} else if (bpf_core_field_exists(struct sock_common, skc_v6_daddr)) {
		__u64 field = socket + bpf_core_field_offset(struct sock_common, skc_v6_daddr);
		((__u64 *)peer->address)[0] = peek(field);
		((__u64 *)peer->address)[1] = peek(field + sizeof(__u64));
	}
	return remote_port(socket);
}

/*
 * Fills in a zeroed peer. Gives 0 unless the socket is one of TCP or UDP. This and the next are
 * global so that the verifier goes through them once, and so that their frames do not add up.
 */
__noinline int find_peer(__u64 socket, __u64 name, __u32 sent, struct peer *peer)
{
	__u16 family = PEEK(socket, sock_common, skc_family);
	if (!peer || (family != AF_INET && family != AF_INET6))
		return 0;
	bool stream = (__u16)PEEK(socket, sock, sk_type) == SOCK_STREAM;
	if (!stream && (__u16)PEEK(socket, sock, sk_protocol) != IPPROTO_UDP)
		return 0;

	__u16 remote = name && !stream ? read_named_peer(name, peer) : 0;
	if (!remote)
		remote = read_connected_peer(socket, family, peer);
	if (!remote) {
		*peer = (struct peer){.kind = PEER_UNKNOWN};
		return 1;
	}
	__u16 local = local_port(socket);
	bool serves = stream ? stream_serves(socket, local, remote)
			     : datagram_serves(socket, local, remote, sent);
	peer->port = serves ? local : remote;
	peer->kind = PEER_KNOWN;
	return 1;
}

__noinline int find_owner(struct owner *owner)
{
	if (owner)
		owner_read(bpf_get_current_task_btf(), owner);
	return 0;
}

/*
 * Charges the current process, if the socket is one of TCP or UDP. `name` is the sockaddr in the
 * process's memory that the call took or gave, or 0.
 */
__noinline int count_payload(__u64 socket, __u64 name, __u64 bytes, __u32 sent)
{
	struct tally_key key = {0};
	struct peer *peer = (struct peer *)key.subject;
	__u64 received_bytes = sent ? 0 : bytes;
	__u64 sent_bytes = sent ? bytes : 0;

	if (!socket || !bytes || !find_peer(socket, name, sent, peer))
		return 0;
	find_owner(&key.owner);
	if (tally_add(&key, PEER_LIMIT, received_bytes, sent_bytes))
		return 0;
	*peer = (struct peer){.kind = PEER_OTHER};
	if (tally_add(&key, PROCESS_LIMIT, received_bytes, sent_bytes))
		return 0;
	key.owner = (struct owner){.pid = TALLY_OTHER_PID};
	if (!tally_add(&key, TALLY_ENTRIES, received_bytes, sent_bytes))
		tally_count_loss();
	return 0;
}
