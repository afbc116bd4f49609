// SPDX-License-Identifier: MIT
/*
 * Probes on functions of one process's library. The kernel puts a breakpoint instruction into that
 * process's copy of the code, and takes it out when the descriptors close, however jitctl ends.
 *
 * A uprobe takes no debug register, so it works beside `trace`.
 */
#pragma once

#include "runtime/allocation.h"

struct bpf_program;

struct uprobe {
    pid_t pid;
    int file, program;
    size_t count;
    uint64_t offsets[MAX_SLOW_PATHS];
    int links[MAX_SLOW_PATHS];
    size_t link_count; /* 0 unless it is set */
};

/* Comes before the program is loaded. */
void uprobe_prepare(struct bpf_program *program);

/* Fills in what the caller has not: all but `program`. Fails with a clause. */
bool uprobe_open(struct uprobe *probe, const struct target *target, const struct slow_path *path,
                 GError **error);
void uprobe_close(struct uprobe *probe);

/* False with errno set on failure. */
bool uprobe_set(struct uprobe *probe);

/* Takes effect at once, but returns only after some tens of milliseconds. */
void uprobe_clear(struct uprobe *probe);

/* Fails with the reason for the errno `code` of uprobe_set. */
bool uprobe_refused(int code, GError **error);
