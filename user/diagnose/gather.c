// SPDX-License-Identifier: MIT
#include "diagnose/gather.h"

#include <sched.h>

#include "runtime/repair.h"
#include "runtime/sites.h"
#include "target/cgroup.h"

static const struct slice *slice_of(const GList *link)
{
    return link->data;
}

static int64_t rise(int64_t from, int64_t to)
{
    return from == HEALTH_UNKNOWN || to == HEALTH_UNKNOWN ? HEALTH_UNKNOWN : MAX(to - from, 0);
}

static struct vm_totals totals_rise(const struct vm_totals *from, const struct vm_totals *to)
{
    return (struct vm_totals){
        .compilations = rise(from->compilations, to->compilations),
        .failed_compilations = rise(from->failed_compilations, to->failed_compilations),
        .safepoints = rise(from->safepoints, to->safepoints),
        .safepoint_time = rise(from->safepoint_time, to->safepoint_time),
        .safepoint_sync_time = rise(from->safepoint_sync_time, to->safepoint_sync_time),
        .collections = rise(from->collections, to->collections),
        .collection_time = rise(from->collection_time, to->collection_time),
    };
}

static void summarise_quota(const struct quotas *from, const struct quotas *to,
                            struct evidence *evidence)
{
    evidence->quota_known = to->known;
    evidence->quotas_above_known = to->complete;
    for (unsigned i = 0; i < to->count; i++) {
        /* A quota that was set meanwhile, or a move to another cgroup, leaves nothing to compare.
         */
        const struct quota *now = &to->levels[i];
        bool comparable = from->count == to->count && from->levels[i].periods <= now->periods &&
                          from->levels[i].throttled_periods <= now->throttled_periods;
        const struct quota *before = comparable ? &from->levels[i] : now;
        struct quota quota = {now->cpus, now->periods - before->periods,
                              now->throttled_periods - before->throttled_periods,
                              now->throttled_time - before->throttled_time};
        if (i == 0 || quota.throttled_periods > evidence->quota.throttled_periods)
            evidence->quota = quota;
    }
}

static void summarise_process(const struct target *target, struct evidence *evidence)
{
    evidence->uptime = target_age(target);
    cpu_set_t allowed;
    evidence->cpus = sched_getaffinity(target->pid, sizeof allowed, &allowed) == 0
                         ? (unsigned)CPU_COUNT(&allowed)
                         : g_get_num_processors();
    struct sched leader = {0};
    sched_read(target, target->pid, &leader);
    evidence->waits_known = leader.wait_known;
    /* A tracer may be holding it for only an instant, as jitctl itself does. */
    if (leader.stopped && !leader.traced)
        evidence->stopped = STOPPED_BY_SIGNAL;
    else if (leader.traced && evidence_idle(evidence))
        evidence->stopped = STOPPED_BY_DEBUGGER;
    else if (cgroup_frozen(target))
        evidence->stopped = STOPPED_BY_FREEZER;
}

static const struct compiler *compiler_of(const GList *link, int which)
{
    return which ? &slice_of(link)->health.optimiser : &slice_of(link)->health.baseline;
}

static nanos task_age(const struct observer *observer, int which,
                      const struct compiler_thread *thread)
{
    nanos since = observer_health(observer)->time;
    for (const GList *link = observer->slices.tail; link; link = link->prev) {
        const struct compiler_thread *then =
            compiler_thread_of(compiler_of(link, which), thread->tid);
        if (!then || then->task != thread->task)
            break;
        since = slice_of(link)->health.time;
    }
    return observer_health(observer)->time - since;
}

