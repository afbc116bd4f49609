#include "sources/calls/trace_watch.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <math.h>

#include "sources/calls/breakpoints.h"
#include "sources/kernel.h"
#include "trace.skel.h"

/* What hits may cost a CPU in one go, before the guard holds them to their share. */
#define BURST (20 * MILLISECOND)

enum {
    RING_SIZE = 4 << 20
};

struct watcher {
    struct trace_bpf *bpf;
    volatile struct watch *watch; /* the program's */
    struct ring *ring;
    struct breakpoint_traits traits;
    struct breakpoint *breakpoints[TRACE_POINTS]; /* those of watch->points */
    uint32_t seals;                               /* so far */
};

static int program_of(const struct watcher *watcher)
{
    return bpf_program__fd(watcher->bpf->progs.jitctl_trace);
}

static bool load(struct watcher *watcher, const struct watch_options *options, GError **error)
{
    kernel_quiet_libbpf();
    struct trace_bpf *bpf = watcher->bpf = trace_bpf__open();
    if (!bpf)
        return kernel_refused("tracing", errno, error);

    bpf_map__set_max_entries(bpf->maps.ring, RING_SIZE);
    bpf_map__set_max_entries(bpf->maps.threads, 1);
    bpf->rodata->wake_at = RING_SIZE / 4;
    bpf->rodata->own_pid_namespace = kernel_pid_namespace();
    bpf->rodata->target_pid = (uint32_t)options->pid;
    bpf->rodata->threshold = (uint64_t)options->threshold;
    bpf->rodata->virtuals = options->virtuals;
    bpf->rodata->deoptimiser = options->deoptimiser;
    if (trace_bpf__load(bpf) < 0 || trace_bpf__attach(bpf) < 0 ||
        !(watcher->ring = ring_open(bpf_map__fd(bpf->maps.ring), options->latency)))
        return kernel_refused("tracing", errno, error);
    watcher->watch = &bpf->bss->watch;
    return true;
}

struct watcher *watcher_open(const struct watch_options *options, GError **error)
{
    struct watcher *watcher = g_new0(struct watcher, 1);
    if (!load(watcher, options, error) ||
        !breakpoint_probe(program_of(watcher), &watcher->traits, error)) {
        watcher_close(watcher);
        return NULL;
    }
    if (options->max_overhead < 1) {
        double factor = 1 / options->max_overhead;
        watcher->watch->hit_debt = (uint64_t)((double)watcher->traits.hit_cost * factor);
        watcher->watch->debt_factor = (uint64_t)ceil(factor);
        watcher->watch->credit = (uint64_t)(BURST * factor);
    }
    return watcher;
}

void watcher_close(struct watcher *watcher)
{
    if (!watcher)
        return;
    if (watcher->watch)
        watcher_clear(watcher);
    ring_close(watcher->ring);
    trace_bpf__destroy(watcher->bpf);
    g_free(watcher);
}

struct ring *watcher_ring(const struct watcher *watcher)
{
    return watcher->ring;
}

nanos watcher_hit_cost(const struct watcher *watcher)
{
    return watcher->traits.hit_cost;
}

void watcher_set_body(struct watcher *watcher, const struct body_ends *ends, taddr body_word)
{
    watcher->watch->seal = 0;
    watcher->watch->body = ends->body.address;
    watcher->watch->body_end = ends->body.code + ends->body.code_size;
    watcher->watch->body_word = body_word;
    watcher->watch->entry = ends->entry;
}

static void remove_point(struct watcher *watcher, size_t slot)
{
    volatile struct watch_point *point = &watcher->watch->points[slot];
    if (point->address)
        watcher->watch->seal = 0;
    point->address = 0;
    point->body = point->role = 0;
    g_clear_pointer(&watcher->breakpoints[slot], breakpoint_clear);
}

/* The program learns of a point only once every CPU has it. */
static bool add_point(struct watcher *watcher, size_t slot, struct watch_point point,
                      GError **error)
{
    watcher->breakpoints[slot] =
        breakpoint_set(point.address, program_of(watcher), &watcher->traits, error);
    if (!watcher->breakpoints[slot])
        return false;
    watcher->watch->points[slot].body = point.body;
    watcher->watch->points[slot].role = point.role;
    /* Pairs with the program's reading the point only after it has matched the address. */
    __atomic_store_n(&watcher->watch->points[slot].address, point.address, __ATOMIC_RELEASE);
    return true;
}

