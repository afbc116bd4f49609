// SPDX-License-Identifier: MIT
/* What the watched JVMs did in one period. A snapshot is plain data: it outlives its JVMs. */
#pragma once

#include "base/json.h"
#include "observe/memory_use.h"
#include "profile/profile.h"

enum {
    NO_COMPILER = -2
};

enum counter_state {
    COUNTERS_NONE, /* its code has none, or it is no Java method */
    COUNTERS_ON,
    COUNTERS_PATCHED,
};

/* A Java method, or some other use of the CPU, whose name is then in brackets. */
struct top_row {
    taddr method; /* 0 for the latter */
    char *name, *signature;
    char *caller;     /* of the latter: the nearest Java method on its stack, or NULL */
    nanos cpu_time;   /* in its own code, without its callees' */
    nanos vague_time; /* the part of that which may be in methods that it has inlined */
    /* Of most of its samples: */
    uint8_t tier;
    bool inlined;
    enum counter_state counters;
    double call_rate, loop_rate; /* a second; NaN if unknown or not counted */
};

struct top_thread {
    pid_t tid;
    char *name;
    const char *state; /* NULL for a thread that runs no Java */
    bool deadlocked;
    double cores;
    char *method;       /* where it waits, or else where most of its samples fell; or NULL */
    char *lock, *owner; /* the class of the lock that it waits for, and who holds that; or NULL */
};

struct top_jvm {
    pid_t pid;
    const char *vm;
    char *version, *main;
    bool exited;

    nanos duration;
    double cores; /* the CPU time that it used, over the duration */
    uint64_t samples, lost;
    nanos sampled; /* the sum of the next, and of the rows */
    nanos by_category[CATEGORY_COUNT];

    int baseline_queue, optimiser_queue; /* each may be HEALTH_UNKNOWN or NO_COMPILER */
    struct code_space code;
    struct memory_use memory;
    double compile_rate; /* a second; NaN if unknown */
    char trouble[128];   /* why the optimiser cannot work, or "" */

    GArray *rows;    /* struct top_row, costliest first */
    GArray *threads; /* struct top_thread; NULL unless they were asked for */
};

typedef struct top_snapshot {
    nanos time;
    GArray *jvms; /* struct top_jvm, by pid */
} TopSnapshot;

struct top_snapshot *top_snapshot_new(nanos time);
void top_snapshot_free(struct top_snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TopSnapshot, top_snapshot_free)

/* Appends a JVM with no rows. It owns the strings put in it, and in its rows. The pointer lasts
 * until the next one is added. */
struct top_jvm *top_snapshot_add(struct top_snapshot *snapshot, pid_t pid);

/* An empty array for a JVM's `threads`, which owns their strings but the state. */
GArray *top_threads_new(void);

struct top_jvm *top_snapshot_find(const struct top_snapshot *snapshot, pid_t pid);

/* A part of a JVM's sampled time, from 0 to 1. */
static inline double top_share(const struct top_jvm *jvm, nanos time)
{
    return jvm->sampled ? (double)time / (double)jvm->sampled : 0;
}

/* Each JVM with at most `limit` rows. */
json_t *top_snapshot_json(const struct top_snapshot *snapshot, size_t limit);
