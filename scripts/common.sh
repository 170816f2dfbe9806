# shellcheck shell=bash
# Sourced by the other scripts, which then run in the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Debian's own, which sees the python3-* packages whatever else is on the PATH.
# shellcheck disable=SC2034
PYTHON=/usr/bin/python3

as_root() {
	if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

# Installs the missing packages of the named groups in scripts/packages.txt.
install_packages() {
	local group package missing=()
	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian or Ubuntu: install the equivalents of scripts/packages.txt" >&2
		return
	fi
	local installed
	installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')
	while read -r group package; do
		if [[ -n $group && " $* " == *" $group "* &&
			$'\n'$installed$'\n' != *$'\n'"installed $package"$'\n'* ]]; then
			missing+=("$package")
		fi
	done <scripts/packages.txt
	if ((${#missing[@]})); then
		echo "Installing with apt-get, as root: ${missing[*]}" >&2
		as_root apt-get update -qq >&2
		as_root env DEBIAN_FRONTEND=noninteractive \
			apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
	fi
}

# Usage: build FOLDER [MESON OPTION]...
build() {
	local folder=$1
	shift
	if [[ ! -f $folder/build.ninja ]]; then
		meson setup "$folder" "$@" >&2
	elif (($#)); then
		meson configure "$folder" "$@" >&2
	fi
	ninja -C "$folder" >&2
}
