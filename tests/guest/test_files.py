"""File transfers in `totup record`, against what the kernel told the programs that made them."""
import platform
import shlex
import subprocess
from collections import defaultdict

import pytest

from .conftest import new_place

METRICS = "file.read_bytes,file.write_bytes,file.reads,file.writes"
DEEP = "/" + "d" * 99

REFUSE = "refuse() { : >refused; exit; }; "

# Each runs in a folder of its own name, all under one recorder.
SCENES = {
    "calls": "exec file_workload calls",
    "aio": "exec file_workload aio",
    "uring": "file_workload can-use-uring || refuse; exec file_workload uring",
    "moves": "exec file_workload moves 300",
    "threads": "exec file_workload threads 5000",
    "deep": "file_workload deep 35; exec file_workload deep 45",
    "narrow": "head -c 999 /dev/zero >in; exec file_workload_32 <in >out",
    "owners": """printf a >log; printf renamed >/proc/self/comm; printf bb >>log
        exec dd if=/dev/zero of=log bs=3 count=1""",
    "names": """printf a >"$(printf 'new\\nline')"; printf bb >"$(printf 'half\\303')" """,
    "mounts": "unshare -m true || refuse; exec unshare -m sh -eu ../mounts.sh",
}
MOUNTS = """
    mkdir top; mount -t tmpfs none top; cd top
    mkdir lower upper work merged bound gone root
    printf a >lower/old
    mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged
    printf bb >>merged/old
    printf ccc >merged/new
    mount --bind lower bound
    printf dddd >bound/old
    mount -t tmpfs none gone
    exec 4>gone/file
    umount -l gone
    printf eeeee >&4
    mount -t tmpfs none root
    mkdir -p root/var/log root/etc
    : >root/etc/hosts
    mount --bind lower/old root/etc/hosts
    cd root; mount --move . /
    printf ffffff >var/log/inside
    printf ggggggg >etc/hosts
"""


class Recording:
    def __init__(self, place, scenes, options="", before=""):
        if not place.machine.is_private and subprocess.run(["ischroot"]).returncode == 0:
            pytest.skip("in a chroot, paths are recorded as they are outside it")
        self.place = place
        output = place.sh("\n".join([
            before,
            f"cat >mounts.sh <<'END'{MOUNTS}END",
            f"start_recorder --only cpu,files {options}",
            f"mkdir -p {' '.join(scenes)}",
            *(f"""(cd {name}; exec sh -euc {shlex.quote(REFUSE + script)} >printed) &
                wait $!; [ -e {name}/refused ] || echo {name} $!"""
              for name, script in scenes.items()),
            "stop_recorder",
            "echo recorder $recorder; pwd -P",
        ]))
        *pids, self.folder = output.splitlines()
        self.pids = dict(map(str.split, pids))

    def rows(self, scene, metrics=METRICS, by="file", *where):
        """What a scene's process did, with paths in its folder made relative."""
        if scene not in self.pids:
            pytest.skip(f"this machine refuses what the scene '{scene}' needs")
        rows = self.place.rows(metrics, by, f"pid={self.pids[scene]}", "file!=*/printed", *where)

        def shorten(label):
            if isinstance(label, tuple):
                return tuple(map(shorten, label))
            return label.removeprefix(f"{self.folder}/{scene}/")
        return {shorten(label): values for label, values in rows.items()}

    def reported(self, scene):
        sums = defaultdict(lambda: [0, 0, 0, 0])
        for path, is_write, size in self.place.lines(f"cat {scene}/printed"):
            sums[path][is_write] += size
            sums[path][2 + is_write] += 1
        return {path: tuple(values) for path, values in sums.items()}


@pytest.fixture(scope="module", params=["guest", "bpf_host", "bpf_host without the cast"])
def recording(request):
    name, _, variant = request.param.partition(" ")
    place = new_place(request.getfixturevalue(name))
    scenes = dict(SCENES)
    if platform.machine() != "x86_64":
        scenes["narrow"] = "refuse"
    before = "modprobe overlay" if place.machine.is_private else ""
    return Recording(place, scenes, "", "export TOTUP_NO_BPF_CAST=1" if variant else before)


@pytest.mark.parametrize("scene, files", [("calls", 11), ("aio", 1), ("uring", 4), ("moves", 304)])
def test_every_transfer_and_nothing_else(recording, scene, files):
    rows = recording.rows(scene, METRICS, "file", "command=file_workload")
    assert rows == recording.reported(scene)
    assert len(rows) == files


def test_threads_add_up(recording):
    rows = recording.rows("threads", METRICS, "file", "command=file_workload")
    assert rows == {"shared": (0, 4 * 5000 * 7, 0, 4 * 5000)}


