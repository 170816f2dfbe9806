#include "collect/bpf/net.h"

#include <arpa/inet.h>
#include <bpf/btf.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "collect/bpf/file.h"
#include "collect/bpf/file_calls.h"
#include "collect/bpf/net_report.h"
#include "collect/bpf/tally.h"

static _Alignas(8) const uint8_t image[] = {
#include "collect/net.bpf.inc"
};

struct bpf_net {
	struct collector collector;
	struct tally tally;
};

struct peer_name {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

static struct peer_name name_of(const struct peer *peer)
{
	struct peer_name name;
	struct in6_addr address;
	char text[INET6_ADDRSTRLEN];

	memcpy(&address, peer->address, sizeof(address));
	bool v4 = IN6_IS_ADDR_V4MAPPED(&address);
	inet_ntop(v4 ? AF_INET : AF_INET6, &peer->address[v4 ? 3 : 0], text, sizeof(text));
	snprintf(name.text, sizeof(name.text), v4 ? "%s:%u" : "[%s]:%u", text,
		 (uint16_t)peer->port);
	return name;
}

static int book(void *context, struct resource *process, const void *subject,
		const uint64_t sums[2])
{
	struct collection *into = context;
	const struct peer *peer = subject;
	struct peer_name name = name_of(peer);
	struct resource known = {.texts[TEXT_NAME] = name.text};
	struct tuple tuple = {.from = process};

	if (peer->kind != PEER_UNKNOWN)
		tuple.to = peer->kind == PEER_KNOWN ? &known : &resource_other;
	sink_add(into->sink, METRIC_NET_RX_BYTES, &tuple, into->tick_start_ns, sums[0]);
	sink_add(into->sink, METRIC_NET_TX_BYTES, &tuple, into->tick_start_ns, sums[1]);
	return 0;
}

static int begin(struct collector *collector, struct error *err)
{
	sink_declare(collector->into->sink, METRIC_NET_RX_BYTES);
	sink_declare(collector->into->sink, METRIC_NET_TX_BYTES);
	sink_declare(collector->into->sink, METRIC_LOST_EVENTS);
	tally_begin(&((struct bpf_net *)collector)->tally);
	return 0;
}

static int sample(struct collector *collector, struct span tick, struct error *err)
{
	struct bpf_net *self = (struct bpf_net *)collector;

	return tally_drain(&self->tally, collector->into, book, collector->into, err);
}

static void drop(struct collector *collector)
{
	tally_close(&((struct bpf_net *)collector)->tally);
	free(collector);
}

static struct bpf_program *find_program(struct probes *probes, const char *name)
{
	return bpf_object__find_program_by_name(probes->object, name);
}

static int configure(struct probes *probes, struct error *err)
{
	struct file_settings settings = {0};
	struct utsname system = {0};

	if (uname(&system) < 0 || !file_calls_describe(system.machine, &settings))
		return error_set(err, -ENOTSUP, "the system calls of %s are not known",
				 system.machine);
	bpf_map__set_initial_value(bpf_object__find_map_by_name(probes->object, ".rodata.net"),
				   &settings, sizeof(settings));

	bool rings = probes_kernel_has(probes, "btf_trace_io_uring_complete", BTF_KIND_TYPEDEF);
	bool lengths = probes_kernel_has(probes, "btf_trace_sock_send_length", BTF_KIND_TYPEDEF);
	bpf_program__set_autoload(find_program(probes, "on_send"), rings && lengths);
	bpf_program__set_autoload(find_program(probes, "on_receive"), rings && lengths);
	bpf_program__set_autoload(find_program(probes, "on_complete"), rings && !lengths);
	return 0;
}

static int attach(struct bpf_net *self, struct error *err)
{
	struct collection *into = self->collector.into;
	struct probes *probes = &self->tally.probes;

	TRY(probes_open(probes, image, sizeof(image), err));
	TRY(configure(probes, err));
	struct bpf_program *on_return = find_program(probes, "on_return");
	bpf_program__set_autoattach(on_return, false);
	TRY(probes_attach(probes, err));
	TRY(tally_map(&self->tally, err));
	return bpf_file_share_hook(into, on_return) ? 0 : probes_attach_one(probes, on_return, err);
}

int bpf_net_open(struct collection *into, struct collector **out, struct error *err)
{
	static const struct collector_ops ops = {.begin = begin, .sample = sample, .drop = drop};
	struct bpf_net *self = collector_new(into, &ops, sizeof(*self));
	if (!self)
		return error_memory(err);

	return collector_hand_over(&self->collector, attach(self, err), out);
}
