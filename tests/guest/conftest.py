"""A test that takes `place` or `any_place` runs twice: in the guest, and on this machine."""
import itertools
import platform
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from conftest import BUILD, CHECKED_BUILD, ROOT, Totup

from .machines import Guest, Host, Place

WORKLOAD = BUILD / "tests/guest/workload"
IO_WORKLOADS = [BUILD / f"tests/guest/{name}_workload" for name in ("file", "disk", "net")]
if platform.machine() == "x86_64":
    IO_WORKLOADS.append(BUILD / "tests/guest/file_workload_32")
FOLDER_NUMBERS = itertools.count()


def pytest_collection_modifyitems(items):
    """A virtual CPU that its host holds up goes on counting time, which can spoil a measurement."""
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.flaky(reruns=2))


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    if platform.machine() != "x86_64":
        pytest.skip("the guest runs this build's programs, and is x86-64")
    files = subprocess.check_output([ROOT / "scripts/guest-files"], text=True).splitlines()
    folder = tmp_path_factory.mktemp("guest")
    programs = [BUILD / "totup", WORKLOAD, *IO_WORKLOADS, "/sbin/dmsetup"]
    with closing(Guest(folder, programs, *files)) as machine:
        machine.await_boot()
        yield machine


@pytest.fixture(scope="session")
def host():
    # Not under pytest's own folder, which is closed to other users.
    with tempfile.TemporaryDirectory(prefix="totup-test-") as name:
        totup = Totup(CHECKED_BUILD, Path(name))
        yield Host(Path(name), [totup.path, WORKLOAD, *IO_WORKLOADS], totup.env)


@pytest.fixture(scope="session")
def bpf_host(host):
    if not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("this kernel has no BTF; the guest runs the same test")
    _, _, err = host.execute("totup record --only cpu --duration 10ms")
    if b"needs root" in err or b"not permitted" in err:
        pytest.skip("BPF is not allowed to this user here; the guest runs the same test")
    return host


def new_place(machine):
    return Place(machine, machine.folder / f"place{next(FOLDER_NUMBERS)}")


@pytest.fixture(params=["guest", "bpf_host"])
def place(request):
    """Where scripts run as a user who may use BPF."""
    return new_place(request.getfixturevalue(request.param))


@pytest.fixture(params=["guest", "host"])
def any_place(request):
    return new_place(request.getfixturevalue(request.param))


@pytest.fixture
def guest_place(guest):
    """For what changes the whole machine."""
    return new_place(guest)
