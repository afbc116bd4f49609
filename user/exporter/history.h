// SPDX-License-Identifier: MIT
/* The samples of the last minutes, from which profiles are made on request. Thread-safe. */
#pragma once

#include "profile/profile.h"

#define HISTORY_TIME (300 * SECOND)

typedef struct history History;

/* It keeps samples for at least HISTORY_TIME, unless they take more than `size` bytes. */
struct history *history_new(size_t size);
void history_free(struct history *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

void history_add(struct history *history, const struct sample *sample);
void history_add_loss(struct history *history, const struct loss *loss);

/* Frees what has grown too old. */
void history_expire(struct history *history, nanos now);

struct history_query {
    nanos from, until;
    pid_t pid; /* 0 for all */

    /* If not NULL, each JVM's stacks get a root of their own, with the name that this gives for its
     * pid, or else with the pid. */
    GHashTable *roots;
};

/* A finished profile. It starts later than `from` if the history does not reach that far. */
struct profile *history_profile(struct history *history, const struct history_query *query);
