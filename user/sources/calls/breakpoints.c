// SPDX-License-Identifier: MIT
#include "sources/calls/breakpoints.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "sources/kernel.h"

enum {
    PROBE_HITS = 101,
    TOO_MANY_HITS = 2 * PROBE_HITS,
};

struct breakpoint {
    int count;
    int events[];
};

static struct perf_event_attr attributes_of(uint32_t type, taddr address)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .bp_type = type,
        .bp_addr = address,
        .bp_len = sizeof(long),
        .sample_period = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
}

/* The kernel switches it off after `overflows` of them, unless that is 0. */
static void enable(int event, int overflows)
{
    if (overflows)
        ioctl(event, PERF_EVENT_IOC_REFRESH, overflows);
    else
        ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
}

static bool no_registers(GError **error)
{
    return fail(error, "this machine has no debug registers that work, which tracing needs; if it "
                       "is virtual, its hypervisor hides them. `jitctl record` works without");
}

static bool refused(int code, GError **error)
{
    if (code == ENOSPC)
        return fail_as(error, ERROR_BUSY,
                       "too many of the CPUs' debug registers are in use; end the other `jitctl "
                       "trace`, a `record -e alloc` of JDK 8, or the debugger or perf that has "
                       "hardware breakpoints set");
    if (code == ENOENT || code == EOPNOTSUPP || code == ENODEV)
        return no_registers(error);
    return kernel_refused("tracing", code, error);
}

static __attribute__((noinline)) void probed_function(void)
{
    __asm__ volatile("");
}

static int by_value(const void *a, const void *b)
{
    return (*(const nanos *)a > *(const nanos *)b) - (*(const nanos *)a < *(const nanos *)b);
}

/* Returns the hits that the kernel counted, or -1 with errno set. */
static int64_t hit_self(int program, struct breakpoint_traits *traits)
{
    void (*volatile function)(void) = probed_function;
    auto_close int event =
        kernel_open_event(attributes_of(HW_BREAKPOINT_X, (taddr)function), 0, -1, program);
    if (event < 0)
        return -1;
    enable(event, traits->self_disabling ? 1 : TOO_MANY_HITS);

    nanos costs[PROBE_HITS];
    for (size_t i = 0; i < PROBE_HITS; i++) {
        nanos before = clock_now();
        function();
        costs[i] = clock_now() - before;
    }
    qsort(costs, PROBE_HITS, sizeof *costs, by_value);
    traits->hit_cost = costs[PROBE_HITS / 2];

    int64_t hits;
    return read(event, &hits, sizeof hits) == sizeof hits ? hits : 0;
}

bool breakpoint_probe(int program, struct breakpoint_traits *traits, GError **error)
{
    /* Older kernels count each hit against the limit, whatever the program returns. */
    traits->self_disabling = program >= 0;
    int64_t hits = hit_self(program, traits);
    if (hits > 0 && hits < PROBE_HITS) {
        traits->self_disabling = false;
        hits = hit_self(program, traits);
    }
    if (hits < 0)
        return refused(errno, error);
    /* Some AArch64 kernels leave it to a BPF program to step over a breakpoint, which it cannot. */
    if (hits >= TOO_MANY_HITS)
        return fail(error, "this kernel would hold a thread at a breakpoint for good; update it, "
                           "or use `jitctl record`");
    return hits >= PROBE_HITS || no_registers(error);
}

static struct breakpoint *reserve(uint32_t type, taddr address, int program, GError **error)
{
    int cpus = kernel_count_cpus("tracing", TRACE_POINTS, error);
    if (!cpus)
        return NULL;
    struct breakpoint *breakpoint = g_malloc0(sizeof *breakpoint + (size_t)cpus * sizeof(int));
    for (int cpu = 0; cpu < cpus; cpu++) {
        int event = kernel_open_event(attributes_of(type, address), -1, cpu, program);
        if (event >= 0) {
            breakpoint->events[breakpoint->count++] = event;
        } else if (errno != ENODEV) {
            refused(errno, error);
            breakpoint_clear(breakpoint);
            return NULL;
        }
    }
    return breakpoint;
}

void breakpoint_enable(const struct breakpoint *breakpoint, const struct breakpoint_traits *traits)
{
    for (int i = 0; breakpoint && i < breakpoint->count; i++)
        enable(breakpoint->events[i], traits->self_disabling);
}

struct breakpoint *breakpoint_set(taddr address, int program,
                                  const struct breakpoint_traits *traits, GError **error)
{
    struct breakpoint *breakpoint = reserve(HW_BREAKPOINT_X, address, program, error);
    breakpoint_enable(breakpoint, traits);
    return breakpoint;
}

struct breakpoint *breakpoint_watch(taddr address, int program, GError **error)
{
    return reserve(HW_BREAKPOINT_W, address, program, error);
}

struct breakpoint *breakpoint_group(pid_t tid, const struct probe_point points[TRACE_POINTS],
                                    int program)
{
    struct breakpoint *group = g_malloc0(sizeof *group + TRACE_POINTS * sizeof(int));
    for (size_t i = 0; i < TRACE_POINTS && points[i].address; i++) {
        int event = kernel_open_member(attributes_of(HW_BREAKPOINT_X, points[i].address), tid, -1,
                                       program, i ? group->events[0] : -1);
        if (event < 0) {
            int cause = errno;
            breakpoint_clear(group);
            errno = cause;
            return NULL;
        }
        group->events[group->count++] = event;
    }
    ioctl(group->events[0], PERF_EVENT_IOC_REFRESH, 1);
    return group;
}

void breakpoint_clear(struct breakpoint *breakpoint)
{
    /* A group's leader goes last, or the others would go on alone. */
    for (int i = breakpoint ? breakpoint->count : 0; i-- > 0;)
        close(breakpoint->events[i]);
    g_free(breakpoint);
}
