// SPDX-License-Identifier: MIT
/* How a JVM's compilers, code cache and pauses are doing. Nothing here stops or writes to it. */
#pragma once

#include "isa/registers.h"
#include "runtime/runtime.h"
#include "target/sched.h"

/* Stands for any figure below that this VM does not show. */
#define HEALTH_UNKNOWN (-1)

enum {
    MAX_COMPILER_THREADS = 32 /* of one compiler; further ones are left out */
};

struct compiler_thread {
    pid_t tid; /* as jitctl's pid namespace sees it */
    struct sched sched;
    uint32_t task; /* the id that its body will have; 0 while the thread is idle */
    taddr method;  /* of that task, for runtime_method_name */
    bool osr;
};

struct compiler {
    int queue;       /* tasks that wait; may be unknown */
    bool has_spares; /* threads besides those below, which the VM wakes when it needs them */
    unsigned thread_count;
    struct compiler_thread threads[MAX_COMPILER_THREADS];
};

static inline const struct compiler_thread *compiler_thread_of(const struct compiler *compiler,
                                                               pid_t tid)
{
    for (unsigned i = 0; i < compiler->thread_count; i++)
        if (compiler->threads[i].tid == tid)
            return &compiler->threads[i];
    return NULL;
}

/* The part of the code cache that bodies can use, in bytes. */
struct code_space {
    int64_t capacity, free; /* `free` may be unknown */
    int64_t times_full;     /* how often an allocation has failed; may be unknown */
    bool has_filled;        /* now or earlier */
    bool never_flushed;     /* a flag has the VM end its compilers when it fills, not free code */
};

/* Totals since the VM started. All may be unknown. A pause counts once it has ended. */
struct vm_totals {
    int64_t compilations, failed_compilations;
    int64_t safepoints;
    nanos safepoint_time; /* includes the next */
    nanos safepoint_sync_time;
    int64_t collections;
    nanos collection_time;
};

/* The Java heap, in bytes, and the present or last collection. */
struct heap {
    /* Each may be unknown. */
    int64_t used, capacity, limit; /* its capacity is what it has taken so far */
    int64_t live;                  /* what the last collection left, with old garbage */
    int64_t metaspace, classes;    /* the bytes that describe classes, and how many are loaded */
    int64_t eden_limit;            /* to which the space for new objects may grow */
    char cause[40];                /* in the VM's words; "" if unknown */
    enum collection_cause {
        CAUSE_OTHER,
        CAUSE_ALLOCATION, /* the heap, or a part of it, had filled */
        CAUSE_EXPLICIT,   /* System.gc() */
        CAUSE_TOOL,       /* as for a heap dump */
        CAUSE_METASPACE,
        CAUSE_CODE,
        CAUSE_TIMER,
        CAUSE_CRITICAL, /* native code had held it up */
    } cause_kind;
};

#define UNKNOWN_HEAP                                                                               \
    {                                                                                              \
        HEALTH_UNKNOWN, HEALTH_UNKNOWN, HEALTH_UNKNOWN, HEALTH_UNKNOWN, HEALTH_UNKNOWN,            \
            HEALTH_UNKNOWN, HEALTH_UNKNOWN                                                         \
    }

/* Where a VM stands with pausing all its threads. */
enum pause_phase {
    PAUSE_UNKNOWN,
    PAUSE_NONE,
    PAUSE_REACHING, /* it waits for a thread to stop */
    PAUSE_COLLECTING,
    PAUSE_OTHER,
    PAUSE_PHASES
};

/* What a rule may need, and not every VM shows. */
enum sight {
    SIGHT_PLAIN, /* every VM does */
    SIGHT_WAITS,
    SIGHT_PAUSES,
    SIGHT_DISCARDS,
    SIGHT_DISPATCH,
    SIGHT_CALL_PROFILES,
    SIGHTS
};

/* One snapshot. It owns nothing, so it may be copied. */
struct health {
    nanos time;
    struct compiler baseline, optimiser; /* one that the VM does not run has no threads */
    struct code_space code;
    bool compiler_off;    /* the VM has given up compiling for good */
    uint8_t top_tier;     /* the highest that its flags allow */
    char capped_by[48];   /* "-XX:TieredStopAtLevel=3", or "" if the optimiser may run */
    uint8_t trivial_tier; /* where the VM leaves methods too simple to optimise; 0 if nowhere */
    int paused; /* 1 from the request for a pause of all threads to its end, else 0; or unknown */
    enum pause_phase phase; /* with the next: only of a VM that keeps no totals of its pauses */
    uint64_t pause_id;      /* differs from one pause to the next; 0 if unknown */
    bool collectors_rest;   /* none is in a pause of its own; false if unknown */
    struct heap heap;
    struct vm_totals totals;
    bool picks_by_samples; /* its own samples choose what it optimises, and a cap may not show */
    bool shows_type_searches;
    bool notes_calls;           /* samples, not a profile, tell what its calls meet and expect */
    const char *unseen[SIGHTS]; /* why this VM does not show that, or NULL; static */
};

