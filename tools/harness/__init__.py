# SPDX-License-Identifier: MIT
"""Real JVMs and the jitctl program, as the live tests, the benchmarks and the demo drive them."""

from .cgroup import Cgroup
from .jdk import Jdk, copy_jdk, find_jdks, find_openj9s, nearest_jdk, stripped_jdk
from .jvm import TIER3, CompiledMethod, Jvm, Progress
from .openj9 import jprofiled
from .paths import BUILD, ROOT
from .process import cpu_seconds, process_state, thread_names
from .program import Background, Jitctl, Result
from .wait import wait_until
from .workloads import application, retransformer_agent, workload_classes, workload_jar

__all__ = [
    "BUILD",
    "ROOT",
    "TIER3",
    "Background",
    "Cgroup",
    "CompiledMethod",
    "Jdk",
    "Jitctl",
    "Jvm",
    "Progress",
    "Result",
    "application",
    "copy_jdk",
    "cpu_seconds",
    "find_jdks",
    "find_openj9s",
    "jprofiled",
    "nearest_jdk",
    "process_state",
    "retransformer_agent",
    "stripped_jdk",
    "thread_names",
    "wait_until",
    "workload_classes",
    "workload_jar",
]
