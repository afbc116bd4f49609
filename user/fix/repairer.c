// SPDX-License-Identifier: MIT
#include "fix/repairer.h"

#include "base/log.h"
#include "base/text.h"
#include "patch/step.h"
#include "runtime/health.h"

enum {
    CACHE_PAGES = 512,
    MAX_TRIES = 20, /* of a step that a compiler is in the way of */
    ROOM_PARTS = 8, /* of the code cache, of which one must be free */
    LEAST_ROOM_PARTS = 64,
};

static const nanos retry_pause = 20 * MILLISECOND;
static const nanos usual_task = 3 * SECOND, longest_task = 30 * SECOND;

struct repairer *repairer_new(const struct runtime *runtime, struct patcher *patcher, bool dry_run)
{
    struct repairer *repairer = g_new(struct repairer, 1);
    *repairer = (struct repairer){runtime, patcher, dry_run, .made = change_list_new(),
                                  .spared = g_ptr_array_new_with_free_func(g_free)};
    return repairer;
}

void repairer_free(struct repairer *repairer)
{
    if (!repairer)
        return;
    g_ptr_array_unref(repairer->made);
    g_ptr_array_unref(repairer->spared);
    g_clear_error(&repairer->no_helper);
    g_free(repairer);
}

static GPtrArray *changes_for(const struct repairer *repairer, const enum repair_step *steps,
                              const GArray *methods)
{
    GPtrArray *changes = change_list_new();
    for (guint i = 0; i < methods->len; i++)
        for (const enum repair_step *step = steps; *step; step++)
            g_ptr_array_add(
                changes, step_change(repairer->runtime, *step, g_array_index(methods, taddr, i)));
    return changes;
}

static const struct change *first_with(const GPtrArray *changes, enum outcome outcome)
{
    for (guint i = 0; i < changes->len; i++)
        if (((const struct change *)changes->pdata[i])->outcome == outcome)
            return changes->pdata[i];
    return NULL;
}

static bool check_none_refused(const GPtrArray *changes, GError **error)
{
    const struct change *refused = first_with(changes, OUTCOME_REFUSED);
    if (refused && !step_is_flag(refused->step))
        return fail(error, "%s was left alone: %s", refused->method, refused->refusal);
    return !refused || fail(error, "%s", refused->refusal);
}

static void keep_done(struct repairer *repairer, GPtrArray *changes)
{
    for (guint i = 0; i < changes->len; i++)
        if (((struct change *)changes->pdata[i])->outcome == OUTCOME_DONE)
            g_ptr_array_add(repairer->made, g_steal_pointer(&changes->pdata[i]));
}

static bool has_task(const struct compiler *now, const struct compiler *before)
{
    for (unsigned i = 0; i < before->thread_count; i++) {
        const struct compiler_thread *thread = compiler_thread_of(now, before->threads[i].tid);
        if (thread && thread->task && thread->task == before->threads[i].task)
            return true;
    }
    return false;
}

/* Such a task would install code of the old kind after a discard. False if one outlasts `limit`. */
static bool await_optimiser(const struct repairer *repairer, nanos limit)
{
    g_autoptr(HealthReader) reader = health_open(repairer->runtime);
    struct health before, now;
    if (repairer->dry_run || !health_read(reader, &before))
        return true;
    while (health_read(reader, &now) && has_task(&now.optimiser, &before.optimiser)) {
        if (now.time >= before.time + limit)
            return false;
        clock_sleep(retry_pause);
    }
    return true;
}

static bool apply(struct repairer *repairer, GPtrArray *changes, GError **error)
{
    for (unsigned tries = 1; patcher_apply(repairer->patcher, changes, error); tries++) {
        if (!first_with(changes, OUTCOME_EARLY))
            return check_none_refused(changes, error);
        if (tries == MAX_TRIES)
            return fail(error, "a compiler was in the way each time");
        for (struct change *early; (early = (struct change *)first_with(changes, OUTCOME_EARLY));)
            early->outcome = OUTCOME_PENDING;
        clock_sleep(retry_pause);
    }
    return false;
}

static void plan(struct repairer *repairer, GPtrArray *changes)
{
    for (guint i = 0; i < changes->len; i++)
        patcher_plan(repairer->patcher, changes->pdata[i]);
}

bool repairer_change(struct repairer *repairer, const enum repair_step *steps,
                     const GArray *methods, GError **error)
{
    g_autoptr(GPtrArray) changes = changes_for(repairer, steps, methods);
    plan(repairer, changes);
    bool made = check_none_refused(changes, error) && apply(repairer, changes, error);
    if (made && first_with(changes, OUTCOME_DONE))
        await_optimiser(repairer, usual_task);
    keep_done(repairer, changes);
    return made;
}

bool repairer_set(struct repairer *repairer, enum repair_step flag, GError **error)
{
    g_autoptr(GArray) none = methods_new();
    methods_add(none, 0);
    return repairer_change(repairer, STEPS(flag), none, error);
}

