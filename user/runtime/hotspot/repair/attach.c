// SPDX-License-Identifier: MIT
/*
 * All of the work in the JVM's /tmp is done by a thread that has taken the JVM's user and group,
 * and has no capabilities. Whatever the JVM's user has put there can gain nothing from it.
 *
 * It talks only to a socket whose peer is the JVM. SIGQUIT, which starts the listener, goes only to
 * the java launcher, and only if that has a handler.
 */
#include "runtime/hotspot/repair/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/capability.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "runtime/health.h"
#include "runtime/hotspot/repair/repair.h"
#include "runtime/hotspot/vm/threads.h"
#include "target/container.h"
#include "target/stop.h"

static const nanos listener_patience = 5 * SECOND, answer_patience = 20 * SECOND;
static const nanos poll_period = 5 * MILLISECOND;

struct attachment {
    const struct hotspot *vm;
    const struct library *library; /* NULL to ask for a collection */
    const char *argument;
    uid_t uid;
    gid_t gid;
    int tmp, cwd;
    const char *why_no_signal; /* NULL if SIGQUIT would start the listener */
    char socket_name[32], trigger_name[32], library_name[48];
    GError *error;
};

static bool flag(const struct hotspot *vm, const char *name, bool otherwise)
{
    return hotspot_flag(vm, runtime_memory(&vm->runtime), name, 1, otherwise);
}

static bool would_listen(const struct hotspot *vm, GError **error)
{
    return flag(vm, "DisableAttachMechanism", true)
               ? fail(error, "the JVM runs with -XX:+DisableAttachMechanism")
               : stop_possible(vm->runtime.target, error);
}

/* A JVM that hangs in a pause would take the request up at some unknown time. */
static bool wait_for_end_of_pause(const struct hotspot *vm, GError **error)
{
    g_autoptr(HealthReader) reader = health_open(&vm->runtime);
    struct health health;
    for (nanos end = clock_now() + listener_patience; clock_now() < end; clock_sleep(poll_period))
        if (!health_read(reader, &health) || health.paused != 1)
            return target_check_alive(vm->runtime.target, error);
    return fail(error, "the JVM has been in one pause for %s",
                duration_text(listener_patience).text);
}

static bool has_thread(const struct hotspot *vm, const char *wanted)
{
    g_autoptr(MemoryCache) memory = memory_cache_new(runtime_memory(&vm->runtime), 64);
    struct thread_layout layout;
    if (!thread_layout_resolve(&layout, vm, memory, NULL))
        return false;
    g_autoptr(GArray) threads = java_threads(&layout, memory);
    for (guint i = 0; i < threads->len; i++) {
        taddr thread = g_array_index(threads, struct java_thread, i).address;
        g_autofree char *name = java_thread_name(&layout, memory, thread);
        if (g_strcmp0(name, wanted) == 0)
            return true;
    }
    return false;
}

static bool is_java_launcher(const struct target *target)
{
    char path[PATH_MAX] = "";
    return readlinkat(target->proc, "exe", path, sizeof path - 1) > 0 &&
           (g_str_has_suffix(path, "/java") || g_str_has_suffix(path, "/java (deleted)"));
}

static const char *why_no_signal(const struct hotspot *vm, const char *status)
{
    const char *caught = file_field(status, "SigCgt:");
    if (flag(vm, "ReduceSignalUsage", true) || !caught ||
        !(strtoull(caught, NULL, 16) >> (SIGQUIT - 1) & 1) || !has_thread(vm, "Signal Dispatcher"))
        return "it does not handle SIGQUIT, which would ask for one";
    if (!is_java_launcher(vm->runtime.target))
        return "its program is not `java`, and may have taken SIGQUIT for itself; if not, "
               "`jcmd PID VM.version` opens one";
    if (hotspot_release(vm) < 17 && has_thread(vm, "Attach Listener"))
        return "it may not make a second one";
    return NULL;
}

