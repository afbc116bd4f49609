// SPDX-License-Identifier: MIT
#include "observe/observer.h"

#include "runtime/inspect.h"

enum {
    CACHE_PAGES = 32,
    MOST_DUMPS = 60,        /* in a window */
    MOST_UNMOUNTED = 20000, /* virtual threads in one */
    WINDOW_SLICES = 24,     /* polls that come faster are merged, which bounds the memory */
    READ_METHODS = 8,       /* the hottest of a poll, whose deoptimisations are followed */
};

static const nanos quota_lookup_pause = 30 * SECOND;

static struct slice *slice_new(void)
{
    struct slice *slice = g_new0(struct slice, 1);
    slice->locations = locations_new();
    slice->links = links_new();
    slice->readings = g_array_new(FALSE, FALSE, sizeof(struct trap_reading));
    slice->least_queue[0] = slice->least_queue[1] = INT_MAX;
    return slice;
}

static void slice_free(void *element)
{
    struct slice *slice = element;
    g_hash_table_unref(slice->locations);
    links_free(slice->links);
    g_array_unref(slice->readings);
    g_free(slice);
}

static nanos end_of(const GList *link)
{
    return ((const struct slice *)link->data)->health.time;
}

/* The slice that a poll adds to: the last one, until that is long enough. */
static struct slice *open_slice(struct observer *observer)
{
    const GList *last = observer->slices.tail;
    if (!last || !last->prev ||
        end_of(last) - end_of(last->prev) >= observer->window / WINDOW_SLICES)
        g_queue_push_tail(&observer->slices, slice_new());
    return g_queue_peek_tail(&observer->slices);
}

static void drop_old_slices(struct observer *observer, nanos now)
{
    while (observer->slices.length > 2 &&
           now - end_of(observer->slices.head->next) >= observer->window)
        slice_free(g_queue_pop_head(&observer->slices));
}

/* While the VM unpacks, the stack does not tell whose frame it was. In a storm, it is likely the
 * same method's as in the last sample that did. */
static void add_unpacking(struct observer *observer, nanos time)
{
    locations_add(observer->locations, observer->last_deoptimised, WHOLE_METHOD, AMOUNT_DEOPT,
                  time);
    locations_add(observer->locations, observer->last_deoptimised, WHOLE_METHOD, AMOUNT_METHOD,
                  time);
}

static bool is_patched(struct observer *observer, const struct body *body)
{
    if (!body->counted)
        return false;
    void *patched;
    if (!g_hash_table_lookup_extended(observer->patched_bodies, body, NULL, &patched)) {
        patched = GINT_TO_POINTER(patched_body(observer->patched, body));
        g_hash_table_insert(observer->patched_bodies, g_memdup2(body, sizeof *body), patched);
    }
    return patched;
}

/* A method that gets one body after another of the same kind is losing them. */
static void mark_body(Locations *locations, taddr method, uint32_t id, int tier, bool osr)
{
    if (tier == TIER_TOP)
        locations_add(locations, method, (int)id, osr ? AMOUNT_LOOP_BODY : AMOUNT_BODY, 1);
    else if (tier == TIER_TOP - 1 && !osr)
        locations_add(locations, method, (int)id, AMOUNT_PROFILED_BODY, 1);
}

static void add_method_time(struct observer *observer, const struct observation *observation)
{
    const struct sample *sample = &observation->sample;
    const struct body *body = &observation->body;
    Locations *locations = observer->locations;
    nanos time = sample->value;
    if (observation->deoptimising) {
        locations_add(locations, body->method, WHOLE_METHOD, AMOUNT_DEOPT, time);
        observer->last_deoptimised = body->method;
    } else if ((int)sample->category < TIER_COUNT) {
        locations_add(locations, body->method, WHOLE_METHOD, sample->category, time);
        if (is_patched(observer, body))
            locations_add(locations, body->method, WHOLE_METHOD, AMOUNT_PATCHED, time);
    } else if (sample->category == CATEGORY_NATIVE && observation->java_frame &&
               !observation->java_frame->native_method) {
        locations_add(locations, body->method, WHOLE_METHOD, AMOUNT_RUNTIME, time);
    }
    if (sample->in_counter_site) {
        locations_add(locations, body->method, WHOLE_METHOD, AMOUNT_COUNTERS, time);
        observer->handovers += observer->last_counting != sample->tid;
        observer->last_counting = sample->tid;
    }
    locations_add(locations, body->method, WHOLE_METHOD, AMOUNT_METHOD, time);
    mark_body(locations, body->method, body->id, body->tier, body->osr);
}

static void add_call_note(Locations *locations, const struct call_note *note, nanos time)
{
    if (note->sign)
        locations_add(locations, note->method, (int)note->bci, AMOUNT_SIGNS + note->sign, time);
    if (note->enters)
        locations_add(locations, note->method, (int)note->bci, AMOUNT_DISPATCH, time);
}

void observer_sample_lock(struct observer *observer, const struct sample *sample)
{
    struct holding holding;
    if (!holding_of(sample, &holding))
        return;
    wait_log_add_holding(&observer->waits, &holding);
    holding_clear(&holding);
}

