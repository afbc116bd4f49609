// SPDX-License-Identifier: MIT
#include "sources/waits/switches.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/cleanup.h"
#include "sources/kernel.h"
#include "waits.skel.h"

enum {
    WAKE_AT = 1 << 20,
    CHEAP_COPIES = 32,
    THRIFTY_COPIES = 12,
    MAX_TRIES = 3 /* to catch a thread that moves on and off the CPUs */
};

struct switches {
    struct waits_bpf *bpf;
};

static bool load(struct switches *switches, const struct sampler *sampler, nanos period,
                 bool is_thrifty)
{
    struct waits_bpf *bpf = switches->bpf = waits_bpf__open();
    if (!bpf)
        return false;
    switches_set_period(switches, period);
    bpf->rodata->cheap_copies = is_thrifty ? THRIFTY_COPIES : CHEAP_COPIES;
    bpf->rodata->wake_at = WAKE_AT;
    bpf->rodata->copy_can_deadlock = kernel_copy_can_deadlock();
    bpf->rodata->own_pid_namespace = kernel_pid_namespace();
    bpf_program__set_autoattach(bpf->progs.jitctl_look, false);
    bpf_program__set_autoattach(bpf->progs.jitctl_meet, false);
    return sampler_share(sampler, bpf->obj) && waits_bpf__load(bpf) == 0 &&
           waits_bpf__attach(bpf) == 0;
}

struct switches *switches_open(const struct sampler *sampler, nanos period, bool is_thrifty,
                               GError **error)
{
    struct switches *switches = g_new0(struct switches, 1);
    if (load(switches, sampler, period, is_thrifty) || kernel_refused("sampling", errno, error))
        return switches;
    switches_close(switches);
    return NULL;
}

void switches_close(struct switches *switches)
{
    if (switches)
        waits_bpf__destroy(switches->bpf);
    g_free(switches);
}

void switches_set_period(struct switches *switches, nanos period)
{
    switches->bpf->bss->period = (uint64_t)period;
}

nanos switches_copy_time(const struct switches *switches)
{
    return (nanos)((const volatile struct waits_bpf__bss *)switches->bpf->bss)->copy_time;
}

void switches_meet(struct switches *switches, pid_t pid)
{
    auto_close int iterator =
        kernel_iterate(bpf_program__fd(switches->bpf->progs.jitctl_meet), pid, 0);
    kernel_run_iterator(iterator);
}

static bool look_once(struct switches *switches, pid_t tid, enum look_kind kind)
{
    volatile struct look *look = &switches->bpf->bss->look;
    *look = (struct look){.kind = kind};
    auto_close int iterator =
        kernel_iterate(bpf_program__fd(switches->bpf->progs.jitctl_look), 0, tid);
    kernel_run_iterator(iterator);
    if (kind == LOOK_NOW && look->running) {
        LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = look->cpu);
        bpf_prog_test_run_opts(bpf_program__fd(switches->bpf->progs.jitctl_catch), &run);
    }
    return look->copied;
}

bool switches_look(struct switches *switches, pid_t tid, enum look_kind kind)
{
    for (int tries = kind == LOOK_NOW ? MAX_TRIES : 1; tid > 0 && tries > 0; tries--)
        if (look_once(switches, tid, kind))
            return true;
    return false;
}

bool switches_still_waits(const struct switches *switches, const struct wait_details *wait)
{
    struct thread_wait now;
    return bpf_map_lookup_elem(bpf_map__fd(switches->bpf->maps.waits), &wait->key, &now) == 0 &&
           now.since == wait->since;
}

uint64_t switches_dropped(const struct switches *switches)
{
    return ((const volatile struct waits_bpf__bss *)switches->bpf->bss)->dropped;
}

bool switches_overflowed(const struct switches *switches)
{
    return switches->bpf->bss->untracked;
}
