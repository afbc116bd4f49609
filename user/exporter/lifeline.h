// SPDX-License-Identifier: MIT
/* Sleeping for as long as one process lives. */
#pragma once

#include "target/target.h"

struct lifeline {
    int pidfd;
    int proc; /* in its place before Linux 5.3 */
};

/* False if there is no such process. Close it in either case. */
bool lifeline_open(struct lifeline *life, pid_t pid);
void lifeline_close(struct lifeline *life);

/* False if the process exits, or the exporter is interrupted, before the instant. */
bool lifeline_rest(const struct lifeline *life, nanos until);
