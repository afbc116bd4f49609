// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "cli/select.h"
#include "cli/switching.h"
#include "fix/stack_traces.h"

static GPtrArray *matching_restorations(const struct runtime *runtime, struct patcher *patcher,
                                        struct patterns *patterns)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 256);
    GPtrArray *changes = patcher_restorations(patcher, NULL);
    g_ptr_array_extend_and_steal(changes, patcher_step_undos(patcher));
    for (guint i = changes->len; i-- > 0;) {
        const struct change *change = changes->pdata[i];
        /* One whose name cannot be read may be the one that is meant. */
        if (!body_matches(runtime, cache, &change->body, change->method, patterns) &&
            !g_str_equal(change->method, unknown_method))
            g_ptr_array_remove_index_fast(changes, i);
    }
    return changes;
}

/* A method that is not patched is no mistake, so long as it is there. */
static bool check_patterns(const struct runtime *runtime, struct patterns *patterns, GError **error)
{
    if (!patterns_check(patterns, "", NULL))
        g_ptr_array_unref(changes_for_matching(runtime, patterns, ACTION_ON));
    return target_check_alive(runtime->target, error) &&
           patterns_check(patterns, "compiled method", error);
}

/* The journal must keep those steps until the code has gone. Each run that was killed leaves one.
 */
static bool take_owed_discards(GPtrArray *changes)
{
    guint before = changes->len;
    for (guint i = before; i-- > 0;)
        if (((const struct change *)changes->pdata[i])->step == STEP_OWE_DISCARD)
            g_ptr_array_remove_index_fast(changes, i);
    return changes->len < before;
}

static bool end_stack_traces(const struct runtime *runtime, struct patcher *patcher, GError **error)
{
    g_autoptr(Repairer) repairer = repairer_new(runtime, patcher, false);
    return stack_traces_end(repairer, error);
}

static bool restore(const struct runtime *runtime, struct patterns *patterns,
                    const struct patcher_options *options, bool json, GError **error)
{
    g_autoptr(Patcher) patcher = patcher_open(runtime, options, error);
    if (!patcher)
        return false;
    g_autoptr(GPtrArray) changes = matching_restorations(runtime, patcher, patterns);
    bool owes = take_owed_discards(changes);
    if (!check_patterns(runtime, patterns, error) || !changes_carry_out(patcher, changes, error))
        return false;

    switching_print(changes, ACTION_ON, patcher_pauses(patcher), options->dry_run, json);
    if (owes && !options->dry_run && !end_stack_traces(runtime, patcher, error))
        return false;
    unsigned refused = changes_total(changes).refused;
    return !refused || fail(error,
                            "%u of the bodies could not be restored; the journal keeps them "
                            "for another try",
                            refused);
}

static int run(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct change_flags flags = {0};
    struct patcher_options options;
    gboolean json = FALSE;
    const GOptionEntry entries[] = {CHANGE_OPTIONS(&flags), CLI_JSON_OPTION(&json), {0}};
    if (!cli_parse(&restore_command, entries, &argc, &argv, 1, G_MAXINT, &error) ||
        !change_flags_parse(&flags, &options, &error))
        return cli_fail(error);
    options.wary = true; /* it is the last resort, and costs little to repeat */
    options.only_undoes = true;

    g_autoptr(Patterns) patterns = patterns_parse(argv + 2, &error);
    g_autoptr(Runtime) runtime = patterns ? select_jvm(argv[1], &error) : NULL;
    return runtime && restore(runtime, patterns, &options, json, &error) ? EXIT_SUCCESS
                                                                         : cli_fail(error);
}

const struct command restore_command = {
    .name = "restore",
    .arguments = "PID [METHOD...]",
    .summary = "Switch counters on again, and put back the flags that `fix` set",
    .notes = "Limits:\n"
             "  Without --max-pause, a stop may take 1ms a thread or 2s, whichever is more.\n\n"
             "Exit status:\n"
             "  1 after any failed read of the JVM. The whole journal is then kept.\n",
    .examples = "  jitctl restore 4242\n"
                "  jitctl restore shop.jar com.shop.Cart.total\n",
    .run = run,
};
