// SPDX-License-Identifier: MIT
#include "cli/select.h"

#include "base/nearest.h"
#include "runtime/discover.h"

enum {
    MAX_LISTED = 20
};

static char *list_of(const GPtrArray *jvms)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(jvms->len, MAX_LISTED); i++) {
        const struct jvm *jvm = jvms->pdata[i];
        g_string_append_printf(list, "%s%d (%s", i ? ", " : "", jvm->pid, jvm->main ?: "?");
        if (jvm->container.pod)
            g_string_append_printf(list, " in %s", jvm->container.pod);
        else if (jvm->container.id)
            g_string_append_printf(list, " in %.12s", jvm->container.id);
        g_string_append_c(list, ')');
    }
    return g_string_free(g_string_append(list, jvms->len > MAX_LISTED ? ", ..." : ""), FALSE);
}

/* "catalina" is part of Tomcat's main class, and "Shpo" a slip for Shop. */
static bool is_near(const struct jvm *jvm, const char *name)
{
    g_autofree char *names = g_strconcat(jvm->main ?: "", " ", jvm->container.pod, NULL);
    g_autofree char *lower = g_ascii_strdown(names, -1), *wanted = g_ascii_strdown(name, -1);
    g_auto(GStrv) whole = g_strsplit(names, " ", -1), files = g_strsplit_set(names, " /", -1);
    g_auto(GStrv) parts = g_strsplit_set(names, " /.", -1);
    return strstr(lower, wanted) || nearest_word(name, (const char *const *)whole) ||
           nearest_word(name, (const char *const *)files) ||
           nearest_word(name, (const char *const *)parts);
}

static bool explain_none(const char *name, const GPtrArray *jvms, GError **error)
{
    size_t unread = 0;
    g_autoptr(GPtrArray) near = g_ptr_array_new();
    for (guint i = 0; i < jvms->len; i++) {
        unread += ((const struct jvm *)jvms->pdata[i])->state != JVM_RUNNING;
        if (is_near(jvms->pdata[i], name))
            g_ptr_array_add(near, jvms->pdata[i]);
    }
    g_autofree char *aside = g_strdup_printf(" (%zu could not be read)", unread);
    g_autofree char *list = list_of(near), *hint = g_strdup_printf(" did you mean %s?", list);
    return fail(error,
                "no JVM has the main class, jar, pod or container '%s'%s;%s `jitctl ps` lists them",
                name, unread ? aside : "", near->len ? hint : "");
}

char *select_only(pid_t *pid)
{
    g_autoptr(GPtrArray) jvms = discover_jvms();
    g_autofree char *list = list_of(jvms);
    *pid = jvms->len == 1 ? ((const struct jvm *)jvms->pdata[0])->pid : 0;
    if (jvms->len == 0)
        return g_strdup("no JVM is running");
    return jvms->len == 1 ? g_strdup_printf("the only JVM is %s", list)
                          : g_strdup_printf("choose one of %u JVMs: %s", jvms->len, list);
}

/* A process, and when it began; that is 0 if it was given by its id. */
struct choice {
    pid_t pid;
    uint64_t start_ticks;
};

static bool choose_only(const char *name, const GPtrArray *matches, struct choice *choice,
                        GError **error)
{
    if (matches->len > 1) {
        g_autofree char *list = list_of(matches);
        return fail(error, "'%s' matches %u JVMs: %s; give a process id", name, matches->len, list);
    }
    const struct jvm *jvm = matches->pdata[0];
    *choice = (struct choice){jvm->pid, jvm->start_ticks};
    return true;
}

static bool choose_by_name(const char *name, struct choice *choice, GError **error)
{
    if (!*name)
        return fail_as(error, ERROR_USAGE, "the PID is empty; `jitctl ps` lists the JVMs");

    g_autoptr(GPtrArray) jvms = discover_jvms();
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    for (guint i = 0; i < jvms->len; i++)
        if (jvm_is_named(jvms->pdata[i], name))
            g_ptr_array_add(matches, jvms->pdata[i]);
    return matches->len > 0 ? choose_only(name, matches, choice, error)
                            : explain_none(name, jvms, error);
}

/* The digits are the pid that `choice` holds, unless they start the id of a JVM's container. */
static bool choose_by_digits(const char *digits, struct choice *choice, GError **error)
{
    g_autoptr(GPtrArray) contained = discover_in_container(digits);
    if (contained->len == 0)
        return true;
    const struct jvm *first = contained->pdata[0];
    g_autoptr(Jvm) numbered = jvm_describe(choice->pid);
    if (!numbered || (contained->len == 1 && first->pid == choice->pid))
        return choose_only(digits, contained, choice, error);

    g_autofree char *list = list_of(contained);
    return fail(error,
                "'%s' is both the pid of JVM %d (%s) and the start of the container id of JVM %s; "
                "give pid:%d or container://%s",
                digits, choice->pid, numbered->main ?: "?", list, choice->pid, digits);
}

static bool choose(const char *argument, struct choice *choice, GError **error)
{
    const char *digits = g_str_has_prefix(argument, "pid:") ? argument + strlen("pid:") : argument;
    guint64 pid;
    if (!g_ascii_string_to_unsigned(digits, 10, 0, G_MAXINT, &pid, NULL))
        return choose_by_name(argument, choice, error);
    *choice = (struct choice){.pid = (pid_t)pid};
    return digits != argument || choose_by_digits(digits, choice, error);
}

bool select_pid(const char *argument, pid_t *pid, GError **error)
{
    struct choice choice = {0};
    if (!choose(argument, &choice, error))
        return false;
    *pid = choice.pid;
    return *pid > 0 || fail(error, "no such process: 0; `jitctl ps` lists the JVMs");
}

struct runtime *select_jvm(const char *argument, GError **error)
{
    struct choice choice = {0};
    if (!choose(argument, &choice, error))
        return NULL;
    g_autoptr(Runtime) runtime = runtime_open(choice.pid, error);
    if (runtime && choice.start_ticks && runtime->target->start_ticks != choice.start_ticks) {
        g_set_error(error, JITCTL_ERROR, ERROR_GONE, "process %d has exited", choice.pid);
        return NULL;
    }
    return g_steal_pointer(&runtime);
}
