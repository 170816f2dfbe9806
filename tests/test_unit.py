"""Runs each cmocka program of tests/unit under ASan and UBSan."""
import subprocess

import pytest

from conftest import ROOT

NAMES = sorted(path.stem for path in (ROOT / "tests/unit").glob("test_*.c"))


@pytest.mark.parametrize("name", NAMES)
def test_program(totup, tmp_path, name):
    done = subprocess.run(
        [totup.build / "tests/unit" / name], cwd=tmp_path, env=totup.env, timeout=600,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    assert done.returncode == 0, done.stdout[-8000:]
