// SPDX-License-Identifier: MIT
/* What the commands that change a JVM share. */
#pragma once

#include "base/pattern.h"
#include "cli/cli.h"
#include "patch/patcher.h"

struct change_flags {
    gboolean dry_run;
    char *max_pause;
};

// clang-format off
#define CHANGE_OPTIONS(flags)                                                                      \
    {"dry-run", 0, 0, G_OPTION_ARG_NONE, &(flags)->dry_run,                                        \
     "Say what would be done; never stop or write to the JVM", NULL},                              \
    {"max-pause", 0, 0, G_OPTION_ARG_FILENAME, &(flags)->max_pause,                                \
     "Longest stop of the JVM; work is split to fit (100ms; to undo, what it takes)", "TIME"}
// clang-format on

/* Frees the flags' strings. */
bool change_flags_parse(struct change_flags *flags, struct patcher_options *options,
                        GError **error);

/* A change for each entrant body with counters whose method matches. The patterns are shown the
 * other compiled methods too. */
GPtrArray *changes_for_matching(const struct runtime *runtime, struct patterns *patterns,
                                enum action action);

/* Whether the body's method matches. `name` is NULL if it could not be read. */
bool body_matches(const struct runtime *runtime, struct memory *memory, const struct body *body,
                  const char *name, struct patterns *patterns);

/* Plans and applies them, and warns of those that were refused. */
bool changes_carry_out(struct patcher *patcher, GPtrArray *changes, GError **error);

struct change_totals {
    unsigned methods, bodies, sites;                  /* done */
    unsigned needless, gone, early, refused, pending; /* bodies */
    unsigned siteless; /* those of the needless that have no site to switch off */
    unsigned references, refused_sites;
    unsigned steps; /* of repairs, done; they count for nothing else unless they failed */
};
struct change_totals changes_total(const GPtrArray *changes);

/* Says that the JVM has no code with counters, and why. */
void say_nothing_counts(const struct runtime *runtime, const char *verb);