def test_32_bit_program(recording):
    rows = recording.rows("narrow", METRICS, "file", "command=file_workload_3")
    assert rows == {"in": (255, 0, 8, 0), "out": (0, 255, 0, 8)}


def test_long_paths(recording):
    rows = recording.place.rows("file.write_bytes", "file", f"file=*{DEEP}/deep")
    whole = f"{recording.folder}/deep{DEEP * 35}/deep"
    assert rows == {whole: 1, f"...{DEEP * 41}/deep": 1}


def test_one_process_under_three_names(recording):
    rows = recording.rows("owners", "file.write_bytes", "command", "file=*/log")
    assert rows == {"sh": 1, "renamed": 2, "dd": 3}


def test_strange_names(recording):
    answer = recording.place.answer(
        f"file.write_bytes --by file --where 'dir={recording.folder}/names'")
    sizes = {row["file"].rpartition("/")[2][:4]: row["file.write_bytes"] for row in answer["rows"]}
    assert sizes == {"new\n": 1, "half": 2}


def test_mounts_of_another_namespace(recording):
    assert recording.rows("mounts", "file.write_bytes", "mount,file") == {
        ("top", "top/lower/old"): 1,
        ("top/merged", "top/merged/old"): 2,
        ("top/merged", "top/merged/new"): 3,
        ("top/bound", "top/bound/old"): 4,
        ("(unmounted)", "(unmounted)/file"): 5,
        ("/", "/var/log/inside"): 6,
        ("/etc/hosts", "/etc/hosts"): 7,
    }


def test_who_wrote_this_file(recording):
    table = recording.place.sh("totup query file.write_bytes --by file,process --since -1h "
                               f"--where 'dir={recording.folder}/thr*'")
    assert f"{recording.folder}/threads/shared" in table
    assert f"file_workload[{recording.pids['threads']}]" in table


def test_the_recorder_writes_once_a_tick(recording):
    pid = recording.pids["recorder"]
    seconds = recording.place.answer("file.writes")["coverage"]["covered_ns"] / 1e9
    rows = recording.place.rows("file.writes,file.reads", "pid", f"pid={pid}", "file=*/store/*")
    writes, reads = rows.get(str(pid), (0, 0))
    assert writes <= seconds + 2 and reads == 0


def test_excluded_paths_stay_out_of_the_store(bpf_host):
    place = new_place(bpf_host)
    script = """mkdir -p private/below; printf a >private/below/secret; printf bb >secret.key
        mkdir 'odd[1]'; printf ddd >'odd[1]/secret'
        printf cccc >privateer; exec file_workload deep 45"""
    recording = Recording(place, {"scene": script},
                          """--exclude-path "$PWD/link/private/" --exclude-path '*.key' """
                          """--exclude-path "$PWD/scene/odd[1]" """,
                          before="ln -s scene link; mkdir -p scene")

    assert recording.rows("scene", "file.write_bytes") == {"(other)": 7, "privateer": 4}
    assert not place.rows("file.writes", "file", "file=*secret*")


def test_a_storm_of_files_keeps_its_totals(bpf_host):
    place = new_place(bpf_host)
    recording = Recording(place, {"scene": "exec file_workload storm 20000",
                                  "quiet": "printf a >log"}, "--interval 1h")

    rows = recording.rows("scene", "file.write_bytes,file.writes")
    assert tuple(map(sum, zip(*rows.values()))) == (3 * 20000 + 2**20, 20001)
    assert rows["heavy"] == (2**20, 1)
    assert 1000 < len(rows) <= 2**14 and rows["(other)"][1] > 0
    assert recording.rows("quiet", "file.write_bytes") == {"log": 1}


def test_a_full_ring_and_unseen_requests(guest_place):
    # The recorder stands still while more paths come than its ring holds.
    guest_place.sh(f"""
        start_recorder --only files
        file_workload uring-silently 5
        kill -STOP $recorder
        mkdir -p .{DEEP * 30}
        (cd .{DEEP * 30}; file_workload storm 1000)
        kill -CONT $recorder
        stop_recorder""")

    rows = guest_place.rows("file.writes", "command")
    assert rows["(other)"] > 300 and rows["file_workload"] > 600
    assert rows["(other)"] + rows["file_workload"] == 1001
    assert guest_place.answer("totup.lost_events")["total"]["totup.lost_events"] == 5


def test_no_files(bpf_host):
    place = new_place(bpf_host)
    place.sh("start_recorder --only files,idle --no-files; echo a >file; stop_recorder")

    assert place.answer("file.writes")["total"]["file.writes"] is None


def test_a_glob_that_cannot_match_is_refused(totup):
    assert "must start with / or *" in totup("record", "--exclude-path", "home", status=2).stderr
