// SPDX-License-Identifier: MIT
#include "cli/hints.h"

#include "base/nearest.h"

/* What the JDK's tools, async-profiler and perf call them. */
static const char *const other_commands[][2] = {
    {"profile", "record"},    {"collect", "record"}, {"start", "record"},    {"jstack", "threads"},
    {"dump", "threads"},      {"jps", "ps"},         {"list", "ps"},         {"ls", "ps"},
    {"convert", "report"},    {"compare", "diff"},   {"unpatch", "restore"}, {"undo", "restore"},
    {"version", "--version"},
};

static const char *const other_options[][2] = {
    {"f", "output"},   {"file", "output"}, {"t", "threads"},
    {"a", "annotate"}, {"p", "pid"},       {"time", "duration"},
};

const char *hint_command(const char *typed, const char *const *names)
{
    for (size_t i = 0; i < G_N_ELEMENTS(other_commands); i++)
        if (g_str_equal(typed, other_commands[i][0]))
            return other_commands[i][1];
    /* asprof needs no command: `asprof -d 30 4242`. */
    if (g_regex_match_simple("^(-[defiop]|\\d+)$", typed, G_REGEX_RAW, 0))
        return "record";
    return nearest_word(typed + strspn(typed, "-"), names);
}

static char *suggest(const GOptionEntry *options, const char *name)
{
    for (; name && options->long_name; options++) {
        if (!g_str_equal(options->long_name, name))
            continue;
        return options->short_name
                   ? g_strdup_printf("did you mean -%c (--%s)?", options->short_name, name)
                   : g_strdup_printf("did you mean --%s?", name);
    }
    return NULL;
}

char *hint_option(const char *command, bool takes_pid, const GOptionEntry *options,
                  const char *typed)
{
    typed += strspn(typed, "-");
    g_autofree char *name = g_strndup(typed, strcspn(typed, "="));
    if ((g_str_equal(name, "pid") || g_regex_match_simple("^p\\d*$", name, G_REGEX_RAW, 0)) &&
        takes_pid)
        return g_strdup_printf("the pid takes no option, as in `jitctl %s 4242`.", command);
    for (size_t i = 0; i < G_N_ELEMENTS(other_options); i++) {
        char *hint =
            g_str_equal(name, other_options[i][0]) ? suggest(options, other_options[i][1]) : NULL;
        if (hint)
            return hint;
    }
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const GOptionEntry *option = options; option->long_name; option++)
        g_ptr_array_add(names, (void *)option->long_name);
    g_ptr_array_add(names, NULL);
    return suggest(options, nearest_word(name, (const char *const *)names->pdata));
}
