"""Disk traffic against known writes, and against /proc/diskstats."""
import os

import pytest
from pytest import approx

from .machines import Place

PAGE = 4096
MIB = 1 << 20
MS = 1_000_000
COUNTERS = "disk.read_bytes,disk.write_bytes,disk.reads,disk.writes"

FUNCTIONS = r"""
# Usage: make_disk NAME [SETTING=VALUE]... Sets $disk to the name that the kernel gives it.
make_disk() {
    modprobe null_blk nr_devices=0
    [ -d /sys/kernel/config/nullb ] || mount -t configfs none /sys/kernel/config
    config=/sys/kernel/config/nullb/$1$$x
    disk=$1$$x
    shift
    mkdir $config
    for setting in size=64 "$@" power=1; do echo ${setting#*=} >$config/${setting%=*}; done
    [ -b /dev/$disk ] || disk=nullb$(cat $config/index)
}
# Runs a command in a process of its own, and prints the pid.
apart() { "$@" >/dev/null 2>apart.log & echo "\"$!\""; wait $! || { cat apart.log >&2; exit 1; }; }
counters() { awk -v d=$1 '$3 == d {printf "[%d, %d, %d, %d]\n", $6 * 512, $10 * 512, $4, $8}' \
    /proc/diskstats; }
"""


def run(place, script):
    # Emulated CPUs are slow to wake each other on a busy machine.
    pin = "taskset -p 1 $$ >/dev/null\n" if place.machine.is_private else ""
    return place.lines(pin + FUNCTIONS + script)


def growth(before, after):
    return tuple(late - early for early, late in zip(before, after))


def test_direct_and_buffered_writes_to_a_filesystem(place):
    if not place.machine.is_private and os.major(place.machine.folder.stat().st_dev) == 0:
        pytest.skip("the temporary folder is not on a disk; the guest runs the same test")
    mount = """modprobe ext4; modprobe crc32c_generic; make_disk files memory_backed=1
        mke2fs -b 4096 /dev/$disk >/dev/null; mount -t ext4 /dev/$disk fs"""
    writer, reader, dirtier, taker, sharer = run(place, f"""
        mkdir fs
        {mount if place.machine.is_private else ""}
        start_recorder --only disk --interval 100ms
        apart dd if=/dev/zero of=fs/direct bs=64k count=32 oflag=direct
        apart dd if=fs/direct bs=64k count=16 iflag=direct
        apart dd if=/dev/zero of=fs/buffered bs=64k count=48
        sleep 0.2
        sync fs/buffered
        apart dd if=/dev/zero of=fs/buffered bs=64k count=16 conv=notrunc
        apart disk_workload fs/shared 300 3
        sync fs/buffered fs/shared
        stop_recorder
        {"umount fs" if place.machine.is_private else ""}""")

    rows = place.rows(COUNTERS, "pid")
    # The host's kernel skips a hook that another process is in. Metadata may come on top.
    skipped = place.answer("totup.lost_events")["total"]["totup.lost_events"]

    def about(size):
        return approx(size, abs=16 * PAGE + skipped * MIB)

    assert rows[writer][1] == about(2 * MIB)
    assert rows[reader][0] == about(MIB)
    assert rows[dirtier][1] == about(3 * MIB)
    assert rows[taker][1] == about(MIB)
    shares = place.rows("disk.write_bytes", "command", f"pid={sharer}", "command=writer*")
    assert shares == {f"writer{i}": about(100 * PAGE) for i in range(3)}


def test_merged_requests_agree_with_diskstats(guest_place):
    name, before, writer, _, after = run(guest_place, """
        make_disk merging
        echo mq-deadline >/sys/block/$disk/queue/scheduler
        echo "\\"$disk\\""
        echo 0 >/proc/sys/vm/dirty_writeback_centisecs
        exec 4</dev/$disk
        apart disk_workload /dev/$disk 50 1 >/dev/null
        start_recorder --only disk --interval 50ms
        counters $disk
        apart dd if=/dev/zero of=/dev/$disk bs=4k seek=1000 count=700
        apart dd if=/dev/$disk bs=4k skip=4000 count=500
        sync /dev/$disk
        blkdiscard /dev/$disk 2>/dev/null || true
        stop_recorder
        echo 500 >/proc/sys/vm/dirty_writeback_centisecs
        counters $disk""")

    total, truth = guest_place.rows(COUNTERS, "disk")[name], growth(before, after)
    assert total[:2] == truth[:2]
    # Two requests that merge just after a tick has ended may stay two.
    assert total[2:] == approx(truth[2:], abs=2)
    written = guest_place.rows("disk.write_bytes", "pid", f"disk={name}")
    # What was dirty before the recording began, and not flushed before it either, is nobody's.
    assert written.pop("(unattributed)", 0) == truth[1] - 700 * PAGE
    assert written == {writer: 700 * PAGE}


