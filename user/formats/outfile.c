// SPDX-License-Identifier: MIT
/*
 * ## Output files
 *
 * - The file is opened before recording starts, and renamed into place when it is whole. JFR is
 *   renamed after its first chunk. That needs write access to the directory. A new file takes the
 *   permissions of the one that it replaces.
 * - `%p` in a name is the pid, and `%t` the start in UTC, as in `20270131-030000`. Beside either,
 *   `%%` is a percent sign.
 * - `-`, `/dev/stdout`, `/dev/fd/N` and named pipes are written directly.
 * - A symbolic link anywhere in the path is followed only if it belongs to root or to jitctl's
 *   user. Under `sudo`, that is root.
 * - Another user's file or pipe is written only in a directory of that user's. A file stays theirs,
 *   which takes `CAP_CHOWN`.
 */
#include "formats/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/privilege.h"

enum {
    MAX_LINKS = 40 /* in one path, as in the kernel */
};

struct outfile {
    char *path; /* for messages */
    FILE *stream;
    bool is_stdout;

    /* These are for a regular file. */
    int directory;
    char *name;
    char *temporary; /* its name until it is placed, if it has one */
    unsigned links;  /* followed so far */
    bool placed;
    off_t committed;
};

static bool refuse(const struct outfile *file, const char *why, GError **error)
{
    return fail(error, "cannot write %s: %s; choose another file with -o", file->path, why);
}

static int refuse_fd(const struct outfile *file, const char *why, GError **error)
{
    refuse(file, why, error);
    return -1;
}