static void summarise_compiler(struct observer *observer, int which, struct compiler_evidence *to)
{
    const struct optimiser_history *history = which ? &observer->optimiser : &observer->baseline;
    const struct compiler *last = compiler_of(observer->slices.tail, which);
    *to = (struct compiler_evidence){
        .present = last->thread_count > 0,
        .tid = last->threads[0].tid,
        .low_priority = last->threads[0].sched.low_priority,
        .threads = last->thread_count,
        .starved = history->verdict.state == OPTIMISER_STARVED,
        .first_queue = compiler_of(observer->slices.head, which)->queue,
        .last_queue = last->queue,
    };
    to->least_queue = to->first_queue;
    for (const GList *link = observer->slices.head->next; link; link = link->next) {
        to->cpu += slice_of(link)->compiler_cpu[which];
        to->least_queue = MIN(to->least_queue, slice_of(link)->least_queue[which]);
    }

    const struct compiler_thread *oldest = NULL;
    for (unsigned i = 0; i < last->thread_count; i++) {
        if (last->threads[i].task && (!oldest || history->task_times[i] > to->task_time)) {
            oldest = &last->threads[i];
            to->task_time = history->task_times[i];
        }
    }
    if (oldest) {
        to->task_method = gather_name(observer, oldest->method);
        to->task_age = task_age(observer, which, oldest);
    }
}

static nanos collecting_in(const GList *link)
{
    return MAX(rise(slice_of(link->prev)->health.totals.collection_time,
                    slice_of(link)->health.totals.collection_time),
               0);
}

/* Each slice's time in collections is put down to the last cause in it. */
static nanos collecting_for(const struct observer *observer, const char *cause)
{
    nanos time = 0;
    for (const GList *link = observer->slices.head->next; link; link = link->next)
        if (g_str_equal(slice_of(link)->health.heap.cause, cause))
            time += collecting_in(link);
    return time;
}

static void summarise_heap(const struct observer *observer, struct evidence *evidence)
{
    struct heap *heap = &evidence->heap;
    *heap = (struct heap){.used = evidence->health.heap.used,
                          .limit = evidence->health.heap.limit,
                          .eden_limit = evidence->health.heap.eden_limit};
    for (const GList *link = observer->slices.head; link; link = link->next) {
        const struct heap *then = &slice_of(link)->health.heap;
        heap->used = MIN(heap->used, then->used);
        if (then->live != HEALTH_UNKNOWN && link->prev && collecting_in(link) > 0)
            heap->used = MIN(heap->used, then->live);
        if (collecting_for(observer, then->cause) >= evidence->rise.collection_time / 3 * 2) {
            g_strlcpy(heap->cause, then->cause, sizeof heap->cause);
            heap->cause_kind = then->cause_kind;
        }
    }
    /* A full heap is collected under several names. */
    nanos allocating = 0;
    for (const GList *link = observer->slices.head->next; link; link = link->next)
        if (slice_of(link)->health.heap.cause_kind == CAUSE_ALLOCATION ||
            slice_of(link)->health.heap.cause_kind == CAUSE_CRITICAL)
            allocating += collecting_in(link);
    if (heap->cause_kind != CAUSE_CRITICAL && allocating > 0 &&
        allocating >= evidence->rise.collection_time / 3 * 2)
        heap->cause_kind = CAUSE_ALLOCATION;
}

/* The slow time in `later` of the methods that have optimised time in `earlier`. */
static nanos relapsed_time(const struct evidence *evidence, Locations *earlier, Locations *later)
{
    nanos time = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, later);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const struct location *location = key;
        if (locations_get(earlier, location->method, location->bci, TIER_TOP) > 0)
            time += unoptimised_time(evidence, location->amounts);
    }
    return time;
}

static struct census_totals add_slices(const struct observer *observer, struct evidence *evidence,
                                       Locations *locations)
{
    struct census_totals census = {0};
    for (const GList *link = observer->slices.head->next; link; link = link->next) {
        const struct slice *slice = slice_of(link);
        evidence->relapsed_time += relapsed_time(evidence, locations, slice->locations);
        locations_merge(locations, slice->locations);
        totals_merge(&evidence->samples, &slice->samples);
        if (evidence->health.time - slice->health.time >= evidence->length / 2)
            evidence->early = evidence->samples;
        evidence->handovers += slice->handovers;
        evidence->thread_cpu += slice->runqueue.cpu;
        evidence->thread_turns += slice->runqueue.turns;
        evidence->thread_wait += slice->runqueue.wait;
        census_totals_merge(&census, &slice->census);
    }
    evidence->patched_time = locations_sum(locations, AMOUNT_PATCHED);
    evidence->deopt_time = locations_sum(locations, AMOUNT_DEOPT);
    evidence->runtime_time = locations_sum(locations, AMOUNT_RUNTIME);
    return census;
}

