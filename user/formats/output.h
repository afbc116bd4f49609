// SPDX-License-Identifier: MIT
/* Where `record` puts its samples: a summary on standard output, or a file in some format. */
#pragma once

#include "profile/facts.h"
#include "profile/profile.h"

#define FORMAT_NAMES "html, collapsed, pprof, jfr, json or summary"

/* As given on the command line; NULL or false where nothing was. */
struct output_options {
    char *path, *format, *jfr_event;
    gboolean json, annotate, threads, idle;
    measure_set measures; /* 0 for MEASURE_CPU */
    bool is_partial;      /* as in struct format_options */
};

// clang-format off
#define OUTPUT_OPTIONS(options)                                                                    \
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &(options)->path,                                    \
     "Write the profile to FILE, in the format of its extension", "FILE"},                         \
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &(options)->format, FORMAT_NAMES, "FORMAT"},           \
    {"json", 0, 0, G_OPTION_ARG_NONE, &(options)->json, "The same as --format json", NULL},        \
    {"annotate", 0, 0, G_OPTION_ARG_NONE, &(options)->annotate,                                    \
     "End collapsed frames in _[0] to _[4] (tier), _[i] (inlined) or _[k] (kernel)", NULL},        \
    {"threads", 0, 0, G_OPTION_ARG_NONE, &(options)->threads, "One root for each thread", NULL},   \
    {"idle", 0, 0, G_OPTION_ARG_NONE, &(options)->idle,                                            \
     "With -e wall, show idle threads in the summary and the flame graph too", NULL},              \
    {"jfr-event", 0, 0, G_OPTION_ARG_FILENAME, &(options)->jfr_event,                              \
     "Write samples as JDK 25's cpu-time, or as the JDK's own execution-sample", "EVENT"}
// clang-format on

void output_options_clear(struct output_options *options);

/* For one thread at a time. */
typedef struct output Output;

/* Call it first: it fails if the options are wrong (ERROR_USAGE) or the file cannot be written. */
struct output *output_open(const struct output_options *options, GError **error);

/* A name with %p or %t is opened only here, once the pid and the instant are known. Call it before
 * the first sample. It may be called again. */
bool output_name(struct output *output, pid_t pid, nanos instant, GError **error);

/* Without output_finish, this leaves any earlier file as it was. */
void output_free(struct output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

/* Whether the result goes to standard output. */
bool output_uses_stdout(const struct output *output);

/* What a profile for output_write needs: threads kept apart, and idle samples counted as others. */
bool output_keeps_threads(const struct output *output);
bool output_shows_idle(const struct output *output);

/* Call it once, before the first sample, with the instant at which sampling starts. */
void output_start(struct output *output, nanos start);

/* Takes over the facts of a JVM, at any time; later ones replace them. A profile may lack them. */
void output_describe(struct output *output, struct facts *facts);

void output_add(struct output *output, const struct sample *sample);
void output_add_loss(struct output *output, const struct loss *loss);

/* Call it about once a second: a JFR file's chunks are finished here. It fails if the file can no
 * longer be written, and the recording should then end. */
bool output_tick(struct output *output, GError **error);

/* Writes the result. Unless that is the summary, it also says on standard error how many samples
 * there were, how many failed or were lost, and where they went. */
bool output_finish(struct output *output, nanos end, GError **error);

/* Finishes the file, and starts one that is named for `instant`. */
bool output_next(struct output *output, nanos instant, GError **error);

/* In place of all from output_name to output_finish, for profiles that are there already: one for
 * each measure, up to a NULL. */
bool output_write(struct output *output, const struct profile *const *profiles, const char *subject,
                  GError **error);
