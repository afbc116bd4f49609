#!/bin/sh
# SPDX-License-Identifier: MIT
# Builds the Debian package in a copy of the tree, since dpkg-buildpackage writes beside its source.
# Usage: tools/package/deb.sh DIRECTORY VERSION [OPTION OF DPKG-BUILDPACKAGE...]
set -eu
directory=$1
tree=$directory/deb/jitctl-$2

[ "$(dpkg-parsechangelog -S Version)" = "$2" ] || {
    echo "$0: debian/changelog has no entry for version $2; add one" >&2
    exit 1
}
shift 2
rm -rf "$directory/deb"
mkdir -p "$tree"
for part in Makefile README.md bpf debian deploy docs helper include share tools user vmlinux; do
    [ ! -e "$part" ] || cp -R "$part" "$tree"
done
(
    cd "$tree"
    unset MAKEFLAGS MAKELEVEL MFLAGS BUILD CFLAGS
    dpkg-buildpackage --build=binary --no-sign --no-pre-clean "$@"
)
cp "$directory"/deb/jitctl_*.deb "$directory"
