// SPDX-License-Identifier: MIT
#include "sources/profiler.h"

#include "base/log.h"
#include "sources/kernel.h"
#include "sources/ksyms.h"
#include "sources/table.h"
#include "sources/waits/pace.h"
#include "unwind/unwinder.h"

struct source {
    const struct source_ops *ops;
    void *state;
};

struct profiler {
    struct source_host host;                  /* first, so that it leads to the rest */
    struct source sources[MEASURE_COUNT + 1]; /* up to one without `ops` */
    nanos clock_cost;                         /* in this drain */
    GHashTable *unwinders;                    /* by pid */
    struct process_tree *tree;                /* in their place, for a command */
};

static struct profiler *profiler_of(struct source_host *host)
{
    return (struct profiler *)host;
}

static const struct observation *unwind(struct profiler *profiler, const struct raw_sample *raw)
{
    if (profiler->tree)
        return process_tree_observe(profiler->tree, raw);
    struct unwinder *unwinder = g_hash_table_lookup(profiler->unwinders, GINT_TO_POINTER(raw->pid));
    if (!unwinder)
        return NULL;
    return profiler->host.options.detail == DETAIL_BODY ? unwinder_locate(unwinder, raw)
                                                        : unwinder_observe(unwinder, raw);
}

static const struct observation *observe(struct source_host *host, const struct raw_sample *raw)
{
    const struct observation *seen = unwind(profiler_of(host), raw);
    if (seen && seen->description && host->options.detail == DETAIL_STACK)
        sampler_describe_thread(host->sampler, raw->pid, raw->inner_tid, seen->description);
    return seen;
}

static const struct runtime *runtime_of(struct source_host *host, pid_t pid)
{
    const struct profiler *profiler = profiler_of(host);
    if (profiler->tree)
        return process_tree_runtime(profiler->tree, pid);
    struct unwinder *unwinder = g_hash_table_lookup(profiler->unwinders, GINT_TO_POINTER(pid));
    return unwinder ? unwinder_runtime(unwinder) : NULL;
}

/* The CPU time of this thread, if anybody asks what ticks cost. */
static nanos cost_so_far(const struct profiler *profiler)
{
    return profiler->host.options.tick_share > 0 ? thread_cpu_time() : 0;
}

static void on_clock(struct profiler *profiler, const struct raw_sample *raw)
{
    nanos before = cost_so_far(profiler);
    const struct observation *seen = observe(&profiler->host, raw);
    for (struct source *source = profiler->sources; seen && source->ops; source++)
        if (source->ops->clock)
            source->ops->clock(&profiler->host, seen);
    profiler->clock_cost += cost_so_far(profiler) - before;
}

static void on_sample(const struct raw_sample *raw, void *context)
{
    struct profiler *profiler = context;
    if (!(raw->flags & SAMPLE_NOT_OF_CLOCK))
        on_clock(profiler, raw);
    for (struct source *source = profiler->sources; source->ops; source++)
        if (raw->flags & source->ops->marks)
            source->ops->take(source->state, raw);
}

static void on_lost(const struct loss *of_clock, void *context)
{
    const struct source_host *host = &((struct profiler *)context)->host;
    struct loss loss = *of_clock;
    for (loss.measure = 0; host->handlers->loss && loss.measure < MEASURE_COUNT; loss.measure++)
        if (source_wants(host, loss.measure) && sources[loss.measure].uses_cpu_clock)
            host->handlers->loss(&loss, host->handlers->context);
}

static size_t drain_sampler(struct profiler *profiler)
{
    return sampler_drain(profiler->host.sampler,
                         &(struct sampler_handlers){on_sample, on_lost, profiler});
}

static void drain(struct source_host *host)
{
    drain_sampler(profiler_of(host));
}

/* The buffer is drained on each tick, and between them if they are far apart; or on every few. */
static void set_period(struct source_host *host, nanos period)
{
    const nanos least = MILLISECOND, most = MAX(host->options.latency, 100 * MILLISECOND);
    nanos last_tick = host->period ? clock_now() / host->period * host->period : 0;
    period = pace_align(pace_odd(period, ODDITY_OF_TICKS), last_tick);
    nanos parts = (period + most - 1) / most;
    host->period = period -= period % parts;
    sampler_set_latency(host->sampler,
                        period < least / 2 ? least / period * period : period / parts);
}

