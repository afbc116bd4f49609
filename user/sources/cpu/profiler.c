// SPDX-License-Identifier: MIT
#include "sources/cpu/profiler.h"

#include "base/log.h"
#include "sources/ksyms.h"
#include "unwind/unwinder.h"

struct profiler {
    struct profiler_options options;
    struct sampler *sampler;
    GHashTable *unwinders;     /* by pid */
    struct process_tree *tree; /* in their place, for a command */
};

struct profiler *profiler_open(const struct profiler_options *options, GError **error)
{
    struct sampler_options sampling = {
        .interval = options->interval,
        .mode = options->detail == DETAIL_STACK ? SAMPLER_STACKS : SAMPLER_REGISTERS,
        .latency = options->latency,
        .follow = options->of_command,
    };
    struct sampler *sampler = sampler_open(&sampling, error);
    if (!sampler)
        return NULL;
    if (options->detail == DETAIL_STACK)
        ksyms_load();
    struct profiler *profiler = g_new(struct profiler, 1);
    *profiler = (struct profiler){
        *options, sampler, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)unwinder_free),
        NULL};
    return profiler;
}

void profiler_close(struct profiler *profiler)
{
    if (!profiler)
        return;
    g_hash_table_unref(profiler->unwinders);
    process_tree_free(profiler->tree);
    sampler_close(profiler->sampler);
    g_free(profiler);
}

static struct unwinder_options unwinding_of(const struct profiler *profiler)
{
    return (struct unwinder_options){
        .cache_size = profiler->options.cache_size,
        .no_counter_sites = profiler->options.no_counter_sites,
    };
}

bool profiler_add(struct profiler *profiler, const struct runtime *runtime, GError **error)
{
    struct unwinder_options options = unwinding_of(profiler);
    g_autoptr(Unwinder) unwinder = unwinder_new(runtime->target, &options);
    pid_t pid = runtime->target->pid;
    if (!unwinder_set_runtime(unwinder, runtime, error))
        return false;
    if (profiler->options.detail == DETAIL_STACK)
        sampler_describe_threads(profiler->sampler, pid, unwinder_threads(unwinder));
    if (!sampler_add(profiler->sampler, runtime->target, error))
        return false;
    g_hash_table_insert(profiler->unwinders, GINT_TO_POINTER(pid), g_steal_pointer(&unwinder));
    return true;
}

void profiler_remove(struct profiler *profiler, pid_t pid)
{
    if (g_hash_table_remove(profiler->unwinders, GINT_TO_POINTER(pid)))
        sampler_remove(profiler->sampler, pid);
}

pid_t profiler_spawn(struct profiler *profiler, char *const *argv, struct jvm_handler handler,
                     GError **error)
{
    pid_t pid = sampler_spawn(profiler->sampler, argv, error);
    struct unwinder_options options = unwinding_of(profiler);
    if (pid > 0)
        profiler->tree = process_tree_new(pid, profiler->sampler, &options, handler);
    return pid;
}

int profiler_fd(const struct profiler *profiler)
{
    return sampler_fd(profiler->sampler);
}

struct sampler *profiler_sampler(const struct profiler *profiler)
{
    return profiler->sampler;
}

struct drain {
    const struct profiler *profiler;
    const struct profiler_handlers *handlers;
};

static void on_lost(const struct loss *loss, void *context)
{
    const struct profiler_handlers *handlers = ((struct drain *)context)->handlers;
    if (handlers->loss)
        handlers->loss(loss, handlers->context);
}

static const struct observation *observe(const struct profiler *profiler,
                                         const struct raw_sample *raw)
{
    if (profiler->tree)
        return process_tree_observe(profiler->tree, raw);
    struct unwinder *unwinder = g_hash_table_lookup(profiler->unwinders, GINT_TO_POINTER(raw->pid));
    if (!unwinder)
        return NULL;
    return profiler->options.detail == DETAIL_BODY ? unwinder_locate(unwinder, raw)
                                                   : unwinder_observe(unwinder, raw);
}

static void on_sample(const struct raw_sample *raw, void *context)
{
    const struct drain *drain = context;
    const struct observation *observation = observe(drain->profiler, raw);
    if (observation && observation->description && drain->profiler->options.detail == DETAIL_STACK)
        sampler_describe_thread(drain->profiler->sampler, raw->pid, raw->inner_tid,
                                observation->description);
    if (observation)
        drain->handlers->sample(observation, drain->handlers->context);
}

size_t profiler_drain(struct profiler *profiler, const struct profiler_handlers *handlers)
{
    if (profiler->tree)
        process_tree_update(profiler->tree);
    struct drain drain = {profiler, handlers};
    return sampler_drain(profiler->sampler, &(struct sampler_handlers){on_sample, on_lost, &drain});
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
    sampler_stop(profiler->sampler);
    profiler_drain(profiler, handlers);
    size_t missed = sampler_missed_forks(profiler->sampler);
    if (missed > 0)
        log_warning("the profile lacks %zu of the command's processes and their children: the "
                    "kernel had no memory to follow them",
                    missed);
}
