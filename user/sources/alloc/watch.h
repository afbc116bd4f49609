// SPDX-License-Identifier: MIT
/* The probe in one JVM, and the thread that takes it in and out to keep its cost down. */
#pragma once

#include "sources/alloc/uprobe.h"
#include "sources/calls/breakpoints.h"

struct alloc_probe {
    struct uprobe uprobe;
    int eden_program; /* for a watchpoint on eden's top; -1 if there is none to be had */
    struct breakpoint_traits traits;
};

struct alloc_watch;

/* Sets the probe. Borrows all three until it is stopped. `shared` has its layout already. */
struct alloc_watch *alloc_watch_start(const struct target *target, struct alloc_probe *probe,
                                      struct alloc_jvm *shared, uint64_t interval, GError **error);

/* Has the probe taken out, without waiting for that. */
void alloc_watch_end(struct alloc_watch *watch);

/* The probe is out when this returns. Accepts NULL. */
void alloc_watch_stop(struct alloc_watch *watch);
