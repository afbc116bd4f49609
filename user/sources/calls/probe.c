// SPDX-License-Identifier: MIT
#include "sources/calls/probe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <math.h>

#include "base/cleanup.h"
#include "isa/isa.h"
#include "sources/calls/breakpoints.h"
#include "sources/kernel.h"
#include "trace.skel.h"

/* What hits may cost a CPU in one go, before the guard holds them to their share. */
#define BURST (20 * MILLISECOND)
#define LONGEST_GAP (10 * MILLISECOND)

enum {
    RING_SIZE = 4 << 20,
    DESCRIBED_THREADS = 4096,
    LOOK_SHARE = 50, /* looking for sleepers takes one part in so many of the time */
};

struct probe {
    struct trace_bpf *bpf;
    volatile struct probe_state *state; /* the program's */
    struct ring *ring;
    struct breakpoint_traits traits;
    struct breakpoint *breakpoints[TRACE_POINTS]; /* those of state->points */
    uint32_t seals;                               /* so far */
    nanos next_look;
    struct probe_options options;
    struct gaps *gaps; /* in place of `breakpoints` */
};

static int program_of(const struct probe *probe)
{
    return bpf_program__fd(probe->bpf->progs.jitctl_trace);
}

static bool load(struct probe *probe, const struct probe_options *options, GError **error)
{
    kernel_quiet_libbpf();
    struct trace_bpf *bpf = probe->bpf = trace_bpf__open();
    if (!bpf)
        return kernel_refused("tracing", errno, error);

    bpf_map__set_max_entries(bpf->maps.ring, RING_SIZE);
    bpf_map__set_max_entries(bpf->maps.threads, DESCRIBED_THREADS);
    bpf_program__set_autoload(bpf->progs.jitctl_sleepers, kernel_iterates_one_thread());
    bpf_program__set_autoattach(bpf->progs.jitctl_sleepers, false);
    bpf->rodata->wake_at = RING_SIZE / 4;
    bpf->rodata->own_pid_namespace = kernel_pid_namespace();
    bpf->rodata->target_pid = (uint32_t)options->pid;
    bpf->rodata->threshold = (uint64_t)options->threshold;
    bpf->rodata->virtuals = options->virtuals;
    bpf->rodata->deoptimiser = options->deoptimiser;
    if (trace_bpf__load(bpf) < 0 || trace_bpf__attach(bpf) < 0 ||
        !(probe->ring = ring_open(bpf_map__fd(bpf->maps.ring), options->latency)))
        return kernel_refused("tracing", errno, error);
    probe->state = &bpf->bss->state;
    return true;
}

static void set_burst(struct probe *probe, nanos burst)
{
    probe->state->credit = (uint64_t)((double)burst / probe->options.max_overhead);
}

bool probe_is_possible(GError **error)
{
    return !isa_host->lacks_breakpoints ||
           fail(error, "cannot time calls: that takes hardware breakpoints, which Linux does not "
                       "offer on this processor; `jitctl record` shows where the time goes");
}

struct probe *probe_open(const struct probe_options *options, GError **error)
{
    if (!probe_is_possible(error))
        return NULL;
    struct probe *probe = g_new0(struct probe, 1);
    probe->options = *options;
    if (!load(probe, options, error) ||
        !breakpoint_probe(program_of(probe), &probe->traits, error)) {
        probe_close(probe);
        return NULL;
    }
    if (options->max_overhead < 1) {
        double factor = 1 / options->max_overhead;
        probe->state->hit_debt = (uint64_t)((double)probe->traits.hit_cost * factor);
        probe->state->debt_factor = (uint64_t)ceil(factor);
    }
    set_burst(probe, BURST);
    return probe;
}

void probe_close(struct probe *probe)
{
    if (!probe)
        return;
    if (probe->state)
        probe_clear(probe);
    ring_close(probe->ring);
    trace_bpf__destroy(probe->bpf);
    g_free(probe);
}

