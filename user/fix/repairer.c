// SPDX-License-Identifier: MIT
#include "fix/repairer.h"

#include "patch/step.h"
#include "runtime/health.h"

enum {
    MAX_TRIES = 20 /* of a step that a compiler is in the way of */
};

static const nanos retry_pause = 20 * MILLISECOND;
static const nanos longest_task = 3 * SECOND;

struct repairer *repairer_new(const struct runtime *runtime, struct patcher *patcher, bool dry_run)
{
    struct repairer *repairer = g_new(struct repairer, 1);
    *repairer = (struct repairer){runtime, patcher, dry_run, .made = change_list_new()};
    return repairer;
}

void repairer_free(struct repairer *repairer)
{
    if (!repairer)
        return;
    g_ptr_array_unref(repairer->made);
    g_clear_error(&repairer->no_helper);
    g_free(repairer);
}

GArray *methods_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(taddr));
}

bool methods_have(const GArray *methods, taddr method)
{
    for (guint i = 0; i < methods->len; i++)
        if (g_array_index(methods, taddr, i) == method)
            return true;
    return false;
}

void methods_add(GArray *methods, taddr method)
{
    if (!methods_have(methods, method))
        g_array_append_val(methods, method);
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

/* Such a task would install code of the old kind after a discard. */
static void await_optimiser(const struct repairer *repairer)
{
    g_autoptr(HealthReader) reader = health_open(repairer->runtime);
    struct health before, now;
    if (repairer->dry_run || !health_read(reader, &before))
        return;
    while (health_read(reader, &now) && has_task(&now.optimiser, &before.optimiser) &&
           now.time < before.time + longest_task)
        clock_sleep(retry_pause);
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
        await_optimiser(repairer);
    keep_done(repairer, changes);
    return made;
}

bool repairer_set(struct repairer *repairer, enum repair_step flag, GError **error)
{
    g_autoptr(GArray) none = methods_new();
    methods_add(none, 0);
    return repairer_change(repairer, STEPS(flag), none, error);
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
    if (!undo(repairer, changes, error))
        return false;
    await_optimiser(repairer);
    return true;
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

/* A dry run has not made the steps that come first, so it cannot plan this one. */
static bool discard(struct repairer *repairer, GPtrArray *changes, GError **error)
{
    for (guint i = 0; repairer->dry_run && i < changes->len; i++)
        ((struct change *)changes->pdata[i])->outcome = OUTCOME_DONE;
    if (!repairer->dry_run && !patcher_ask(repairer->patcher, changes, error))
        return false;
    return first_with(changes, OUTCOME_DONE) || check_none_refused(changes, error);
}

bool repairer_discard(struct repairer *repairer, const GArray *methods, GError **error)
{
    if (methods->len == 0)
        return true;
    if (!repairer_load_helper(repairer, error))
        return false;
    g_autoptr(GPtrArray) discards = changes_for(repairer, STEPS(STEP_DISCARD), methods);
    g_autoptr(GPtrArray) counts = changes_for(repairer, STEPS(STEP_RECOUNT), methods);
    plan(repairer, counts);
    bool done = discard(repairer, discards, error);
    done &= patcher_apply(repairer->patcher, counts, done ? error : NULL);
    keep_done(repairer, discards);
    keep_done(repairer, counts);
    return done;
}

/* The collection is then of the kind that the JVM itself starts for its code cache. */
bool repairer_reclaim(struct repairer *repairer, GError **error)
{
    guint first = repairer->made->len;
    if (runtime_collects_code(repairer->runtime)
            ? !repairer_set(repairer, STEP_COLLECT_SOFTLY, error)
            : !repairer_load_helper(repairer, error))
        return false;
    g_autoptr(GPtrArray) changes = change_list_new();
    g_ptr_array_add(changes, step_change(repairer->runtime, STEP_RECLAIM, 0));
    bool done =
        patcher_ask(repairer->patcher, changes, error) && check_none_refused(changes, error);
    done &= repairer_take_back(repairer, first, repairer->made->len, done ? error : NULL);
    g_ptr_array_set_size(repairer->made, (int)first);
    keep_done(repairer, changes);
    return done;
}
