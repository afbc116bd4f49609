#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs a set of tests in the guest. tests/live/guest/*.txt list the live tests of each.
# Usage: tools/arm64/test.sh short|full
status=0
units=tests/unit/test_programs.c
[ "$1" != full ] || units='tests/unit/test_*.c tests/unit/aarch64/test_*.c'
for source in $units; do
    JITCTL_TEST_EMULATED=1 "build/${source%.c}" >/tmp/log 2>&1 || { status=1; cat /tmp/log; }
    echo "$source: $(tail -n 1 /tmp/log)"
done
# shellcheck disable=SC2046
python3 -m pytest --color=no --durations=5 -v $(sed -n 's|^[a-z]|tests/live/&|p' "tests/live/guest/$1.txt") && exit $status