struct ring *probe_ring(const struct probe *probe)
{
    return probe->ring;
}

void probe_describe_thread(struct probe *probe, pid_t inner_tid,
                           const struct thread_description *description)
{
    struct thread_key key = {probe->bpf->rodata->target_pid, (uint32_t)inner_tid};
    bpf_map_update_elem(bpf_map__fd(probe->bpf->maps.threads), &key, description, BPF_ANY);
}

void probe_look_for_sleepers(struct probe *probe)
{
    volatile uint32_t *wanted = &probe->bpf->bss->wants_look;
    int program = bpf_program__fd(probe->bpf->progs.jitctl_sleepers);
    if (!*wanted || program < 0 || clock_now() < probe->next_look)
        return;
    *wanted = false;
    nanos before = thread_cpu_time();
    auto_close int iterator = kernel_iterate(program, (pid_t)probe->bpf->rodata->target_pid, 0);
    kernel_run_iterator(iterator);
    probe->next_look = clock_now() + (thread_cpu_time() - before) * LOOK_SHARE;
}

nanos probe_hit_cost(const struct probe *probe)
{
    return probe->traits.hit_cost;
}

void probe_set_body(struct probe *probe, const struct body_ends *ends, taddr body_word)
{
    probe->state->seal = 0;
    probe->state->body = ends->body.address;
    probe->state->body_end = ends->body.code + ends->body.code_size;
    probe->state->body_word = body_word;
    probe->state->entry = ends->entry;
}

static void remove_point(struct probe *probe, size_t slot)
{
    volatile struct probe_point *point = &probe->state->points[slot];
    if (point->address)
        probe->state->seal = 0;
    point->address = 0;
    point->body = point->role = 0;
    g_clear_pointer(&probe->breakpoints[slot], breakpoint_clear);
}

/* The program learns of a point only once every CPU has it. */
static bool add_point(struct probe *probe, size_t slot, struct probe_point point, GError **error)
{
    probe->breakpoints[slot] =
        breakpoint_set(point.address, program_of(probe), &probe->traits, error);
    if (!probe->breakpoints[slot])
        return false;
    probe->state->points[slot].body = point.body;
    probe->state->points[slot].role = point.role;
    /* Pairs with the program's reading the point only after it has matched the address. */
    __atomic_store_n(&probe->state->points[slot].address, point.address, __ATOMIC_RELEASE);
    return true;
}

/* The index of `wanted` in `points`, or TRACE_POINTS. */
static size_t index_of(const volatile struct probe_point *points, size_t first,
                       struct probe_point wanted)
{
    size_t i = first;
    while (i < TRACE_POINTS &&
           (points[i].address != wanted.address || points[i].body != wanted.body))
        i++;
    return i;
}

static bool add_points(struct probe *probe, const struct trace_plan *plan, size_t from, size_t to,
                       GError **error)
{
    const volatile struct probe_point *points = probe->state->points;
    for (size_t i = from; i < to; i++) {
        struct probe_point point = plan->points[i];
        size_t slot = i == 0 ? 0 : index_of(points, 1, (struct probe_point){0});
        if (point.address && index_of(points, 0, point) == TRACE_POINTS &&
            !add_point(probe, slot, point, error))
            return false;
    }
    return true;
}

bool probe_apply(struct probe *probe, const struct trace_plan *plan, GError **error)
{
    for (size_t slot = 0; slot < TRACE_POINTS; slot++)
        if (index_of(plan->points, 0, probe->state->points[slot]) == TRACE_POINTS)
            remove_point(probe, slot);
    probe->state->by_callers = plan->by_callers;

    /* Exits come before the entry, so that no call that is seen to begin goes unseen to its end. */
    size_t needed = MAX(plan->needed, 1);
    if (!add_points(probe, plan, 1, needed, error) || !add_points(probe, plan, 0, 1, error))
        return false;
    if (add_points(probe, plan, needed, TRACE_POINTS, NULL) && plan->seals && !probe->state->seal)
        probe->state->seal = ++probe->seals;
    return true;
}

