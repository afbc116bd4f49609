// SPDX-License-Identifier: MIT
/* What repairs are made with. For one thread. Errors are clauses, unless the patcher's own. */
#pragma once

#include "fix/methods.h"
#include "patch/patcher.h"

typedef struct repairer {
    const struct runtime *runtime;
    struct patcher *patcher;
    bool dry_run;
    GPtrArray *made;   /* the changes so far, in order */
    GPtrArray *spared; /* a clause on each method whose code was to go, and had to stay */
    bool has_helper;   /* it has been loaded, or would have been */
    GError *no_helper; /* why it cannot be, once that is known */
} Repairer;

/* Borrows both. */
struct repairer *repairer_new(const struct runtime *runtime, struct patcher *patcher, bool dry_run);
void repairer_free(struct repairer *repairer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Repairer, repairer_free)

#define STEPS(...) ((const enum repair_step[]){__VA_ARGS__, STEP_NONE})

/* Makes each step on each method that still exists, or none if one is refused. Afterwards no
 * compilation that began before is under way, unless that takes seconds. */
bool repairer_change(struct repairer *repairer, const enum repair_step *steps,
                     const GArray *methods, GError **error);

/* The same for a flag. */
bool repairer_set(struct repairer *repairer, enum repair_step flag, GError **error);

/* The same as STEP_FORGIVE, but a method that is barred keeps the counts that say why. */
bool repairer_forgive(struct repairer *repairer, const GArray *methods, GError **error);

/* Makes a step that has no words, and is not of a method. The journal keeps `number` with it. */
bool repairer_note(struct repairer *repairer, enum repair_step step, uint32_t number,
                   GError **error);

/* The least such number in the journal, or UINT32_MAX. */
uint32_t repairer_noted(struct repairer *repairer, enum repair_step step);

/* Takes back such a step or a flag, if the journal has it: from this run or an earlier one. */
bool repairer_unset(struct repairer *repairer, enum repair_step flag, GError **error);
bool repairer_is_set(struct repairer *repairer, enum repair_step flag);

/* Fails if a compilation that is under way takes another half a minute. */
bool repairer_await(struct repairer *repairer, GError **error);

/* Call it before any step that is useless without a discard. */
bool repairer_load_helper(struct repairer *repairer, GError **error);

/* Fails unless the JVM could compile new code. Call it before any such step, too. */
bool repairer_check_room(const struct repairer *repairer, GError **error);

/* Fails unless the code of each of them may be discarded. */
bool repairer_may_discard(struct repairer *repairer, const GArray *methods, GError **error);

/* For discards that cure nothing themselves: those of the methods whose new code would be as good.
 * NULL, with a clause, if the JVM has no room for new code. */
GArray *repairer_harmless(struct repairer *repairer, const GArray *methods, GError **error);

/* Discards the code of those methods for which that is safe, and fails if it is for none. The JVM
 * does not hold it against them. */
bool repairer_discard(struct repairer *repairer, const GArray *methods, GError **error);

/* The same, for code that a repair made slow. That may have used up the room that it began with. */
bool repairer_discard_owed(struct repairer *repairer, const GArray *methods, GError **error);

/* The same, to make room where there is none. */
bool repairer_evict(struct repairer *repairer, const GArray *methods, GError **error);

/* The same, for methods that are to be interpreted from now on. */
bool repairer_demote(struct repairer *repairer, const GArray *methods, GError **error);

/* Warns of the spared methods from the index `first` on, which then `stay` as they are. */
void repairer_warn(const struct repairer *repairer, guint first, const char *stay);

/* Asks the JVM to free the code that it does not use: see runtime_reclaim. */
bool repairer_reclaim(struct repairer *repairer, GError **error);

/* Takes back what can be of the changes from the index `first` to before `end`, and has the journal
 * forget them all. */
bool repairer_take_back(struct repairer *repairer, guint first, guint end, GError **error);
