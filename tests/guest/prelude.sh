# shellcheck shell=sh
# Comes before each script of a test, on the host and in the guest.
set -eu
export TOTUP_STORE="$PWD/store"

# Usage: until_true COMMAND...
until_true() {
	tries=0
	until "$@"; do
		tries=$((tries + 1))
		[ "$tries" -lt 1200 ] || { echo "gave up waiting for: $*" >&2 && exit 1; }
		sleep 0.05
	done
}

recorder_is_ready() {
	grep -qs '^recording' recorder.log && return
	kill -0 "$recorder" || { cat recorder.log >&2 && exit 1; }
	return 1
}

# Usage: start_recorder [OPTION]...
start_recorder() {
	rm -f recorder.log
	totup record "$@" >recorder.log 2>&1 &
	recorder=$!
	trap 'kill -KILL "$recorder" 2>/dev/null || true' EXIT
	until_true recorder_is_ready
}

# Usage: stop_recorder [SIGNAL]
stop_recorder() {
	kill "-${1:-TERM}" "$recorder"
	trap - EXIT
	wait "$recorder" || { cat recorder.log >&2 && exit 1; }
}

unprivileged() {
	if [ "$(id -u)" = 0 ]; then workload user 65534 exec "$@"; else "$@"; fi
}
