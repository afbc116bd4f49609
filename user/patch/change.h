// SPDX-License-Identifier: MIT
/* One thing to do to one body, flag or method, from the decision to its outcome. */
#pragma once

#include "patch/journal.h"

enum outcome {
    OUTCOME_PENDING,
    OUTCOME_DONE,
    OUTCOME_NEEDLESS, /* it is so already, or there is nothing to change */
    OUTCOME_GONE,     /* the body was freed or replaced first */
    OUTCOME_EARLY, /* the optimiser still needs its counters; of a step: a compiler is in the way */
    OUTCOME_REFUSED,
};

typedef struct change {
    enum action action;
    struct body body;
    enum repair_step step; /* as in struct entry */
    char *method;          /* its name, or a flag's option */
    char *reason;          /* why it was asked for, or NULL */

    struct entry *entry; /* the writes to make or take back, from planning */
    bool withdraws;      /* with ACTION_ON: take back only a request */
    unsigned references, refused_sites;

    enum outcome outcome;
    unsigned sites;  /* switched */
    char *refusal;   /* a clause */
    bool foreign;    /* refused since the body has edits that no journal explains */
    nanos time;      /* when its maker learnt the outcome */
    bool recompiled; /* the VM's answer to a request */
} Change;

extern const char unknown_method[];

/* Copies the strings. `method` may be NULL. */
struct change *change_new(enum action action, const struct body *body, const char *method,
                          const char *reason);
void change_free(struct change *change);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Change, change_free)

/* An array that owns its changes. */
GPtrArray *change_list_new(void);

void change_refuse(struct change *change, const char *refusal);
extern const char unreadable_body[];

/* Whether it has yet to be made, or could not be. */
static inline bool change_failed(const struct change *change)
{
    return change->outcome == OUTCOME_PENDING || change->outcome == OUTCOME_REFUSED;
}

/* The change that takes a request back. */
struct change *change_withdrawal(const struct change *request);

/* "off", "on", "promote" or "repair". */
const char *action_name(enum action action);
