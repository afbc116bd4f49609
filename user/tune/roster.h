/* A JVM's bodies that carry counters, with their counts and their history. For one thread. */
#pragma once

#include "runtime/sites.h"
#include "sources/counters/sweep.h"
#include "tune/policy.h"

/* Instants are 0 for never. */
struct member {
    struct body body;
    struct counter_words words;
    uint32_t calls, loops;
    struct member *sibling; /* the next that has the same words */

    bool gone;
    bool counts_known;
    uint8_t samples; /* in its latest spell of them */
    uint32_t scan;   /* the last that saw it */
    nanos rose_at, sampled_at;
    nanos born; /* on the target's CPU clock */

    /* The rest is the roster's user's. */
    bool off, half_off, off_for_room, requested;
    unsigned sites_off, times_off;
    nanos switched_at, wanted_since, not_before;
    nanos kept_at; /* when its profile last said to leave it as it is */
};

typedef struct roster Roster;

/* The runtime and the sweeper must outlive it. */
struct roster *roster_new(const struct runtime *runtime, struct sweeper *sweeper);
void roster_free(struct roster *roster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roster, roster_free)

/* A set of struct member, to be looked up by struct body. */
GHashTable *roster_members(const struct roster *roster);

/* The body's member, made if need be. */
struct member *roster_add(struct roster *roster, const struct body *body);
void roster_remove(struct roster *roster, struct member *member);

/* Walks the code cache: adds new bodies, and marks those that are replaced or gone. */
void roster_scan(struct roster *roster);

/* Brings the counts up to date. */
bool roster_sweep(struct roster *roster, nanos now, GError **error);

/* Notes a CPU sample in a body that has counters. */
void roster_note_sample(struct roster *roster, const struct body *body, nanos time);

struct body_facts roster_facts(const struct roster *roster, const struct member *member, nanos now);

/* The target's CPU time at the last scan or sweep. */
nanos roster_cpu_time(const struct roster *roster);
