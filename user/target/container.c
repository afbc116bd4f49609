// SPDX-License-Identifier: MIT
#include "target/container.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

enum {
    ID_LENGTH = 64,
    UID_LENGTH = 36,
    STATIC_POD_UID_LENGTH = 32,
    MAX_NAME = 253,
    MAX_FILE = 4096,
};

static const char hex_digits[] = "0123456789abcdef";
static const char name_characters[] = "abcdefghijklmnopqrstuvwxyz0123456789.-";

/* Every runtime names the group after the id: docker/ID, cri-containerd-ID.scope, libpod-ID.scope.
 * Where containers nest, the last is the innermost. */
char *container_id_in(const char *cgroups)
{
    const char *id = NULL;
    for (const char *at = cgroups; *at && !(id && *at == '\n');) {
        size_t length = strspn(at, hex_digits);
        if (length == ID_LENGTH && at > cgroups && strchr("/-:", at[-1]))
            id = at;
        at += MAX(length, 1);
    }
    return g_strndup(id, ID_LENGTH);
}

/* "/podUID/", or with systemd's driver "-podUID.slice", in which '_' stands for '-'. */
char *container_pod_uid_in(const char *cgroups)
{
    for (const char *at = strstr(cgroups, "pod"); at; at = strstr(at, "pod")) {
        bool starts_word = at > cgroups && strchr("/-", at[-1]);
        at += strlen("pod");
        size_t length = strspn(at, "0123456789abcdef-_");
        if (starts_word && (length == UID_LENGTH || length == STATIC_POD_UID_LENGTH))
            return g_strdelimit(g_strndup(at, length), "_", '-');
    }
    return NULL;
}

/* Before Linux 5.6 nothing keeps a link within a root, so none is followed. */
static int open_without_links(int root, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    int found = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (char **name = names; *name && found >= 0; name++) {
        auto_close int parent = found;
        found = g_str_equal(*name, "..")
                    ? -1
                    : openat(parent, **name ? *name : ".", O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return found;
}

static int open_in_root(const struct target *target, const char *path)
{
    auto_close int root = openat(target->proc, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return -1;
    struct open_how how = {
        .flags = O_PATH | O_CLOEXEC,
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
    };
    int found = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    return found < 0 && (errno == ENOSYS || errno == EPERM) ? open_without_links(root, path)
                                                            : found;
}

int container_open_directory(const struct target *target, const char *path)
{
    int found = open_in_root(target, path);
    struct stat status;
    if (fstat(found, &status) < 0 || !S_ISDIR(status.st_mode))
        close_if_open(&found);
    return found;
}

int container_open_file(const struct target *target, const char *path)
{
    auto_close int found = open_in_root(target, path);
    struct stat status;
    if (found < 0 || fstat(found, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return -1;
    g_autofree char *same_file = g_strdup_printf("/proc/self/fd/%d", found);
    return open(same_file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static char *start_of_file(const struct target *target, const char *path)
{
    char text[MAX_FILE];
    auto_close int fd = container_open_file(target, path);
    ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof text);
    return length > 0 ? g_strndup(text, (size_t)length) : NULL;
}

/* A copy of the text if Kubernetes would take it for a name. The target chooses what its files hold
 * and link to, so nothing else from them is shown. */
static char *checked_name(const char *text)
{
    size_t length = text ? strspn(text, name_characters) : 0;
    if (length == 0 || length > MAX_NAME || (text[length] && !g_str_equal(text + length, "\n")))
        return NULL;
    return g_strndup(text, length);
}

static char *name_in_file(const struct target *target, const char *path)
{
    g_autofree char *text = start_of_file(target, path);
    return checked_name(text);
}

/* A pod without a service account still has "search NAMESPACE.svc.cluster.local ...". */
static char *namespace_of_resolver(const struct target *target)
{
    g_autofree char *text = start_of_file(target, "/etc/resolv.conf");
    char *end = text ? strstr(text, ".svc.") : NULL;
    if (!end)
        return NULL;
    *end = '\0';
    const char *blank = strrchr(text, ' ');
    return blank ? checked_name(blank + 1) : NULL;
}

/* The kubelet keeps each pod's logs in NAMESPACE_POD_UID. */
static bool name_from_kubelet(struct container *container, const char *uid)
{
    g_autoptr(DIR) pods = opendir("/var/log/pods");
    for (const struct dirent *entry; pods && (entry = readdir(pods));) {
        g_auto(GStrv) parts = g_strsplit(entry->d_name, "_", 3);
        if (g_strv_length(parts) == 3 && g_str_equal(parts[2], uid)) {
            container->namespace = checked_name(parts[0]);
            container->pod = checked_name(parts[1]);
            return true;
        }
    }
    return false;
}

void container_find(struct container *container, const struct target *target)
{
    g_autofree char *cgroups = target_file(target, "cgroup") ?: g_strdup("");
    g_autofree char *pod_uid = container_pod_uid_in(cgroups);
    *container = (struct container){.id = container_id_in(cgroups)};
    if (!pod_uid || name_from_kubelet(container, pod_uid))
        return;

    /* The host name is the pod's name, unless the pod sets one or uses the host's network. */
    container->pod = name_in_file(target, "/etc/hostname");
    container->namespace =
        name_in_file(target, "/var/run/secrets/kubernetes.io/serviceaccount/namespace")
            ?: namespace_of_resolver(target);
}

void container_clear(struct container *container)
{
    g_clear_pointer(&container->id, g_free);
    g_clear_pointer(&container->pod, g_free);
    g_clear_pointer(&container->namespace, g_free);
}