/* The descriptor of jitctl's own that the path names, or -1. */
static int inherited_descriptor(const char *path)
{
    if (!path || g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout"))
        return STDOUT_FILENO;
    if (g_str_equal(path, "/dev/stderr"))
        return STDERR_FILENO;
    guint64 number;
    bool numbered = g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/self/fd/");
    if (numbered &&
        g_ascii_string_to_unsigned(strrchr(path, '/') + 1, 10, 0, INT_MAX, &number, NULL))
        return (int)number;
    return -1;
}

static int open_inherited(struct outfile *file, int inherited, GError **error)
{
    file->is_stdout = inherited == STDOUT_FILENO;
    int flags = fcntl(inherited, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
        return refuse_fd(file, "it is not open for writing", error);
    int fd = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
    return fd >= 0 ? fd : refuse_fd(file, g_strerror(errno), error);
}

/* Through /proc, so that it is the very file that was examined. */
static int open_stream(const struct outfile *file, int found, bool is_pipe, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", found);
    int fd;
    for (int tries = 0; (fd = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) < 0;
         tries++) {
        if (!is_pipe || errno != ENXIO)
            return refuse_fd(file, g_strerror(errno), error);
        if (tries == 20)
            log_info("Waiting for a reader on %s", file->path);
        if (!interrupt_sleep(50 * MILLISECOND))
            return refuse_fd(file, "nothing reads from this pipe", error);
    }
    fcntl(fd, F_SETFL, 0);
    return fd;
}

static char *temporary_name(void)
{
    g_autofree char *unique = g_uuid_string_random();
    return g_strconcat(".jitctl-", unique, NULL);
}

static int open_temporary(struct outfile *file, mode_t mode, GError **error)
{
    int fd = openat(file->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (fd >= 0)
        return fd;
    g_autofree char *name = temporary_name();
    fd = openat(file->directory, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    if (fd < 0)
        return refuse_fd(file, g_strerror(errno), error);
    file->temporary = g_steal_pointer(&name);
    return fd;
}

/* Anyone may plant a file or a pipe in a shared directory, to be handed the result. */
static bool is_planted(const struct outfile *file, uid_t owner)
{
    struct stat directory;
    return owner != geteuid() && owner != 0 &&
           (fstat(file->directory, &directory) != 0 || directory.st_uid != owner);
}

static int open_replacement(struct outfile *file, const struct statx *old, GError **error)
{
    if (old->stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return refuse_fd(file, "it is a mount point, which cannot be replaced", error);
    if (old->stx_attributes & STATX_ATTR_APPEND)
        return refuse_fd(file, "it is append-only", error);
    if (faccessat(file->directory, file->name, W_OK, AT_EACCESS) != 0)
        return refuse_fd(file, g_strerror(errno), error);
    auto_close int fd = open_temporary(file, old->stx_mode & 0666, error);
    if (fd >= 0 && old->stx_uid != geteuid() && fchown(fd, old->stx_uid, old->stx_gid) != 0)
        return refuse_fd(file, "it belongs to another user, who would lose it", error);
    return g_steal_fd(&fd);
}

/* Opens an entry of the present directory, without following it. */
static int examine(const struct outfile *file, const char *name, struct statx *status)
{
    auto_close int found = openat(file->directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    bool known = found >= 0 && statx(found, "", AT_EMPTY_PATH, STATX_BASIC_STATS, status) == 0;
    return known ? g_steal_fd(&found) : -1;
}

static bool change_directory(struct outfile *file, int from, const char *path, GError **error)
{
    int directory = openat(from, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return refuse(file, g_strerror(errno), error);
    close_if_open(&file->directory);
    file->directory = directory;
    return true;
}

/* Where a link leads, if it may be followed. */
static char *read_link(struct outfile *file, const char *name, int link, uid_t owner,
                       GError **error)
{
    char destination[PATH_MAX] = "";
    g_autofree char *foreign =
        g_strdup_printf("'%s' is a symbolic link that belongs to another user", name);
    if (owner != 0 && owner != geteuid())
        refuse(file, foreign, error);
    else if (++file->links > MAX_LINKS)
        refuse(file, g_strerror(ELOOP), error);
    else if (readlinkat(link, "", destination, sizeof destination - 1) < 0)
        refuse(file, g_strerror(errno), error);
    else
        return g_strdup(destination);
    return NULL;
}

static bool is_in_proc(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Enters the directory `name`. If that is a link, its destination is put before `rest` instead. */
static bool descend(struct outfile *file, const char *name, GString *rest, GError **error)
{
    struct statx status;
    auto_close int found = examine(file, name, &status);
    if (found < 0)
        return refuse(file, errno == ENOENT ? "its directory does not exist" : g_strerror(errno),
                      error);
    if (!S_ISLNK(status.stx_mode))
        return change_directory(file, found, ".", error);

    g_autofree char *destination = read_link(file, name, found, status.stx_uid, error);
    if (!destination)
        return false;
    if (is_in_proc(found)) /* such as /proc/PID/root, whose text does not say where it leads */
        return change_directory(file, file->directory, name, error);
    g_string_prepend(g_string_prepend_c(rest, '/'), destination);
    return true;
}

/* Points `directory` and `name` at `path`, which counts from the present `directory`. It goes a
 * step at a time, since the kernel would follow anyone's links. */
static bool enter(struct outfile *file, const char *path, GError **error)
{
    if (!*path || g_str_has_suffix(path, "/"))
        return refuse(file, "it names no file", error);
    g_autoptr(GString) rest = g_string_new(path);
    for (const char *slash; (slash = strchr(rest->str, '/'));) {
        g_autofree char *name = g_strndup(rest->str, (size_t)(slash - rest->str));
        g_string_erase(rest, 0, (gssize)(strlen(name) + strspn(slash, "/")));
        if (!descend(file, *name ? name : "/", rest, error))
            return false;
    }
    g_free(file->name);
    file->name = g_strdup(rest->str);
    return true;
}

static int open_existing(struct outfile *file, int found, const struct statx *status,
                         GError **error)
{
    mode_t mode = status->stx_mode;
    if (!S_ISREG(mode) && !S_ISFIFO(mode) && !S_ISCHR(mode))
        return refuse_fd(
            file, S_ISDIR(mode) ? "it is a directory" : "it is neither a file nor a pipe", error);
    if (!S_ISCHR(mode) && is_planted(file, status->stx_uid))
        return refuse_fd(file, "it belongs to another user", error);
    if (S_ISREG(mode))
        return open_replacement(file, status, error);
    g_clear_pointer(&file->name, g_free);
    return open_stream(file, found, S_ISFIFO(mode), error);
}

static int open_path(struct outfile *file, GError **error)
{
    if (!change_directory(file, AT_FDCWD, *file->path == '/' ? "/" : ".", error) ||
        !enter(file, file->path, error))
        return -1;
    for (;;) {
        struct statx status;
        auto_close int found = examine(file, file->name, &status);
        if (found < 0)
            return errno == ENOENT ? open_temporary(file, 0666, error)
                                   : refuse_fd(file, g_strerror(errno), error);
        if (!S_ISLNK(status.stx_mode))
            return open_existing(file, found, &status, error);
        g_autofree char *destination = read_link(file, file->name, found, status.stx_uid, error);
        if (!destination || !enter(file, destination, error))
            return -1;
    }
}

struct outfile *outfile_open(const char *path, GError **error)
{
    g_autoptr(Outfile) file = g_new0(struct outfile, 1);
    file->path = g_strdup(path && !g_str_equal(path, "-") ? path : "standard output");
    file->directory = -1;

    int inherited = inherited_descriptor(path);
    int fd = inherited >= 0 ? open_inherited(file, inherited, error) : open_path(file, error);
    privilege_drop(PRIVILEGE_OWNER);
    if (fd < 0)
        return NULL;
    file->stream = fdopen(fd, "w");
    if (!file->stream) {
        refuse(file, g_strerror(errno), error);
        close(fd);
        return NULL;
    }
    return g_steal_pointer(&file);
}

void outfile_free(struct outfile *file)
{
    if (!file)
        return;
    if (file->stream) {
        __fpurge(file->stream);
        if (file->placed && ftruncate(fileno(file->stream), file->committed) != 0)
            log_warning("%s may end in an unfinished part", file->path);
        fclose(file->stream);
    }
    if (file->temporary)
        unlinkat(file->directory, file->temporary, 0);
    close_if_open(&file->directory);
    g_free(file->temporary);
    g_free(file->name);
    g_free(file->path);
    g_free(file);
}

FILE *outfile_stream(const struct outfile *file)
{
    return file->stream;
}

bool outfile_is_stdout(const struct outfile *file)
{
    return file->is_stdout;
}

static bool cannot_write(const struct outfile *file, GError **error)
{
    return fail(error, "cannot write %s: %s; %s", file->path, g_strerror(errno),
                errno == EPIPE ? "its reader has gone" : "free some space or choose another file");
}

/* A link cannot replace a file and a rename needs a name, so a nameless file takes both steps. */
static bool name_temporary(struct outfile *file)
{
    if (file->temporary)
        return true;
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", fileno(file->stream));
    g_autofree char *name = temporary_name();
    if (linkat(AT_FDCWD, self, file->directory, name, AT_SYMLINK_FOLLOW) != 0)
        return false;
    file->temporary = g_steal_pointer(&name);
    return true;
}

/* Whether another user has put something at its name since it was opened. */
static bool is_taken(const struct outfile *file)
{
    struct stat there, own;
    return fstatat(file->directory, file->name, &there, AT_SYMLINK_NOFOLLOW) == 0 &&
           fstat(fileno(file->stream), &own) == 0 && there.st_uid != own.st_uid &&
           there.st_uid != geteuid();
}

static bool place(struct outfile *file, GError **error)
{
    if (!name_temporary(file))
        return cannot_write(file, error);
    if (is_taken(file)) {
        g_autofree char *kept = g_steal_pointer(&file->temporary);
        return fail(error, "cannot write %s: it now belongs to another user; see %s beside it",
                    file->path, kept);
    }
    if (renameat(file->directory, file->temporary, file->directory, file->name) != 0)
        return cannot_write(file, error);
    g_clear_pointer(&file->temporary, g_free);
    file->placed = true;
    return true;
}

bool outfile_commit(struct outfile *file, GError **error)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return (file->is_stdout && file_reader_gone(STDOUT_FILENO)) || cannot_write(file, error);
    if (file->name && !file->placed && !place(file, error))
        return false;
    file->committed = ftello(file->stream);
    return true;
}
