"""Cgroups, command lines, memory and space on a real kernel, with BPF and without."""
from pytest import approx

from .conftest import new_place
from .test_record import MS, at_least, record

MIB = 1 << 20
ID = "abcdef0123456789" * 4
CONTROLLERS = "echo +memory +cpu >/sys/fs/cgroup/cgroup.subtree_control"
WITHOUT_BPF = """
    mkdir -m 777 store
    workload user 65534 exec totup record --interval 200ms >recorder.log 2>&1 &
    recorder=$!
    until_true recorder_is_ready"""


def test_a_move_into_a_cgroup_that_is_gone_within_the_tick(guest_place):
    pid, = record(guest_place, f"""
        group=/sys/fs/cgroup/system.slice/docker-{ID}.scope
        mkdir -p $group
        workload name mover spin 100 pid touch ready await go spin 200 &
        until_true test -e ready
        echo $! >$group/cgroup.procs
        touch go
        wait $!
        until_true rmdir $group""", "--interval 1h")

    assert guest_place.rows("cpu.time", "unit,container", f"pid={pid}", "command=mover") == {
        ("(none)", "(none)"): at_least(100 * MS),
        (f"docker-{ID}.scope", ID[:12]): at_least(200 * MS)}


def test_limits_and_space(guest_place):
    throttled_us, used_kib = guest_place.lines(f"""
        {CONTROLLERS}
        group=/sys/fs/cgroup/tight.service
        mkdir $group disk again
        mount -t tmpfs none disk
        mount --bind disk again
        head -c 3000000 /dev/zero >disk/file
        echo 8M >$group/memory.max
        echo 20000 >$group/cpu.max
        start_recorder --only cgroups,mounts --interval 200ms
        (echo 0 >$group/cgroup.procs; exec workload spin 100 hold 64) || true
        stop_recorder
        sed -n 's/throttled_usec //p' $group/cpu.stat
        df -Pk disk | awk 'END {{ print $3 }}'
        umount again disk
        rmdir $group""")

    assert throttled_us > 0
    assert guest_place.rows("cgroup.oom_kills,cgroup.throttled", "unit") == {
        "tight.service": (1, throttled_us * 1000)}
    space = guest_place.rows("fs.used", "mount")
    assert space[f"{guest_place.folder}/disk"] == used_kib * 1024
    assert not {f"{guest_place.folder}/again", "/proc", "/sys", "/dev"} & set(space)


def test_command_lines_and_resident_memory(place):
    old, new, kib = place.lines("""
        workload hold 32 pid touch ready await stop &
        worker=$!
        until_true test -e ready
        start_recorder --only cpu,rss --argv --interval 1h
        workload spin 3 pid
        stop_recorder
        awk '/VmRSS/ { print $2 }' /proc/$worker/status
        touch stop
        wait""")

    assert place.rows("mem.rss", "argv", f"pid={old}") == {
        "workload hold 32 pid touch ready await stop": approx(kib * 1024, abs=4 * MIB)}
    assert list(place.rows("cpu.time", "argv", f"pid={new}", "command=workload")) == [
        "workload spin 3 pid"]


def test_command_lines_are_off_by_default(place):
    record(place, "workload spin 3 name visible spin 3 touch hunter2", "--only cpu,rss")

    assert place.sh("grep -rl visible store") and not place.sh("grep -rl hunter2 store || true")


def test_without_bpf(any_place):
    report, = any_place.lines(f"""
        {WITHOUT_BPF if any_place.sh("id -u").strip() == "0" else "start_recorder"}
        workload name steady hold 16 spin 300 fork 40 1 name brief spin 10 end wait \\
            report touch ready await stop &
        worker=$!
        until_true test -e ready
        stop_recorder
        touch stop
        wait $worker""")

    pid = f"pid={report['pid']}"
    assert any_place.sh("grep -c 'cannot see.*needs root' recorder.log") == "1\n"
    assert sum(any_place.rows("cpu.time", "command", pid).values()) == at_least(report["time"])
    assert any_place.rows("mem.rss --agg max", "command", pid)["steady"] > 15 * MIB


def test_a_storm_of_threads_keeps_its_total(bpf_host):
    place = new_place(bpf_host)
    report, = record(place, "workload threads 60000 1 end report", "--only cpu")

    threads = place.rows("cpu.time", "thread", f"pid={report['pid']}")
    lost = place.answer("totup.lost_events")["total"]["totup.lost_events"]
    assert len(threads) == 60001 or "(other)[0]" in threads or lost
    assert sum(threads.values()) >= 0.98 * report["time"] or lost


def test_without_bpf_inside_a_pid_namespace(guest_place):
    before, report, after = guest_place.lines("""
        mkdir -m 777 store
        workload await go name outsider spin 600 touch done &
        unshare -pf --mount-proc sh -c '
            busy() { read -r _ user _ kernel _ </proc/stat; echo $((user + kernel)); }
            workload user 65534 exec totup record --only cpu,idle 2>log & recorder=$!
            until grep -qs ^recording log; do sleep 0.1; done
            busy
            workload touch go name insider spin 200 await done report touch ready pause &
            until test -e ready; do sleep 0.1; done
            busy
            kill $recorder && wait $recorder'""")

    commands = guest_place.rows("cpu.time", "command")
    assert "outsider" not in commands and sum(commands.values()) >= (after - before) * 10 * MS
    assert sum(guest_place.rows("cpu.time", "command", f"pid={report['pid']}").values()) == (
        at_least(report["time"]))
