#!/bin/sh
# SPDX-License-Identifier: MIT
# Installs jitctl in the guest as docs/install.md says, and runs pytest on it.
# Usage: tools/amd64/test.sh package|tarball [ARGUMENT OF PYTEST...]
set -eu
if [ "$1" = package ]; then
    dpkg --install build/jitctl.deb >/dev/null
else
    tar -xf build/jitctl.tar.gz -C /usr/bin --strip-components=1 --wildcards \
        --no-wildcards-match-slash '*/jitctl'
    cp deploy/systemd/jitctl-exporter.service /etc/systemd/system/
    [ ! -d /run/systemd/system ] || systemctl daemon-reload
fi
shift
uname -srv
JITCTL=/usr/bin/jitctl exec python3 -m pytest --color=no -v "$@"
