// SPDX-License-Identifier: MIT
/*
 * The steps of which repairs are made. Each changes one flag of the VM, or one method. The runtime
 * says which words to write, and patch/ writes them. Only discarding and freeing code are left to
 * the VM.
 */
#pragma once

#include "runtime/runtime.h"

enum repair_step {
    STEP_NONE,

    STEP_COMPILE_HUGE,   /* compile methods of any size */
    STEP_LOWER_CAP,      /* from a tier that counts to the one below */
    STEP_FLUSH_CODE,     /* free cold code when the cache fills */
    STEP_RAISE_CUTOFF,   /* to the VM's default */
    STEP_EXACT_SCOPES,   /* in new code, note the inlined method and line of every instruction */
    STEP_KEEP_TRACES,    /* in new code, give every exception its stack trace */
    STEP_COLLECT_SOFTLY, /* a collection that is asked for runs beside the application, if it can */
    STEP_RECLAIM,        /* free the code that is not used; no words, see runtime_reclaim */
    STEP_OWE_DISCARD, /* no words: a note in the journal, that code which throws slowly has to go */

    STEP_UNBAR,     /* clear the marks of a method that is past the cutoff */
    STEP_UNQUEUE,   /* clear a "queued" mark that no compiler will */
    STEP_FORGIVE,   /* zero its counts of recompilations */
    STEP_RESET,     /* empty its profile */
    STEP_REPROFILE, /* have it profiled for a while before it is optimised again */
    STEP_DISCARD,   /* its compiled code; no words, see runtime_discard */
    STEP_DEMOTE,    /* likewise, although the VM will not compile it again */
    STEP_FOLLOW,    /* no words: its code goes with that of a method which it inlines */
    STEP_RECOUNT,   /* put its count of discards back to what it was when this was planned */
    STEP_COUNT
};

/* Of the whole VM, rather than of one method. */
static inline bool step_is_flag(enum repair_step step)
{
    return step > STEP_NONE && step < STEP_UNBAR;
}

static inline bool step_discards(enum repair_step step)
{
    return step >= STEP_DISCARD && step <= STEP_FOLLOW;
}

struct data_word {
    taddr address;
    uint8_t size;
    uint64_t value;
    uint8_t bits; /* of a mark: those to clear in its byte, in place of a value */
};

/* The address and the id name the flag or the method for this step, for all time. */
struct step_plan {
    taddr address;
    uint32_t id;
    GArray *words; /* struct data_word; the caller makes it */
};

enum step_moment {
    MOMENT_NOW,
    MOMENT_LATER, /* a compiler is in the way */
    MOMENT_NEVER, /* its method has been unloaded */
};

struct repair_ops {
    bool (*may_repair)(const struct runtime *runtime, GError **error);
    bool (*plan)(const struct runtime *runtime, struct memory *memory, enum repair_step step,
                 taddr method, struct step_plan *plan, GError **error);
    bool (*is_there)(const struct runtime *runtime, struct memory *memory, enum repair_step step,
                     taddr address, uint32_t id);
    enum step_moment (*moment)(const struct runtime *runtime, struct memory *memory,
                               enum repair_step step, taddr method);
    const char *(*option)(enum repair_step step);
    bool (*may_discard)(const struct runtime *runtime, GError **error);
    bool (*discard)(const struct runtime *runtime, const GArray *methods, GError **error);
    bool (*collects_code)(const struct runtime *runtime);
    bool (*reclaim)(const struct runtime *runtime, GError **error);
    GArray *(*inliners)(const struct runtime *runtime, struct memory *memory, const GArray *bodies,
                        GHashTable *methods);
    GArray *(*dependents)(const struct runtime *runtime, struct memory *memory,
                          const GArray *bodies, GHashTable *methods);
    const char *(*risk)(const struct runtime *runtime, struct memory *memory,
                        const struct body *body);
    GArray *(*traceless)(const struct runtime *runtime, struct memory *memory, GError **error);
    GHashTable *(*throwers)(const struct runtime *runtime, struct memory *memory);
};