bool repairer_forgive(struct repairer *repairer, const GArray *methods, GError **error)
{
    g_autoptr(HealthReader) reader = health_open(repairer->runtime);
    g_autoptr(GArray) unbarred = methods_new();
    for (guint i = 0; i < methods->len; i++) {
        struct method_limits limits;
        health_method_limits(reader, g_array_index(methods, taddr, i), &limits);
        if (!limits.no_optimiser && !limits.no_optimised_loops)
            methods_add(unbarred, g_array_index(methods, taddr, i));
    }
    return repairer_change(repairer, STEPS(STEP_FORGIVE), unbarred, error);
}

bool repairer_note(struct repairer *repairer, enum repair_step step, uint32_t number,
                   GError **error)
{
    g_autoptr(GPtrArray) changes = change_list_new();
    struct change *change = step_change(repairer->runtime, step, 0);
    g_ptr_array_add(changes, change);
    plan(repairer, changes);
    if (change->entry)
        change->body.id = change->entry->body.id = number;
    bool done =
        patcher_ask(repairer->patcher, changes, error) && check_none_refused(changes, error);
    keep_done(repairer, changes);
    return done;
}

uint32_t repairer_noted(struct repairer *repairer, enum repair_step step)
{
    g_autoptr(GPtrArray) changes = patcher_step_undos(repairer->patcher);
    uint32_t least = UINT32_MAX;
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = changes->pdata[i];
        least = change->step == step ? MIN(least, change->body.id) : least;
    }
    return least;
}

static bool undo(struct repairer *repairer, GPtrArray *changes, GError **error)
{
    return repairer->dry_run ||
           patcher_undo(repairer->patcher, changes, "are still changed", error);
}

bool repairer_unset(struct repairer *repairer, enum repair_step flag, GError **error)
{
    g_autoptr(GPtrArray) changes = patcher_step_undos(repairer->patcher);
    for (guint i = changes->len; i-- > 0;)
        if (((struct change *)changes->pdata[i])->step != flag)
            g_ptr_array_remove_index_fast(changes, i);
    return undo(repairer, changes, error);
}

bool repairer_is_set(struct repairer *repairer, enum repair_step flag)
{
    g_autoptr(Change) change = step_change(repairer->runtime, flag, 0);
    patcher_plan(repairer->patcher, change);
    return change->outcome == OUTCOME_NEEDLESS;
}

bool repairer_await(struct repairer *repairer, GError **error)
{
    return await_optimiser(repairer, longest_task) ||
           fail(error, "the optimiser has been on one method for %s",
                duration_text(longest_task).text);
}

bool repairer_take_back(struct repairer *repairer, guint first, guint end, GError **error)
{
    g_autoptr(GPtrArray) changes = change_list_new();
    for (guint i = first; i < end; i++) {
        const struct change *made = repairer->made->pdata[i];
        if (made->entry)
            g_ptr_array_add(changes, step_undo(repairer->runtime, made->entry));
    }
    return undo(repairer, changes, error);
}

bool repairer_load_helper(struct repairer *repairer, GError **error)
{
    if (!repairer->has_helper && !repairer->no_helper)
        repairer->has_helper = patcher_load_helper(repairer->patcher, &repairer->no_helper);
    return !repairer->no_helper ||
           fail(error, "code has to be discarded, but the helper cannot be loaded: %s",
                repairer->no_helper->message);
}

bool repairer_may_discard(struct repairer *repairer, const GArray *methods, GError **error)
{
    g_autoptr(GPtrArray) changes = changes_for(repairer, STEPS(STEP_DISCARD), methods);
    plan(repairer, changes);
    return check_none_refused(changes, error);
}

static void spare(struct repairer *repairer, const char *method, const char *why)
{
    g_autofree char *clause =
        g_strdup_printf("%s was left alone: %s", method ?: unknown_method, why);
    if (!g_ptr_array_find_with_equal_func(repairer->spared, clause, g_str_equal, NULL))
        g_ptr_array_add(repairer->spared, g_steal_pointer(&clause));
}

void repairer_warn(const struct repairer *repairer, guint first, const char *stay)
{
    guint count = repairer->spared->len - first;
    if (count)
        log_warning("%u method%s will %s; %s", count, text_plural(count), stay,
                    (const char *)repairer->spared->pdata[first]);
}

static bool check_free(const struct repairer *repairer, int64_t parts, GError **error)
{
    g_autoptr(HealthReader) reader = health_open(repairer->runtime);
    struct health health;
    if (!health_read(reader, &health) || health.compiler_off)
        return fail(error, "the JVM's compilers are off, so discarded code would not come back");
    return health.code.free == HEALTH_UNKNOWN || health.code.free > health.code.capacity / parts ||
           fail(error, "the code cache has too little room for new code");
}

bool repairer_check_room(const struct repairer *repairer, GError **error)
{
    return check_free(repairer, ROOM_PARTS, error);
}