static void summarise_threads(const struct census_taker *taker, const struct census_totals *census,
                              struct evidence *evidence)
{
    evidence->open_pause = taker->open_pause;
    evidence->open_pause_waits = taker->late || evidence->health.phase == PAUSE_REACHING;
    evidence->censuses = census->censuses;
    evidence->stalled_allocating = (double)census->allocating / MAX(census->censuses, 1);
    evidence->stalled = (double)census->stalled / MAX(census->censuses, 1);
}

/* Whether the collector was at work for the last `length`. */
static bool is_collecting(const struct observer *observer, nanos length)
{
    nanos start = observer_health(observer)->time - length, time = 0;
    for (const GList *link = observer->slices.tail;
         link != observer->slices.head && slice_of(link)->health.time > start; link = link->prev)
        time += slice_of(link)->samples.category_time[CATEGORY_GC];
    return length > 0 && time >= length / 2;
}

struct evidence *gather_evidence(struct observer *observer)
{
    struct evidence *evidence = evidence_new();
    evidence->pid = observer->runtime->target->pid;
    evidence->remedies = observer->reader->remedies;
    evidence->tiers = observer->runtime->ops->tiers;
    evidence->throws_by_name = observer->runtime->ops->throwing != NULL;
    if (g_queue_is_empty(&observer->slices))
        return evidence;

    const struct slice *first = slice_of(observer->slices.head);
    const struct slice *last = slice_of(observer->slices.tail);
    evidence->length = last->health.time - first->health.time;
    evidence->cpu = last->cpu - first->cpu;
    evidence->idle = rise(first->idle, last->idle);
    evidence->sampled = observer->sampled;
    evidence->health = last->health;
    evidence->rise = totals_rise(&first->health.totals, &last->health.totals);
    evidence->glances = glances_since(&last->glances, &first->glances);
    evidence->new_full_events = rise(first->health.code.times_full, last->health.code.times_full);
    evidence->verdict = observer->optimiser.verdict;
    if (first->health.code.free != HEALTH_UNKNOWN && last->health.code.free != HEALTH_UNKNOWN)
        evidence->code_growth = first->health.code.free - last->health.code.free;
    evidence->may_repair = runtime_may_repair(observer->runtime, NULL);
    evidence->may_patch = runtime_may_patch(observer->runtime, NULL);
    evidence->sites_known = runtime_knows(observer->runtime, PART_SITES, NULL);
    evidence->has_edits = patched_any(observer->patched);
    evidence->memory = observer->heap.use;
    party_log_sum(&observer->parties, evidence->parties);
    summarise_heap(observer, evidence);
    summarise_quota(&first->quotas, &last->quotas, evidence);
    summarise_process(observer->runtime->target, evidence);

    memory_cache_flush(observer->memory);
    summarise_compiler(observer, 0, &evidence->baseline);
    summarise_compiler(observer, 1, &evidence->optimiser);

    g_autoptr(GHashTable) locations = locations_new();
    struct census_totals census = add_slices(observer, evidence, locations);
    waits_free(evidence->waits);
    evidence->waits = wait_log_sum(&observer->waits);
    summarise_threads(&observer->census, &census, evidence);
    evidence->open_pause_collects = is_collecting(observer, evidence->open_pause);
    gather_methods(observer, locations, &census, evidence);
    gather_links(observer, locations, evidence);
    gather_work(observer, evidence);
    memory_cache_flush(observer->memory);
    return evidence;
}

/* A copy of the observer shares all that it points to, and its lists start later. */
struct evidence *gather_recent_evidence(struct observer *observer, nanos length)
{
    struct observer recent = *observer;
    GQueue *slices = &recent.slices, *rounds = &recent.waits.rounds;
    nanos start = observer_health(observer)->time - length;
    for (; slices->length > 2 && slice_of(slices->head->next)->health.time <= start;
         slices->length--)
        slices->head = slices->head->next;
    for (; rounds->length > 0 && ((const struct waits *)rounds->head->data)->time < start;
         rounds->length--)
        rounds->head = rounds->head->next;
    return gather_evidence(&recent);
}