/* Fails, saying why, unless repairs are proved for this VM. */
static inline bool runtime_may_repair(const struct runtime *runtime, GError **error)
{
    return runtime->ops->repair
               ? runtime->ops->repair->may_repair(runtime, error)
               : fail(error, "JVM %d is %s, and repairs are proved only for HotSpot",
                      runtime->target->pid, runtime->vm);
}

/* Fails with a clause that says why not. Adds no word if the VM is so already. `method` is 0 for a
 * flag. Give it a cache. */
static inline bool runtime_plan_step(const struct runtime *runtime, struct memory *memory,
                                     enum repair_step step, taddr method, struct step_plan *plan,
                                     GError **error)
{
    return runtime_may_repair(runtime, error) &&
           runtime->ops->repair->plan(runtime, memory, step, method, plan, error);
}

/* Whether a plan's words seem still to belong to what they were planned for. */
static inline bool runtime_step_is_there(const struct runtime *runtime, struct memory *memory,
                                         enum repair_step step, taddr address, uint32_t id)
{
    return runtime->ops->repair &&
           runtime->ops->repair->is_there(runtime, memory, step, address, id);
}

/* Under the stop, for a step that seems to be there. Give it the stop's cache. */
static inline enum step_moment runtime_step_moment(const struct runtime *runtime,
                                                   struct memory *cache, enum repair_step step,
                                                   taddr method)
{
    return runtime->ops->repair->moment(runtime, cache, step, method);
}

/* The option that has a flag's step from the start: "-XX:-DontCompileHugeMethods". */
static inline const char *runtime_step_option(const struct runtime *runtime, enum repair_step step)
{
    return runtime->ops->repair ? runtime->ops->repair->option(step) : "(unknown flag)";
}

/* Fails with a clause if the VM is known not to take the helper. It only reads. */
static inline bool runtime_may_discard(const struct runtime *runtime, GError **error)
{
    return runtime->ops->repair->may_discard(runtime, error);
}

/* Loads the helper, which has the VM discard the code of these methods (taddr) where they still
 * exist. With none, it only shows that the helper loads. Fails with a clause, and never waits for
 * long. Needs PRIVILEGE_ATTACH. */
static inline bool runtime_discard(const struct runtime *runtime, const GArray *methods,
                                   GError **error)
{
    return runtime->ops->repair->discard(runtime, methods, error);
}

/* Whether the VM frees code only when it collects its heap. */
static inline bool runtime_collects_code(const struct runtime *runtime)
{
    return runtime->ops->repair->collects_code(runtime);
}

/* Has such a VM collect once. Any other takes one step towards freeing code, through the helper.
 * Otherwise as runtime_discard. */
static inline bool runtime_reclaim(const struct runtime *runtime, GError **error)
{
    return runtime->ops->repair->reclaim(runtime, error);
}

/* Those of the bodies (struct body) that are optimised, in use, and have a call or a trap of any
 * method in the set. */
static inline GArray *runtime_inliners(const struct runtime *runtime, struct memory *memory,
                                       const GArray *bodies, GHashTable *methods)
{
    return runtime->ops->repair->inliners(runtime, memory, bodies, methods);
}

/* Those of any tier that the VM discards along with any method in the set. It does so with the
 * bodies that inline it, once an agent may redefine classes. */
static inline GArray *runtime_dependents(const struct runtime *runtime, struct memory *memory,
                                         const GArray *bodies, GHashTable *methods)
{
    return runtime->ops->repair->dependents(runtime, memory, bodies, methods);
}

/* A clause that says why the JVM would be slower after discarding the body, or NULL. Give it a
 * cache. */
static inline const char *runtime_discard_risk(const struct runtime *runtime, struct memory *memory,
                                               const struct body *body)
{
    return runtime->ops->repair->risk(runtime, memory, body);
}

/* The bodies that may throw an exception without a stack trace. NULL, with a clause, if it cannot
 * tell. */
static inline GArray *runtime_traceless(const struct runtime *runtime, struct memory *memory,
                                        GError **error)
{
    return runtime->ops->repair->traceless(runtime, memory, error);
}

/* The set of methods whose optimised code has taken a trap to throw one of the VM's exceptions. */
static inline GHashTable *runtime_throwers(const struct runtime *runtime, struct memory *memory)
{
    return runtime->ops->repair->throwers(runtime, memory);
}
