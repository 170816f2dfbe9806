/*
 * The definitions of resource kinds, dimensions and metrics. They drive help, checking, storage
 * and output. Applications extend a copy of the built-in schema, and every stream carries its own.
 */
#pragma once

#include "base/error.h"

enum {
	SCHEMA_MAX_KINDS = 64,
	SCHEMA_MAX_DIMENSIONS = 256,
	SCHEMA_MAX_METRICS = 256,
	RESOURCE_MAX_TEXTS = 6,
};

enum kind_id {
	KIND_HOST, /* Above every other kind. As a metric's end, it stands for no resource. */
	KIND_CGROUP,
	KIND_PROCESS,
	KIND_THREAD,
	KIND_CPU,
	KIND_MOUNT,
	KIND_FILE,
	KIND_DISK,
	KIND_NIC,
	KIND_PEER,
	KIND_DEVICE,
	KIND_ENGINE,
	KIND_QUEUE,
	KIND_BUILTIN_COUNT,
};

/* Indexes into a resource's texts. A kind with a single text keeps it in TEXT_NAME. */
enum { TEXT_NAME };
enum { HOST_NAME, HOST_POOL };
enum { CGROUP_PATH, CGROUP_UNIT, CGROUP_CONTAINER };
enum { PROCESS_COMMAND, PROCESS_USER, PROCESS_JOB, PROCESS_TASK, PROCESS_ARGV };
enum { CPU_CORE, CPU_NODE };

struct kind_def {
	const char *name;
	unsigned parent; /* An earlier kind. */
};

enum dimension_form {
	FORM_TEXT,	/* One of the resource's texts. */
	FORM_NUMBER,	/* Its number. */
	FORM_IDENTITY,	/* Its number and birth, shown as text[number]. */
	FORM_DIRECTORY, /* The folder of the path in a text, or its first N components. */
	FORM_COUNT,
};

struct dimension_def {
	const char *name;
	unsigned kind;
	enum dimension_form form;
	unsigned text;
	const char *prefix; /* Before a number in a table, as in cpu0. May be NULL. */
	const char *help;
};

enum metric_type {
	TYPE_COUNTER,
	TYPE_GAUGE,
	TYPE_HISTOGRAM,
	TYPE_COUNT,
};

enum unit {
	UNIT_COUNT,
	UNIT_NS,
	UNIT_BYTES,
	UNIT_MILLIPERCENT,
	UNIT_MILLIWATTS,
	UNIT_MILLIJOULES,
	UNIT_MILLICELSIUS,
	UNIT_HERTZ,
	UNIT_LIMIT,
};

enum metric_flag {
	/* Values of different resources do not add up, so a group of several is unknown. */
	METRIC_NO_TOTAL = 1 << 0,
	/* Its share is of the covered time (percent of one CPU), not of the total. */
	METRIC_TIME_SHARE = 1 << 1,
	/* Slices with the same `to` resource never overlap, so they pack well end to end. */
	METRIC_EXCLUSIVE = 1 << 2,
	/* A gauge that is unknown, not zero, while it has no level. METRIC_NO_TOTAL implies it. */
	METRIC_SENSOR = 1 << 3,
};

struct metric_def {
	const char *name;
	enum metric_type type;
	enum unit unit;
	unsigned from;
	unsigned to;
	unsigned flags;
	const char *sources; /* The commands that produce it. May be NULL. */
	const char *help;
};

enum metric_id {
	METRIC_CPU_TIME,
	METRIC_CPU_WAIT,
	METRIC_CPU_SWITCHES,
	METRIC_CPU_USER,
	METRIC_CPU_KERNEL,
	METRIC_CPU_IDLE,
	METRIC_CPU_STEAL,
	METRIC_FILE_READ_BYTES,
	METRIC_FILE_WRITE_BYTES,
	METRIC_FILE_READS,
	METRIC_FILE_WRITES,
	METRIC_DISK_READ_BYTES,
	METRIC_DISK_WRITE_BYTES,
	METRIC_DISK_READS,
	METRIC_DISK_WRITES,
	METRIC_DISK_LATENCY,
	METRIC_NET_RX_BYTES,
	METRIC_NET_TX_BYTES,
	METRIC_NIC_RX_BYTES,
	METRIC_NIC_TX_BYTES,
	METRIC_MEM_RSS,
	METRIC_MEM_USED,
	METRIC_FS_USED,
	METRIC_PRESSURE_CPU,
	METRIC_PRESSURE_IO,
	METRIC_PRESSURE_MEMORY,
	METRIC_CGROUP_MEMORY,
	METRIC_CGROUP_THROTTLED,
	METRIC_CGROUP_OOM_KILLS,
	METRIC_CGROUP_PRESSURE_CPU,
	METRIC_CGROUP_PRESSURE_IO,
	METRIC_CGROUP_PRESSURE_MEMORY,
	METRIC_DEVICE_BUSY,
	METRIC_DEVICE_MEMORY,
	METRIC_DEVICE_USAGE,
	METRIC_DEVICE_POWER,
	METRIC_DEVICE_TEMPERATURE,
	METRIC_DEVICE_ENERGY,
	METRIC_DEVICE_CLOCK,
	METRIC_QUEUE_ENQUEUED,
	METRIC_QUEUE_DEQUEUED,
	METRIC_QUEUE_STOLEN,
	METRIC_QUEUE_BUSY,
	METRIC_QUEUE_WAIT,
	METRIC_QUEUE_DEPTH,
	METRIC_LOST_EVENTS,
	METRIC_BUILTIN_COUNT,
};

/* Borrows its strings. */
struct schema {
	struct kind_def kinds[SCHEMA_MAX_KINDS];
	struct dimension_def dimensions[SCHEMA_MAX_DIMENSIONS];
	struct metric_def metrics[SCHEMA_MAX_METRICS];
	unsigned kind_count;
	unsigned dimension_count;
	unsigned metric_count;
};

/* Fills `schema` with the built-in definitions, at the indexes that the enums above give. */
void schema_init(struct schema *schema);

/* Each gives the index. Adding a definition again is harmless; changing one is an error. */
int schema_add_kind(struct schema *schema, const struct kind_def *def, struct error *err);
int schema_add_dimension(struct schema *schema, const struct dimension_def *def, struct error *err);
int schema_add_metric(struct schema *schema, const struct metric_def *def, struct error *err);
/* Adds the names that only `other` has. Marks, by index, the metrics that the two disagree on. */
int schema_merge(struct schema *schema, const struct schema *other, bool *disputed,
		 struct error *err);

/* The index, or -1. */
int schema_find_metric(const struct schema *schema, const char *name);

/* The way from one of a metric's tuples to a dimension's value. */
struct dimension_path {
	const struct dimension_def *def;
	bool second_end; /* Start at the `to` resource, and climb to the dimension's kind. */
	unsigned depth;	 /* The N of dir:N, else 0. */
};

/*
 * Resolves "cpu", "dir:2" or, between resources of one kind, "to.queue". Gives -ENOENT if there
 * is no such dimension, and -EDOM if the metric lacks it.
 */
int schema_resolve(const struct schema *schema, const struct metric_def *metric, const char *name,
		   struct dimension_path *out);

/* The metric's dimensions as "a, b, c", cut to fit. */
void schema_list_dimensions(const struct schema *schema, const struct metric_def *metric, char *out,
			    size_t size);

const char *metric_type_name(enum metric_type type);
const char *unit_name(enum unit unit);
