// SPDX-License-Identifier: MIT
/* The coordinator's options, for `tune` and `exporter --tune`. */
#pragma once

#include "cli/changing.h"
#include "tune/coordinator.h"

struct tuning_flags {
    struct change_flags change;
    char *recompile_count, *age_cutoff, *batch, *min_overhead, *workers;
    gboolean keep;
};

// clang-format off
#define TUNING_OPTIONS(flags)                                                                      \
    {"recompile-count", 0, 0, G_OPTION_ARG_FILENAME, &(flags)->recompile_count,                    \
     "Calls and loop iterations from which a method is hot (2000)", "N"},                          \
    {"age-cutoff", 0, 0, G_OPTION_ARG_FILENAME, &(flags)->age_cutoff,                              \
     "The JVM's CPU time after which a cold method's counters go off (50s)", "TIME"},              \
    {"batch", 0, 0, G_OPTION_ARG_FILENAME, &(flags)->batch,                                        \
     "Cold bodies that go off at once; fewer wait for up to 10s (10000)", "N"},                    \
    {"min-overhead", 0, 0, G_OPTION_ARG_FILENAME, &(flags)->min_overhead,                          \
     "Leave the JVM alone while counters cost less of its CPU time (1%)", "SHARE"},                \
    {"workers", 0, 0, G_OPTION_ARG_FILENAME, &(flags)->workers,                                    \
     "Threads that decode and patch (2)", "N"},                                                    \
    {"keep", 0, 0, G_OPTION_ARG_NONE, &(flags)->keep, "Leave the counters off at exit", NULL},     \
    CHANGE_OPTIONS(&(flags)->change)
// clang-format on

/* Frees the flags' strings. */
bool tuning_flags_parse(struct tuning_flags *flags, struct coordinator_options *options,
                        unsigned *workers, GError **error);
