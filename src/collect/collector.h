/*
 * A collector measures some metrics, and writes them into a collection that it shares with the
 * others. The recorder drives them all from one thread, in the order that they were added.
 */
#pragma once

#include "collect/cpus.h"
#include "collect/exclusions.h"
#include "collect/identities.h"

struct cpu_usage {
	uint64_t time_ns;
	uint64_t wait_ns;
	uint64_t switches;
	uint64_t user_ns;
	uint64_t kernel_ns;
};

/* What the system root's /proc is. */
enum view {
	VIEW_OWN,  /* The recorder's own. */
	VIEW_HOST, /* Another mount of this kernel's, as of a container's host. */
	VIEW_COPY, /* Plain files, which need not describe this machine. */
};

struct collection {
	struct sink *sink;     /* Set before the collectors begin. */
	int root;	       /* The folder that holds proc/ and sys/. */
	int64_t tick_start_ns; /* The time of every row that is written now. */
	bool blind;	       /* Some thread may have run unseen in this tick. */
	bool cpus_are_guessed; /* Run time balances for the host, and not for each CPU. */
	enum view view;
	uint64_t round; /* Grows before the collectors are sampled. */
	struct cpu_usage total;
	uint64_t lost_events;

	struct identities identities;
	struct cpus cpus;
	struct census *census; /* NULL unless a collector has opened it. */

	const struct exclusions *exclusions; /* Borrowed, and may be NULL. */
	struct bpf_map *socket_program;	     /* The file probe's, while it is open. */
};

struct collector;

struct collector_ops {
	/* Declares the metrics and reads the counters from which growth is counted. Optional. */
	int (*begin)(struct collector *collector, struct error *err);
	/* Between ticks, when the collector's descriptor is readable. */
	int (*drain)(struct collector *collector, struct error *err);
	/* Writes the rest of a tick that has just ended, and keeps no identity. */
	int (*sample)(struct collector *collector, struct span tick, struct error *err);
	void (*drop)(struct collector *collector);
};

/* The first member of each collector's own structure. */
struct collector {
	const struct collector_ops *ops;
	struct collection *into;
	int fd; /* -1 if there is nothing to drain. */
};

/* `root` is the path of the folder that holds proc/ and sys/. Release it after a failure too. */
int collection_init(struct collection *into, const char *root, struct error *err);
void collection_release(struct collection *into);

/* A zeroed collector of `size` bytes with nothing to drain, or NULL if memory ran out. */
void *collector_new(struct collection *into, const struct collector_ops *ops, size_t size);
/* Ends an open function whose status is `rc`: gives out the collector, or drops it. */
int collector_hand_over(struct collector *collector, int rc, struct collector **out);
/* Passes on the status of reading `what`, with a message if it is a failure. */
int check_readable(int rc, const char *what, struct error *err);

/* Of a file that differs by namespace, the recorder's own, or under a system root that of init. */
const char *collection_choose(const struct collection *into, const char *own, const char *inits);
/* Notes that the metric lacks values because `what` could not be read. */
void collection_note_unreadable(struct collection *into, unsigned metric, const char *what);
/* Writes mem.rss, or for (other) adds to `merged_bytes`, which the next function then writes. */
void collection_set_rss(struct collection *into, struct resource *process, struct span tick,
			uint64_t bytes, uint64_t *merged_bytes);
void collection_set_merged_rss(struct collection *into, struct span tick, uint64_t merged_bytes);

/* Writes totup.lost_events. */
void collection_count_loss(struct collection *into, uint64_t events);

/* Declares the metrics of a struct cpu_usage. */
void collection_declare_cpu(struct collection *into);
/* Writes run time, wait and switches. A NULL thread or CPU is (unattributed). */
void collection_charge_thread(struct collection *into, struct resource *thread, struct cpu *cpu,
			      const struct cpu_usage *usage);
/* Writes user and kernel time. */
void collection_charge_process(struct collection *into, struct resource *process,
			       const struct cpu_usage *usage);
/* Raises each total to at least `least`, with rows that are (unattributed). */
void collection_top_up(struct collection *into, const struct cpu_usage *least);
/* After the last rows: makes run time at least `least`'s, and equal to user plus kernel time. */
void collection_close_books(struct collection *into, const struct cpu_usage *least);

static inline void cpu_usage_add(struct cpu_usage *sum, const struct cpu_usage *more)
{
	sum->time_ns += more->time_ns;
	sum->wait_ns += more->wait_ns;
	sum->switches += more->switches;
	sum->user_ns += more->user_ns;
	sum->kernel_ns += more->kernel_ns;
}

/* How far a counter is past a mark; 0 if it is not. */
static inline uint64_t excess(uint64_t counter, uint64_t mark)
{
	return counter > mark ? counter - mark : 0;
}

static inline struct cpu_usage cpu_usage_excess(const struct cpu_usage *now,
						const struct cpu_usage *mark)
{
	return (struct cpu_usage){
		.time_ns = excess(now->time_ns, mark->time_ns),
		.wait_ns = excess(now->wait_ns, mark->wait_ns),
		.switches = excess(now->switches, mark->switches),
		.user_ns = excess(now->user_ns, mark->user_ns),
		.kernel_ns = excess(now->kernel_ns, mark->kernel_ns),
	};
}
