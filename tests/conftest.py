"""Fixtures that all tests share. $TOTUP_BUILD and $TOTUP_CHECKED_BUILD name the build folders."""
import csv
import io
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TOTUP_BUILD", ROOT / "build")).resolve()
CHECKED_BUILD = Path(os.environ.get("TOTUP_CHECKED_BUILD", ROOT / "build-checked")).resolve()

# A background job or nohup hands these down as ignored, and totup would rightly leave them so.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in signal.SIGQUIT, signal.SIGHUP:
    signal.signal(number, signal.SIG_DFL)


class Totup:
    """Runs one build of the program, away from any real store or cache."""

    def __init__(self, build, home):
        self.build = build
        self.path = build / "totup"
        self.env = {
            **os.environ,
            "TOTUP_STORE": str(home / "default-store"),
            "XDG_CACHE_HOME": str(home / "cache"),
            "LC_ALL": "C.UTF-8",
            "TZ": "UTC",
            # Apart from totup's own statuses, so that a sanitizer's report never passes for one.
            "ASAN_OPTIONS": "exitcode=99",
            "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1:exitcode=99",
        }

    def __call__(self, *args, status=0, env=None, **options):
        done = subprocess.run(
            [self.path, *map(str, args)], env={**self.env, **(env or {})}, capture_output=True,
            encoding="utf-8", timeout=300, **options)
        assert status is None or done.returncode == status, done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, "--format", "json", **options).stdout)

    def csv(self, *args, **options):
        text = self(*args, "--format", "csv", **options).stdout
        return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def totup(tmp_path):
    """The build with ASan and UBSan."""
    return Totup(CHECKED_BUILD, tmp_path)


@pytest.fixture
def fast_totup(tmp_path):
    """The optimised build, for tests that the sanitizers would disturb."""
    return Totup(BUILD, tmp_path)


@pytest.fixture
def shared():
    """Public test data, which lives beside the checkout."""
    path = ROOT.parent / "shared"
    if not path.is_dir():
        pytest.skip(f"the public test data is not in {path}")
    return path


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        def count(*outcomes):
            return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

        skipped = f", {count('skipped')} skipped" if count("skipped") else ""
        print(f"{count('passed')} passed, {count('failed', 'error')} failed{skipped}")
