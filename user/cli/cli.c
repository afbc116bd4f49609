// SPDX-License-Identifier: MIT
#include "cli/cli.h"

#include <stdlib.h>

#include "base/log.h"

bool cli_parse(const struct command *command, const GOptionEntry *options, int *argc, char ***argv,
               int least, int most, GError **error)
{
    g_autofree char *program = g_strconcat("jitctl ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_set_prgname(program);

    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_add_main_entries(context, options, NULL);

    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, argc, argv, &cause))
        return fail_as(error, ERROR_USAGE, "%s; see `%s --help`", cause->message, program);
    (*argv)[*argc] = NULL;
    if (*argc - 1 < least || *argc - 1 > most)
        return fail_as(error, ERROR_USAGE, "usage: %s [OPTION...] %s; see `%s --help`", program,
                       command->arguments, program);
    return true;
}

static bool parse_duration(const char *option, const char *text, nanos bare, nanos *value,
                           GError **error)
{
    if (!text || duration_parse(text, bare, value, error))
        return true;
    g_prefix_error(error, "%s: ", option);
    return false;
}

bool cli_duration(const char *option, const char *text, nanos *value, GError **error)
{
    return parse_duration(option, text, 0, value, error);
}

bool cli_seconds(const char *option, const char *text, nanos *value, GError **error)
{
    return parse_duration(option, text, SECOND, value, error);
}

bool cli_watch_time(const char *text, nanos *value, GError **error)
{
    return cli_seconds("--duration", text, value, error) &&
           (!text || *value > 0 || fail_as(error, ERROR_USAGE, "--duration must be above 0"));
}

bool cli_count(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *value,
               GError **error)
{
    return !text || g_ascii_string_to_unsigned(text, 10, least, most, value, NULL) ||
           fail_as(error, ERROR_USAGE, "%s: '%s' is not a whole number from %lu to %lu", option,
                   text, least, most);
}

bool cli_share(const char *option, const char *text, double *value, GError **error)
{
    if (!text)
        return true;
    char *end;
    double percent = g_ascii_strtod(text, &end);
    bool has_unit = g_str_equal(end, "%") || (!*end && percent == 0);
    if (end == text || !has_unit || !(percent >= 0 && percent <= 100))
        return fail_as(error, ERROR_USAGE, "%s: '%s' is not a share from 0%% to 100%%, such as 5%%",
                       option, text);
    *value = percent / 100;
    return true;
}

int cli_fail(const GError *error)
{
    log_error("%s", error->message);
    return error_is(error, ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILURE;
}
