// SPDX-License-Identifier: MIT
/* Sampled time by method, under the names that outlast the methods. For one thread at a time. */
#pragma once

#include "base/address.h"
#include "base/clock.h"

/* All but the last two are its key. Only the name must be given. */
struct method_time {
    taddr method;
    const char *name, *caller, *signature;
    nanos time;
};

/* A set of struct method_time. */
GHashTable *method_times_new(void);

/* Adds to the entry that equals `sample`, and returns it. A new one takes `size` bytes, zeros after
 * the struct. With `limit` entries, the colder half is forgotten first. */
void *method_times_add(GHashTable *times, const struct method_time *sample, size_t size,
                       unsigned limit);

/* The entries, the hottest first. They last until the next method_times_add. */
GPtrArray *method_times_sorted(GHashTable *times);