/* A thread that is held up, or that holds up the others. */
struct noted_thread {
    enum thread_note {
        NOTE_STALLED,      /* kept waiting by the VM where its code asked for no wait */
        NOTE_LATE_IN_JAVA, /* has yet to stop for a pause */
        NOTE_LATE_IN_VM,
    } note;
    pid_t inner_tid;
    taddr method;   /* its last Java frame's; 0 if unknown */
    int bci;        /* there; -1 if unknown */
    bool allocates; /* that bytecode makes an array, or for a stalled thread any object */
};

/* What the Java threads are doing at one instant. */
struct census {
    unsigned threads;
    GArray *noted; /* struct noted_thread; the caller makes it, and a census appends to it */
};

/* What keeps the VM from optimising one method. */
struct method_limits {
    uint32_t bytecode_size;
    uint32_t size_limit; /* above which the VM compiles no method; 0 if there is none */
    bool no_baseline;    /* the VM has marked it as not to be compiled by that compiler */
    bool no_optimiser;
    bool no_optimised_loops; /* only calls can enter optimised code, not running loops */
    bool request_lost;       /* the VM takes it for queued, but no compiler has it or will */
    bool may_be_excluded;    /* the VM was given commands for its compilers */
    int64_t decompile_limit; /* discarded bodies after which it gives up; may be unknown */
    bool limit_lowered;      /* that is below the VM's default */
    bool past_cutoff;        /* by that limit, or by the one on recompilations for a single trap */
    bool recompiles_spent;   /* it is so near to either that the VM recompiles it for no trap */
    bool of_one_class;       /* no class inherits it */
    bool is_trivial;         /* no longer than a getter, and it calls nothing */
    bool has_breakpoint;
    bool in_initialiser; /* its class's static initialiser has begun, and not ended */
};

/* A type check that had to go through the list of a class's interfaces. */
struct type_search {
    char *class_name, *wanted; /* the caller frees them */
    bool found;
};

/* This VM's words for the settings that advice names. */
struct remedies {
    const char *code_cache_size, *heap_size; /* each is followed by a value */
    const char *code_cache_flushing, *compile_huge_methods, *no_speculation, *no_decompile_limit;
    const char *exclude_method; /* is followed by class::method; may be NULL */
    const char *compiler_commands, *log_compilation, *log_safepoints, *log_collections;
    const char *poll_in_loops;      /* NULL if loops can be paused already */
    const char *uninitialised_trap; /* the reason of traps at a class that is not ready; or NULL */
    const char *branch_trap; /* the reason of the traps that no_speculation prevents; may be NULL */
    const char *keeps_traces;  /* the option, if set, by which the VM's own exceptions all trap */
    const char *fresh_archive; /* a sentence on what mends a lost request */
};

/* Remembers where a VM keeps these things. For one thread; the runtime must outlive it. */
typedef struct health_reader {
    const struct runtime *runtime;
    struct remedies remedies;
} HealthReader;

struct health_ops {
    struct health_reader *(*open)(const struct runtime *runtime);
    void (*close)(struct health_reader *reader);
    void (*read)(struct health_reader *reader, struct health *health);
    bool (*census)(struct health_reader *reader, struct census *census);
    void (*limits)(struct health_reader *reader, taddr method, struct method_limits *limits);
    int (*line)(struct health_reader *reader, taddr method, int bci);
    enum pause_phase (*glance)(const struct health_reader *reader); /* may be NULL */
    bool (*type_search)(struct health_reader *reader, const struct registers *registers,
                        struct type_search *search); /* may be NULL */
};

/* Never fails: what cannot be found is reported as unknown. */
static inline struct health_reader *health_open(const struct runtime *runtime)
{
    return runtime->ops->health->open(runtime);
}

static inline void health_close(struct health_reader *reader)
{
    if (reader)
        reader->runtime->ops->health->close(reader);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HealthReader, health_close)

/* Cheap enough for many calls a second. False if the target has exited. */
static inline bool health_read(struct health_reader *reader, struct health *health)
{
    reader->runtime->ops->health->read(reader, health);
    return target_alive(reader->runtime->target);
}

/* Unknown for a VM that keeps totals of its pauses. Unlike the rest, any thread may call it. */
static inline enum pause_phase health_glance(const struct health_reader *reader)
{
    const struct health_ops *ops = reader->runtime->ops->health;
    return ops->glance ? ops->glance(reader) : PAUSE_UNKNOWN;
}

/* Takes a few microseconds for each thread. False if this VM's threads cannot be read. */
static inline bool health_census(struct health_reader *reader, struct census *census)
{
    return reader->runtime->ops->health->census(reader, census);
}

static inline void health_method_limits(struct health_reader *reader, taddr method,
                                        struct method_limits *limits)
{
    reader->runtime->ops->health->limits(reader, method, limits);
}

/* Whether a thread in optimised code, with these registers, has just ended one. */
static inline bool health_type_search(struct health_reader *reader,
                                      const struct registers *registers, struct type_search *search)
{
    const struct health_ops *ops = reader->runtime->ops->health;
    return ops->type_search && ops->type_search(reader, registers, search);
}

/* The source line of a bytecode index, or 0. */
static inline int health_line(struct health_reader *reader, taddr method, int bci)
{
    return reader->runtime->ops->health->line(reader, method, bci);
}
