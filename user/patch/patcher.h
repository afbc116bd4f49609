// SPDX-License-Identifier: MIT
/* The one writer of a target: it holds the lock, keeps the journal, and fits changes into stops. */
#pragma once

#include "isa/site.h"
#include "patch/change.h"

#define DEFAULT_MAX_PAUSE (100 * MILLISECOND)

struct patcher_options {
    nanos max_pause;
    bool undo_may_stretch; /* max_pause is no limit of the user's, so an undo takes what it needs */
    bool wary;             /* even a read that succeeds at its second try counts as failed */
    bool only_undoes;      /* its user makes no other change */
    enum site_kind kinds;
    bool dry_run; /* changes get the outcomes they would have; nothing is locked or written */
};

enum {
    PAUSE_BUCKETS = 10
};
extern const nanos pause_bounds[PAUSE_BUCKETS];

struct pauses {
    unsigned stops, abandoned; /* the first includes the second */
    nanos longest, total;
    unsigned within[PAUSE_BUCKETS]; /* the stops that took at most each bound */
};

typedef struct patcher Patcher;

/* Fails, without touching it, if the target cannot be stopped and written to now. */
bool patcher_can_write(const struct target *target, GError **error);

/* The runtime must outlive it. All calls but this one and patcher_close are thread-safe. */
struct patcher *patcher_open(const struct runtime *runtime, const struct patcher_options *options,
                             GError **error);
void patcher_close(struct patcher *patcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Patcher, patcher_close)

/* A change that switches on each body of the journal, not yet planned. */
GPtrArray *patcher_restorations(struct patcher *patcher, const char *reason);

/* Likewise, one that undoes each step of a repair. */
GPtrArray *patcher_step_undos(struct patcher *patcher);

/* No other change of the same body may be planned or applied until this one has its outcome. */
void patcher_plan(struct patcher *patcher, struct change *change);

/* Gives each planned change its outcome, in as many stops as it takes. On failure some stay
 * pending, untouched or in a state that `restore` mends. ERROR_BUSY: the threads did not stop in
 * time. */
bool patcher_apply(struct patcher *patcher, GPtrArray *changes, GError **error);

/* Plans them, then applies them. */
bool patcher_carry_out(struct patcher *patcher, GPtrArray *changes, GError **error);

/* Loads the helper and has it do nothing, to see that it can be. Fails with a clause. */
bool patcher_load_helper(struct patcher *patcher, GError **error);

/* As patcher_apply, for the steps that have no words: discards, or one of another kind. */
bool patcher_ask(struct patcher *patcher, GPtrArray *changes, GError **error);

/* As patcher_carry_out, for an undo, which fails unless all of it is done or the JVM has exited.
 * `what` says what is wrong with the bodies that are left: "are still off". */
bool patcher_undo(struct patcher *patcher, GPtrArray *changes, const char *what, GError **error);

struct pauses patcher_pauses(struct patcher *patcher);