static struct sampler_options sampling_of(const struct profiler_options *options)
{
    struct sampler_options sampling = {
        .interval = options->interval,
        .mode = options->detail == DETAIL_STACK ? SAMPLER_STACKS : SAMPLER_REGISTERS,
        .latency = options->latency,
        .follow = options->of_command,
        .is_shared = options->measures != MEASURE_BIT(MEASURE_CPU) && options->tick_share == 0 &&
                     !options->alloc_on_demand,
        .no_clock = true,
        .needs_bpf = sources_tick(options->measures) ||
                     (options->measures & MEASURE_BIT(MEASURE_ALLOC) && !options->alloc_on_demand),
    };
    for (enum measure i = 0; i < MEASURE_COUNT; i++)
        if (options->measures & MEASURE_BIT(i) && sources[i].uses_cpu_clock)
            sampling.no_clock = false;
    if (sources_tick(options->measures) && options->tick_share == 0)
        sampling.interval.period = pace_odd(options->interval.period, ODDITY_OF_CLOCK);
    return sampling;
}

static bool open_source(struct profiler *profiler, const struct source_ops *ops, GError **error)
{
    struct source *source = profiler->sources;
    for (; source->ops; source++)
        if (source->ops == ops)
            return true;
    if (ops->open && !(source->state = ops->open(&profiler->host, error)))
        return false;
    source->ops = ops;
    return true;
}

struct profiler *profiler_open(const struct profiler_options *options, GError **error)
{
    struct source_host host = {*options, .set_period = set_period, .observe = observe,
                               .runtime = runtime_of, .drain = drain};
    host.options.measures = options->measures ?: MEASURE_BIT(MEASURE_CPU);
    if (sources_tick(host.options.measures) && !kernel_iterates_one_thread()) {
        g_set_error(
            error, JITCTL_ERROR, ERROR_FAILED,
            "cannot sample waiting threads: this kernel is too old; use Linux 6.1 or later");
        return NULL;
    }
    struct sampler_options sampling = sampling_of(&host.options);
    if (!(host.sampler = sampler_open(&sampling, error)))
        return NULL;
    if (sources_tick(host.options.measures))
        set_period(&host, options->tick_share > 0 ? PACE_FASTEST : options->interval.period);
    if (options->detail == DETAIL_STACK)
        ksyms_load();
    g_autoptr(Profiler) profiler = g_new(struct profiler, 1);
    *profiler = (struct profiler){
        .host = host,
        .unwinders = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)unwinder_free),
    };
    for (enum measure i = 0; i < MEASURE_COUNT; i++)
        if (source_wants(&host, i) && !open_source(profiler, sources[i].ops, error))
            return NULL;
    return g_steal_pointer(&profiler);
}

void profiler_close(struct profiler *profiler)
{
    if (!profiler)
        return;
    for (struct source *source = profiler->sources; source->ops; source++) {
        if (source->ops->close)
            source->ops->close(source->state);
    }
    g_hash_table_unref(profiler->unwinders);
    process_tree_free(profiler->tree);
    sampler_close(profiler->host.sampler);
    g_free(profiler);
}

static struct unwinder_options unwinding_of(const struct profiler *profiler)
{
    return (struct unwinder_options){
        .cache_size = profiler->host.options.cache_size,
        .no_counter_sites = profiler->host.options.no_counter_sites,
        .recheck = 10 * profiler->host.options.latency,
    };
}

static bool add_to_sources(struct profiler *profiler, const struct runtime *runtime, GError **error)
{
    for (struct source *source = profiler->sources; source->ops; source++) {
        if (source->ops->add && !source->ops->add(source->state, runtime, error))
            return false;
    }
    return true;
}

static void add_of_command(const struct runtime *runtime, void *profiler)
{
    g_autoptr(GError) error = NULL;
    if (!add_to_sources(profiler, runtime, &error) && !error_is(error, ERROR_GONE))
        log_warning("%s", error->message);
}

static void remove_from_sources(pid_t pid, void *context)
{
    struct profiler *profiler = context;
    for (struct source *source = profiler->sources; source->ops; source++) {
        if (source->ops->remove)
            source->ops->remove(source->state, pid);
    }
}

