// SPDX-License-Identifier: MIT
#include "runtime/discover.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/file.h"

enum {
    MAX_STATUS = 1 << 20,
    LEAST_LIBRARY_KB = 3072, /* the code of the smallest VM and of the C library is more */
    LEAST_ID_DIGITS = 4,
};

static char *read_status(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    return file_read(AT_FDCWD, path, MAX_STATUS);
}

static unsigned long status_number(const char *status, const char *key)
{
    return strtoul(file_field(status, key) ?: "0", NULL, 10);
}

static bool is_called_java(const char *status)
{
    return g_str_has_prefix(status, "Name:\tjava\n");
}

/* Reading a process's maps takes a lock of its own, so most are ruled out by their status. One that
 * is called java may be starting or closed to us: jvm_describe tells. */
bool discover_looks_like_jvm(pid_t pid)
{
    g_autofree char *status = read_status(pid);
    if (!status)
        return false;
    if (is_called_java(status))
        return true;
    if (status_number(status, "Threads:") < 2 || status_number(status, "VmLib:") < LEAST_LIBRARY_KB)
        return false;
    g_autoptr(Target) target = target_open(pid, NULL);
    return target && runtime_detect(target);
}

GArray *discover_pids(void)
{
    GArray *pids = target_all_pids();
    guint kept = 0;
    for (guint i = 0; i < pids->len; i++)
        if (discover_looks_like_jvm(g_array_index(pids, pid_t, i)))
            g_array_index(pids, pid_t, kept++) = g_array_index(pids, pid_t, i);
    return g_array_set_size(pids, kept);
}

static void describe_target(struct jvm *jvm, const struct target *target)
{
    jvm->inner_pid = target->inner_pid;
    jvm->start_ticks = target->start_ticks;
    container_find(&jvm->container, target);
}

/* False if, for all its name, the process is no JVM. */
static bool describe_unopened(struct jvm *jvm, const char *status, const GError *error)
{
    jvm->state = error_is(error, ERROR_BUSY) ? JVM_STARTING : JVM_UNREADABLE;
    jvm->problem = g_strdup(error->message);
    g_autoptr(Target) target = target_open(jvm->pid, NULL);
    if (!target)
        return is_called_java(status);
    describe_target(jvm, target);
    jvm->vm = runtime_detect(target);
    return jvm->vm || jvm->state == JVM_STARTING;
}

struct jvm *jvm_describe(pid_t pid)
{
    g_autofree char *status = read_status(pid);
    g_autoptr(GError) error = NULL;
    g_autoptr(Runtime) runtime = runtime_open(pid, &error);
    if (!status || error_is(error, ERROR_GONE))
        return NULL;

    g_autoptr(Jvm) jvm = g_new(struct jvm, 1);
    *jvm = (struct jvm){.pid = pid, .uid = (uid_t)status_number(status, "Uid:")};
    if (!runtime)
        return describe_unopened(jvm, status, error) ? g_steal_pointer(&jvm) : NULL;

    describe_target(jvm, runtime->target);
    jvm->vm = runtime->vm;
    jvm->version = g_strdup(runtime->version);
    jvm->main = g_strdup(runtime->main);
    return g_steal_pointer(&jvm);
}

void jvm_free(struct jvm *jvm)
{
    if (!jvm)
        return;
    container_clear(&jvm->container);
    g_free(jvm->problem);
    g_free(jvm->version);
    g_free(jvm->main);
    g_free(jvm);
}

GPtrArray *discover_jvms(void)
{
    g_autoptr(GArray) pids = discover_pids();
    GPtrArray *jvms = g_ptr_array_new_with_free_func((GDestroyNotify)jvm_free);
    for (guint i = 0; i < pids->len; i++) {
        struct jvm *jvm = jvm_describe(g_array_index(pids, pid_t, i));
        if (jvm)
            g_ptr_array_add(jvms, jvm);
    }
    return jvms;
}

static bool is_in_container(pid_t pid, const char *digits)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cgroup", pid);
    g_autofree char *cgroups = file_read(AT_FDCWD, path, MAX_STATUS);
    g_autofree char *id = cgroups ? container_id_in(cgroups) : NULL;
    return id && g_str_has_prefix(id, digits);
}

GPtrArray *discover_in_container(const char *digits)
{
    GPtrArray *jvms = g_ptr_array_new_with_free_func((GDestroyNotify)jvm_free);
    g_autoptr(GArray) pids = strlen(digits) >= LEAST_ID_DIGITS ? target_all_pids() : NULL;
    for (guint i = 0; pids && i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        struct jvm *jvm =
            is_in_container(pid, digits) && discover_looks_like_jvm(pid) ? jvm_describe(pid) : NULL;
        if (jvm)
            g_ptr_array_add(jvms, jvm);
    }
    return jvms;
}

static const char *after_last(const char *text, char separator)
{
    const char *found = strrchr(text, separator);
    return found ? found + 1 : text;
}

/* `main` is a class, MODULE/CLASS or an archive's path. */
static bool main_is_named(const char *main, const char *name)
{
    const char *base = after_last(main, '/');
    if (g_str_equal(name, main) || g_str_equal(name, base))
        return true;
    if (!g_str_has_suffix(base, ".jar") && !g_str_has_suffix(base, ".war"))
        return g_str_equal(name, after_last(base, '.'));
    return strlen(name) == strlen(base) - strlen(".jar") && g_str_has_prefix(base, name);
}

/* kubectl prints "pod/NAME" and "containerd://ID". */
static bool container_is_named(const struct container *container, const char *name)
{
    const char *last = after_last(name, '/');
    g_autofree char *scope = g_strndup(name, (size_t)(last - name));
    if (container->id && (!*scope || g_str_has_suffix(scope, "://")) &&
        strlen(last) >= LEAST_ID_DIGITS && g_str_has_prefix(container->id, last))
        return true;

    g_autofree char *namespace = g_strconcat(container->namespace ?: "pod", "/", NULL);
    return g_strcmp0(last, container->pod) == 0 &&
           g_strv_contains((const char *[]){"", "pod/", namespace, NULL}, scope);
}

bool jvm_is_named(const struct jvm *jvm, const char *name)
{
    return *name && ((jvm->main && main_is_named(jvm->main, name)) ||
                     container_is_named(&jvm->container, name));
}
