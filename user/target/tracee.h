// SPDX-License-Identifier: MIT
/* One thread under ptrace. All calls for it must come from the thread that seized it. */
#pragma once

#include "target/target.h"

struct tracee {
    pid_t tid;
    enum {
        TRACEE_RUNNING,
        TRACEE_STOPPED,
        TRACEE_GONE
    } state;    /* gone: exited or released */
    int signal; /* the one that it was about to get when it stopped, or 0 */
};

/* Attaches and asks it to stop. A thread that has exited is no failure: it is gone. */
bool tracee_seize(struct tracee *tracee, const struct target *target, pid_t tid, GError **error);

/* Brings its state up to date. Never blocks. */
void tracee_poll(struct tracee *tracee, const struct target *target);

/* Lets it go if it has stopped. One that has not is freed only by the exit of its tracer. */
void tracee_release(struct tracee *tracee, const struct target *target);

/* Fails, naming the tracer, if a /proc status file shows one. */
bool tracee_check_untraced(const struct target *target, const char *status, GError **error);
