// SPDX-License-Identifier: MIT
#include "fix/stack_traces.h"

#include "runtime/health.h"

enum {
    CACHE_PAGES = 512
};

static const nanos idle_patience = 3 * SECOND;

static GArray *find_traceless(const struct runtime *runtime, GError **error)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    return runtime_traceless(runtime, cache, error);
}

static bool is_idle(const struct compiler *compiler)
{
    bool idle = compiler->queue == 0;
    for (unsigned i = 0; i < compiler->thread_count; i++)
        idle &= !compiler->threads[i].task;
    return idle;
}

/* Each optimised body that is yet to come has a greater id. A task gets its id when it is queued,
 * so the optimiser must be seen idle once. */
static uint32_t last_settled_id(const struct runtime *runtime)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    uint32_t newest = 0;
    for (guint i = 0; i < bodies->len; i++)
        newest = MAX(newest, g_array_index(bodies, struct body, i).id);

    g_autoptr(HealthReader) reader = health_open(runtime);
    struct health health;
    for (nanos end = clock_now() + idle_patience;
         health_read(reader, &health) && health.time < end;) {
        if (is_idle(&health.optimiser))
            return newest;
        clock_sleep(10 * MILLISECOND);
    }
    return 0;
}

/* The note comes first: from the flag on, the JVM may compile code that has to go again. */
bool stack_traces_begin(struct repairer *repairer, GArray *methods, GError **error)
{
    if (!repairer_unset(repairer, STEP_KEEP_TRACES, error))
        return false;
    if (repairer_is_set(repairer, STEP_KEEP_TRACES))
        return fail(error, "the JVM omits no stack traces: it runs with %s",
                    runtime_step_option(repairer->runtime, STEP_KEEP_TRACES));
    g_autoptr(GArray) wanted = methods_new();
    g_autoptr(GArray) room = repairer_harmless(repairer, wanted, error);
    if (!room || !repairer_load_helper(repairer, error) ||
        !repairer_note(repairer, STEP_OWE_DISCARD, last_settled_id(repairer->runtime), error) ||
        !repairer_set(repairer, STEP_KEEP_TRACES, error))
        return false;
    g_autoptr(GArray) bodies = find_traceless(repairer->runtime, error);
    if (!bodies)
        return false;
    methods_add_bodies(wanted, bodies);
    g_autoptr(GArray) harmless = repairer_harmless(repairer, wanted, error);
    if (!harmless || !repairer_discard(repairer, harmless, error))
        return false;
    if (wanted->len > 0 && harmless->len == 0)
        return fail(error, "%s", (const char *)repairer->spared->pdata[0]);
    g_array_append_vals(methods, harmless->data, harmless->len);
    repairer_warn(repairer, 0, "still throw without traces");
    return true;
}

/* A body that is no newer than `settled`, or that throws a ready-made exception, was compiled while
 * the flag was as it should be. */
static bool find_slow(const struct runtime *runtime, uint32_t settled, GArray *methods,
                      GArray *throwers, GError **error)
{
    g_autoptr(GArray) quick = find_traceless(runtime, error);
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    g_autoptr(GHashTable) found = runtime_throwers(runtime, cache);
    g_autoptr(GArray) all = runtime_bodies(runtime, cache);
    g_autoptr(GArray) bodies = runtime_inliners(runtime, cache, all, found);
    for (guint i = 0; quick && i < bodies->len; i++) {
        bool slow = g_array_index(bodies, struct body, i).id > settled;
        for (guint j = 0; j < quick->len; j++)
            slow &= !body_equal(&g_array_index(quick, struct body, j),
                                &g_array_index(bodies, struct body, i));
        if (slow)
            methods_add(methods, g_array_index(bodies, struct body, i).method);
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, found);
    for (void *method; methods->len && g_hash_table_iter_next(&iterator, &method, NULL);)
        methods_add(throwers, GPOINTER_TO_SIZE(method));
    return quick;
}

/* Each such exception now leaves the optimised code, and the JVM soon stops recompiling for that.
 * Those recompilations must not count towards its cutoffs. */
static bool discard_slow(struct repairer *repairer, GError **error)
{
    g_autoptr(GArray) methods = methods_new(), throwers = methods_new();
    uint32_t settled = repairer_noted(repairer, STEP_OWE_DISCARD);
    if (!find_slow(repairer->runtime, settled, methods, throwers, error) ||
        !repairer_forgive(repairer, throwers, error) ||
        !repairer_forgive(repairer, methods, error) ||
        !repairer_discard_owed(repairer, methods, error))
        return false;
    return repairer->spared->len == 0 ||
           fail(error, "%s", (const char *)repairer->spared->pdata[0]);
}

bool stack_traces_end(struct repairer *repairer, GError **error)
{
    g_ptr_array_set_size(repairer->spared, 0);
    if (repairer_unset(repairer, STEP_KEEP_TRACES, error) && repairer_await(repairer, error) &&
        discard_slow(repairer, error) &&
        repairer_take_back(repairer, 0, repairer->made->len, error) &&
        repairer_unset(repairer, STEP_OWE_DISCARD, error))
        return true;
    g_prefix_error(error, "code that throws may be slow until `jitctl restore %d` succeeds: ",
                   repairer->runtime->target->pid);
    return false;
}
