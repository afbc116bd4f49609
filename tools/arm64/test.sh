#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs a set of tests in the guest. tests/live/guest/*.txt list the live tests of each.
# Usage: tools/arm64/test.sh short|full
status=0
if [ "$1" = full ]; then
    for source in tests/unit/test_*.c tests/unit/aarch64/test_*.c; do
        JITCTL_TEST_EMULATED=1 "build/${source%.c}" >/tmp/log 2>&1 || { status=1; cat /tmp/log; }
        echo "$source: $(tail -n 1 /tmp/log)"
    done
fi
# shellcheck disable=SC2046
python3 -m pytest --color=no --durations=5 -v $(sed -n 's|^[a-z]|tests/live/&|p' "tests/live/guest/$1.txt") && exit $status