/* The effective one of the four ids on that line. */
static bool take_id(const char *status, const char *key, unsigned *id)
{
    const char *ids = file_field(status, key), *second = ids ? strchr(ids, '\t') : NULL;
    *id = second ? (unsigned)strtoul(second, NULL, 10) : 0;
    return second;
}

/* The C library's wrappers would change every thread. The real and saved ids stay, so the JVM's
 * user can neither signal nor trace this one. */
static bool become_user(const struct attachment *attachment, GError **error)
{
    return (attachment->uid == geteuid() && attachment->gid == getegid()) ||
           (syscall(SYS_setgroups, 0, NULL) == 0 &&
            syscall(SYS_setresgid, -1, attachment->gid, -1) == 0 &&
            syscall(SYS_setresuid, -1, attachment->uid, -1) == 0) ||
           fail(error, "acting as the JVM's user takes CAP_SETUID and CAP_SETGID");
}

/* This thread's only. A change of user does that too, but only from root to another. */
static bool drop_capabilities(GError **error)
{
    cap_t none = cap_init();
    bool dropped = cap_set_proc(none) == 0;
    cap_free(none);
    return dropped || fail(error, "capabilities cannot be dropped");
}

static bool exists(int directory, const char *name)
{
    struct stat status;
    return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Replaces a file of that name whole. It is never written in place: the JVM may have it mapped. */
static bool put_file(int tmp, const char *name, const struct library *contents, GError **error)
{
    g_autofree char *draft = g_strdup_printf(".jitctl-%08x%08x", g_random_int(), g_random_int());
    auto_close int fd = openat(tmp, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    errno = fd < 0 ? errno : ENOSPC;
    if (fd >= 0 && write(fd, contents->bytes, contents->size) == (ssize_t)contents->size &&
        renameat(tmp, draft, tmp, name) == 0)
        return true;
    int cause = errno;
    if (fd >= 0)
        unlinkat(tmp, draft, 0);
    return fail(error, "%s cannot be written in the JVM's /tmp (%s)", name, g_strerror(cause));
}

/* -1 unless the JVM itself listens there: a socket may be left from an earlier process. */
static int connect_to_listener(const struct attachment *attachment)
{
    auto_close int found =
        openat(attachment->tmp, attachment->socket_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (found < 0 || fstat(found, &status) < 0 || !S_ISSOCK(status.st_mode) ||
        status.st_uid != attachment->uid)
        return -1;

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", found);
    struct timeval patience = {answer_patience / SECOND, 0};
    struct ucred peer;
    socklen_t size = sizeof peer;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
        connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        peer.pid == attachment->vm->runtime.target->pid)
        return fd;
    close_if_open(&fd);
    return -1;
}

/* SIGQUIT makes a JVM print its threads, unless it finds a file of its own user's. It looks in its
 * working directory first. The file stays if the JVM is late, since the signal is still to come. */
static bool start_listener(const struct attachment *attachment, int *fd, GError **error)
{
    const char *why_not = attachment->why_no_signal;
    struct stat first;
    if (!why_not && fstatat(attachment->cwd, attachment->trigger_name, &first, 0) == 0 &&
        first.st_uid != attachment->uid)
        why_not = "another user's .attach_pid file is in its working directory";
    if (!why_not && exists(attachment->tmp, attachment->socket_name))
        why_not = "something else has that socket's name in its /tmp";
    if (why_not)
        return fail(error, "the JVM has no attach socket, and %s", why_not);

    if (!put_file(attachment->tmp, attachment->trigger_name, &(struct library){0}, error))
        return false;
    bool sent =
        syscall(SYS_pidfd_send_signal, attachment->vm->runtime.target->proc, SIGQUIT, NULL, 0) == 0;
    int cause = errno;
    const struct target *target = attachment->vm->runtime.target;
    for (nanos end = clock_now() + listener_patience; sent && *fd < 0 && target_alive(target);) {
        if (clock_now() >= end)
            return fail(error, "the JVM opened no attach socket within %s",
                        duration_text(listener_patience).text);
        clock_sleep(poll_period);
        *fd = connect_to_listener(attachment);
    }
    unlinkat(attachment->tmp, attachment->trigger_name, 0);
    /* By pid, the signal could end another process that had just been given that number. */
    if (!sent && cause == ENOSYS)
        return fail(error, "the JVM has no attach socket, and before Linux 5.1 it cannot be asked "
                           "for one safely; `jcmd PID VM.version` opens one");
    if (!sent)
        return fail(error, "the JVM cannot be signalled (%s)", g_strerror(cause));
    return *fd >= 0 || fail_as(error, ERROR_GONE, "the JVM exited after SIGQUIT");
}

/* A request is the protocol's version, a verb and three arguments. NULL unless the JVM has finished
 * its answer, which is returned as one line. */
static char *converse(int fd, const char *const parts[5], GError **error)
{
    g_autoptr(GString) request = g_string_new(NULL);
    for (size_t i = 0; i < 5; i++)
        g_string_append_len(request, parts[i], (gssize)strlen(parts[i]) + 1);
    char answer[512] = "";
    size_t length = 0;
    ssize_t count =
        send(fd, request->str, request->len, MSG_NOSIGNAL) == (ssize_t)request->len ? 1 : -1;
    for (nanos end = clock_now() + answer_patience; count > 0 && clock_now() < end;) {
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, 100) <= 0)
            continue;
        count = read(fd, answer + length, sizeof answer - 1 - length);
        length += (size_t)MAX(count, 0);
    }
    if (count == 0)
        return g_utf8_make_valid(g_strstrip(g_strdelimit(answer, "\n", ' ')), -1);
    g_set_error(error, JITCTL_ERROR, ERROR_BUSY, "the JVM did not answer within %s",
                duration_text(answer_patience).text);
    return NULL;
}

