/* The one table of definitions. */
#include <string.h>

#include "model/schema.h"

static const struct kind_def kinds[KIND_BUILTIN_COUNT] = {
	[KIND_HOST] = {.name = "host"},
	[KIND_CGROUP] = {.name = "cgroup"},
	[KIND_PROCESS] = {.name = "process", .parent = KIND_CGROUP},
	[KIND_THREAD] = {.name = "thread", .parent = KIND_PROCESS},
	[KIND_CPU] = {.name = "cpu"},
	[KIND_MOUNT] = {.name = "mount"},
	[KIND_FILE] = {.name = "file", .parent = KIND_MOUNT},
	[KIND_DISK] = {.name = "disk"},
	[KIND_NIC] = {.name = "nic"},
	[KIND_PEER] = {.name = "peer"},
	[KIND_DEVICE] = {.name = "device"},
	[KIND_ENGINE] = {.name = "engine", .parent = KIND_DEVICE},
	[KIND_QUEUE] = {.name = "queue"},
};

#define DIMENSION(name_, kind_, help_, ...)                                     \
	{                                                                       \
		.name = name_, .kind = KIND_##kind_, .help = help_, __VA_ARGS__ \
	}

static const struct dimension_def dimensions[] = {
	DIMENSION("pool", HOST, "The set of nodes that the host belongs to", .text = HOST_POOL),
	DIMENSION("host", HOST, "The machine's name", .text = HOST_NAME),
	DIMENSION("cgroup", CGROUP, "The control group's path", .text = CGROUP_PATH),
	DIMENSION("unit", CGROUP, "The systemd unit", .text = CGROUP_UNIT),
	DIMENSION("container", CGROUP, "The container", .text = CGROUP_CONTAINER),
	DIMENSION("user", PROCESS, "The user that the process ran as", .text = PROCESS_USER),
	DIMENSION("job", PROCESS, "The job that the task belongs to", .text = PROCESS_JOB),
	DIMENSION("task", PROCESS, "The measured command's id, or the Slurm task's",
		  .text = PROCESS_TASK),
	DIMENSION("command", PROCESS, "The process's name at the time of use",
		  .text = PROCESS_COMMAND),
	DIMENSION("argv", PROCESS, "The command line, if recorded with --argv",
		  .text = PROCESS_ARGV),
	DIMENSION("process", PROCESS, "One process, as name[pid]", .form = FORM_IDENTITY,
		  .text = PROCESS_COMMAND),
	DIMENSION("pid", PROCESS, "The process id, which may be reused", .form = FORM_NUMBER),
	DIMENSION("thread", THREAD, "One thread, as name[tid]", .form = FORM_IDENTITY),
	DIMENSION("tid", THREAD, "The thread id, which may be reused", .form = FORM_NUMBER),
	DIMENSION("node", CPU, "The NUMA node", .text = CPU_NODE),
	DIMENSION("core", CPU, "The physical core", .text = CPU_CORE),
	DIMENSION("cpu", CPU, "The logical CPU's number", .form = FORM_NUMBER, .prefix = "cpu"),
	DIMENSION("mount", MOUNT, "The mount point"),
	DIMENSION("dir", FILE, "The file's folder; dir:N is its first N components",
		  .form = FORM_DIRECTORY),
	DIMENSION("file", FILE, "The file's path at the time of use"),
	DIMENSION("disk", DISK, "The block device"),
	DIMENSION("nic", NIC, "The network interface"),
	DIMENSION("peer", PEER, "The other end of a socket"),
	DIMENSION("device", DEVICE, "The accelerator"),
	DIMENSION("engine", ENGINE, "The part of an accelerator"),
	DIMENSION("queue", QUEUE, "The run, disk or work queue"),
};

#define METRIC(id, name_, type_, unit_, from_, to_, help_, ...) \
	[METRIC_##id] = {.name = name_,                         \
			 .type = TYPE_##type_,                  \
			 .unit = UNIT_##unit_,                  \
			 .from = KIND_##from_,                  \
			 .to = KIND_##to_,                      \
			 .help = help_,                         \
			 __VA_ARGS__}

