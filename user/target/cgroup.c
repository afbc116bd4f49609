// SPDX-License-Identifier: MIT
#include "target/cgroup.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"

enum {
    MOUNTS_LIMIT = 64 << 20,
    FILE_LIMIT = 1 << 16
};

static bool list_has(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    return g_strv_contains((const char *const *)words, word);
}

/* From lines of "id:controllers:path". */
static char *cgroup_path(const struct target *target, const char *controller)
{
    g_autofree char *text = target_file(target, "cgroup");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && (controller ? list_has(controllers, controller) : !*controllers))
            return g_strdup(line);
    }
    return NULL;
}

/* From "id parent device root mount-point ... - type source options". */
static char *directory_in_mount(const char *line, const char *controller, const char *path)
{
    const char *separator = strstr(line, controller ? " - cgroup " : " - cgroup2 ");
    if (!separator || (controller && !list_has(strrchr(line, ' ') + 1, controller)))
        return NULL;

    g_auto(GStrv) fields = g_strsplit(line, " ", 6);
    if (g_strv_length(fields) < 6)
        return NULL;
    g_autofree char *root = g_strcompress(fields[3]);
    g_autofree char *mount_point = g_strcompress(fields[4]);
    size_t length = g_str_equal(root, "/") ? 0 : strlen(root);
    if (strncmp(path, root, length) != 0 || (path[length] && path[length] != '/') ||
        g_str_has_prefix(path + length, "/.."))
        return NULL;
    return g_strconcat(mount_point, g_str_equal(path + length, "/") ? "" : path + length, NULL);
}

static char *directory_seen_by(const char *process, const char *root, const char *controller,
                               const char *path)
{
    g_autofree char *table = g_build_filename(process, "mountinfo", NULL);
    g_autofree char *mounts = file_read(AT_FDCWD, table, MOUNTS_LIMIT);
    g_autofree char *directory = NULL;
    for (char *rest = mounts, *line; !directory && (line = strsep(&rest, "\n"));)
        directory = directory_in_mount(line, controller, path);
    return directory ? g_strconcat(root, directory, NULL) : NULL;
}

/* In a cgroup namespace, jitctl's mounts show no other container's cgroup, but that container's own
 * do. The kernel writes all these paths relative to the reader's namespace, so they still match. */
char *cgroup_directory(const struct target *target, const char *controller)
{
    g_autofree char *path = cgroup_path(target, controller);
    if (!path)
        return NULL;
    g_autofree char *process = g_strdup_printf("/proc/%d", target->pid);
    g_autofree char *root = g_build_filename(process, "root", NULL);
    return directory_seen_by("/proc/self", "", controller, path)
               ?: directory_seen_by(process, root, controller, path);
}

char *cgroup_read(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    auto_close int file = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    g_autofree char *checked = g_strdup_printf("/proc/self/fd/%d", file);
    return file_read(AT_FDCWD, checked, FILE_LIMIT);
}

bool cgroup_exists(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "cgroup.procs", NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static char *cgroup_file(const struct target *target, const char *controller, const char *name)
{
    g_autofree char *directory = cgroup_directory(target, controller);
    return directory ? cgroup_read(directory, name) : NULL;
}

bool cgroup_frozen(const struct target *target)
{
    g_autofree char *v1 = cgroup_file(target, "freezer", "freezer.state");
    g_autofree char *v2 = cgroup_file(target, NULL, "cgroup.events");
    return (v1 && !g_str_has_prefix(v1, "THAWED")) || (v2 && file_field(v2, "frozen 1"));
}
