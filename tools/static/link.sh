#!/bin/sh
# SPDX-License-Identifier: MIT
# Links PROGRAM statically, and lists the archives that it took code from in PROGRAM.archives.
# Usage: tools/static/link.sh PROGRAM COMPILER [ARGUMENT...]
set -eu
export LC_ALL=C
program=$1
shift

"$@" -static-pie -Wl,--gc-sections,-z,relro,-z,now,-Map="$program.map" -o "$program" 2>"$program.log" || {
    cat "$program.log" >&2
    exit 1
}

# glibc warns of each function that may load a module. glibc.c has seen to these; any other fails.
known='getaddrinfo|gethostbyname|getpw(nam|uid)(_r)?'
if grep -Ev "in function .*:$|warning: Using '($known)' in statically" "$program.log" >&2; then
    exit 1
fi
sed -n 's/^\([^ ]*\.a\)(.*/\1/p' "$program.map" | sort -u >"$program.archives"
