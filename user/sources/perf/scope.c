// SPDX-License-Identifier: MIT
#include "sources/perf/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "sources/kernel.h"
#include "target/cgroup.h"

enum {
    MAX_LISTINGS = 4
};

struct scope {
    GArray *events;
    bool is_cgroup, running;
};

/* Only a root has the first file on cgroup v1, and only a root lacks the second on v2. */
static int open_cgroup(const struct target *target)
{
    g_autofree char *v1 = cgroup_directory(target, "perf_event");
    g_autofree char *v2 = v1 ? NULL : cgroup_directory(target, NULL);
    int directory = v1 || v2 ? open(v1 ?: v2, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (v1 ? faccessat(directory, "release_agent", F_OK, 0) == 0
           : faccessat(directory, "cgroup.events", F_OK, 0) != 0)
        close_if_open(&directory);
    return directory;
}

uint64_t scope_cgroup(const struct target *target)
{
    auto_close int directory = open_cgroup(target);
    struct stat status;
    return fstat(directory, &status) == 0 ? status.st_ino : 0;
}

/* A CPU may be offline, and a thread may have ended. */
static bool open_on_each_cpu(struct scope *scope, const struct scope_options *options, int target)
{
    struct perf_event_attr attributes = options->attributes;
    long most_files = sysconf(_SC_OPEN_MAX);
    attributes.inherit = !scope->is_cgroup;
    for (int cpu = 0; cpu < options->cpus; cpu++) {
        int event = buffers_open_event(options->buffers, attributes, target, cpu,
                                       scope->is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
        if (event >= 0)
            g_array_append_val(scope->events, event);
        else if (errno != ENODEV && errno != ESRCH)
            return false;
        /* The rest of jitctl needs some too. The kernel hands out the lowest number. */
        errno = EMFILE;
        if (event > most_files - most_files / 4)
            return false;
    }
    return true;
}

static bool cover_cgroup(struct scope *scope, const struct scope_options *options,
                         const struct target *target)
{
    auto_close int directory = open_cgroup(target);
    scope->is_cgroup = directory >= 0;
    if (scope->is_cgroup && open_on_each_cpu(scope, options, directory))
        return true;
    scope->is_cgroup = false;
    g_array_set_size(scope->events, 0);
    return false;
}

/* A new thread inherits its parent's clocks, but the parent may not have had them yet. So the
 * threads are listed until none is new, and some end up with two sets. */
static bool cover_threads(struct scope *scope, const struct scope_options *options,
                          const struct target *target)
{
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    for (int listing = 0; listing < MAX_LISTINGS; listing++) {
        guint before = g_hash_table_size(covered);
        g_autoptr(GArray) tids = target_threads(target);
        for (guint i = 0; tids && i < tids->len; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            if (g_hash_table_add(covered, GINT_TO_POINTER(tid)) &&
                !open_on_each_cpu(scope, options, tid))
                return false;
        }
        if (g_hash_table_size(covered) == before)
            break;
    }
    return true;
}

static void explain(const struct scope_options *options, const struct target *target, int code,
                    GError **error)
{
    if (code != EMFILE) {
        kernel_refused_events(code, error);
        return;
    }
    g_set_error(error, JITCTL_ERROR, ERROR_FAILED,
                "cannot sample process %d: without BPF that takes %d files for each of its "
                "threads, and jitctl may open only %ld; raise the hard limit with `ulimit -n`",
                target->pid, options->cpus, sysconf(_SC_OPEN_MAX));
}

struct scope *scope_open(const struct scope_options *options, const struct target *target,
                         GError **error)
{
    struct scope *scope = g_rc_box_new0(struct scope);
    scope->events = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(scope->events, (GDestroyNotify)close_if_open);
    if (cover_cgroup(scope, options, target) || cover_threads(scope, options, target))
        return scope;
    explain(options, target, errno, error);
    scope_unref(scope);
    return NULL;
}

struct scope *scope_ref(struct scope *scope)
{
    return g_rc_box_acquire(scope);
}

static void clear(void *scope)
{
    g_array_unref(((struct scope *)scope)->events);
}

void scope_unref(struct scope *scope)
{
    if (scope)
        g_rc_box_release_full(scope, clear);
}

bool scope_is_cgroup(const struct scope *scope)
{
    return scope->is_cgroup;
}

void scope_run(struct scope *scope, bool running)
{
    for (guint i = 0; i < scope->events->len && running != scope->running; i++)
        ioctl(g_array_index(scope->events, int, i),
              running ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    scope->running = running;
}
