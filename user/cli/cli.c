// SPDX-License-Identifier: MIT
#include "cli/cli.h"

#include <math.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/table.h"
#include "cli/hints.h"
#include "cli/select.h"

static bool takes_pid(const struct command *command)
{
    return strstr(command->arguments, "PID") != NULL;
}

static bool refuse_option(const struct command *command, const GOptionEntry *options,
                          const GError *cause, GError **error)
{
    bool unknown = g_error_matches(cause, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION);
    const char *typed = unknown ? strstr(cause->message, " -") : NULL;
    g_autofree char *hint =
        typed ? hint_option(command->name, takes_pid(command), options, typed + 1) : NULL;
    return fail_as(error, ERROR_USAGE, "%s; %s%s `jitctl %s --help`", cause->message, hint ?: "",
                   hint ? " See" : "see", command->name);
}

static bool refuse_operands(const struct command *command, const char *why, GError **error)
{
    return fail_as(error, ERROR_USAGE,
                   "usage: jitctl %s [OPTION...] %s; %s%ssee `jitctl %s --help`", command->name,
                   command->arguments, why ?: "", why ? "; " : "", command->name);
}

/* What changes a JVM has "PID" without brackets: an empty variable in a script must not choose one.
 */
static bool supply_pid(const struct command *command, int *argc, char ***argv, GError **error)
{
    pid_t pid;
    g_autofree char *jvms = select_only(&pid);
    if (!pid || !g_str_has_prefix(command->arguments, "[PID]"))
        return refuse_operands(command, jvms, error);
    log_info("No PID given; %s", jvms);

    static char text[sizeof "pid:2147483647"], *supplied[4];
    g_snprintf(text, sizeof text, "pid:%d", pid);
    memcpy(supplied, (char *[]){(*argv)[0], text, (*argv)[1], NULL}, sizeof supplied);
    *argv = supplied;
    ++*argc;
    return true;
}

static bool lacks_pid(const struct command *command, int operands, char *const *argv, int least)
{
    return takes_pid(command) && operands == least - 1 &&
           (operands == 0 || (operands == 1 && !g_ascii_isdigit(*argv[1])));
}

bool cli_parse(const struct command *command, const GOptionEntry *options, int *argc, char ***argv,
               int least, int most, GError **error)
{
    g_autofree char *program = g_strconcat("jitctl ", command->name, NULL);
    g_autofree char *ending = g_strconcat(command->notes ?: "", command->notes ? "\n" : "",
                                          "Examples:\n", command->examples, NULL);
    g_set_prgname(program);

    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, ending);
    g_option_context_add_main_entries(context, options, NULL);

    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, argc, argv, &cause))
        return refuse_option(command, options, cause, error);
    (*argv)[*argc] = NULL;
    int operands = *argc - 1;
    if (lacks_pid(command, operands, *argv, least))
        return supply_pid(command, argc, argv, error);
    return (operands >= least && operands <= most) || refuse_operands(command, NULL, error);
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

bool cli_bytes(const char *option, const char *text, uint64_t least, uint64_t *value,
               GError **error)
{
    if (!text)
        return true;
    if (!g_regex_match_simple("^\\d{1,15}(\\.\\d+)? ?([kmgt]i?)?b?\\z", text,
                              G_REGEX_RAW | G_REGEX_CASELESS, 0))
        return fail_as(error, ERROR_USAGE, "%s: '%s' is not a size; write 512k, 100m or 2g", option,
                       text);
    char *unit;
    double bytes = g_ascii_strtod(text, &unit);
    const char *const prefixes = "kmgt",
                      *prefix = strchr(prefixes, g_ascii_tolower(unit[*unit == ' ']) ?: 'b');
    bytes = ldexp(bytes, prefix ? 10 * (int)(prefix - prefixes + 1) : 0);
    if (bytes < (double)least)
        return fail_as(error, ERROR_USAGE, "%s: '%s' is too small; the limit is %s", option, text,
                       bytes_text(least).text);
    *value = (uint64_t)MIN(bytes, 0x1p60);
    return true;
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
