// SPDX-License-Identifier: MIT
/*
 * Least privilege. Each privilege is one reason to hold some capabilities.
 *
 * Capabilities belong to a thread, and a new thread starts with its creator's. So a call here
 * binds the calling thread and those that it starts later. Nothing is ever gained: a command that
 * lacks a capability finds out where it uses it, and says so there.
 */
#pragma once

#include <stdbool.h>

enum privilege {
    PRIVILEGE_MEMORY = 1 << 0,     /* to read, stop and write other users' processes */
    PRIVILEGE_FILES = 1 << 1,      /* to read a target's files, and journals */
    PRIVILEGE_LIBRARIES = 1 << 2,  /* to open the very files that a target has mapped */
    PRIVILEGE_LOAD = 1 << 3,       /* to load BPF programs, or what stands in for them */
    PRIVILEGE_EVENTS = 1 << 4,     /* to set breakpoints, and timers on CPUs that come online */
    PRIVILEGE_HURRY = 1 << 5,      /* to run a stop, or the end of a gap, ahead of others */
    PRIVILEGE_JOURNAL = 1 << 6,    /* to write journals in another user's directory */
    PRIVILEGE_PLACE = 1 << 7,      /* to put -o FILE or --storage in another user's directory */
    PRIVILEGE_LISTEN = 1 << 8,     /* to bind a port below 1024 */
    PRIVILEGE_SIGNAL = 1 << 9,     /* to end a child that has changed its user */
    PRIVILEGE_FLUSH = 1 << 10,     /* to write another user's process through /proc/PID/mem */
    PRIVILEGE_OWNER = 1 << 11,     /* to leave a file that -o replaces with its owner */
    PRIVILEGE_INHERITED = 1 << 12, /* to pass on to a child: while kept, nothing is dropped */
    PRIVILEGE_ATTACH = 1 << 13,    /* to hand the helper to a JVM as that JVM's user */

    PRIVILEGE_OUTPUT = PRIVILEGE_PLACE | PRIVILEGE_OWNER
};

/* Drops all but these privileges. Call it once, before any thread has been started. */
void privilege_keep(unsigned privileges);

/* Drops these too, for good. PRIVILEGE_LOAD stays where the kernel asks for it to use a map. */
void privilege_drop(unsigned privileges);

/* Debian's and Ubuntu's kernels have a further level of perf_event_paranoid, at which perf events
 * take CAP_SYS_ADMIN. Says whether the setting is that high. */
bool privilege_events_need_admin(void);
