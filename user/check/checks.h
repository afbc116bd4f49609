// SPDX-License-Identifier: MIT
/* What this kernel and these privileges allow. Each check tries the real thing where that does no
 * harm; none stops or writes to a JVM. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum check_status {
    CHECK_OK,
    CHECK_LIMITED, /* something works less well, or only `trace` does not */
    CHECK_BLOCKED,
};

struct check {
    const char *id;
    const char *needed_by; /* the commands, for people */
    bool of_target;        /* rather than of the host */
    enum check_status status;
    char *summary;
    char *remedy; /* NULL if there is nothing to mend */
};

/* The struct check of each, which the array owns. `pid` adds those of one process, unless 0. */
GArray *checks_run(pid_t pid);