bool profiler_add(struct profiler *profiler, const struct runtime *runtime, GError **error)
{
    struct unwinder_options options = unwinding_of(profiler);
    g_autoptr(Unwinder) unwinder = unwinder_new(runtime->target, &options);
    pid_t pid = runtime->target->pid;
    if (!unwinder_set_runtime(unwinder, runtime, error))
        return false;
    if (profiler->host.options.detail == DETAIL_STACK)
        sampler_describe_threads(profiler->host.sampler, pid, unwinder_threads(unwinder));
    if (!sampler_add(profiler->host.sampler, runtime->target, error))
        return false;
    g_hash_table_insert(profiler->unwinders, GINT_TO_POINTER(pid), g_steal_pointer(&unwinder));
    if (add_to_sources(profiler, runtime, error))
        return true;
    profiler_remove(profiler, pid);
    return false;
}

void profiler_remove(struct profiler *profiler, pid_t pid)
{
    remove_from_sources(pid, profiler);
    if (g_hash_table_remove(profiler->unwinders, GINT_TO_POINTER(pid)))
        sampler_remove(profiler->host.sampler, pid);
}

bool profiler_demand(struct profiler *profiler, pid_t pid, nanos until, GError **error)
{
    for (struct source *source = profiler->sources; source->ops; source++)
        if (source->ops->demand && !source->ops->demand(source->state, pid, until, error))
            return false;
    return true;
}

pid_t profiler_spawn(struct profiler *profiler, char *const *argv, struct jvm_handler handler,
                     GError **error)
{
    pid_t pid = sampler_spawn(profiler->host.sampler, argv, error);
    struct unwinder_options options = unwinding_of(profiler);
    if (pid > 0)
        profiler->tree =
            process_tree_new(pid, profiler->host.sampler, &options, handler,
                             (struct tree_watcher){add_of_command, remove_from_sources, profiler});
    return pid;
}

int profiler_fd(const struct profiler *profiler)
{
    return sampler_fd(profiler->host.sampler);
}

struct sampler *profiler_sampler(const struct profiler *profiler)
{
    return profiler->host.sampler;
}

size_t profiler_drain(struct profiler *profiler, const struct profiler_handlers *handlers)
{
    profiler->host.handlers = handlers;
    if (profiler->tree)
        process_tree_update(profiler->tree);
    profiler->clock_cost = 0;
    nanos now = clock_now(), before = cost_so_far(profiler);
    size_t count = drain_sampler(profiler);
    for (struct source *source = profiler->sources; source->ops; source++) {
        if (source->ops->advance)
            source->ops->advance(source->state, now);
    }
    profiler->host.tick_cost += cost_so_far(profiler) - before - profiler->clock_cost;
    return count;
}

void profiler_flush(struct profiler *profiler, const struct profiler_handlers *handlers)
{
    nanos now = clock_now();
    profiler_drain(profiler, handlers);
    for (struct source *source = profiler->sources; source->ops; source++)
        if (source->ops->flush)
            source->ops->flush(source->state, now);
}

nanos profiler_tick_cost(const struct profiler *profiler)
{
    return profiler->host.tick_cost;
}

static gboolean is_alive(G_GNUC_UNUSED void *pid, void *unwinder, G_GNUC_UNUSED void *unused)
{
    return target_alive(unwinder_runtime(unwinder)->target);
}

bool profiler_goes_on(const struct profiler *profiler)
{
    if (profiler->tree)
        return process_tree_goes_on(profiler->tree);
    return g_hash_table_size(profiler->unwinders) == 0 ||
           g_hash_table_find(profiler->unwinders, is_alive, NULL);
}

void profiler_finish(struct profiler *profiler, const struct profiler_handlers *handlers)
{
    sampler_stop(profiler->host.sampler);
    nanos end = clock_now();
    profiler_drain(profiler, handlers);
    for (struct source *source = profiler->sources; source->ops; source++) {
        if (source->ops->finish)
            source->ops->finish(source->state, end);
    }
    size_t missed = sampler_missed_forks(profiler->host.sampler);
    if (missed > 0)
        log_warning("the profile lacks %zu of the command's processes and their children: the "
                    "kernel had no memory to follow them",
                    missed);
}
