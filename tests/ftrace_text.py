"""Writes ftrace text in each dialect, and reads totup's answers."""
from dataclasses import dataclass, field

DIALECTS = ["tracefs", "tgid", "bare", "latency", "short", "raw", "perf", "html", "atrace"]
RAW_STATES = {"R": 0, "R+": 256, "S": 1, "D": 2, "Z": 32, "P": 512}


@dataclass(eq=False)
class Task:
    tid: int
    name: str
    pid: int = 0

    def __post_init__(self):
        self.pid = self.pid or self.tid


IDLE = Task(0, "<idle>")


@dataclass
class Text:
    """Times are in microseconds. Each event happens in the task that its CPU last let in."""

    dialect: str = "tgid"
    lines: list = field(default_factory=list)
    running: dict = field(default_factory=dict)

    def header(self, time, cpu):
        task = self.running.get(cpu, IDLE)
        stamp = f"{time // 10**6:5}.{time % 10**6:06}"
        return {
            "tgid": f"{task.name:>16}-{task.tid:<7} ({task.pid or '-' * 7:>7}) [{cpu:03}] "
                    f"d..2. {stamp}",
            "bare": f"{task.name:>16}-{task.tid:<5} [{cpu:03}] {stamp}",
            "latency": f"{task.name:>8.8}-{task.tid:<5} {cpu:3}d..2 {time:4}us+",
            "short": f"{task.name:>16}-{task.tid:<5} [{cpu:03}] {stamp}000",
            "perf": f"{task.name:>16} {task.pid:5}/{task.tid:<5} [{cpu:03}] {stamp}",
        }.get(self.dialect, f"{task.name:>16}-{task.tid:<5} [{cpu:03}] dNh3 {stamp}")

    def event(self, time, cpu, name, payload):
        labels = {"perf": f"sched:{name}:", "short": f"{name + ':':21}"}
        label = labels.get(self.dialect, name + ":")
        self.lines.append(f"{self.header(time, cpu)}: {label} {payload}")

    def switch(self, time, cpu, new, state="S"):
        old = self.running.get(cpu, IDLE)
        if self.dialect == "short":
            payload = f"{old.name}:{old.tid} [120] {state} ==> {new.name}:{new.tid} [120]"
        else:
            state = RAW_STATES[state] if self.dialect == "raw" else f"{state} ==>"
            payload = (f"prev_comm={old.name} prev_pid={old.tid} prev_prio=120 prev_state={state} "
                       f"next_comm={new.name} next_pid={new.tid} next_prio=-1")
        self.event(time, cpu, "sched_switch", payload)
        self.running[cpu] = new

    def wake(self, time, cpu, task, target, name="sched_wakeup"):
        self.event(time, cpu, name,
                   f"{task.name}:{task.tid} [120] success=1 CPU:{target:03}"
                   if self.dialect == "short" else
                   f"comm={task.name} pid={task.tid} prio=120 target_cpu={target:03}")

    def migrate(self, time, cpu, task, origin, target):
        self.event(time, cpu, "sched_migrate_task",
                   f"comm={task.name} pid={task.tid} prio=120 orig_cpu={origin} dest_cpu={target}")

    def fork(self, time, cpu, child, flags=None):
        parent = self.running[cpu]
        if flags is not None:
            self.event(time, cpu, "task_newtask",
                       f"pid={child.tid} comm={parent.name} clone_flags={flags:x} oom_score_adj=0")
        self.event(time, cpu, "sched_process_fork", f"comm={parent.name} pid={parent.tid} "
                   f"child_comm={parent.name} child_pid={child.tid}")

    def exec(self, time, cpu, path):
        task = self.running[cpu]
        old_tid, task.tid, task.name = task.tid, task.pid, path.rsplit("/")[-1][:15]
        self.event(time, cpu, "sched_process_exec",
                   f"filename={path} pid={task.tid} old_pid={old_tid}")

    def enter(self, time, cpu, call, **arguments):
        listed = ", ".join(f'{key}: 0x7f00 "{value}"' if isinstance(value, str)
                           else f"{key}: {value % 2**64:x}" for key, value in arguments.items())
        if self.dialect in ("short", "perf"):
            self.event(time, cpu, f"sys_enter_{call}", listed)
        else:
            self.lines.append(f"{self.header(time, cpu)}: sys_{call}({listed})")

    def leave(self, time, cpu, call, result):
        if self.dialect in ("short", "perf"):
            self.event(time, cpu, f"sys_exit_{call}", f"{result % 2**64:#x}")
        else:
            self.lines.append(f"{self.header(time, cpu)}: sys_{call} -> {result % 2**64:#x}")

    def call(self, time, cpu, call, result, **arguments):
        self.enter(time, cpu, call, **arguments)
        self.leave(time, cpu, call, result)

    def block(self, time, cpu, name, sector, sectors, rwbs="R"):
        middle = {"bio_queue": "", "rq_complete": "() ", "rq_requeue": "() "}.get(
            name, f"{sectors * 512} () ")
        self.event(time, cpu, f"block_{name}",
                   f"dev={8 << 20} sector={sector:#x} nr_sector={sectors} rwbs={rwbs} comm=a"
                   if self.dialect == "raw" else f"8,0 {rwbs} {middle}{sector} + {sectors} [a]")

    def lose(self, cpu, count):
        self.lines.append(f"CPU:{cpu} [{count} EVENTS DROPPED]" if self.dialect == "short"
                          else f"CPU:{cpu} [LOST {count} EVENTS]")

    def __str__(self):
        before, after = {
            "tracefs": ("# tracer: nop\n#\n#  TASK-PID   CPU#  ||||    TIMESTAMP  FUNCTION\n", ""),
            "short": ("version = 6\nCPU 7 is empty\ncpus=8\n", ""),
            "atrace": ("capturing trace... done\nTRACE:\n# tracer: nop\n", ""),
            "html": (f"<!DOCTYPE html>\n<html><script>{'x=[1];' * 70000}</script>\n"
                     '<script class="trace-data" type="application/text">\n# tracer: nop\n',
                     "  </script>\n<!-- END TRACE -->\n</body>\n</html>"),
        }.get(self.dialect, ("", ""))
        return before + "".join(line + "\n" for line in self.lines) + after

    def save(self, path):
        path.write_text(str(self))
        return path


def totals(totup, metric, by, *options):
    """The answer as a dictionary, whose keys are tuples if `by` names several dimensions."""
    names = by.split(",")
    rows = totup.csv("query", metric, "--by", by, *options)
    return {tuple(row[name] for name in names) if len(names) > 1 else row[by]: int(row[metric])
            for row in rows if int(row[metric])}