static const struct metric_def metrics[METRIC_BUILTIN_COUNT] = {
	METRIC(CPU_TIME, "cpu.time", COUNTER, NS, THREAD, CPU, "Time spent running",
	       .flags = METRIC_TIME_SHARE | METRIC_EXCLUSIVE, .sources = "record, run, import"),
	METRIC(CPU_WAIT, "cpu.wait", COUNTER, NS, THREAD, CPU, "Time runnable but not running",
	       .flags = METRIC_TIME_SHARE, .sources = "record, run, import"),
	METRIC(CPU_SWITCHES, "cpu.switches", COUNTER, COUNT, THREAD, CPU,
	       "Times that a thread left the CPU", .sources = "record, run, import"),
	METRIC(CPU_USER, "cpu.user", COUNTER, NS, PROCESS, HOST,
	       "CPU time in user mode, by the kernel's estimate", .flags = METRIC_TIME_SHARE,
	       .sources = "record, run"),
	METRIC(CPU_KERNEL, "cpu.kernel", COUNTER, NS, PROCESS, HOST,
	       "CPU time in the kernel, by its own estimate", .flags = METRIC_TIME_SHARE,
	       .sources = "record, run"),
	METRIC(CPU_IDLE, "cpu.idle", COUNTER, NS, CPU, HOST, "Time with nothing to run",
	       .flags = METRIC_TIME_SHARE, .sources = "record, import"),
	METRIC(CPU_STEAL, "cpu.steal", COUNTER, NS, CPU, HOST, "Time that the hypervisor took",
	       .flags = METRIC_TIME_SHARE, .sources = "record"),

	METRIC(FILE_READ_BYTES, "file.read_bytes", COUNTER, BYTES, PROCESS, FILE,
	       "Bytes read by system calls, cache hits included", .sources = "record, import"),
	METRIC(FILE_WRITE_BYTES, "file.write_bytes", COUNTER, BYTES, PROCESS, FILE,
	       "Bytes written by system calls", .sources = "record, import"),
	METRIC(FILE_READS, "file.reads", COUNTER, COUNT, PROCESS, FILE, "Calls that read",
	       .sources = "record, import"),
	METRIC(FILE_WRITES, "file.writes", COUNTER, COUNT, PROCESS, FILE, "Calls that write",
	       .sources = "record, import"),

	METRIC(DISK_READ_BYTES, "disk.read_bytes", COUNTER, BYTES, PROCESS, DISK,
	       "Bytes read from the device", .sources = "record, import"),
	METRIC(DISK_WRITE_BYTES, "disk.write_bytes", COUNTER, BYTES, PROCESS, DISK,
	       "Bytes written to the device", .sources = "record, import"),
	METRIC(DISK_READS, "disk.reads", COUNTER, COUNT, PROCESS, DISK, "Read requests",
	       .sources = "record, import"),
	METRIC(DISK_WRITES, "disk.writes", COUNTER, COUNT, PROCESS, DISK, "Write requests",
	       .sources = "record, import"),
	METRIC(DISK_LATENCY, "disk.latency", HISTOGRAM, NS, PROCESS, DISK,
	       "Time that a request took", .sources = "record, import"),

	METRIC(NET_RX_BYTES, "net.rx_bytes", COUNTER, BYTES, PROCESS, PEER, "Payload received",
	       .sources = "record, import"),
	METRIC(NET_TX_BYTES, "net.tx_bytes", COUNTER, BYTES, PROCESS, PEER, "Payload sent",
	       .sources = "record, import"),
	METRIC(NIC_RX_BYTES, "nic.rx_bytes", COUNTER, BYTES, NIC, HOST, "Bytes received",
	       .sources = "record"),
	METRIC(NIC_TX_BYTES, "nic.tx_bytes", COUNTER, BYTES, NIC, HOST, "Bytes sent",
	       .sources = "record"),

	METRIC(MEM_RSS, "mem.rss", GAUGE, BYTES, PROCESS, HOST, "Resident memory",
	       .sources = "record"),
	METRIC(MEM_USED, "mem.used", GAUGE, BYTES, HOST, HOST, "Memory that is not available",
	       .flags = METRIC_SENSOR, .sources = "record"),
	METRIC(FS_USED, "fs.used", GAUGE, BYTES, MOUNT, HOST, "Space in use",
	       .flags = METRIC_SENSOR, .sources = "record"),

	METRIC(PRESSURE_CPU, "pressure.cpu", COUNTER, NS, HOST, HOST,
	       "Time that some thread waited for a CPU", .flags = METRIC_TIME_SHARE,
	       .sources = "record"),
	METRIC(PRESSURE_IO, "pressure.io", COUNTER, NS, HOST, HOST,
	       "Time that some thread waited for I/O", .flags = METRIC_TIME_SHARE,
	       .sources = "record"),
	METRIC(PRESSURE_MEMORY, "pressure.memory", COUNTER, NS, HOST, HOST,
	       "Time that some thread waited for memory", .flags = METRIC_TIME_SHARE,
	       .sources = "record"),

	METRIC(CGROUP_MEMORY, "cgroup.memory", GAUGE, BYTES, CGROUP, HOST,
	       "Memory charged, children apart", .sources = "record"),
	METRIC(CGROUP_THROTTLED, "cgroup.throttled", COUNTER, NS, CGROUP, HOST,
	       "Time held back by a CPU limit", .flags = METRIC_TIME_SHARE, .sources = "record"),
	METRIC(CGROUP_OOM_KILLS, "cgroup.oom_kills", COUNTER, COUNT, CGROUP, HOST,
	       "Processes killed for want of memory", .sources = "record"),
	METRIC(CGROUP_PRESSURE_CPU, "cgroup.pressure.cpu", COUNTER, NS, CGROUP, HOST,
	       "Time that some member waited for a CPU",
	       .flags = METRIC_TIME_SHARE | METRIC_NO_TOTAL, .sources = "record"),
	METRIC(CGROUP_PRESSURE_IO, "cgroup.pressure.io", COUNTER, NS, CGROUP, HOST,
	       "Time that some member waited for I/O", .flags = METRIC_TIME_SHARE | METRIC_NO_TOTAL,
	       .sources = "record"),
	METRIC(CGROUP_PRESSURE_MEMORY, "cgroup.pressure.memory", COUNTER, NS, CGROUP, HOST,
	       "Time that some member waited for memory",
	       .flags = METRIC_TIME_SHARE | METRIC_NO_TOTAL, .sources = "record"),

	METRIC(DEVICE_BUSY, "device.busy", COUNTER, NS, PROCESS, ENGINE, "Time spent executing",
	       .flags = METRIC_TIME_SHARE),
	METRIC(DEVICE_MEMORY, "device.memory", GAUGE, BYTES, PROCESS, DEVICE, "Memory in use"),
	METRIC(DEVICE_USAGE, "device.usage", GAUGE, MILLIPERCENT, DEVICE, HOST, "Load",
	       .flags = METRIC_NO_TOTAL),
	METRIC(DEVICE_POWER, "device.power", GAUGE, MILLIWATTS, DEVICE, HOST, "Power drawn",
	       .flags = METRIC_SENSOR),
	METRIC(DEVICE_TEMPERATURE, "device.temperature", GAUGE, MILLICELSIUS, DEVICE, HOST,
	       "Temperature", .flags = METRIC_NO_TOTAL),
	METRIC(DEVICE_ENERGY, "device.energy", COUNTER, MILLIJOULES, DEVICE, HOST, "Energy used"),
	METRIC(DEVICE_CLOCK, "device.clock", GAUGE, HERTZ, ENGINE, HOST, "Clock speed",
	       .flags = METRIC_NO_TOTAL),

	METRIC(QUEUE_ENQUEUED, "queue.enqueued", COUNTER, COUNT, QUEUE, HOST, "Items that entered",
	       .sources = "import"),
	METRIC(QUEUE_DEQUEUED, "queue.dequeued", COUNTER, COUNT, QUEUE, HOST,
	       "Items that the owner took", .sources = "import"),
	METRIC(QUEUE_STOLEN, "queue.stolen", COUNTER, COUNT, QUEUE, QUEUE,
	       "Items that to.queue took away", .sources = "import"),
	METRIC(QUEUE_BUSY, "queue.busy", COUNTER, NS, QUEUE, HOST, "Time with an item in service",
	       .flags = METRIC_TIME_SHARE, .sources = "import"),
	METRIC(QUEUE_WAIT, "queue.wait", HISTOGRAM, NS, QUEUE, HOST, "Time that an item waited",
	       .sources = "import"),
	METRIC(QUEUE_DEPTH, "queue.depth", GAUGE, COUNT, QUEUE, HOST, "Items waiting",
	       .sources = "import"),

	METRIC(LOST_EVENTS, "totup.lost_events", COUNTER, COUNT, HOST, HOST,
	       "Events that the recorder or the tracer lost", .sources = "record, run, import"),
};

void schema_init(struct schema *schema)
{
	memcpy(schema->kinds, kinds, sizeof(kinds));
	memcpy(schema->dimensions, dimensions, sizeof(dimensions));
	memcpy(schema->metrics, metrics, sizeof(metrics));
	schema->kind_count = COUNT_OF(kinds);
	schema->dimension_count = COUNT_OF(dimensions);
	schema->metric_count = COUNT_OF(metrics);
}
