// SPDX-License-Identifier: MIT
/*
 * The launcher joins the main class or jar and the arguments with spaces, and a jar's path may have
 * spaces of its own. So the name goes beyond the first word only where the process shows that.
 */
#include "runtime/main_name.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_DESCRIPTORS = 64 /* the jar is one of the first files that a JVM opens */
};

/* Whether the words from `word` to `end`, joined, start with `command`. */
static bool spells(const char *word, const char *end, const char *command)
{
    for (; *command; word++, command++)
        if (word == end || (*word ?: ' ') != *command)
            return false;
    return true;
}

/* The last place where it fits, since an option's value may look the same. 0 if there is none. */
static size_t length_in_arguments(const struct target *target, const char *command)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/cmdline", target->proc);
    g_autofree char *words = NULL;
    size_t size, length = 0;
    if (!g_file_get_contents(path, &words, &size, NULL))
        return 0;
    for (const char *word = words; word < words + size; word += strlen(word) + 1)
        if (word > words && spells(word, words + size, command))
            length = strlen(word);
    return length;
}

/* Of the words at the start of `command` that are a path to `file`; 0 if none are. */
static size_t length_naming(const char *command, const char *file)
{
    const char *start = command;
    while (g_str_has_prefix(start, "./") || g_str_has_prefix(start, "../"))
        start = strchr(start, '/') + 1;
    for (const char *tail = file; tail; tail = strchr(tail + 1, '/')) {
        const char *path = *start == '/' ? tail : tail + 1;
        if (*path && g_str_has_prefix(start, path) && strchr(" ", start[strlen(path)]))
            return (size_t)(start - command) + strlen(path);
    }
    return 0;
}

/* For a jar that an @argument file names. */
static size_t length_in_open_files(const struct target *target, const char *command)
{
    size_t length = 0;
    for (int fd = STDERR_FILENO + 1; fd < FIRST_DESCRIPTORS && !length; fd++) {
        g_autofree char *name = g_strdup_printf("fd/%d", fd);
        char file[PATH_MAX] = "";
        if (readlinkat(target->proc, name, file, sizeof file - 1) > 0 && *file == '/')
            length = length_naming(command, file);
    }
    return length;
}

char *main_name(const struct target *target, const char *command)
{
    if (!command || !strchr(command, ' '))
        return g_strdup(command ?: "");
    size_t length = length_in_arguments(target, command) ?: length_in_open_files(target, command);
    return g_strndup(command, length ?: strcspn(command, " "));
}