bool probe_is_sealed(const struct probe *probe)
{
    return probe->state->seal != 0;
}

/* A little longer than the guard demands, or it would set in all the same. */
nanos probe_gap_length(const struct probe *probe)
{
    nanos threshold = probe->options.threshold;
    nanos affordable = (nanos)probe->state->hit_debt * (TRACE_GAP_HITS + 2);
    nanos length = MAX(MIN(threshold / 7, LONGEST_GAP), affordable);
    return length <= threshold / 2 ? length : 0;
}

struct gaps *probe_leave_gaps(struct probe *probe, const struct target *target,
                              const struct trace_plan *plan)
{
    probe_clear(probe);
    struct gaps_options options = {
        target,
        .program = program_of(probe),
        .slots = bpf_map__fd(probe->bpf->maps.gap_slots),
        .shared = probe->bpf->bss->gaps,
        .period = probe_gap_length(probe),
        .threshold = probe->options.threshold,
    };
    for (size_t i = 0; i < TRACE_POINTS; i++)
        probe->state->points[i] = options.points[i] = plan->points[i];
    set_burst(probe, 2 * BURST); /* the first has just been spent */
    probe->state->in_gaps = true;
    if (!(probe->gaps = gaps_start(&options)))
        probe_clear(probe);
    return probe->gaps;
}

void probe_clear(struct probe *probe)
{
    g_clear_pointer(&probe->gaps, gaps_stop);
    probe->state->in_gaps = false;
    set_burst(probe, BURST);
    for (size_t slot = TRACE_POINTS; slot-- > 0;)
        remove_point(probe, slot);
    probe->state->round++;
    probe->state->paused_at = 0;
}

nanos probe_paused_at(const struct probe *probe)
{
    return (nanos)probe->state->paused_at;
}

bool probe_saw_virtual(const struct probe *probe)
{
    return probe->state->saw_virtual;
}

bool probe_saw_recursion(const struct probe *probe)
{
    return probe->state->saw_recursion;
}

uint64_t probe_strays(const struct probe *probe)
{
    return probe->state->strays;
}

size_t probe_take_callers(struct probe *probe, struct caller_count counts[TRACE_CALLERS])
{
    int map = bpf_map__fd(probe->bpf->maps.callers);
    size_t count = 0;
    for (const taddr *last = NULL;
         count < TRACE_CALLERS && bpf_map_get_next_key(map, last, &counts[count].address) == 0;)
        last = &counts[count++].address;
    for (size_t i = 0; i < count; i++)
        if (bpf_map_lookup_and_delete_elem(map, &counts[i].address, &counts[i].calls))
            counts[i].calls = 0;
    return count;
}

void probe_counts(const struct probe *probe, struct trace_counts *counts)
{
    int cpus = MAX(libbpf_num_possible_cpus(), 1);
    g_autofree struct trace_counts *each = g_new0(struct trace_counts, cpus);
    bpf_map_lookup_elem(bpf_map__fd(probe->bpf->maps.counts), &(uint32_t){0}, each);

    *counts = (struct trace_counts){0};
    for (const struct trace_counts *cpu = each; cpu < each + cpus; cpu++) {
        counts->paid_at = MAX(counts->paid_at, cpu->paid_at);
        counts->longest = MAX(counts->longest, cpu->longest);
        counts->debt += cpu->debt;
        counts->entered += cpu->entered;
        counts->orphans += cpu->orphans;
        counts->timed += cpu->timed;
        counts->slow += cpu->slow;
        counts->slow_from_gaps += cpu->slow_from_gaps;
        counts->lost += cpu->lost;
        counts->total += cpu->total;
        for (size_t i = 0; i < TRACE_BUCKETS; i++)
            counts->buckets[i] += cpu->buckets[i];
    }
}