/* The index of `wanted` in `points`, or TRACE_POINTS. */
static size_t index_of(const volatile struct watch_point *points, size_t first,
                       struct watch_point wanted)
{
    size_t i = first;
    while (i < TRACE_POINTS &&
           (points[i].address != wanted.address || points[i].body != wanted.body))
        i++;
    return i;
}

static bool add_points(struct watcher *watcher, const struct trace_plan *plan, size_t from,
                       size_t to, GError **error)
{
    const volatile struct watch_point *points = watcher->watch->points;
    for (size_t i = from; i < to; i++) {
        struct watch_point point = plan->points[i];
        size_t slot = i == 0 ? 0 : index_of(points, 1, (struct watch_point){0});
        if (point.address && index_of(points, 0, point) == TRACE_POINTS &&
            !add_point(watcher, slot, point, error))
            return false;
    }
    return true;
}

bool watcher_apply(struct watcher *watcher, const struct trace_plan *plan, GError **error)
{
    for (size_t slot = 0; slot < TRACE_POINTS; slot++)
        if (index_of(plan->points, 0, watcher->watch->points[slot]) == TRACE_POINTS)
            remove_point(watcher, slot);
    watcher->watch->by_callers = plan->by_callers;

    /* Exits come before the entry, so that no call that is seen to begin goes unseen to its end. */
    size_t needed = MAX(plan->needed, 1);
    if (!add_points(watcher, plan, 1, needed, error) || !add_points(watcher, plan, 0, 1, error))
        return false;
    if (add_points(watcher, plan, needed, TRACE_POINTS, NULL) && plan->seals &&
        !watcher->watch->seal)
        watcher->watch->seal = ++watcher->seals;
    return true;
}

bool watcher_is_sealed(const struct watcher *watcher)
{
    return watcher->watch->seal != 0;
}

void watcher_clear(struct watcher *watcher)
{
    for (size_t slot = TRACE_POINTS; slot-- > 0;)
        remove_point(watcher, slot);
    watcher->watch->round++;
    watcher->watch->paused_at = 0;
}

nanos watcher_paused_at(const struct watcher *watcher)
{
    return (nanos)watcher->watch->paused_at;
}

bool watcher_saw_virtual(const struct watcher *watcher)
{
    return watcher->watch->saw_virtual;
}

uint64_t watcher_strays(const struct watcher *watcher)
{
    return watcher->watch->strays;
}

size_t watcher_take_callers(struct watcher *watcher, struct caller_count counts[TRACE_CALLERS])
{
    int map = bpf_map__fd(watcher->bpf->maps.callers);
    size_t count = 0;
    for (const taddr *last = NULL;
         count < TRACE_CALLERS && bpf_map_get_next_key(map, last, &counts[count].address) == 0;)
        last = &counts[count++].address;
    for (size_t i = 0; i < count; i++)
        if (bpf_map_lookup_and_delete_elem(map, &counts[i].address, &counts[i].calls))
            counts[i].calls = 0;
    return count;
}

void watcher_counts(const struct watcher *watcher, struct trace_counts *counts)
{
    int cpus = MAX(libbpf_num_possible_cpus(), 1);
    g_autofree struct trace_counts *each = g_new0(struct trace_counts, cpus);
    bpf_map_lookup_elem(bpf_map__fd(watcher->bpf->maps.counts), &(uint32_t){0}, each);

    *counts = (struct trace_counts){0};
    for (const struct trace_counts *cpu = each; cpu < each + cpus; cpu++) {
        counts->paid_at = MAX(counts->paid_at, cpu->paid_at);
        counts->longest = MAX(counts->longest, cpu->longest);
        counts->debt += cpu->debt;
        counts->entered += cpu->entered;
        counts->orphans += cpu->orphans;
        counts->timed += cpu->timed;
        counts->slow += cpu->slow;
        counts->lost += cpu->lost;
        counts->total += cpu->total;
        for (size_t i = 0; i < TRACE_BUCKETS; i++)
            counts->buckets[i] += cpu->buckets[i];
    }
}
