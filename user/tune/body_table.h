// SPDX-License-Identifier: MIT
/* A JVM's bodies that carry counters, with their counts and their history. For one thread. */
#pragma once

#include "runtime/sites.h"
#include "sources/counters/sweep.h"
#include "tune/policy.h"

/* Instants are 0 for never. */
struct tracked_body {
    struct body body;
    struct counter_words words;
    uint32_t calls, loops;
    struct tracked_body *sibling; /* the next that has the same words */

    bool gone;
    bool counts_known;
    uint8_t samples; /* in its latest spell of them */
    uint32_t scan;   /* the last that saw it */
    nanos rose_at, sampled_at;
    nanos born; /* on the target's CPU clock */

    /* The rest is the table's user's. */
    bool off, half_off, off_for_room, requested;
    unsigned sites_off, times_off;
    nanos switched_at, wanted_since, not_before;
    nanos kept_at; /* when its profile last said to leave it as it is */
};

struct body_table;

/* The runtime and the sweeper must outlive it. */
struct body_table *body_table_new(const struct runtime *runtime, struct sweeper *sweeper);
void body_table_free(struct body_table *table);

/* A set of struct tracked_body, to be looked up by struct body. */
GHashTable *body_table_all(const struct body_table *table);

/* The body's entry, made if need be. */
struct tracked_body *body_table_add(struct body_table *table, const struct body *body);
void body_table_remove(struct body_table *table, struct tracked_body *tracked);

/* Walks the code cache: adds new bodies, and marks those that are replaced or gone. */
void body_table_scan(struct body_table *table);

/* Brings the counts up to date. */
bool body_table_sweep(struct body_table *table, nanos now, GError **error);

/* Notes a CPU sample in a body that has counters. */
void body_table_note_sample(struct body_table *table, const struct body *body, nanos time);

struct body_facts body_table_facts(const struct body_table *table,
                                   const struct tracked_body *tracked, nanos now);

/* The target's CPU time at the last scan or sweep. */
nanos body_table_cpu_time(const struct body_table *table);
