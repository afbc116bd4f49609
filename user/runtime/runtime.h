// SPDX-License-Identifier: MIT
/*
 * A JVM, whichever VM it is. Nothing above runtime/ knows a VM's structures or version.
 *
 * A runtime holds only what never changes in its VM, so threads may share it. Each call reads what
 * does change through the reader that it is given: the target's own, a cache, or a test's.
 */
#pragma once

#include "target/target.h"

/* Tier 0 is the interpreter. What the others mean is each VM's to say, in struct tiers. */
enum {
    TIER_INTERPRETER = 0,
    TIER_TOP = 4,
    TIER_COUNT
};

/* What a VM's tiers mean. */
struct tiers {
    const char *titles[TIER_COUNT]; /* "tier 4 (optimised)"; none for the interpreter */
    uint8_t first_optimised;        /* the lowest in which the VM is content to leave hot code */
};

/* One compiled version of a method. `address` and `id` together name it for all time. */
struct body {
    taddr address; /* of the VM's record of it */
    taddr method;  /* the VM's record of its method, which may be freed with its class */
    taddr code;
    uint32_t code_size;
    uint32_t id;
    uint8_t tier; /* 0 for the wrapper of a native method */
    bool osr;     /* entered from a running loop */
    bool counted; /* compiled with counters */
    bool entrant; /* the VM may still start calls in it */
};

enum body_state {
    BODY_UNKNOWN,  /* a read or a lookup failed: it is neither to be touched nor forgotten */
    BODY_GONE,     /* freed or about to be: its memory is not to be touched */
    BODY_REPLACED, /* threads that are in it run on, but no new call enters it */
    BODY_CURRENT,
};

/* What jitctl may be unable to read in a VM that it can open. For its stacks, try frame_ops. */
enum runtime_part {
    PART_SITES,     /* without it, no body can be described */
    PART_COUNTS,    /* runtime/inspect.h */
    PART_CALLS,     /* runtime/trace.h */
    PART_TOTALS,    /* without it, each of struct vm_totals is unknown */
    PART_COMPILERS, /* their tasks, the census and a method's limits, in runtime/health.h */
    PART_DETAILS,   /* without it, threads have the kernel's names, and some facts are NULL */
    PART_WAITS,     /* runtime/threads.h */
    PART_HEAP,      /* runtime/allocation.h, and the live size of some heaps */
    PART_REPAIRS,   /* runtime/repair.h */
    PART_COUNT
};

typedef struct runtime {
    const struct runtime_ops *ops;
    struct target *target;   /* owned */
    const char *vm;          /* "hotspot" or "openj9" */
    char *version;           /* "17.0.15+6" */
    char *main;              /* the main class or jar without arguments, or else the program */
    char *lacks[PART_COUNT]; /* a clause that names what is missing, or NULL */
    bool misread;            /* a read failed while it was opened, so its layout may be wrong */
} Runtime;

/* What a VM implements. Each part has a header of its own in this directory. */
struct runtime_ops {
    void (*close)(struct runtime *runtime);
    GArray *(*bodies)(const struct runtime *runtime, struct memory *memory);
    enum body_state (*body_state)(const struct runtime *runtime, struct memory *memory,
                                  const struct body *body);
    char *(*method_name)(const struct runtime *runtime, struct memory *memory, taddr method);
    char *(*method_signature)(const struct runtime *runtime, struct memory *memory, taddr method);

    struct tiers tiers;
    /* How the names of the native functions start that make or unwind exceptions; may be NULL. */
    const char *const *throwing;
    const char *const *debugging;  /* likewise, of those that give a debugger its events */
    const char *const *redefining; /* of those that replace a class */
    const char *const *inspecting; /* that walk the heap for a tool */
    const char *const *locking;    /* and of those for monitors */
    const char *operations; /* a pattern for the functions that do a pause's work; may be NULL */
    const struct site_ops *sites;
    const struct frame_ops *frames;
    const struct facts_ops *facts;
    const struct health_ops *health;
    const struct inspect_ops *inspect;
    const struct thread_ops *threads;
    const struct trace_ops *trace;           /* NULL if its calls cannot be timed */
    const struct repair_ops *repair;         /* NULL if it cannot be repaired */
    const struct allocation_ops *allocation; /* NULL if allocations cannot be read */
};

/* Fails with ERROR_BUSY for a JVM that is still starting, and ERROR_GONE if there is no process. */
struct runtime *runtime_open(pid_t pid, GError **error);
void runtime_close(struct runtime *runtime);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runtime, runtime_close)

/* Fails, naming what is missing, if that part cannot be read. */
bool runtime_knows(const struct runtime *runtime, enum runtime_part part, GError **error);

/* The name of the VM whose library the process has mapped, or NULL. Reads no memory. */
const char *runtime_detect(const struct target *target);

static inline struct memory *runtime_memory(const struct runtime *runtime)
{
    return &runtime->target->memory;
}

/* Every body (struct body) that is not gone, by address. One that the VM is making or freeing
 * meanwhile may be missed. Give it a cache: it makes many small reads. */
static inline GArray *runtime_bodies(const struct runtime *runtime, struct memory *memory)
{
    return runtime->ops->bodies(runtime, memory);
}

/* Whether `body` is still that body. The answer lasts only while the target is stopped. */
enum body_state runtime_body_state(const struct runtime *runtime, struct memory *memory,
                                   const struct body *body);

/* "java.util.HashMap.get" in valid UTF-8, or NULL if it cannot be read. Free it with g_free. */
static inline char *runtime_method_name(const struct runtime *runtime, struct memory *memory,
                                        taddr method)
{
    return runtime->ops->method_name(runtime, memory, method);
}

/* "(Ljava/lang/Object;)Ljava/lang/Object;", likewise. */
static inline char *runtime_method_signature(const struct runtime *runtime, struct memory *memory,
                                             taddr method)
{
    return runtime->ops->method_signature(runtime, memory, method);
}

/* For hash tables whose keys are, or start with, a struct body. */
guint body_hash(gconstpointer body);
gboolean body_equal(gconstpointer a, gconstpointer b);

/* For sorting them by address. */
int body_compare(gconstpointer a, gconstpointer b);
