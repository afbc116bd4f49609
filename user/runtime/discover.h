// SPDX-License-Identifier: MIT
/* Finding the JVMs in jitctl's pid namespace, those in containers too. Thread-safe. */
#pragma once

#include "runtime/runtime.h"
#include "target/container.h"

enum jvm_state {
    JVM_RUNNING,
    JVM_STARTING,
    JVM_UNREADABLE, /* for lack of privileges, or because its layout is unknown */
};

typedef struct jvm {
    pid_t pid;
    uid_t uid;
    enum jvm_state state;
    char *problem; /* unless it is running: one line that says why not */

    /* As in struct target and struct runtime; 0 or NULL where it cannot be told. */
    pid_t inner_pid;
    uint64_t start_ticks;
    const char *vm;
    char *version, *main;
    struct container container;
} Jvm;

/* The ids (pid_t) of the processes that look like JVMs. Reads no process's memory and few
 * processes' maps, so poll this and describe only the ids that are new. */
GArray *discover_pids(void);
bool discover_looks_like_jvm(pid_t pid);

/* NULL if the process is gone or is no JVM. */
struct jvm *jvm_describe(pid_t pid);
void jvm_free(struct jvm *jvm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Jvm, jvm_free)

/* Every JVM (struct jvm *), by pid. The array owns them. */
GPtrArray *discover_jvms(void);

/* Those whose container's id starts with these four or more digits. No other JVM is touched. */
GPtrArray *discover_in_container(const char *digits);

/* Whether `name` is its main class (full or simple), its jar (path, file name or that without
 * ".jar"), its pod (POD or NAMESPACE/POD), or four or more digits that start its container's id. */
bool jvm_is_named(const struct jvm *jvm, const char *name);
