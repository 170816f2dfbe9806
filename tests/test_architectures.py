"""The collectors on machines other than this one, as far as a compiler can tell."""
import re
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, ROOT

ARM64 = Path("/usr/aarch64-linux-gnu/include")
X86 = Path("/usr/include/x86_64-linux-gnu")
COLLECTORS = ROOT / "src/collect/bpf"


def compile_against(headers, *arguments, source=None):
    if not headers.is_dir():
        pytest.skip(f"there are no headers in {headers}")
    done = subprocess.run(
        ["clang", "-Wall", "-Werror", "-isystem", headers, "-I", ROOT / "src", "-c", "-o",
         "/dev/null", *arguments], input=source, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", sorted(path.name for path in COLLECTORS.glob("*.c")))
def test_compiles_for_arm64(name):
    if name.endswith(".bpf.c"):
        compile_against(ARM64, "-target", "bpf", "-mcpu=v3", "-O2", "-g", COLLECTORS / name)
    else:
        compile_against(ARM64, "-target", "aarch64-linux-gnu", "-D_GNU_SOURCE",
                        "-I", BUILD / "src", COLLECTORS / name)


@pytest.mark.parametrize("column, shared_column, target, headers", [
    (0, 0, "x86_64-linux-gnu", X86),
    (1, 1, "i386-linux-gnu", X86),
    (2, 3, "aarch64-linux-gnu", ARM64),
    (3, 2, "arm-linux-gnueabihf", Path("/usr/arm-linux-gnueabihf/include")),
])
def test_call_numbers_are_the_kernels(column, shared_column, target, headers):
    source = "#include <asm/unistd.h>\n"
    for table, at in [(COLLECTORS / "file_calls.c", column),
                      (ROOT / "src/track/syscalls.c", shared_column)]:
        rows = re.findall(r'\{"(\w+)", (?:SHAPE|CALL)_\w+, (\{.*\})\}', table.read_text())
        assert len(rows) > 10
        for name, numbers in rows:
            number = re.findall(r"-?\d+", numbers)[at]
            source += (f"#ifndef __NR_{name}\n#define __NR_{name} -1\n#endif\n"
                       f'_Static_assert(__NR_{name} == {number}, "{name}");\n')
    compile_against(headers, "-target", target, "-xc", "-", source=source)
