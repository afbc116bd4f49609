# SPDX-License-Identifier: MIT
"""Runs a command on what looks like an older or stricter host: some system calls fail."""

import ctypes
import errno
import os
import sys

ALLOW, FAIL_WITH = 0x7FFF0000, 0x00050000  # libseccomp's actions


def denying(*calls: str, code: int = errno.EPERM) -> list[str]:
    """Goes before the command."""
    return [sys.executable, "-I", "-S", __file__, str(code), ",".join(calls)]


OLD_KERNEL = denying("bpf", "pidfd_open", "pidfd_send_signal", "openat2", code=errno.ENOSYS)


def main(code: str, calls: str, *command: str) -> None:
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
    for call in calls.split(","):
        number = seccomp.seccomp_syscall_resolve_name(call.encode())
        if seccomp.seccomp_rule_add(rules, FAIL_WITH | int(code), number, 0):
            sys.exit(f"cannot deny {call}")
    if seccomp.seccomp_load(rules):
        sys.exit("cannot load the filter")
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