GArray *repairer_harmless(struct repairer *repairer, const GArray *methods, GError **error)
{
    const struct runtime *runtime = repairer->runtime;
    if (!repairer_check_room(repairer, error))
        return NULL;
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    g_autoptr(GArray) kept = bodies_of(bodies, methods);
    g_autoptr(GArray) following = bodies_following(runtime, cache, bodies, methods);
    g_array_append_vals(kept, following->data, following->len);
    for (guint i = kept->len; i-- > 0;) {
        const struct body *body = &g_array_index(kept, struct body, i);
        const char *risk = runtime_discard_risk(runtime, cache, body);
        g_autofree char *name = risk ? runtime_method_name(runtime, cache, body->method) : NULL;
        if (risk)
            spare(repairer, name, risk);
        else
            g_array_remove_index_fast(kept, i);
    }
    return methods_sparing(runtime, cache, methods, kept);
}

/* Planned changes for the methods, and after them for those whose code goes with theirs. */
static GPtrArray *plan_discards(struct repairer *repairer, struct memory *cache,
                                const GArray *bodies, enum repair_step step, const GArray *methods)
{
    g_autoptr(GArray) following = bodies_following(repairer->runtime, cache, bodies, methods);
    g_autoptr(GArray) followers = methods_new();
    methods_add_bodies(followers, following);
    GPtrArray *changes = changes_for(repairer, STEPS(step), methods);
    g_ptr_array_extend_and_steal(changes, changes_for(repairer, STEPS(STEP_FOLLOW), followers));
    /* A dry run has not made the steps that come first, so it cannot plan these. */
    if (!repairer->dry_run)
        plan(repairer, changes);
    return changes;
}

static GArray *methods_with(const GPtrArray *changes, enum outcome outcome)
{
    GArray *methods = methods_new();
    for (guint i = 0; i < changes->len; i++)
        if (((const struct change *)changes->pdata[i])->outcome == outcome)
            methods_add(methods, ((const struct change *)changes->pdata[i])->body.method);
    return methods;
}

static void spare_refused(struct repairer *repairer, const GPtrArray *changes)
{
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = changes->pdata[i];
        if (change->outcome == OUTCOME_REFUSED)
            spare(repairer, change->method, change->refusal);
    }
}

static bool discard(struct repairer *repairer, enum repair_step step, const GArray *methods,
                    GError **error)
{
    const struct runtime *runtime = repairer->runtime;
    if (methods->len == 0)
        return true;
    if (!repairer_load_helper(repairer, error))
        return false;
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    g_autoptr(GPtrArray) wanted = plan_discards(repairer, cache, bodies, step, methods);
    g_autoptr(GArray) refused = methods_with(wanted, OUTCOME_REFUSED);
    g_autoptr(GArray) kept = bodies_of(bodies, refused);
    g_autoptr(GArray) safe = methods_sparing(runtime, cache, methods, kept);
    g_autoptr(GPtrArray) discards =
        kept->len ? plan_discards(repairer, cache, bodies, step, safe) : g_ptr_array_ref(wanted);
    g_autoptr(GArray) going = methods_with(discards, OUTCOME_PENDING);
    g_autoptr(GPtrArray) counts = changes_for(repairer, STEPS(STEP_RECOUNT), going);
    plan(repairer, counts);

    bool done = patcher_ask(repairer->patcher, discards, error);
    spare_refused(repairer, wanted);
    spare_refused(repairer, discards);
    done = done && (first_with(discards, OUTCOME_DONE) ||
                    (check_none_refused(wanted, error) && check_none_refused(discards, error)));
    done &= patcher_apply(repairer->patcher, counts, done ? error : NULL);
    keep_done(repairer, discards);
    keep_done(repairer, counts);
    return done;
}

bool repairer_discard(struct repairer *repairer, const GArray *methods, GError **error)
{
    return (methods->len == 0 || repairer_check_room(repairer, error)) &&
           repairer_evict(repairer, methods, error);
}

bool repairer_discard_owed(struct repairer *repairer, const GArray *methods, GError **error)
{
    return (methods->len == 0 || check_free(repairer, LEAST_ROOM_PARTS, error)) &&
           repairer_evict(repairer, methods, error);
}

bool repairer_evict(struct repairer *repairer, const GArray *methods, GError **error)
{
    return discard(repairer, STEP_DISCARD, methods, error);
}

bool repairer_demote(struct repairer *repairer, const GArray *methods, GError **error)
{
    return discard(repairer, STEP_DEMOTE, methods, error);
}

/* The collection is then of the kind that the JVM itself starts for its code cache. A JVM that has
 * not answered may yet collect, so that flag is then left for `restore`. */
bool repairer_reclaim(struct repairer *repairer, GError **error)
{
    guint first = repairer->made->len;
    if (runtime_collects_code(repairer->runtime)
            ? !repairer_set(repairer, STEP_COLLECT_SOFTLY, error)
            : !repairer_load_helper(repairer, error))
        return false;
    guint end = repairer->made->len;
    g_autoptr(GError) why = NULL;
    repairer_note(repairer, STEP_RECLAIM, 0, &why);
    if (!error_is(why, ERROR_BUSY))
        repairer_take_back(repairer, first, end, why ? NULL : &why);
    g_ptr_array_remove_range(repairer->made, first, end - first);
    return !why || fail(error, "%s", why->message);
}
