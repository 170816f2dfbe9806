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
	local group choices package missing=()
	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian or Ubuntu: install the equivalents of scripts/packages.txt" >&2
		return
	fi
	local installed choice
	installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')
	while read -r group choices; do
		[[ -n $group && " $* " == *" $group "* ]] || continue
		for package in $choices; do
			[[ $'\n'$installed$'\n' != *$'\n'"installed $package"$'\n'* ]] || continue 2
		done
		missing+=("$choices")
	done <scripts/packages.txt
	((${#missing[@]})) || return 0

	echo "Some packages are missing. Updating apt's lists, as root" >&2
	as_root apt-get update -qq >&2
	local chosen=()
	for choice in "${missing[@]}"; do
		for package in $choice; do
			[[ $(LC_ALL=C apt-cache policy "$package") != *Candidate:\ [0-9]* ]] || break
		done
		chosen+=("$package")
	done
	echo "Installing with apt-get, as root: ${chosen[*]}" >&2
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq -y --no-install-recommends "${chosen[@]}" >&2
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
