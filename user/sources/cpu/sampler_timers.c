// SPDX-License-Identifier: MIT
#include "sources/cpu/sampler_timers.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sample.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "sources/kernel.h"

struct timer {
    int event; /* -1 while the CPU is offline */
    uint64_t ticks_seen;
};

struct timers {
    int program, ticks;
    nanos period, last_mended;
    bool running;
    int count;
    struct timer cpus[];
};

static bool open_timer(struct timers *timers, int cpu)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)timers->period,
    };
    int event = kernel_open_event(attributes, -1, cpu, timers->program);
    timers->cpus[cpu].event = event;
    return event >= 0 && (!timers->running || ioctl(event, PERF_EVENT_IOC_ENABLE, 0) == 0);
}

struct timers *timers_open(int program, int ticks, nanos period, GError **error)
{
    int count = kernel_count_cpus("sampling", 1, error);
    if (!count)
        return NULL;
    struct timers *timers = g_malloc0(sizeof *timers + (size_t)count * sizeof *timers->cpus);
    *timers = (struct timers){.program = program, .ticks = ticks, .period = period};
    while (timers->count < count) {
        if (!open_timer(timers, timers->count++) && errno != ENODEV) {
            kernel_refused("sampling", errno, error);
            timers_close(timers);
            return NULL;
        }
    }
    return timers;
}

void timers_close(struct timers *timers)
{
    for (int cpu = 0; timers && cpu < timers->count; cpu++)
        close_if_open(&timers->cpus[cpu].event);
    g_free(timers);
}

static void control_all(const struct timers *timers, unsigned long request, const void *argument)
{
    for (int cpu = 0; cpu < timers->count; cpu++)
        if (timers->cpus[cpu].event >= 0)
            ioctl(timers->cpus[cpu].event, request, argument);
}

void timers_run(struct timers *timers, bool running)
{
    if (running == timers->running)
        return;
    control_all(timers, running ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, NULL);
    timers->running = running;
    timers->last_mended = clock_now();
}

void timers_set_period(struct timers *timers, nanos period)
{
    timers->period = period;
    control_all(timers, PERF_EVENT_IOC_PERIOD, &period);
}

static struct cpu_ticks *read_ticks(const struct timers *timers)
{
    struct cpu_ticks *ticks = g_new0(struct cpu_ticks, timers->count);
    bpf_map_lookup_elem(timers->ticks, &(uint32_t){0}, ticks);
    return ticks;
}

/* An event does not survive its CPU going offline, even for a moment, and nothing says so but its
 * silence. */
void timers_mend(struct timers *timers, nanos now)
{
    if (!timers->running || now - timers->last_mended < MAX(SECOND, 3 * timers->period))
        return;
    timers->last_mended = now;

    g_autofree struct cpu_ticks *ticks = read_ticks(timers);
    for (int cpu = 0; cpu < timers->count; cpu++) {
        struct timer *timer = &timers->cpus[cpu];
        if (timer->event < 0 || timer->ticks_seen == ticks[cpu].count) {
            close_if_open(&timer->event);
            open_timer(timers, cpu);
        }
        timer->ticks_seen = ticks[cpu].count;
    }
}

nanos timers_spent(const struct timers *timers)
{
    g_autofree struct cpu_ticks *ticks = read_ticks(timers);
    nanos spent = 0;
    for (int cpu = 0; cpu < timers->count; cpu++)
        spent += (nanos)ticks[cpu].spent;
    return spent;
}
