// SPDX-License-Identifier: MIT
/* What the commands share. */
#pragma once

#include "base/clock.h"

enum {
    EXIT_USAGE = 2
};

struct command {
    const char *name;
    const char *arguments; /* "PID [METHOD...]" */
    const char *summary;   /* one line, for the list of commands */
    /* For its --help, or NULL: headings, and under each its items. An item is indented by two
     * spaces and does not start with a dash. Its further lines are indented by four. */
    const char *notes;
    const char *examples; /* the end of its --help */
    /* Returns the exit status. argv[0] is the command's name. */
    int (*run)(int argc, char **argv);
};

extern const struct command check_command;
extern const struct command ps_command;
extern const struct command top_command;
extern const struct command threads_command;
extern const struct command record_command;
extern const struct command report_command;
extern const struct command diff_command;
extern const struct command counters_command;
extern const struct command diagnose_command;
extern const struct command fix_command;
extern const struct command trace_command;
extern const struct command status_command;
extern const struct command patch_command;
extern const struct command restore_command;
extern const struct command promote_command;
extern const struct command tune_command;
extern const struct command exporter_command;

/*
 * Parses the options, and leaves the command's name and between `least` and `most` operands in the
 * NULL-terminated argv. Where the operands start with "[PID]" and just that is missing, it is the
 * only JVM's. Prints the help and exits on --help. Take every option that is not a switch
 * as G_OPTION_ARG_FILENAME, which passes its bytes on whatever the locale.
 */
bool cli_parse(const struct command *command, const GOptionEntry *options, int *argc, char ***argv,
               int least, int most, GError **error);

#define CLI_JSON_OPTION(flag)                                                                      \
    {                                                                                              \
        "json", 0, 0, G_OPTION_ARG_NONE, flag, "Print JSON", NULL                                  \
    }

/* Each parses the `text` given for `option`, or leaves the default in *value if that is NULL. */
bool cli_duration(const char *option, const char *text, nanos *value, GError **error);
bool cli_seconds(const char *option, const char *text, nanos *value, GError **error); /* bare too */
bool cli_watch_time(const char *text, nanos *value, GError **error); /* -d: bare seconds too */
bool cli_count(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *value,
               GError **error);
bool cli_bytes(const char *option, const char *text, uint64_t least, uint64_t *value,
               GError **error);
bool cli_share(const char *option, const char *text, double *value, GError **error); /* 1% is .01 */

/* Prints the error and returns the exit status that goes with it. */
int cli_fail(const GError *error);
