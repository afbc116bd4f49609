// SPDX-License-Identifier: MIT
/* The samples of the last minutes, from which profiles are made on request. Thread-safe. */
#pragma once

#include "profile/profile.h"

typedef struct recent Recent;

/* It keeps samples for over a minute, and for as long as they are held, unless those of CPU time
 * take more than `size` bytes, or those of another measure a third of that. */
struct recent *recent_new(size_t size);
void recent_free(struct recent *recent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recent, recent_free)

void recent_add(struct recent *recent, const struct sample *sample);
void recent_add_loss(struct recent *recent, const struct loss *loss);

/* Returns the present instant, and keeps all from then on until that is released. */
nanos recent_hold(struct recent *recent);
void recent_release(struct recent *recent, nanos hold);

/* Frees what has grown too old. */
void recent_expire(struct recent *recent, nanos now);

struct recent_query {
    nanos from, until;
    pid_t pid; /* 0 for all */

    /* If not NULL, each JVM's stacks get a root of their own, with the name that this gives for its
     * pid, or else with the pid. */
    GHashTable *roots;
    enum measure measure;
};

/* A finished profile. It starts later than `from` if the samples do not reach that far. */
struct profile *recent_profile(struct recent *recent, const struct recent_query *query);