/* While the JVM may yet read the request, the file stays, so that nobody else can take its name. */
static bool load(const struct attachment *attachment, int fd, GError **error)
{
    g_autofree char *path = g_strconcat("/tmp/", attachment->library_name, NULL);
    if (!put_file(attachment->tmp, attachment->library_name, attachment->library, error))
        return false;
    g_autofree char *answer =
        converse(fd, (const char *[]){"1", "load", path, "true", attachment->argument}, error);
    if (!answer)
        return false;
    unlinkat(attachment->tmp, attachment->library_name, 0);
    return g_str_equal(answer, "0 0") || g_str_equal(answer, "0 return code: 0") ||
           fail(error, "the JVM did not run the helper, and answered \"%s\"", answer);
}

static bool collect(int fd, GError **error)
{
    g_autofree char *answer = converse(fd, (const char *[]){"1", "jcmd", "GC.run", "", ""}, error);
    return answer && (g_str_equal(answer, "0") ||
                      fail(error, "the JVM did not collect, and answered \"%s\"", answer));
}

static void *work_as_user(void *context)
{
    struct attachment *attachment = context;
    if (!become_user(attachment, &attachment->error) || !drop_capabilities(&attachment->error))
        return NULL;
    auto_close int fd = connect_to_listener(attachment);
    if (fd < 0 && !start_listener(attachment, &fd, &attachment->error))
        return NULL;
    if (attachment->library)
        load(attachment, fd, &attachment->error);
    else
        collect(fd, &attachment->error);
    return NULL;
}

/* The library's name is the same each time, so that the JVM's C library loads it only once. */
static void choose_names(struct attachment *attachment)
{
    pid_t pid = attachment->vm->runtime.target->inner_pid;
    g_snprintf(attachment->socket_name, sizeof attachment->socket_name, ".java_pid%d", pid);
    g_snprintf(attachment->trigger_name, sizeof attachment->trigger_name, ".attach_pid%d", pid);
    if (attachment->library)
        g_snprintf(attachment->library_name, sizeof attachment->library_name,
                   "jitctl-helper-%d-%08lx.so", pid,
                   crc32_z(0, attachment->library->bytes, attachment->library->size));
}

