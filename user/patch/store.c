// SPDX-License-Identifier: MIT
/*
 * ## The state directory
 *
 * - It is `/run/jitctl`, or what `JITCTL_STATE_DIR` names. It must belong to root or to jitctl's
 *   user, and nobody else may write to it, since a journal says which bytes `restore` writes.
 * - `/run` is that of jitctl's oldest ancestor that it may look at. In a container that cannot see
 *   the host's processes, mount the host's `/run/jitctl` at the same path. A container's own
 *   overlay file system is refused.
 * - A JVM's files are `BOOT-ID_PID-NAMESPACE_PID_START-TIME.journal` and `.lock`, with the pid that
 *   it has in its own namespace. So a journal is never applied to a later process.
 * - A journal goes when its last edit is restored. The files of JVMs that are gone from jitctl's
 *   pid namespace are removed by the next command that writes.
 */
#include "patch/store.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/file.h"

enum {
    MAX_JOURNAL_SIZE = 1 << 30,
    MAX_ANCESTORS = 256,
    STATUS_LIMIT = 1 << 20
};

struct store {
    int directory; /* -1 for a reader that found none */
    int lock;
    char *key; /* boot id, pid namespace, pid, start time */
    char *path;
    bool pid_reused;
};

static const char *const suffixes[] = {".journal", ".new", ".lock", NULL};

const char *store_directory(void)
{
    const char *chosen = g_getenv("JITCTL_STATE_DIR");
    return chosen && *chosen ? chosen : "/run/jitctl";
}

/* The host's /run, even from another mount namespace: that of jitctl's oldest visible ancestor. */
static int open_host_run(void)
{
    int run = open("/run", O_PATH | O_DIRECTORY | O_CLOEXEC);
    long pid = getppid();
    for (unsigned i = 0; pid > 0 && i < MAX_ANCESTORS; i++) {
        g_autofree char *root_run = g_strdup_printf("/proc/%ld/root/run", pid);
        g_autofree char *status_path = g_strdup_printf("/proc/%ld/status", pid);
        g_autofree char *status = file_read(AT_FDCWD, status_path, STATUS_LIMIT);
        int outer = open(root_run, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (outer >= 0) {
            close_if_open(&run);
            run = outer;
        }
        pid = status ? strtol(file_field(status, "PPid:") ?: "0", NULL, 10) : 0;
    }
    return run;
}

static int open_directory(bool create)
{
    const char *name = store_directory();
    bool is_default = g_str_equal(name, "/run/jitctl");
    auto_close int run = is_default ? open_host_run() : -1;
    int parent = is_default ? run : AT_FDCWD;
    name = is_default ? "jitctl" : name;
    if (create && mkdirat(parent, name, 0700) < 0 && errno != EEXIST)
        return -1;
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Whoever can write a journal can make `restore` write to a JVM's code. */
static bool check_owner(int directory, GError **error)
{
    struct stat status;
    if (fstat(directory, &status) == 0 && (status.st_uid == 0 || status.st_uid == geteuid()) &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)))
        return true;
    return fail(error,
                "other users can write to %s, so no journal there can be trusted; give it to "
                "root with mode 700",
                store_directory());
}

static bool check_lasts(int directory, GError **error)
{
    struct statfs file_system;
    if (g_getenv("JITCTL_STATE_DIR") || fstatfs(directory, &file_system) < 0 ||
        file_system.f_type != OVERLAYFS_SUPER_MAGIC)
        return true;
    return fail(error,
                "%s would vanish with this container, and the journal with it; mount the "
                "host's there, or set JITCTL_STATE_DIR",
                store_directory());
}

static bool cannot(const char *what, GError **error)
{
    return fail(error,
                "cannot %s %s: %s. Nothing is changed without a journal; mend that directory, "
                "or set JITCTL_STATE_DIR",
                what, store_directory(), g_strerror(errno));
}

static bool open_checked(int *directory, bool writer, GError **error)
{
    *directory = open_directory(writer);
    if (*directory < 0)
        return (!writer && errno == ENOENT) || cannot("open", error);
    return check_owner(*directory, error) && (!writer || check_lasts(*directory, error));
}

static char *key_of(const char *boot, const struct target *target)
{
    return g_strdup_printf("%s_%lu_%d_%lu", boot, target->pid_namespace, target->inner_pid,
                           target->start_ticks);
}

