// SPDX-License-Identifier: MIT
/* What `report` and `diff` share: reading the profiles that the command line names. */
#pragma once

#include "formats/read/read.h"

typedef struct saved_options {
    char *event;
    struct filter_options filter;
} SavedOptions;

// clang-format off
#define SAVED_OPTIONS(options)                                                                     \
    {"event", 'e', 0, G_OPTION_ARG_FILENAME, &(options)->event,                                    \
     "Which to read from a file with several: cpu, wall, lock, alloc or call", "EVENT"},           \
    FILTER_OPTIONS(&(options)->filter)
// clang-format on

void saved_options_clear(struct saved_options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SavedOptions, saved_options_clear)

bool saved_check_event(const char *event, GError **error); /* NULL is none */

/* The sum of the files, up to a NULL. It says what the filter has kept, and if no event is asked
 * for, which others there are. The filter in `reading` is ignored. */
struct profile *saved_load(char *const *paths, struct read_options reading,
                           const struct filter_options *filtering, GError **error);