def test_partitions_and_stacked_devices_count_once(guest_place):
    names, before, *pids, after, mirror_after = run(guest_place, """
        modprobe dm-crypt; modprobe raid1; modprobe loop
        make_disk mirror; mirror=$disk
        make_disk base memory_backed=1
        echo "[\\"$disk\\", \\"$mirror\\"]"
        printf 'n\\np\\n1\\n\\n+40M\\nn\\np\\n2\\n\\n\\nw\\n' | fdisk /dev/$disk >/dev/null 2>&1
        part=$(echo /dev/$disk*1); part2=$(echo /dev/$disk*2)
        map() { dmsetup create $1 --noudevsync --table "0 32768 $2"; }
        map plain "linear $part 8"
        map secret "crypt cipher_null-ecb - 0 /dev/dm-0 0"
        echo md0 >/sys/module/md_mod/parameters/new_array
        md=/sys/block/md0/md
        echo none >$md/metadata_version; echo raid1 >$md/level; echo 2 >$md/raid_disks
        slot=0
        for member in ${part2#/dev/} $mirror; do
            cat /sys/class/block/$member/dev >$md/new_dev
            echo $slot >$md/dev-$member/slot
            slot=1
        done
        echo 8192 >$md/component_size; echo none >$md/resync_start; echo active >$md/array_state
        losetup /dev/loop7 $part
        counters $disk
        start_recorder --only disk --interval 100ms
        for device in $part /dev/dm-0 /dev/dm-1 /dev/md0; do
            apart dd if=/dev/zero of=$device bs=1M count=2 oflag=direct
        done
        exec 4</dev/dm-1
        apart dd if=/dev/zero of=/dev/dm-1 bs=1M count=2
        sync /dev/dm-1
        dd if=/dev/zero of=/dev/loop7 bs=1M count=2 conv=fsync 2>/dev/null
        stop_recorder
        counters $disk
        counters $mirror
        losetup -d /dev/loop7""")

    base, mirror = names
    totals = guest_place.rows(COUNTERS, "disk")
    assert set(totals) == {base, mirror}
    assert totals[base] == growth(before, after)
    assert (totals[base][1], totals[mirror][1]) == (12 * MIB, mirror_after[1])
    written = guest_place.rows("disk.write_bytes", "disk,pid")
    assert [written.get((base, pid)) for pid in pids] == [2 * MIB] * 5
    assert written[mirror, pids[3]] == 2 * MIB


def test_latency(guest_place):
    before_ms, slow, fast, in_memory, after_ms = run(guest_place, """
        modprobe brd rd_nr=1 rd_size=1024
        make_disk fast irqmode=0; fast=$disk
        make_disk slow irqmode=2 completion_nsec=50000000
        awk '{print $4}' /sys/block/$disk/stat
        start_recorder --only disk
        apart dd if=/dev/$disk bs=4k count=8 iflag=direct
        apart dd if=/dev/$fast bs=4k count=20 iflag=direct
        apart dd if=/dev/zero of=/dev/ram0 bs=4k count=10 oflag=direct
        stop_recorder
        awk '{print $4}' /sys/block/$disk/stat""")

    medians = guest_place.rows("disk.latency", "pid", options="--agg p50")
    assert medians[slow] >= 50 * MS * 0.97 and 0 < medians[fast] < medians[slow] / 2
    assert medians[in_memory] > 0
    total_ns = guest_place.rows("disk.latency", "pid")[slow]
    assert total_ns == approx((after_ms - before_ms) * MS, rel=0.2)
    assert guest_place.rows(COUNTERS, "disk,pid")["ram0", in_memory] == (0, 10 * PAGE, 0, 10)


def test_a_disk_that_is_made_again(guest_place):
    name, first, second = run(guest_place, """
        make_disk again
        echo "\\"$disk\\""
        dd if=/dev/zero of=/dev/$disk bs=1M count=3 oflag=direct 2>/dev/null
        start_recorder --only disk --interval 100ms
        apart dd if=/dev/zero of=/dev/$disk bs=1M count=1 oflag=direct
        kill -STOP $recorder
        rmdir $config
        make_disk again
        apart dd if=/dev/zero of=/dev/$disk bs=1M count=6 oflag=direct
        kill -CONT $recorder
        stop_recorder""")

    assert guest_place.rows("disk.write_bytes", "pid", f"disk={name}") == {
        first: MIB, second: 6 * MIB}


def test_a_storm_of_writers_merges_into_other(guest_place):
    name, = run(guest_place, """
        make_disk storm irqmode=0
        echo "\\"$disk\\""
        start_recorder --only disk
        kill -STOP $recorder
        disk_workload /dev/$disk 7000 7000
        kill -CONT $recorder
        stop_recorder""")

    assert guest_place.rows("disk.write_bytes", "disk")[name] == 7000 * PAGE
    other = guest_place.rows("disk.write_bytes", "command", f"disk={name}", "command!=writer*")
    assert 0 < other["(other)"] < 2000 * PAGE


def test_public_diskstats_without_bpf(host, shared):
    place = Place(host, host.folder / "diskstats")
    lines = (shared / "samples/procfs/node_exporter/proc/diskstats").read_text().splitlines()
    before = [line.split() for line in lines]
    after = [[*row[:9], str(int(row[9]) + 2), *row[10:]] for row in before]

    def text(rows):
        return "\n".join(map(" ".join, rows))

    place.sh(f"""
        mkdir -p -m 755 root root/proc
        echo '{text(before)}' >root/proc/diskstats
        echo '{text(after)}' >later
        chmod 644 later root/proc/diskstats
        totup() {{ exec workload $([ $(id -u) != 0 ] || echo user 65534) exec totup "$@"; }}
        export TOTUP_SYSROOT=$PWD/root
        start_recorder --only disk --interval 50ms
        mv later root/proc/diskstats
        stop_recorder""")

    written = place.rows("disk.write_bytes", "disk,command")
    assert set(written.values()) == {1024}
    assert {command for _, command in written} == {"(unattributed)"}
    disks = {disk for disk, _ in written}
    assert {"sda", "vda", "mmcblk0", "nvme0n1", "sr0"} <= disks
    assert not disks & {"sda1", "vda2", "mmcblk0p1", "nvme0n1p2", "dm-0", "loop1"}
