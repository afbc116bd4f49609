// SPDX-License-Identifier: MIT
/* What repairs are made with. For one thread. Errors are clauses, unless the patcher's own. */
#pragma once

#include "patch/patcher.h"

typedef struct repairer {
    const struct runtime *runtime;
    struct patcher *patcher;
    bool dry_run;
    GPtrArray *made;   /* the changes so far, in order */
    bool has_helper;   /* it has been loaded, or would have been */
    GError *no_helper; /* why it cannot be, once that is known */
} Repairer;

/* Borrows both. */
struct repairer *repairer_new(const struct runtime *runtime, struct patcher *patcher, bool dry_run);
void repairer_free(struct repairer *repairer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Repairer, repairer_free)

/* A list of methods (taddr), to which methods_add adds each only once. */
GArray *methods_new(void);
void methods_add(GArray *methods, taddr method);
bool methods_have(const GArray *methods, taddr method);

#define STEPS(...) ((const enum repair_step[]){__VA_ARGS__, STEP_NONE})

/* Makes each step on each method that still exists, or none if one is refused. Afterwards no
 * compilation that began before is under way, unless that takes seconds. */
bool repairer_change(struct repairer *repairer, const enum repair_step *steps,
                     const GArray *methods, GError **error);

/* The same for a flag. */
bool repairer_set(struct repairer *repairer, enum repair_step flag, GError **error);

/* Puts a flag back, if the journal has it: from this run or an earlier one. */
bool repairer_unset(struct repairer *repairer, enum repair_step flag, GError **error);

/* Call it before any step that is useless without a discard. */
bool repairer_load_helper(struct repairer *repairer, GError **error);

/* Fails unless the code of each of them may be discarded. */
bool repairer_may_discard(struct repairer *repairer, const GArray *methods, GError **error);

/* Discards the code of those methods for which that is safe, and fails if it is for none. The JVM
 * does not hold it against them. */
bool repairer_discard(struct repairer *repairer, const GArray *methods, GError **error);

/* Asks the JVM to free the code that it does not use: see runtime_reclaim. */
bool repairer_reclaim(struct repairer *repairer, GError **error);

/* Takes back what can be of the changes from the index `first` to before `end`, and has the journal
 * forget them all. */
bool repairer_take_back(struct repairer *repairer, guint first, guint end, GError **error);
