// SPDX-License-Identifier: MIT
/*
 * A finished profile in each format but JFR (jfr.h), which is written as samples come. Each
 * writer's file describes its format. Write errors are left in the stream, for ferror.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "formats/tree.h"

/* Of what jitctl adds to each format. It rises when an older jitctl would misread a file. Version 1
 * is that of 0.1.0, whose files do not say so. */
enum {
    FORMAT_VERSION = 2
};

/* In pprof, the name of the mapping that tells a frame's style; NULL for inlined ones. */
extern const char *const pprof_mappings[STYLE_COUNT];

/* Each may be left out. */
struct format_options {
    const char *subject; /* says which JVM this is */
    const char *const *tier_titles;
    bool annotate;
    GHashTable *services; /* maps a pid to the `service_name` label of its samples */
    /* Profiles of other measures over the same time, up to a NULL. Not for collapsed or JSON. */
    const struct profile *const *others;
    bool is_partial; /* it was filtered or read, so a lack of samples says nothing of the JVM */
};

/* `first` for 0, and then the others; NULL for the index after the last. */
static inline const struct profile *
format_profile(const struct profile *first, const struct format_options *options, size_t index)
{
    return index == 0 ? first : options->others ? options->others[index - 1] : NULL;
}

typedef void format_writer(FILE *stream, const struct profile *profile,
                           const struct format_options *options);

format_writer summary_write, html_write, collapsed_write, stacks_json_write, pprof_write;

/* The names of its frames, the root first; null for NULL. */
json_t *stack_names_json(const struct stack *stack);

/* "1,000 samples in 10s, 9.9s of CPU time; 2 failed (0.2%), 0 lost". Free it with g_free. */
char *summary_counts(const struct profile *profile);

/* Writes the graph of a finished profile with its controls, style and script, as one element of a
 * page that page_begin has started. */
void flame_write(FILE *stream, const struct profile *profile);

/* The same for two: each box is coloured by how its share has changed. They are of one
 * measure, or one has bare counts. */
void flame_diff_write(FILE *stream, const struct profile *before, const struct profile *after);
