// SPDX-License-Identifier: MIT
/*
 * The CPU clocks that cover a target: on each CPU, one for its cgroup, or else one for each of its
 * threads. None is for the whole host, since a sample would then copy every process's stack.
 */
#pragma once

#include "sources/perf/buffers.h"
#include "target/target.h"

struct scope;

struct scope_options {
    struct buffers *buffers;
    int cpus;
    struct perf_event_attr attributes;
};

/* Names the target's cgroup; 0 if it is in the root, or that cannot be told. */
uint64_t scope_cgroup(const struct target *target);

/* It starts out stopped. */
struct scope *scope_open(const struct scope_options *options, const struct target *target,
                         GError **error);
struct scope *scope_ref(struct scope *scope);
void scope_unref(struct scope *scope);

/* Whether it covers a whole cgroup, and so may be shared. */
bool scope_is_cgroup(const struct scope *scope);

void scope_run(struct scope *scope, bool running);
