"""A toy kernel that traces itself, and keeps its own accounts of what it really did."""
import posixpath
import random
from collections import Counter, defaultdict

from ftrace_text import IDLE, Task, Text

CLONE_FILES, CLONE_THREAD = 0x400, 0x10000
O_CLOEXEC, AT_FDCWD = 0o2000000, -100
NAMES = ["sh", "a b", "kworker/0:1-ev", "x prev_pid=7", "a-1 [0] 1.0: a:", "q:5 [120] R ==>", "né"]


class Kernel:
    def __init__(self, dialect, seed, cpus=3):
        self.chance = random.Random(seed)
        self.text = Text(dialect)
        self.time = 5_000_000
        self.truth = defaultdict(Counter)
        self.queues = {cpu: [] for cpu in range(cpus)}
        self.asleep, self.requests, self.free_ids = [], [], list(range(100, 140))
        self.tasks = []
        for cpu in self.queues:
            self.text.switch(self.time, cpu, self.spawn(self.chance.choice(NAMES)), "R")
            self.count("queue.enqueued", f"cpu{cpu}")
            self.count("queue.dequeued", f"cpu{cpu}")
            self.text.call(self.time, cpu, "chdir", 0, filename="/")

    def count(self, metric, key, amount=1):
        self.truth[metric][key] += amount

    def spawn(self, name, pid=0):
        task = Task(self.free_ids.pop(0), name, pid)
        task.files, task.place = {}, ["/"]
        self.tasks.append(task)
        return task

    def command(self, task):
        return next(leader.name for leader in self.tasks if leader.tid == task.pid)

    def pass_time(self):
        span = self.chance.randrange(1, 50)
        self.time += span
        for cpu, queue in self.queues.items():
            task = self.text.running[cpu]
            if task is IDLE:
                self.count("cpu.idle", str(cpu), span * 1000)
            else:
                self.count("cpu.time", (str(task.pid), str(task.tid), str(cpu)), span * 1000)
                self.count("cpu.time by command", self.command(task), span * 1000)
                self.count("queue.busy", f"cpu{cpu}", span * 1000)
            for waiter in queue:
                self.count("cpu.wait", str(waiter.tid), span * 1000)
        if any(request["issued"] for request in self.requests):
            self.count("queue.busy", "8:0", span * 1000)

    def enqueue(self, task, cpu):
        task.queued = self.time
        self.queues[cpu].append(task)
        self.count("queue.enqueued", f"cpu{cpu}")

    def take(self, cpu):
        task = self.queues[cpu].pop(0)
        self.count("queue.wait", f"cpu{cpu}", (self.time - task.queued) * 1000)
        return task

    def switch(self, cpu, state=None):
        old = self.text.running[cpu]
        new = self.take(cpu) if self.queues[cpu] else IDLE
        if old is new:
            return
        states = "R" if old is IDLE else "S" if new is IDLE else ["S", "D", "R", "R+"]
        state = state or self.chance.choice(states)
        self.text.switch(self.time, cpu, new, state)
        self.count("queue.dequeued", f"cpu{cpu}", new is not IDLE)
        if old is not IDLE:
            self.count("cpu.switches", (str(old.tid), str(cpu)))
            if state[0] == "R":
                self.enqueue(old, cpu)
            elif state != "Z":
                self.asleep.append(old)

    def wake(self, cpu):
        if self.asleep:
            task = self.asleep.pop(self.chance.randrange(len(self.asleep)))
            target = self.chance.choice(list(self.queues))
            self.text.wake(self.time, cpu, task, cpu, "sched_waking")
            self.text.migrate(self.time, cpu, task, cpu, target)
            self.text.wake(self.time, cpu, task, target)
            self.enqueue(task, target)

    def steal(self, cpu):
        victim = self.chance.choice(list(self.queues))
        if victim != cpu and self.queues[victim]:
            task = self.take(victim)
            self.text.migrate(self.time, cpu, task, victim, cpu)
            self.count("queue.stolen", (f"cpu{victim}", f"cpu{cpu}"))
            self.enqueue(task, cpu)

    def fork(self, cpu, parent):
        if not self.free_ids:
            return
        flags = self.chance.choice([0, 0, CLONE_FILES, CLONE_FILES | CLONE_THREAD])
        child = self.spawn(parent.name, parent.pid if flags & CLONE_THREAD else 0)
        child.files = parent.files if flags & CLONE_FILES else dict(parent.files)
        child.place = parent.place if flags & CLONE_THREAD else list(parent.place)
        self.text.fork(self.time, cpu, child, flags)
        self.text.wake(self.time, cpu, child, cpu, "sched_wakeup_new")
        self.enqueue(child, cpu)

    def alone(self, task):
        return sum(other.pid == task.pid for other in self.tasks) == 1

    def exec(self, cpu, task):
        if self.alone(task):
            self.text.exec(self.time, cpu, "/bin/" + self.chance.choice(NAMES).replace("/", "_"))
            task.files = {fd: file for fd, file in task.files.items() if not file[1]}

    def exit(self, cpu, task):
        if len(self.tasks) > 10 and (task.tid != task.pid or self.alone(task)):
            self.text.event(self.time, cpu, "sched_process_exit",
                            f"comm={task.name} pid={task.tid} prio=120")
            self.switch(cpu, "Z")
            self.tasks.remove(task)
            self.free_ids.append(task.tid)

    def open(self, cpu, task):
        path = "/".join(self.chance.choices(["a", "b c", "..", ".", "", "d"], k=3)) + "/f"
        base = self.chance.choice([AT_FDCWD, *task.files])
        folder = task.place[0] if base == AT_FDCWD else task.files[base][0]
        fd, flags = min(set(range(99)) - set(task.files)), self.chance.choice([0, O_CLOEXEC])
        if fd < 8 and len(folder) < 60:
            self.text.call(self.time, cpu, "openat", fd, dfd=base, filename=path, flags=flags)
            resolved = posixpath.normpath(posixpath.join(folder, path))
            task.files[fd] = "/" + resolved.lstrip("/"), flags

    def shuffle_descriptors(self, cpu, task):
        fd, other = self.chance.sample(range(8), 2)
        action = self.chance.choice(["close", "close", "dup2", "fcntl", "fchdir", "close_range"])
        if fd not in task.files:
            self.text.call(self.time, cpu, "dup2", -9, oldfd=fd, newfd=other)
        elif action == "close":
            self.text.call(self.time, cpu, "close", 0, fd=fd)
            del task.files[fd]
        elif action == "dup2":
            self.text.call(self.time, cpu, "dup2", other, oldfd=fd, newfd=other)
            task.files[other] = task.files[fd][0], 0
        elif action == "fcntl":
            self.text.call(self.time, cpu, "fcntl", 0, fd=fd, cmd=2, arg=other % 2)
            task.files[fd] = task.files[fd][0], other % 2
        elif action == "fchdir":
            self.text.call(self.time, cpu, "fchdir", 0, fd=fd)
            task.place[0] = task.files[fd][0]
        else:
            self.text.call(self.time, cpu, "close_range", 0, fd=fd, max_fd=fd + 1, flags=0)
            task.files.pop(fd + 1, None)
            del task.files[fd]

    def transfer(self, cpu, task):
        """A descriptor that the trace never saw opened stands for one received over a socket."""
        fd, size = self.chance.randrange(9), self.chance.choice([-11, 0, 1, 4096, 70000])
        call = self.chance.choice(["read", "pread64", "write", "writev"])
        self.text.call(self.time, cpu, call, size, fd=fd, count=70000)
        if size >= 0:
            key = str(task.pid), task.files.get(fd, ["(unattributed)"])[0]
            verb = "read" if "read" in call else "write"
            self.count(f"file.{verb}_bytes", key, size)
            self.count(f"file.{verb}s", key)

    def trace_request(self, cpu, name, request):
        self.text.block(self.time, cpu, name, *map(request.get, ("sector", "sectors", "rwbs")))

    def submit(self, cpu, task):
        request = {"sector": self.time * 64, "sectors": self.chance.choice([8, 16]), "issued": None,
                   "rwbs": self.chance.choice(["R", "RA", "WS", "FWFS"]), "pid": str(task.pid),
                   "queued": self.time}
        for name in "bio_queue", "rq_insert":
            self.trace_request(cpu, name, request)
        self.requests.append(request)
        self.count("queue.enqueued", "8:0")

    def serve_disk(self, cpu):
        if not self.requests:
            return
        request = self.chance.choice(self.requests)
        name = "rq_complete" if request["issued"] else "rq_issue"
        self.trace_request(cpu, name, request)
        if request["issued"]:
            self.count("disk.latency", request["pid"], (self.time - request["issued"]) * 1000)
            self.requests.remove(request)
            return
        request["issued"] = self.time
        verb = "write" if "W" in request["rwbs"] else "read"
        self.count(f"disk.{verb}_bytes", request["pid"], request["sectors"] * 512)
        self.count(f"disk.{verb}s", request["pid"])
        self.count("queue.dequeued", "8:0")
        self.count("queue.wait", "8:0", (self.time - request["queued"]) * 1000)

    def run(self, steps):
        anywhere = [self.switch] * 6 + [self.wake] * 4 + [self.steal] + [self.serve_disk] * 3
        in_task = [self.fork, self.exec, self.exit, self.submit,
                   *[self.open, self.shuffle_descriptors, self.transfer] * 3]
        for _ in range(steps):
            self.pass_time()
            cpu = self.chance.choice(list(self.queues))
            task, action = self.text.running[cpu], self.chance.choice(anywhere + in_task)
            if action in anywhere:
                action(cpu)
            elif task is not IDLE:
                action(cpu, task)
        self.text.event(self.time, 0, "cpu_idle", "state=1 cpu_id=0")
        return self
