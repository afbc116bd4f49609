#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs a set of tests in the guest. tests/live/guest/*.txt list the live tests of each.
# Usage: tools/cross/test.sh short|full|s390x
status=0
units=build/tests/unit/test_programs
[ "$1" = short ] || units='build/tests/unit/test_* build/tests/unit/*/test_*'
for program in $units; do
    [ -e "$program" ] || continue
    JITCTL_TEST_EMULATED=1 "$program" >/tmp/log 2>&1 || { status=1; cat /tmp/log; }
    echo "$program: $(tail -n 1 /tmp/log)"
done
# shellcheck disable=SC2046
python3 -m pytest --color=no --durations=5 -v $(sed -n 's|^[a-z]|tests/live/&|p' "tests/live/guest/$1.txt") && exit $status