void observer_sample(struct observer *observer, const struct observation *observation)
{
    const struct sample *sample = &observation->sample;
    const struct tiers *tiers = &observer->runtime->ops->tiers;
    nanos time = sample->value;
    totals_add(&observer->samples, sample);
    runqueue_follow(&observer->runqueue, sample->tid);
    census_sample(&observer->census, observation);

    if (observation->unpacking) {
        add_unpacking(observer, time);
        return;
    }
    add_method_time(observer, observation);
    links_sample(observer->links, observation);
    works_sample(observer->links->works, observation, observer->reader, observer->keeps_own_work);
    add_call_note(observer->locations, &observation->call, time);

    /* A baseline compiler uses dispatch stubs even between two types. */
    if (!observation->java_frame || observation->body.tier < tiers->first_optimised)
        return;
    int bci = (int)observation->java_frame->bci;
    locations_add(observer->locations, observation->method, WHOLE_METHOD, AMOUNT_INLINED, time);
    if (observation->in_dispatch_stub)
        locations_add(observer->locations, observation->method, bci, AMOUNT_DISPATCH, time);
    if (observation->deoptimising)
        locations_add(observer->locations, observation->method, bci, AMOUNT_TRAP, time);
}

/* A thread's time since the last poll is put down to the method that it has in hand now. */
static nanos add_compile_time(Locations *locations, const struct compiler *before,
                              const struct compiler *now)
{
    nanos total = 0;
    for (unsigned i = 0; i < now->thread_count; i++) {
        const struct compiler_thread *thread = &now->threads[i];
        const struct compiler_thread *old = compiler_thread_of(before, thread->tid);
        nanos cpu = old ? thread->sched.cpu - old->sched.cpu : 0;
        locations_add(locations, thread->method, WHOLE_METHOD, AMOUNT_COMPILE, cpu);
        locations_add(locations, thread->method, WHOLE_METHOD, AMOUNT_METHOD, cpu);
        total += cpu;
    }
    return total;
}

static bool is_idle(const struct compiler *compiler)
{
    bool idle = compiler->queue <= 0;
    for (unsigned i = 0; i < compiler->thread_count; i++)
        idle &= !compiler->threads[i].task;
    return idle;
}

/* Slow code that runs on while its compiler has nothing to do is not waiting for its turn. */
static void add_neglect(struct observer *observer, const struct health *before,
                        const struct health *now)
{
    bool optimiser = is_idle(&before->optimiser) && is_idle(&now->optimiser);
    bool baseline = now->baseline.thread_count
                        ? is_idle(&before->baseline) && is_idle(&now->baseline)
                        : optimiser;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, observer->locations);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        int64_t *amounts = ((struct location *)key)->amounts;
        amounts[AMOUNT_UNCOMPILED] = baseline ? amounts[TIER_INTERPRETER] : 0;
        for (int tier = now->trivial_tier + 1;
             optimiser && tier < observer->runtime->ops->tiers.first_optimised; tier++)
            amounts[AMOUNT_UNOPTIMISED] += amounts[tier];
    }
}

static void poll_compilers(struct observer *observer, struct slice *slice,
                           const struct health *health)
{
    const struct health *before = observer_health(observer);
    add_neglect(observer, before, health);
    slice->compiler_cpu[0] +=
        add_compile_time(observer->locations, &before->baseline, &health->baseline);
    slice->compiler_cpu[1] +=
        add_compile_time(observer->locations, &before->optimiser, &health->optimiser);
    for (unsigned i = 0; i < health->optimiser.thread_count; i++) {
        const struct compiler_thread *thread = &health->optimiser.threads[i];
        mark_body(observer->locations, thread->method, thread->task, TIER_TOP, thread->osr);
    }
    slice->least_queue[0] = MIN(slice->least_queue[0], health->baseline.queue);
    slice->least_queue[1] = MIN(slice->least_queue[1], health->optimiser.queue);
    slice->health = *health;
    optimiser_judge(&observer->optimiser, health);

    /* The baseline compiler can be starved or stuck in the same ways. */
    struct health as_baseline = {
        .time = health->time, .optimiser = health->baseline, .paused = health->paused};
    optimiser_judge(&observer->baseline, &as_baseline);
}

static void poll_kernel(struct observer *observer, struct slice *slice, bool first)
{
    if (slice->health.time >= observer->next_quota_lookup) {
        g_free(observer->quota_directory);
        observer->quota_directory = quota_directory(observer->runtime->target);
        observer->next_quota_lookup = slice->health.time + quota_lookup_pause;
    }
    slice->quotas = quotas_read(observer->quota_directory);
    slice->idle = sched_idle_time(observer->runtime->target);

    struct runqueue_times times = runqueue_poll(&observer->runqueue, first || !observer->sampled);
    slice->runqueue.cpu += times.cpu;
    slice->runqueue.wait += times.wait;
    slice->runqueue.turns += times.turns;
}

