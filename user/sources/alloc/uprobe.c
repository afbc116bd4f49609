// SPDX-License-Identifier: MIT
#include "sources/alloc/uprobe.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "sources/kernel.h"
#include "target/maps.h"

#define SOURCE_TYPE "/sys/bus/event_source/devices/uprobe/type"

enum {
    TRACE_UPROBE_MULTI = 48 /* which older headers lack, as they do the next */
};

struct link_request {
    uint32_t program, target, type, flags;
    uint64_t path, offsets, counters, cookies;
    uint32_t count, probe_flags, pid, padding;
};

/* Links need no CAP_SYS_ADMIN, which probes made as perf events do since mid-2025. They came with
 * Linux 6.6, but at first saw only one thread of a process. */
static bool has_links(void)
{
    struct utsname system;
    uname(&system);
    return strverscmp(system.release, "6.10") >= 0 ||
           (strverscmp(system.release, "6.6.35") >= 0 && strverscmp(system.release, "6.7") < 0);
}

void uprobe_prepare(struct bpf_program *program)
{
    if (has_links())
        bpf_program__set_expected_attach_type(program, (enum bpf_attach_type)TRACE_UPROBE_MULTI);
}

bool uprobe_open(struct uprobe *probe, const struct target *target, const struct slow_path *path,
                 GError **error)
{
    g_autoptr(GArray) maps = maps_read(target);
    const struct mapping *code = maps ? maps_find(maps, path->entries[0]) : NULL;
    probe->file = code ? maps_open(target, code) : -1;
    if (probe->file < 0)
        return fail(error, "its libjvm.so cannot be opened; if that was replaced on disk, grant "
                           "CAP_CHECKPOINT_RESTORE");
    probe->pid = target->pid;
    probe->count = path->count;
    for (size_t i = 0; i < path->count; i++)
        probe->offsets[i] = path->entries[i] - code->start + code->offset;
    return true;
}

void uprobe_close(struct uprobe *probe)
{
    uprobe_clear(probe);
    close_if_open(&probe->file);
}

static int link_all(const struct uprobe *probe, const char *path)
{
    struct link_request request = {
        .program = (uint32_t)probe->program,
        .type = TRACE_UPROBE_MULTI,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)probe->offsets,
        .count = (uint32_t)probe->count,
        .pid = (uint32_t)probe->pid,
    };
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
}

static int link_event(const struct uprobe *probe, const char *path, uint64_t offset)
{
    g_autofree char *type = file_read(AT_FDCWD, SOURCE_TYPE, 32);
    if (!type)
        return -1;
    struct perf_event_attr attributes = {
        .type = (uint32_t)g_ascii_strtoull(type, NULL, 10),
        .uprobe_path = (uintptr_t)path,
        .probe_offset = offset,
    };
    return kernel_open_event(attributes, probe->pid, -1, probe->program);
}

bool uprobe_set(struct uprobe *probe)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", probe->file);
    bool at_once = has_links();
    while (probe->link_count < (at_once ? 1 : probe->count)) {
        int link = at_once ? link_all(probe, path)
                           : link_event(probe, path, probe->offsets[probe->link_count]);
        if (link < 0) {
            int code = errno;
            uprobe_clear(probe);
            errno = code;
            return false;
        }
        probe->links[probe->link_count++] = link;
    }
    return true;
}

void uprobe_clear(struct uprobe *probe)
{
    while (probe->link_count > 0)
        close(probe->links[--probe->link_count]);
}

bool uprobe_refused(int code, GError **error)
{
    const char *job = "sampling allocations";
    if (code == ESRCH)
        return fail_as(error, ERROR_GONE, "the JVM has exited");
    if (code == EOPNOTSUPP || code == ENOENT)
        return fail(error, "cannot start %s: this kernel was built without CONFIG_UPROBE_EVENTS",
                    job);
    if (code == EACCES && !has_links() && !kernel_capable(CAP_SYS_ADMIN))
        return fail(error,
                    "cannot start %s: this kernel allows a uprobe only with CAP_SYS_ADMIN, which "
                    "jitctl does not keep; Linux 6.10 needs none",
                    job);
    return kernel_refused(job, code, error);
}
