# SPDX-License-Identifier: MIT
"""The harness itself: the other tests rely on it to notice a crash or a wrong result."""

import os
import signal

import pytest

from harness import Jvm


def test_a_crash_fails_the_test(any_jdk):
    with pytest.raises(AssertionError, match="the JVM crashed"):
        with Jvm(any_jdk, "Idle") as jvm:
            os.kill(jvm.pid, signal.SIGSEGV)
            jvm.process.wait(60)


def test_a_wrong_result_fails_the_test(any_jdk):
    with pytest.raises(AssertionError, match="computed a wrong result"):
        with Jvm(any_jdk, "Wrong") as jvm:
            with pytest.raises(AssertionError, match="wrong results"):
                jvm.run_operations(10**12)
