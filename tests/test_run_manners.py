"""A command under `totup run` behaves as it would alone, whatever the user's privileges."""
import csv
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def started(totup, *command, **options):
    """The command must print a line when it is ready."""
    with subprocess.Popen([totup.path, "run", "-o", os.devnull, "--", *command], env=totup.env,
                          stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.first_line = process.stdout.readline()
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("script, status", [
    ("true", 0), ("exit 7", 7), ("kill -TERM $$", 143), ("kill -KILL $$", 137)])
def test_exit_status(totup, script, status):
    done = totup("run", "--format", "json", "--", "sh", "-c", script, status=status)

    assert json.loads(done.stderr)["exit_code"] == status


def test_commands_that_cannot_start(totup, tmp_path):
    (tmp_path / "data").write_text("not a program")

    assert "no-such-command: command not found" in totup(
        "run", "no-such-command", status=127).stderr
    assert "Permission denied" in totup("run", tmp_path / "data", status=126).stderr


def test_usage_errors_come_before_the_command(totup, tmp_path):
    touch = ["--", "touch", tmp_path / "ran"]

    assert "totup run -- " in totup("run", status=2).stderr
    assert "json" in totup("run", "--format", "xml", *touch, status=2).stderr
    assert "--no-store" in totup("run", "--no-store", "--store", "s", *touch, status=2).stderr
    assert "missing" in totup("run", "-o", tmp_path / "missing/report", *touch, status=1).stderr
    assert not (tmp_path / "ran").exists()


def test_streams_and_options_belong_to_the_command(totup, tmp_path):
    done = totup("run", "-o", tmp_path / "report", "sh", "-c", "cat; echo $1 >&2", "sh", "--help",
                 input="passed on")

    assert (done.stdout, done.stderr) == ("passed on", "--help\n")
    assert "exit status" in (tmp_path / "report").read_text()


def test_csv_has_one_row_per_command_and_cpu(totup):
    rows = list(csv.DictReader(totup("run", "--format", "csv", "true").stderr.splitlines()))

    assert list(rows[0]) == ["command", "cpu", "cpu.time", "cpu.wait"]
    assert "true" in [row["command"] for row in rows]


def test_signal_state_and_descriptors_are_inherited(totup):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.close(0)

    for command in ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"]:
        alone = subprocess.check_output(command, preexec_fn=prepare, text=True)
        assert totup("run", *command, preexec_fn=prepare).stdout == alone


def test_a_closed_standard_error_does_not_damage_the_store(totup):
    totup("run", "true", preexec_fn=lambda: os.close(2))

    assert "true" in [row["command"] for row in totup.csv("query", "cpu.time", "--by", "command")]


def test_the_reader_sees_the_command_close_its_output(totup):
    with started(totup, "sh", "-c", "echo; exec >&-; read line; exit 5",
                 stdin=subprocess.PIPE) as process:
        assert process.stdout.read() == ""
        process.stdin.close()
        assert process.wait() == 5


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_signals_reach_the_command(totup, number):
    script = (f"import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [{number}]); "
              f"print(flush=True); exit(signal.sigtimedwait([{number}], 60).si_signo)")
    with started(totup, sys.executable, "-c", script) as process:
        process.send_signal(number)
        assert process.wait() == number


def test_a_command_that_is_stopped_alone_does_not_stop_totup(totup):
    with started(totup, "sh", "-c", "echo $$; read line; exit 5", stdin=subprocess.PIPE) as process:
        os.kill(int(process.first_line), signal.SIGSTOP)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        os.kill(int(process.first_line), signal.SIGCONT)
        process.stdin.close()
        assert process.wait(60) == 5


INTERACTIVE = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("terminal", os.tcgetpgrp(0) == os.getpgrp(), flush=True)
print("read", input(), flush=True)
signal.sigwait([signal.SIGINT])
exit(9 if signal.sigtimedwait([signal.SIGINT], 0.5) else 8)
"""


def test_job_control_at_a_terminal(totup, tmp_path):
    (tmp_path / "job.py").write_text(INTERACTIVE)
    script = (f"{totup.path} run -o /dev/null {sys.executable} {tmp_path}/job.py; "
              "echo stopped $?; fg; echo ended $?")
    shell, terminal = pty.fork()
    if shell == 0:
        os.execvpe("bash", ["bash", "--norc", "-mc", script], totup.env)

    with open(terminal, "r+b", buffering=0) as screen:
        def next_line_with(word):
            return next(line[line.index(word):].strip() for line in screen if word in line)

        assert next_line_with(b"terminal") == b"terminal True"
        screen.write(b"\x1a")
        assert next_line_with(b"stopped") == b"stopped 148"
        screen.write(b"words\n")
        assert next_line_with(b"read") == b"read words"
        screen.write(b"\x03")
        assert next_line_with(b"ended") == b"ended 8"
    os.waitpid(shell, 0)


def test_no_store_leaves_nothing(totup, tmp_path):
    done = totup("run", "--no-store", "true", env={"TMPDIR": str(tmp_path)})

    assert "COMMAND" in done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("temporary_store_works", [True, False])
def test_a_store_that_cannot_be_written(totup, tmp_path, temporary_store_works):
    done = totup("run", "--store", "/dev/null/store", "sh", "-c", "echo ran; exit 4", status=4,
                 env={"TMPDIR": str(tmp_path) if temporary_store_works else "/dev/null"})

    assert done.stdout == "ran\n"
    assert "/dev/null/store" in done.stderr and "exit status 4" in done.stderr
    assert ("COMMAND" in done.stderr) == temporary_store_works
    assert list(tmp_path.iterdir()) == []
