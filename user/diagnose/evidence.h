// SPDX-License-Identifier: MIT
/* All that was seen of one JVM during a stretch of time. The rules see nothing else. */
#pragma once

#include "observe/glances.h"
#include "observe/links.h"
#include "observe/memory_use.h"
#include "observe/optimiser.h"
#include "observe/parties.h"
#include "observe/waits.h"
#include "profile/profile.h"
#include "target/quota.h"

/* A method that took much CPU time, in its own code or in a compiler. */
struct hot_method {
    taddr address;
    char *name;
    nanos tier_time[TIER_COUNT]; /* in its own code, with what is inlined there */
    nanos counter_time;          /* the part of that in counter sites */
    nanos deopt_time;            /* in the VM, while leaving its optimised code */
    taddr trap_method; /* where most of that began: in itself, or in one that it inlines */
    int trap_bci;
    nanos patched_time; /* in bodies whose counters jitctl has switched off */
    nanos runtime_time; /* in native code that it called, though it is not native itself */
    /* Interpreted, and in slow compiled code, while the compiler to mend that was idle. */
    nanos uncompiled_time, unoptimised_time;
    nanos compile_time;
    struct method_limits limits;

    unsigned bodies;                       /* optimised ones that were seen running or being made */
    unsigned loop_bodies, profiled_bodies; /* likewise: for running loops, and a tier below */
    uint32_t decompiles;                   /* optimised bodies discarded since the VM started */
    nanos profile_span; /* over which the next three were counted; 0 if they were not */
    uint32_t new_decompiles;
    uint64_t new_traps;
    unsigned new_branch_traps; /* those at a branch that the optimiser had left out */
    char *trap_reasons;        /* "unstable_if, class_check", the commonest first; or NULL */
    char *trap_lines;          /* "41, 57", or NULL */
};

/* A location in a method. */
struct hot_spot {
    char *method;
    taddr address; /* of that method */
    int bci;
    int line;        /* 0 if unknown */
    double amount;   /* CPUs spent dispatching or deoptimising; or threads that wait, on average */
    char *receivers; /* of calls: the types that the VM recorded, or NULL */
    bool at_branch;  /* of traps */
    char *thread;    /* one that was late there, or NULL */
    bool allocates;  /* it was late in making an array */
    bool recompiles_spent; /* of traps: as in struct method_limits */
};

/* A call that is not inlined and meets one or two classes, where its profile has more. */
struct stale_call {
    taddr address;
    char *method, *classes;
    int bci, line;
    double profiled_share; /* of those classes; 0, and they are a method, if the VM notes calls */
    nanos time;            /* in dispatch and in its callees, which are small */
    nanos trivial_time;    /* the part of that in callees that do no work of their own */
    bool is_doubtful;      /* the samples neither prove nor refute it */
};

/* A place that throws exceptions, and the caller that is most worth naming. */
struct hot_throw {
    char *method, *user;
    int line, user_line;
    nanos time;
};

/* The work of one kind that one method asked for. */
struct work_place {
    char *method, *call; /* as in struct work, so either may be NULL */
    unsigned line;
    nanos time, call_time;
};

struct hot_work {
    nanos time;
    unsigned slices;   /* of the window that have some */
    nanos first, last; /* the ends of those */
    GArray *places;    /* struct work_place, the costliest first */
};

struct compiler_evidence {
    bool present;
    pid_t tid; /* of its first thread */
    bool low_priority;
    unsigned threads;
    bool starved;
    nanos cpu;
    int first_queue, least_queue, last_queue; /* HEALTH_UNKNOWN if any reading was */

    /* The oldest task that is still in hand, if there is one. */
    char *task_method;
    nanos task_age;  /* within the window */
    nanos task_time; /* for which its thread ran or slept, rather than waited for a CPU */
};