/* Locks are removed only once their target is gone, so all who open one lock the same file. */
static bool take_lock(struct store *store, pid_t pid, GError **error)
{
    g_autofree char *name = g_strconcat(store->key, ".lock", NULL);
    store->lock = openat(store->directory, name, O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (store->lock < 0)
        return cannot("write to", error);
    if (flock(store->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return cannot("lock a file in", error);
    return fail_as(error, ERROR_BUSY, "another jitctl is changing JVM %d; wait for it, or end it",
                   pid);
}

/* Only a process of jitctl's own pid namespace can be proved gone by its key. */
static bool is_gone(const char *key, const char *boot)
{
    g_auto(GStrv) parts = g_strsplit(key, "_", -1);
    struct stat own;
    if (g_strv_length(parts) != 4 || stat("/proc/self/ns/pid", &own) < 0)
        return false;
    if (!g_str_equal(parts[0], boot))
        return true;
    if (strtoull(parts[1], NULL, 10) != own.st_ino)
        return false;

    pid_t pid = (pid_t)strtol(parts[2], NULL, 10);
    g_autoptr(Target) holder = target_open(pid, NULL);
    return holder ? holder->start_ticks != strtoull(parts[3], NULL, 10)
                  : kill(pid, 0) < 0 && errno == ESRCH;
}

static void remove_leftovers(struct store *store, const char *boot)
{
    size_t same_pid = (size_t)(strrchr(store->key, '_') + 1 - store->key);
    g_autoptr(DIR) listing = fdopendir(openat(store->directory, ".", O_RDONLY | O_CLOEXEC));
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *suffix = strrchr(entry->d_name, '.');
        if (!suffix || !g_strv_contains(suffixes, suffix))
            continue;
        g_autofree char *key = g_strndup(entry->d_name, (gsize)(suffix - entry->d_name));
        bool reused = strncmp(key, store->key, same_pid) == 0 && !g_str_equal(key, store->key);
        store->pid_reused |= reused && g_str_equal(suffix, ".journal");
        if (reused || is_gone(key, boot))
            unlinkat(store->directory, entry->d_name, 0);
    }
}

static bool open_store(struct store *store, const struct target *target, bool writer,
                       GError **error)
{
    g_autofree char *boot = target_boot_id();
    if (!boot)
        return fail(error,
                    "cannot read the boot id in /proc/sys/kernel/random; mount a whole /proc");
    store->key = key_of(boot, target);
    store->path = g_strconcat(store_directory(), "/", store->key, ".journal", NULL);
    if (!open_checked(&store->directory, writer, error))
        return false;
    if (!writer)
        return true;
    if (!take_lock(store, target->pid, error) || !target_check_alive(target, error))
        return false;
    remove_leftovers(store, boot);
    return true;
}

struct store *store_open(const struct target *target, bool writer, GError **error)
{
    g_autoptr(Store) store = g_new0(struct store, 1);
    store->directory = store->lock = -1;
    return open_store(store, target, writer, error) ? g_steal_pointer(&store) : NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    close_if_open(&store->lock);
    close_if_open(&store->directory);
    g_free(store->key);
    g_free(store->path);
    g_free(store);
}

bool store_read(const struct store *store, char **text, GError **error)
{
    g_autofree char *name = g_strconcat(store->key, ".journal", NULL);
    *text = store->directory < 0 ? NULL : file_read(store->directory, name, MAX_JOURNAL_SIZE);
    return *text || store->directory < 0 || errno == ENOENT ||
           fail(error, "cannot read the journal %s: %s", store->path, g_strerror(errno));
}

/* No fsync: what loses the page cache also ends the target. */
static bool write_file(int directory, const char *name, const char *text)
{
    int fd = openat(directory, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file) {
        close_if_open(&fd);
        return false;
    }
    bool written = fputs(text, file) >= 0;
    return fclose(file) == 0 && written;
}

bool store_write(const struct store *store, const char *text, GError **error)
{
    g_autofree char *name = g_strconcat(store->key, ".journal", NULL);
    g_autofree char *draft = g_strconcat(store->key, ".new", NULL);
    if (!text)
        return unlinkat(store->directory, name, 0) == 0 || errno == ENOENT ||
               cannot("remove the journal from", error);
    if (strlen(text) > MAX_JOURNAL_SIZE)
        return fail(error, "the journal would be over its limit of 1 GB; patch fewer methods");
    if (write_file(store->directory, draft, text) &&
        renameat(store->directory, draft, store->directory, name) == 0)
        return true;
    cannot("write the journal in", error);
    unlinkat(store->directory, draft, 0);
    return false;
}

const char *store_path(const struct store *store)
{
    return store->path;
}

bool store_pid_was_reused(const struct store *store)
{
    return store->pid_reused;
}

bool store_usable(GError **error)
{
    auto_close int directory = -1;
    if (!open_checked(&directory, true, error))
        return false;
    g_autofree char *probe = g_strdup_printf("probe-%d", getpid());
    bool usable = write_file(directory, probe, "probe\n") || cannot("write to", error);
    unlinkat(directory, probe, 0);
    return usable;
}