/* Otherwise another user could put a library of their own in the helper's place. In a user
 * namespace, root is the owner of the root directory. */
static bool keeps_files_safe(const struct attachment *attachment, GError **error)
{
    const struct target *target = attachment->vm->runtime.target;
    struct stat tmp, root;
    if (fstat(attachment->tmp, &tmp) < 0 || fstatat(target->proc, "root", &root, 0) < 0)
        return fail(error, "the JVM's /tmp cannot be opened");
    if (tmp.st_uid != 0 && tmp.st_uid != attachment->uid && tmp.st_uid != root.st_uid)
        return fail(error, "the JVM's /tmp belongs to user %u, who may replace files in it",
                    tmp.st_uid);
    return tmp.st_mode & S_ISVTX || !(tmp.st_mode & (S_IWGRP | S_IWOTH)) ||
           fail(error,
                "other users may replace files in the JVM's /tmp; `chmod +t "
                "/proc/%d/root/tmp` ends that",
                target->pid);
}

/* All that can be told by reading. */
static bool prepare(struct attachment *attachment, GError **error)
{
    const struct hotspot *vm = attachment->vm;
    const struct target *target = vm->runtime.target;
    if (!would_listen(vm, error))
        return false;
    if (attachment->library && !flag(vm, "EnableDynamicAgentLoading", true))
        return fail(error, "the JVM runs with -XX:-EnableDynamicAgentLoading");
    g_autofree char *status = target_file(target, "status");
    attachment->tmp = container_open_directory(target, "/tmp");
    attachment->cwd = openat(target->proc, "cwd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statvfs mount;
    if (!status || !take_id(status, "Uid:", &attachment->uid) ||
        !take_id(status, "Gid:", &attachment->gid) || attachment->tmp < 0 || attachment->cwd < 0 ||
        fstatvfs(attachment->tmp, &mount) < 0)
        return target_check_alive(target, error) && fail(error, "the JVM's /tmp cannot be opened");
    if (attachment->library && mount.f_flag & (ST_NOEXEC | ST_RDONLY))
        return fail(error, "the JVM's /tmp is mounted %s",
                    mount.f_flag & ST_RDONLY ? "read-only" : "noexec");
    if (attachment->library && !keeps_files_safe(attachment, error))
        return false;
    attachment->why_no_signal = why_no_signal(vm, status);
    choose_names(attachment);
    return !attachment->why_no_signal || exists(attachment->tmp, attachment->socket_name) ||
           fail(error, "the JVM has no attach socket, and %s", attachment->why_no_signal);
}

static void attachment_clear(struct attachment *attachment)
{
    close_if_open(&attachment->tmp);
    close_if_open(&attachment->cwd);
}

static bool ask(const struct hotspot *vm, const struct library *library, const char *argument,
                GError **error)
{
    __attribute__((cleanup(attachment_clear))) struct attachment attachment = {
        vm, library, argument, .tmp = -1, .cwd = -1};
    if (!prepare(&attachment, error) || !wait_for_end_of_pause(vm, error))
        return false;
    g_thread_join(g_thread_new("attach", work_as_user, &attachment));
    if (attachment.error)
        g_propagate_error(error, attachment.error);
    return !attachment.error;
}

bool attach_possible(const struct hotspot *vm, const struct library *library, GError **error)
{
    __attribute__((cleanup(attachment_clear))) struct attachment attachment = {
        vm, library, .tmp = -1, .cwd = -1};
    return prepare(&attachment, error);
}

bool attach_load(const struct hotspot *vm, const struct library *library, const char *argument,
                 GError **error)
{
    return ask(vm, library, argument, error);
}

bool attach_collect(const struct hotspot *vm, GError **error)
{
    return ask(vm, NULL, NULL, error);
}