struct trap_reading trap_reading_of(const struct observer *observer,
                                    const struct method_profile *profile, nanos time)
{
    struct trap_reading reading = {time, profile->totals.method, profile->totals.decompiles,
                                   profile->further_traps, 0};
    for (guint i = 0; i < profile->traps->len; i++) {
        const struct trap_total *total = &g_array_index(profile->traps, struct trap_total, i);
        reading.traps += total->count;
        if (g_strcmp0(total->reason, observer->reader->remedies.branch_trap) == 0)
            reading.branch_traps = total->count;
    }
    return reading;
}

const struct trap_reading *observer_traps(const struct observer *observer, taddr method,
                                          bool newest)
{
    for (const GList *link = newest ? observer->slices.tail : g_list_first(observer->slices.head);
         link; link = newest ? link->prev : link->next) {
        GArray *readings = ((const struct slice *)link->data)->readings;
        for (guint i = 0; i < readings->len; i++)
            if (g_array_index(readings, struct trap_reading, i).method == method)
                return &g_array_index(readings, struct trap_reading, i);
    }
    return NULL;
}

/* Two readings a window leave one to compare with, however the window slides. */
static void poll_traps(struct observer *observer, struct slice *slice)
{
    nanos now = slice->health.time;
    g_autoptr(GPtrArray) hottest = locations_top(observer->locations, AMOUNT_METHOD, READ_METHODS);
    memory_cache_flush(observer->memory);
    for (guint i = 0; i < hottest->len; i++) {
        const struct location *location = hottest->pdata[i];
        const struct trap_reading *last = observer_traps(observer, location->method, true);
        if (last && now - last->time < observer->window / 2)
            continue;
        g_autoptr(MethodProfile) profile =
            runtime_traps(observer->runtime, observer->memory, location->method);
        struct trap_reading reading = trap_reading_of(observer, profile, now);
        if (profile->state != PROFILE_UNKNOWN)
            g_array_append_val(slice->readings, reading);
    }
    memory_cache_flush(observer->memory);
}

static void take_samples(struct observer *observer, struct slice *slice)
{
    locations_merge(slice->locations, observer->locations);
    g_hash_table_remove_all(observer->locations);
    links_merge(slice->links, observer->links);
    links_free(observer->links);
    observer->links = links_new();
    totals_merge(&slice->samples, &observer->samples);
    observer->samples = (struct totals){0};
    slice->handovers += observer->handovers;
    observer->handovers = 0;
}

bool observer_poll(struct observer *observer)
{
    struct health health;
    bool first = g_queue_is_empty(&observer->slices);
    bool alive = health_read(observer->reader, &health);
    nanos cpu = target_cpu_time(observer->runtime->target);
    if (!alive || cpu < 0)
        return false;

    struct slice *slice = open_slice(observer);
    slice->cpu = cpu;
    slice->glances = glancer_read(observer->glancer);
    poll_compilers(observer, slice, &health);
    poll_kernel(observer, slice, first);
    memory_watch_poll(&observer->heap, &health);
    bool crowded = slice->runqueue.wait > slice->runqueue.cpu / 4;
    census_poll(&observer->census, observer->reader, &health, crowded, &slice->census,
                slice->locations);
    if (!first && periodic_begin(&observer->dumping, 1)) {
        wait_log_dump(&observer->waits, observer->runtime, observer->most_unmounted,
                      observer->window);
        if (observer->waits.dump)
            party_log_add(&observer->parties, observer->waits.dump, observer->window);
        periodic_end(&observer->dumping);
    }
    patched_refresh(observer->patched);
    g_hash_table_remove_all(observer->patched_bodies);
    poll_traps(observer, slice);
    take_samples(observer, slice);
    drop_old_slices(observer, health.time);
    return true;
}

struct observer *observer_new(const struct runtime *runtime, nanos window, bool sampled)
{
    struct observer *observer = g_new(struct observer, 1);
    *observer = (struct observer){
        .runtime = runtime,
        .window = window,
        .sampled = sampled,
        .dumping = {window / MOST_DUMPS, window / 4, .share = 0.1},
        .most_unmounted = MOST_UNMOUNTED,
        .reader = health_open(runtime),
        .memory = memory_cache_new(runtime_memory(runtime), CACHE_PAGES),
        .runqueue = {runtime->target},
        .locations = locations_new(),
        .links = links_new(),
        .patched = patched_new(runtime),
        .patched_bodies = g_hash_table_new_full(body_hash, body_equal, g_free, NULL),
    };
    memory_watch_init(&observer->heap, runtime, window);
    census_init(&observer->census, &runtime->ops->tiers, window);
    observer->glancer = glancer_start(observer->reader, window);
    observer_poll(observer);
    return observer;
}

void observer_free(struct observer *observer)
{
    if (!observer)
        return;
    glancer_stop(observer->glancer);
    health_close(observer->reader);
    memory_cache_free(observer->memory);
    g_queue_clear_full(&observer->slices, slice_free);
    g_hash_table_unref(observer->locations);
    wait_log_clear(&observer->waits);
    links_free(observer->links);
    party_log_clear(&observer->parties);
    memory_watch_clear(&observer->heap);
    census_clear(&observer->census);
    patched_free(observer->patched);
    g_hash_table_unref(observer->patched_bodies);
    g_free(observer->quota_directory);
    g_free(observer);
}
