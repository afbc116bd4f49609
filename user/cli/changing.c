// SPDX-License-Identifier: MIT
#include "cli/changing.h"

#include "base/log.h"
#include "runtime/sites.h"

enum {
    MAX_WARNINGS = 5
};

bool change_flags_parse(struct change_flags *flags, struct patcher_options *options, GError **error)
{
    g_autofree char *max_pause = g_steal_pointer(&flags->max_pause);
    *options = (struct patcher_options){
        .max_pause = DEFAULT_MAX_PAUSE,
        .undo_may_stretch = !max_pause,
        .kinds = SITE_ANY,
        .dry_run = flags->dry_run,
    };
    if (!cli_duration("--max-pause", max_pause, &options->max_pause, error))
        return false;
    return (options->max_pause >= 100 * MICROSECOND && options->max_pause <= 10 * SECOND) ||
           fail_as(error, ERROR_USAGE, "--max-pause must be from 100us to 10s");
}

bool body_matches(const struct runtime *runtime, struct memory *memory, const struct body *body,
                  const char *name, struct patterns *patterns)
{
    g_autofree char *signature = runtime_method_signature(runtime, memory, body->method);
    return patterns_match(patterns, name ?: "", signature);
}

GPtrArray *changes_for_matching(const struct runtime *runtime, struct patterns *patterns,
                                enum action action)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 512);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    GPtrArray *changes = change_list_new();
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        g_autofree char *name =
            body->entrant ? runtime_method_name(runtime, cache, body->method) : NULL;
        if (!name || !body_matches(runtime, cache, body, name, patterns))
            continue;
        if (body->counted)
            g_ptr_array_add(changes, change_new(action, body, name, NULL));
    }
    return changes;
}

static void warn_of_refusals(const GPtrArray *changes)
{
    unsigned refused = 0;
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = changes->pdata[i];
        if (change->outcome == OUTCOME_REFUSED && change->action != ACTION_PROMOTE &&
            refused++ < MAX_WARNINGS)
            log_warning("left %s alone: %s", change->method, change->refusal);
    }
    if (refused > MAX_WARNINGS)
        log_warning("left %u more alone", refused - MAX_WARNINGS);
}

bool changes_carry_out(struct patcher *patcher, GPtrArray *changes, GError **error)
{
    if (patcher_carry_out(patcher, changes, error)) {
        warn_of_refusals(changes);
        return true;
    }
    struct change_totals totals = changes_total(changes);
    if (totals.bodies)
        g_prefix_error(error, "after changing %u of %u bodies: ", totals.bodies,
                       totals.bodies + totals.pending);
    return false;
}

struct change_totals changes_total(const GPtrArray *changes)
{
    struct change_totals totals = {0};
    g_autoptr(GHashTable) methods = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < changes->len; i++) {
        struct change *change = changes->pdata[i];
        if (change->step && !change_failed(change)) {
            totals.steps += change->outcome == OUTCOME_DONE;
            continue;
        }
        totals.needless += change->outcome == OUTCOME_NEEDLESS;
        totals.siteless += change->outcome == OUTCOME_NEEDLESS && change->action == ACTION_OFF &&
                           change->entry->sites == 0;
        totals.gone += change->outcome == OUTCOME_GONE;
        totals.early += change->outcome == OUTCOME_EARLY;
        totals.refused += change->outcome == OUTCOME_REFUSED;
        totals.pending += change->outcome == OUTCOME_PENDING;
        totals.references += change->references;
        totals.refused_sites += change->refused_sites;
        if (change->outcome == OUTCOME_DONE) {
            totals.methods += g_hash_table_add(methods, &change->body.method);
            totals.bodies++;
            totals.sites += change->sites;
        }
    }
    return totals;
}

void say_nothing_counts(const struct runtime *runtime, const char *verb)
{
    log_info("Nothing to %s in JVM %d: %s.", verb, runtime->target->pid,
             runtime_why_no_counters(runtime) ?: "none of its compiled code has counters now");
}