typedef struct evidence {
    pid_t pid;
    struct remedies remedies;
    struct tiers tiers;
    bool throws_by_name; /* its exceptions are told only by the names of the VM's functions */
    nanos length, uptime;
    unsigned cpus; /* that the JVM may run on */
    nanos cpu;     /* that it used */
    nanos idle;    /* of those CPUs, in sum; may be unknown */
    enum stopper {
        NOT_STOPPED,
        STOPPED_BY_SIGNAL,
        STOPPED_BY_DEBUGGER,
        STOPPED_BY_FREEZER,
    } stopped;

    bool sampled; /* if not, what comes from samples is empty */
    struct totals samples;
    unsigned handovers; /* samples in counter sites from another thread than the one before */
    bool sites_known, may_patch, may_repair;
    bool has_edits;                               /* jitctl has edited it, and not undone that */
    nanos patched_time, deopt_time, runtime_time; /* of all methods */
    nanos relapsed_time; /* in slow code of methods that had been seen optimised */
    struct totals early; /* the samples of the first half of the window */
    char *polymorphic;   /* a hot optimised method with a call that has met many classes, or NULL */
    GArray *methods;     /* struct hot_method */
    GArray *traps;       /* struct hot_spot where optimised code was left, the costliest first */
    GArray *calls;       /* struct hot_spot in optimised code, the costliest first */
    bool has_callers;    /* without whole stacks, the next four are empty */
    GArray *links;       /* struct call_link, the costliest first */
    GArray *stale_calls; /* struct stale_call */
    GArray *throws;      /* struct hot_throw, the costliest first */
    nanos throw_time;
    struct hot_work work[WORK_KINDS];
    bool knows_own_work;

    struct health health;   /* at the end */
    struct vm_totals rise;  /* during the window */
    struct glances glances; /* likewise; none if the VM's totals have its pauses */
    int64_t new_full_events;
    int64_t code_growth; /* in bytes; 0 if unknown */
    struct memory_use memory;
    struct heap heap; /* its least use, and the cause of most of the time in collections */
    nanos open_pause; /* how long a pause that has not ended has lasted, at least */
    bool open_pause_collects;
    bool open_pause_waits; /* for a thread to stop */
    /* struct hot_spot where pauses waited for a thread; amounts are shares of those waits. */
    GArray *late_in_loops, *late_in_vm;
    struct optimiser_verdict verdict;
    struct compiler_evidence baseline, optimiser;

    bool quota_known, quotas_above_known;
    struct quota quota; /* the one that held it back most, with its rises; no CPUs if none */
    bool waits_known;
    nanos thread_cpu, thread_wait; /* of the busy threads that were followed */
    int64_t thread_turns;

    unsigned censuses;
    struct waits *waits;
    double stalled;            /* the share of the censuses in which the VM kept a thread waiting */
    GArray *stalls;            /* struct hot_spot, the most crowded first */
    double stalled_allocating; /* the part of `stalled` at bytecodes that allocate */

    GArray *parties; /* struct party, the most often seen first */
    /* struct hot_spot with shares of the bytes, the greatest first; empty unless they were sampled.
     */
    GArray *allocators, *allocated_classes;
} Evidence;

/* Empty, with its arrays made. They own their strings. */
struct evidence *evidence_new(void);
void evidence_free(struct evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evidence, evidence_free)

/* A time as a number of CPUs kept busy throughout the window. */
double evidence_cpus(const struct evidence *evidence, nanos time);

/* The CPUs that it may use, and those of them that it left unused. */
double evidence_allowed_cpus(const struct evidence *evidence);
double evidence_spare_cpus(const struct evidence *evidence);

/* Sampled time as a share of all that was sampled. */
double evidence_share(const struct evidence *evidence, nanos time);

/* Whether it used so little CPU time that shares of it mean nothing. */
bool evidence_idle(const struct evidence *evidence);

/* Of the time for which its busy threads were ready to run, the share without a CPU. */
double evidence_waiting(const struct evidence *evidence);

/* Whether that work goes on throughout the window, rather than once. */
bool evidence_recurs(const struct evidence *evidence, enum work_kind kind);

/* Whether its flags let it optimise. */
bool evidence_may_optimise(const struct evidence *evidence);

/* Of a method's or the samples' times by tier: that in optimised code, and that in the rest. */
nanos optimised_time(const struct evidence *evidence, const nanos by_tier[TIER_COUNT]);
nanos unoptimised_time(const struct evidence *evidence, const nanos by_tier[TIER_COUNT]);

/* The part of a method's time that was not interpreted. */
nanos compiled_time(const struct hot_method *method);
