"""The two places where the collectors are tested: this machine, and a qemu guest."""
import csv
import io
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
PRELUDE = (HERE / "prelude.sh").read_text()
TIMEOUT_S = 180


class Place:
    """A folder of its own on a machine, where shell scripts find `totup` and `workload`."""

    def __init__(self, machine, folder):
        self.machine = machine
        self.cpus = machine.cpus
        self.folder = folder

    def sh(self, script):
        """Runs a script that must succeed, and gives its output."""
        status, out, err = self.machine.execute(
            f"mkdir -p -m 777 {self.folder} && cd {self.folder}\n{PRELUDE}\n{script}\n")
        assert status == 0, err.decode(errors="replace")
        return out.decode()

    def lines(self, script):
        """Runs a script that prints one JSON value a line."""
        return [json.loads(line) for line in self.sh(script).splitlines()]

    def json(self, name):
        return json.loads(self.sh(f"cat {name}"))

    def answer(self, arguments):
        return json.loads(self.sh(f"totup query {arguments} --format json"))

    def rows(self, metrics, by, *where, options=""):
        """The values of the metrics, by the labels of each row. Single ones stand bare."""
        filters = "".join(f" --where {shlex.quote(str(condition))}" for condition in where)
        text = self.sh(f"totup query {metrics} --by {by}{filters} {options} --format csv")
        depth = len(by.split(","))
        return {bare(row[:depth]): bare([int(value or 0) for value in row[depth:]])
                for row in list(csv.reader(io.StringIO(text)))[1:]}


def bare(values):
    return values[0] if len(values) == 1 else tuple(values)


class Host:
    is_private = False

    def __init__(self, folder, programs, env):
        self.folder = folder
        self.cpus = sorted(os.sched_getaffinity(0))
        # Copies, since another user may not be let into the build folder.
        folder.chmod(0o755)
        (folder / "bin").mkdir()
        (folder / "bin").chmod(0o755)
        for program in programs:
            Path(shutil.copy(program, folder / "bin")).chmod(0o755)
        self.env = {**env, "PATH": f"{folder}/bin:{env['PATH']}"}

    def execute(self, script):
        with subprocess.Popen(["sh", "-c", script], env=self.env, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              start_new_session=True) as shell:
            try:
                out, err = shell.communicate(timeout=TIMEOUT_S)
            except BaseException:
                os.killpg(shell.pid, signal.SIGKILL)
                raise
        return shell.returncode, out, err


def pack_initramfs(folder, programs, busybox, modules):
    root = folder / "root"
    for name in "bin dev etc proc sys tmp".split():
        (root / name).mkdir(parents=True)
    for program in programs:
        shutil.copy(program, root / "bin")
        needs = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        for library in re.findall(r"(/\S+) \(0x", needs):
            (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, root / library[1:])
    shutil.copy(HERE / "init", root)
    shutil.copytree(modules, root / "lib/modules")
    shutil.copy(busybox, root / "bin/busybox")
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
    (root / "bin/sh").symlink_to("busybox")
    subprocess.run("chmod -R a+rX . && find . | bin/busybox cpio -o -H newc -R 0:0 > ../initramfs",
                   shell=True, cwd=root, check=True)
    return folder / "initramfs"


class Guest:
    """Eight CPUs in two NUMA nodes, two to a core, under software emulation."""

    is_private = True
    folder = Path("/tmp")
    cpus = list(range(8))

    def __init__(self, folder, programs, kernel, busybox, modules):
        self.console = folder / "console.log"
        self.kernel = kernel
        self.initramfs = pack_initramfs(folder, programs, busybox, modules)
        self.start()

    def start(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.qemu = subprocess.Popen([
                "setpriv", "--pdeathsig", "KILL",
                "qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "2G",
                "-smp", "8,sockets=2,cores=2,threads=2",
                *(word for node in (0, 1) for word in (
                    "-object", f"memory-backend-ram,id=ram{node},size=1G",
                    "-numa", f"node,memdev=ram{node},cpus={4 * node}-{4 * node + 3}")),
                "-nodefaults", "-display", "none", "-no-reboot",
                "-serial", f"file:{self.console}",
                "-chardev", f"socket,id=port,fd={theirs.fileno()}", "-serial", "chardev:port",
                "-kernel", self.kernel, "-initrd", self.initramfs,
                "-append", "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests "
                           "tsc=reliable no_timer_check",
            ], stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
            ours.settimeout(TIMEOUT_S)
            self.port = ours.makefile("rwb")

    def read_line(self):
        line = self.port.readline()
        assert line, f"the guest has stopped:\n{self.console.read_text(errors='replace')}"
        return line

    def await_boot(self):
        while b"ready" not in self.read_line():
            pass

    def execute(self, script):
        script = script.encode()
        self.port.write(b"%d\n%s" % (len(script), script))
        self.port.flush()
        try:
            status, out_size, err_size = map(int, self.read_line().split())
        except (TimeoutError, AssertionError):
            # This test has failed, but the later ones deserve a machine that works.
            print(self.console.read_text(errors="replace"))
            self.close()
            self.start()
            self.await_boot()
            raise
        return status, self.port.read(out_size), self.port.read(err_size)

    def close(self):
        self.qemu.kill()
        self.qemu.wait()
        self.port.close()
