// SPDX-License-Identifier: MIT
/*
 * The loaded methods, and the profile that the VM keeps of each.
 *
 * Everything here is decoded from a copy. Each count also names the 32-bit word of the target that
 * holds its low bits, so that a caller can follow it cheaply as it moves. Those words are freed
 * with the method's class. Give these functions a cache: they make many small reads.
 */
#pragma once

#include "runtime/runtime.h"

struct count_word {
    taddr address; /* 0 if there is none */
    uint8_t shift; /* the count is the word shifted right by this, and wraps with the word */
    uint32_t count;
};

/* The VM counts in one place until it starts a method's full profile, and then in another. */
enum {
    TOTAL_WORDS = 2
};
struct total {
    uint64_t value; /* the sum of the words' counts; derived from others if there are no words */
    bool wrapped;   /* it grew so large that the words may have started again from 0 */
    struct count_word words[TOTAL_WORDS];
};

/* What the code of a tier counts. */
enum counting {
    COUNTING_NOTHING,
    COUNTING_TOTALS, /* invocations and loops only */
    COUNTING_ALL,
};

struct method_totals {
    taddr method;
    struct total invocations, loops;
    uint32_t decompiles;    /* optimised bodies that the VM discarded */
    uint8_t tier;           /* of the body that calls enter now; 0 if there is none */
    uint8_t osr_tier;       /* the highest among its bodies for running loops; 0 if none */
    enum counting counting; /* by the code that calls enter now */
};

struct count {
    uint64_t value;
    taddr word; /* its low 32 bits; 0 if it cannot be followed */
};

/* One of the counts from which another is worked out. */
struct term {
    struct count count;
    bool subtracted;
};

enum point_kind {
    POINT_BRANCH,     /* outcomes: taken, then not taken */
    POINT_SWITCH,     /* outcomes: each case, then the default */
    POINT_CALL,       /* outcomes: receiver types; `other` is every call for which none was kept */
    POINT_BLOCK,      /* no outcomes: `other` is how often the code from here ran */
    POINT_TYPE_CHECK, /* outcomes: the types seen by a cast, instanceof or array store */
};

struct outcome {
    struct count count;
    char *type;   /* calls and type checks: "java.lang.String"; NULL if it cannot be read */
    bool has_key; /* switches: false for the default */
    int32_t key;
    int line; /* branches and switches: where it leads; 0 if unknown */
};

/* One bytecode that the VM profiles. */
struct profile_point {
    enum point_kind kind;
    const char *operation; /* "if", "switch", "call", "cast", "instanceof" or "array store" */
    char *callee;          /* calls: the method's name without its class; NULL if unknown */
    int bci, line;         /* line is 0 if unknown */
    GArray *outcomes;      /* struct outcome */
    struct count other;    /* calls and type checks: passes beyond the types that were kept */
    GArray *terms;         /* struct term: what `other` is derived from; NULL if it is counted */
    uint64_t failed;       /* type checks that failed, on the VMs that count those */
    bool dynamic;          /* a call that is dispatched on its receiver's type */
    bool full; /* no room for more types: `other` then counts the passes with further ones */
    bool other_unknown; /* full, and this VM does not count those passes */
    bool null_seen;
    bool interpreter_only; /* this VM's compiled code does not count it */
};

/* Optimised code met a case that it was not compiled for, and left for the interpreter. */
struct trap_total {
    const char *reason; /* the VM's word: "unstable_if", "class_check" */
    unsigned count;
    bool saturated; /* the VM stopped counting: there may be more */
};

struct trap_place {
    int bci, line;
    const char *reason; /* "many" if there were several; the VM keeps only some reasons by place */
    bool recompiled;    /* the trap made the VM discard the code */
};

enum profile_state {
    PROFILE_NONE,    /* the VM has not started one: the method is cold, or the tiers are capped */
    PROFILE_UNKNOWN, /* it is not as expected, so nothing of it is given */
    PROFILE_READ,
};

typedef struct method_profile {
    struct method_totals totals;
    enum profile_state state;
    GArray *points;         /* struct profile_point, by bci */
    GArray *traps;          /* struct trap_total, commonest first */
    GArray *trap_places;    /* struct trap_place, by bci */
    unsigned further_traps; /* those beyond the saturated counts, of any reason */
    GArray *words;   /* taddr: the word of every point's counts, and of those yet to appear */
    bool only_traps; /* are wanted */
} MethodProfile;

struct inspect_ops {
    GArray *(*methods)(const struct runtime *runtime, struct memory *memory);
    void (*totals)(const struct runtime *runtime, struct memory *memory,
                   struct method_totals *totals, size_t count);
    void (*profile)(const struct runtime *runtime, struct memory *memory,
                    struct method_profile *profile);
};

/* Every method (taddr) of every loaded class, compiled or not. One whose class is being loaded or
 * unloaded meanwhile may be missed. Name them with runtime_method_name. */
static inline GArray *runtime_methods(const struct runtime *runtime, struct memory *memory)
{
    return runtime->ops->inspect->methods(runtime, memory);
}

/* Fills in each of `totals` from its `method`. One call for many is much cheaper than many calls.
 */
static inline void runtime_totals(const struct runtime *runtime, struct memory *memory,
                                  struct method_totals *totals, size_t count)
{
    runtime->ops->inspect->totals(runtime, memory, totals, count);
}

/* Never NULL, nor are its arrays; they are empty unless its state is PROFILE_READ. */
struct method_profile *runtime_profile(const struct runtime *runtime, struct memory *memory,
                                       taddr method);
/* The same, but it may lack the points, whose names take most of the time. */
struct method_profile *runtime_traps(const struct runtime *runtime, struct memory *memory,
                                     taddr method);
void method_profile_free(struct method_profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MethodProfile, method_profile_free)

/* How often the point was passed: its outcomes and `other`. */
uint64_t point_passes(const struct profile_point *point);

/* For VMs: appends a point without outcomes. The pointer lasts until the next one is added. */
struct profile_point *profile_add_point(struct method_profile *profile, enum point_kind kind);

/* NULL if the profile has no point there. */
const struct profile_point *profile_point_at(const struct method_profile *profile, int bci);
