// SPDX-License-Identifier: MIT
/*
 * Where the owners of locks run. A thread that is running Java has no stack in a dump, and its CPU
 * samples do not say whether it held the lock. A sample of a waiter does: the owner's stack in it
 * was taken between two readings that named that owner.
 */
#pragma once

#include "profile/profile.h"

/* It holds a reference to each of its frames, which are those most worth naming. */
struct holding {
    nanos time;
    const struct frame *waiter, *owner;
};

/* False unless the sample is of a wait for a lock whose owner was running. */
bool holding_of(const struct sample *sample, struct holding *holding);
void holding_clear(void *element);

/* The latest holding for each line at which threads wait. For one thread. */
GHashTable *holdings_new(void);
void holdings_add(GHashTable *holdings, const struct holding *holding);
void holdings_expire(GHashTable *holdings, nanos before);

/* NULL if none is known. */
const struct frame *holdings_owner(GHashTable *holdings, const char *method, unsigned line);
