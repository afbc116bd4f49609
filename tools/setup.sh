#!/bin/sh
# SPDX-License-Identifier: MIT
# Installs those Debian packages of tools/packages.txt that are missing.
# Usage: tools/setup.sh build|deb|dist|demo|bench|field|trial|test|lint...
set -eu

list=$(dirname "$0")/packages.txt

die() {
    echo "$0: $*" >&2
    exit 1
}

alternatives() {
    echo "$1" | tr '|' ' '
}

is_installed() {
    for package in $(alternatives "$1"); do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed && return
    done
    return 1
}

first_available() {
    for package in $(alternatives "$1"); do
        if LC_ALL=C apt-cache policy "$package" | grep -q 'Candidate: [0-9]'; then
            echo "$package"
            return
        fi
    done
    die "apt has no package $1; jitctl is developed on Debian 12"
}

[ $# -gt 0 ] || die "name what to set up for: build, deb, dist, demo, bench, field, trial, test or lint"
missing=
for purpose; do
    wanted=$(sed -n "s/^$purpose  *//p" "$list")
    [ -n "$wanted" ] || die "$list has no packages for '$purpose'"
    for choice in $wanted; do
        is_installed "$choice" || missing="$missing $choice"
    done
done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "$0: there is no apt-get, so going on as if these were installed:$missing" >&2
    exit 0
fi
[ "$(id -u)" = 0 ] || die "run this with sudo to install:$missing"

echo "Installing:$missing" >&2
export DEBIAN_FRONTEND=noninteractive
# One unreachable source fails the update, though the others may have all that is needed.
apt-get -qq update || true
set --
for choice in $missing; do
    package=$(first_available "$choice")
    set -- "$@" "$package"
done
apt-get -qq -o DPkg::Lock::Timeout=120 install --no-install-recommends "$@" >/dev/null

# The tests start a Prometheus of their own; the package's service would listen on every interface.
case " $* " in
*" prometheus "*) [ ! -d /run/systemd/system ] || systemctl disable --now prometheus ;;
esac
