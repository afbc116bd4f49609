// SPDX-License-Identifier: MIT
/*
 * A command and all its descendants, orphans too. The kernel follows them from their birth; here
 * each is met at its first sample, and read as native code until it turns out to be a JVM. For
 * profiler.c alone.
 */
#pragma once

#include "sources/cpu/sampler.h"
#include "unwind/unwinder.h"

/* Is lent the runtime of each JVM once it has started, and again a little later, when the VM has
 * filled in the rest of its facts. */
struct jvm_handler {
    void (*describe)(const struct runtime *runtime, void *context);
    void *context;
};

/* Is told of each JVM that has started, and of each process before it is dropped. */
struct tree_watcher {
    void (*add)(const struct runtime *runtime, void *context);
    void (*remove)(pid_t pid, void *context);
    void *context;
};

struct process_tree;

/* `command` is the child that `sampler` has spawned. */
struct process_tree *process_tree_new(pid_t command, struct sampler *sampler,
                                      const struct unwinder_options *options,
                                      struct jvm_handler handler, struct tree_watcher watcher);

/* The origins of its samples go with it. */
void process_tree_free(struct process_tree *tree);

/* Call it before each drain. */
void process_tree_update(struct process_tree *tree);

/* As unwinder_observe, for a sample of any of its processes. */
const struct observation *process_tree_observe(struct process_tree *tree,
                                               const struct raw_sample *raw);

/* NULL unless the process is a JVM that has started. It lasts until the next update. */
const struct runtime *process_tree_runtime(const struct process_tree *tree, pid_t pid);

/* Whether the command or a JVM still runs, or something that may be about to start one. The
 * command is left unreaped. */
bool process_tree_goes_on(struct process_tree *tree);
