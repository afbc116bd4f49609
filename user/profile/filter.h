// SPDX-License-Identifier: MIT
/* Chooses samples by the methods on their stacks and by their threads. For one thread at a time. */
#pragma once

#include "profile/profile.h"

/* As given on the command line: NULL-terminated lists, or NULL. */
typedef struct filter_options {
    char **include, **exclude, **threads;
} FilterOptions;

// clang-format off
#define FILTER_OPTIONS(options)                                                                    \
    {"include", 'I', 0, G_OPTION_ARG_FILENAME_ARRAY, &(options)->include,                          \
     "Keep only stacks with this method, such as 'com.shop.*'; may be repeated", "METHOD"},        \
    {"exclude", 'X', 0, G_OPTION_ARG_FILENAME_ARRAY, &(options)->exclude,                          \
     "Leave out stacks with this method; may be repeated", "METHOD"},                              \
    {"thread", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(options)->threads,                             \
     "Keep only threads of this name, such as 'http-*'; may be repeated", "NAME"}
// clang-format on

void filter_options_clear(struct filter_options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FilterOptions, filter_options_clear)

typedef struct filter Filter;

/* NULL on a usage error. */
struct filter *filter_new(const struct filter_options *options, GError **error);
void filter_free(struct filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

bool filter_needs_threads(const struct filter *filter);

/* The sample stands for `count`. */
bool filter_keeps(struct filter *filter, const struct sample *sample, uint64_t count);

/* Says how many samples were kept, and warns of a pattern that has matched nothing. */
void filter_log(const struct filter *filter);
