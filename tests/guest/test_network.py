"""Network payload against what each call returned, between a workload's own loopback sockets."""
import pytest

TRAFFIC = "net.rx_bytes,net.tx_bytes"
CASES = [f"{kind} {family}" for kind in ("tcp", "udp", "udp-connected")
         for family in ("ipv4", "ipv6", "mapped")] + ["tcp-no-backlog ipv4", "tcp ipv4 ring"]


def lost_events(place):
    return place.answer("totup.lost_events")["total"]["totup.lost_events"]


def record_cases(place, probes, cases):
    """Gives the rows that the workloads expect, and those that were recorded for them."""
    expected = {}
    for line in place.lines(f"""
            rm -rf store
            start_recorder --only {probes} --interval 100ms
            for case in {" ".join(map(repr, cases))}; do
                net_workload $case >calls &
                wait $!
                echo $!
                cat calls
            done
            stop_recorder"""):
        if isinstance(line, int):
            pid = str(line)
        else:
            name, peer, *amounts = line
            expected[pid, name, peer] = tuple(amounts)
    pids = {f"pid={pid}" for pid, _, _ in expected}
    return expected, place.rows(TRAFFIC, "pid,command,peer", *pids)


@pytest.mark.parametrize("probes", ["net", "files,net"])
def test_every_form_of_call(place, probes):
    # The second shares the file probe's hook, which changes only how a call arrives.
    cases = CASES if probes == "net" else ["tcp ipv4"]
    if place.machine.is_private:
        place.sh("ip link set lo up")
        cases = [*cases, "udp ipv6 32-bit", "tcp ipv4 32-bit"]
    elif not place.sh("cat /proc/net/if_inet6 2>/dev/null | grep -w lo || true"):
        cases = [case for case in cases if "ipv4" in case]
        print("this machine has no IPv6 on its loopback interface; the guest covers it")

    # A busy kernel may skip a hook. That is counted, and then the totals cannot be exact.
    for _ in range(5):
        expected, recorded = record_cases(place, probes, cases)
        if recorded == expected or not lost_events(place):
            break
    assert len(expected) > 8 * len(cases)
    assert recorded == expected


def test_a_scan_merges_into_other(guest_place):
    guest_place.sh("""
        ip link set lo up
        start_recorder --only net
        kill -STOP $recorder
        net_workload scan 9000
        kill -CONT $recorder
        until_true sh -c 'totup query net.tx_bytes --by command 2>&1 | grep -q net_workload'
        net_workload udp ipv4 >/dev/null
        stop_recorder""")

    sent = guest_place.rows("net.tx_bytes", "command", "command=net_workload")
    assert sent == {"net_workload": 9000}
    assert guest_place.rows("net.tx_bytes", "peer", "peer=127.1.0.*") == {
        f"127.1.0.{host}:7000": 1 for host in range(256)}
    assert guest_place.rows("net.tx_bytes", "peer", "command=net_workload", "peer!=127.*") == {
        "(other)": 9000 - 6144}
    # A process that comes after the flood keeps its name, and the next tick has room again.
    assert guest_place.rows("net.rx_bytes", "peer", "command=scanned") == {"(other)": 1}
    assert list(guest_place.rows("net.tx_bytes", "peer", "command=sendto"))[0].startswith("127.")
    assert lost_events(guest_place) == 0
