// SPDX-License-Identifier: MIT
/*
 * ## Capabilities
 *
 * A command drops all others before it reads its options, and sets `no_new_privs`. Its user does
 * not change. `record` drops nothing until its COMMAND has started, which so gets what it would
 * have had without jitctl.
 *
 * - `SYS_PTRACE` reads, stops and writes a JVM. It would let an intruder become root.
 * - `BPF` and `PERFMON` load programs, and open timers and breakpoints. They would let an intruder
 *   read any memory. `counters` and `threads` do without them. `BPF` goes once the programs are
 *   loaded, unless the kernel asks for it to use a map, as before 5.19. `counters` and the workers
 *   of `tune` drop `PERFMON` too.
 * - `DAC_READ_SEARCH` reads private libraries, pod names, saved profiles and root's journals. It
 *   would let an intruder read any file.
 * - `CHECKPOINT_RESTORE` gives the symbols of a deleted or replaced library, in the commands that
 *   sample. It would let an intruder open any mapped file, and choose process ids.
 * - `SYS_NICE` runs a stop at real-time priority, in the commands that write. `trace` uses it too.
 *   An exporter without `--tune` drops it. It would let an intruder starve other processes.
 * - `SETUID` and `SETGID` hand the helper to a JVM as its user, in `fix`, `record --exact` and
 *   `restore`. They would let an intruder become any user.
 * - `DAC_OVERRIDE` and `FOWNER` write `-o FILE`, the history or journals in another user's
 *   directory. `record`, `trace` and `diagnose` keep them for a file only with `-o`. The exporter
 *   drops them once its storage is open. On AArch64, the first stays to write edits. They would let
 *   an intruder write any file.
 * - `CHOWN` leaves a replaced file with its owner, and goes once the output is open. It would let
 *   an intruder take over any file.
 * - `IPC_LOCK` and `SYSLOG` map larger buffers and name kernel frames without BPF. They go once
 *   sampling has started. They would let an intruder pin memory, and read the kernel's log and
 *   addresses.
 * - `KILL` ends a recorded command that has changed its user. It would let an intruder signal any
 *   process.
 * - `NET_BIND_SERVICE` binds a port below 1024, and then goes. It would let an intruder pose as a
 *   system service.
 *
 * Where the narrow one is missing, a wide one is kept: `SYS_ADMIN` for `BPF` and `PERFMON`, and
 * `DAC_OVERRIDE` for `DAC_READ_SEARCH`. `CapPrm` in `/proc/PID/task/TID/status` shows what a thread
 * holds.
 */
#include "base/privilege.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

#define CAP(name) (UINT64_C(1) << CAP_##name)

enum {
    MAX_CAPABILITIES = 64,
    MAINLINE_PARANOIA = 2 /* the highest level that Linux itself knows */
};

static const struct {
    enum privilege privilege;
    uint64_t needs;
    uint64_t stand_in; /* a wider capability, kept only by a thread that lacks the narrow ones */
} reasons[] = {
    {PRIVILEGE_MEMORY, CAP(SYS_PTRACE), 0},
    {PRIVILEGE_FILES, CAP(DAC_READ_SEARCH), CAP(DAC_OVERRIDE)},
    {PRIVILEGE_LIBRARIES, CAP(CHECKPOINT_RESTORE), 0},
    {PRIVILEGE_LOAD, CAP(BPF) | CAP(PERFMON), CAP(SYS_ADMIN)},
    {PRIVILEGE_LOAD, CAP(IPC_LOCK) | CAP(SYSLOG), 0}, /* without BPF: buffers, and symbols */
    {PRIVILEGE_EVENTS, CAP(PERFMON), CAP(SYS_ADMIN)},
    {PRIVILEGE_HURRY, CAP(SYS_NICE), 0},
    {PRIVILEGE_JOURNAL, CAP(DAC_OVERRIDE), 0},
    {PRIVILEGE_PLACE, CAP(DAC_OVERRIDE) | CAP(FOWNER), 0},
    {PRIVILEGE_OWNER, CAP(CHOWN), 0},
    {PRIVILEGE_LISTEN, CAP(NET_BIND_SERVICE), 0},
    {PRIVILEGE_SIGNAL, CAP(KILL), 0},
    {PRIVILEGE_FLUSH, CAP(DAC_OVERRIDE), 0},
    {PRIVILEGE_ATTACH, CAP(SETUID) | CAP(SETGID), 0},
};

static unsigned declared = ~0U;
static _Thread_local unsigned dropped;

bool privilege_events_need_admin(void)
{
    g_autofree char *level = file_read(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", 32);
    return level && strtol(level, NULL, 10) > MAINLINE_PARANOIA;
}

static uint64_t capabilities_for(unsigned privileges, uint64_t held)
{
    uint64_t wanted = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (privileges & reasons[i].privilege)
            wanted |= reasons[i].needs | (reasons[i].needs & ~held ? reasons[i].stand_in : 0);
    if ((privileges & PRIVILEGE_EVENTS) && privilege_events_need_admin())
        wanted |= CAP(SYS_ADMIN);
    return wanted & held;
}

static uint64_t effective(void)
{
    cap_t state = cap_get_proc();
    uint64_t held = 0;
    for (cap_value_t number = 0; number < MAX_CAPABILITIES; number++) {
        cap_flag_value_t value = CAP_CLEAR;
        cap_get_flag(state, number, CAP_EFFECTIVE, &value);
        held |= (uint64_t)(value == CAP_SET) << number;
    }
    cap_free(state);
    return held;
}

/* The inheritable set is left empty, and with it the ambient one. */
static bool set_capabilities(uint64_t usable, uint64_t permitted)
{
    cap_t state = cap_init();
    for (cap_value_t number = 0; number < MAX_CAPABILITIES; number++) {
        if (usable >> number & 1)
            cap_set_flag(state, CAP_EFFECTIVE, 1, &number, CAP_SET);
        if (permitted >> number & 1)
            cap_set_flag(state, CAP_PERMITTED, 1, &number, CAP_SET);
    }
    bool set = cap_set_proc(state) == 0;
    cap_free(state);
    return set;
}

/* With unprivileged BPF disabled, older kernels check every call before they look at it. */
static bool maps_are_refused(uint64_t usable, uint64_t held)
{
    union bpf_attr no_map;
    memset(&no_map, 0, sizeof no_map);
    no_map.map_fd = UINT32_MAX;
    return set_capabilities(usable, held) &&
           syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &no_map, sizeof no_map) < 0 && errno == EPERM;
}

void privilege_drop(unsigned privileges)
{
    dropped |= privileges;
    unsigned kept = declared & ~dropped;
    if (kept & PRIVILEGE_INHERITED)
        return;

    uint64_t held = effective(), wanted = capabilities_for(kept, held);
    uint64_t for_maps = held & CAP(BPF) ?: held & CAP(SYS_ADMIN);
    if ((declared & PRIVILEGE_LOAD) && (for_maps & ~wanted) && maps_are_refused(wanted, held))
        wanted |= for_maps;

    /* Otherwise root would get them all back by running any program. */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || (!set_capabilities(wanted, wanted) && held))
        log_warning("cannot drop capabilities: %s; allow jitctl capset and prctl",
                    g_strerror(errno));
}

void privilege_keep(unsigned privileges)
{
    declared = privileges;
    privilege_drop(0);
}
