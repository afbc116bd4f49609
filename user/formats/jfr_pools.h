// SPDX-License-Identifier: MIT
/* A JFR chunk's constant pools. Each function returns the key of a value, which it adds if new. */
#pragma once

#include "formats/jfr_types.h"
#include "profile/profile.h"

struct jfr_pools;

struct jfr_pools *jfr_pools_new(void);
void jfr_pools_free(struct jfr_pools *pools);

uint64_t jfr_thread_key(struct jfr_pools *pools, const struct sample *sample);
uint64_t jfr_stack_key(struct jfr_pools *pools, const struct sample *sample);
uint64_t jfr_method_key(struct jfr_pools *pools, const struct frame *frame);
uint64_t jfr_class_key(struct jfr_pools *pools, const char *name); /* as in Java */
uint64_t jfr_state_key(struct jfr_pools *pools, const char *state);

/* Gives the chunk all states, before any is used: async-profiler's converter refuses to select one
 * that any chunk lacks. */
void jfr_pools_add_states(struct jfr_pools *pools);

/* The key of a thread that has a sample in this chunk, or 0. */
uint64_t jfr_known_thread_key(const struct jfr_pools *pools, pid_t tid);

/* About how many bytes they take. */
size_t jfr_pools_size(const struct jfr_pools *pools);

/* Appends the event that holds them all, and empties them for the next chunk. */
void jfr_pools_flush(struct jfr_pools *pools, GString *out, uint64_t ticks);
