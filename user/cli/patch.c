// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/log.h"
#include "cli/select.h"
#include "cli/switching.h"
#include "observe/optimiser.h"
#include "runtime/sites.h"

struct patch_arguments {
    struct patcher_options options;
    gboolean all, force, json;
    bool sweeping; /* --all, or a wildcard */
};

static bool parse_kind(const char *text, enum site_kind *kinds, GError **error)
{
    if (!text || g_str_equal(text, "both"))
        return true;
    *kinds = g_str_equal(text, "blocks") ? SITE_BLOCK : SITE_VALUE;
    return g_str_equal(text, "blocks") || g_str_equal(text, "values") ||
           fail_as(error, ERROR_USAGE, "--kind: '%s' is not blocks, values or both", text);
}

static bool parse(int *argc, char ***argv, struct patch_arguments *arguments, GError **error)
{
    struct change_flags flags = {0};
    g_autofree char *kind = NULL;
    const GOptionEntry options[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &arguments->all, "Every method that has counters", NULL},
        {"kind", 0, 0, G_OPTION_ARG_FILENAME, &kind,
         "Which sites: blocks (counts), values (types) or both (both)", "KIND"},
        {"force", 0, 0, G_OPTION_ARG_NONE, &arguments->force,
         "Patch although the optimiser is working, which holds code back from it", NULL},
        CHANGE_OPTIONS(&flags),
        CLI_JSON_OPTION(&arguments->json),
        {0},
    };
    if (!cli_parse(&patch_command, options, argc, argv, 1, G_MAXINT, error) ||
        !change_flags_parse(&flags, &arguments->options, error) ||
        !parse_kind(kind, &arguments->options.kinds, error))
        return false;
    arguments->sweeping = arguments->all;
    for (int i = 2; i < *argc; i++)
        arguments->sweeping |= strchr((*argv)[i], '*') != NULL;
    return (*argc > 2) != arguments->all ||
           fail_as(error, ERROR_USAGE, "name the methods to patch or give --all, but not both");
}

/* Whether each thread is still on the task of the first snapshot, and so may yet prove stuck. */
static bool may_be_stuck(const struct compiler *first, const struct compiler *now)
{
    bool same = now->thread_count > 0;
    for (unsigned i = 0; i < now->thread_count; i++) {
        const struct compiler_thread *before = compiler_thread_of(first, now->threads[i].tid);
        same &= before && before->task && before->task == now->threads[i].task;
    }
    return same;
}

static bool optimiser_works(const struct runtime *runtime)
{
    g_autoptr(HealthReader) reader = health_open(runtime);
    struct optimiser_history watch = {0};
    struct health first, now;
    for (health_read(reader, &first); health_read(reader, &now); clock_sleep(100 * MILLISECOND)) {
        const struct optimiser_verdict *verdict = optimiser_judge(&watch, &now);
        if (verdict->state != OPTIMISER_HAS_ROOM)
            return false;
        if (verdict->settled &&
            (!may_be_stuck(&first.optimiser, &now.optimiser) || now.time - first.time > 5 * SECOND))
            break;
    }
    return true;
}

/* Whoever names each method has chosen; whoever sweeps them all up wants the JVM faster. */
static bool check_it_helps(const struct runtime *runtime, const struct patch_arguments *arguments,
                           GError **error)
{
    pid_t pid = runtime->target->pid;
    if (runtime_never_optimises(runtime))
        return true;
    if (arguments->options.kinds != SITE_ANY)
        return fail(error,
                    "the optimiser of JVM %d weighs one kind of count against the other, so half "
                    "a profile would mislead it for good; leave out --kind",
                    pid);
    if (arguments->force || !arguments->sweeping || !optimiser_works(runtime))
        return true;
    return target_check_alive(runtime->target, error) &&
           runtime_knows(runtime, PART_COMPILERS, error) &&
           fail(error,
                "the optimiser of JVM %d is working, and patching would keep hot code from it; "
                "use `jitctl tune %d`, or give --force",
                pid, pid);
}

static bool patch(const struct runtime *runtime, struct patterns *patterns,
                  const struct patch_arguments *arguments, GError **error)
{
    g_autoptr(Patcher) patcher = patcher_open(runtime, &arguments->options, error);
    if (!patcher)
        return false;
    g_autoptr(GPtrArray) changes = changes_for_matching(runtime, patterns, ACTION_OFF);
    bool never_counts = changes->len == 0 && runtime_why_no_counters(runtime);
    if (!target_check_alive(runtime->target, error) ||
        (!never_counts && !patterns_check(patterns, "compiled method", error)) ||
        (changes->len > 0 && !check_it_helps(runtime, arguments, error)) ||
        !changes_carry_out(patcher, changes, error))
        return false;

    if (changes->len == 0 && (arguments->all || never_counts))
        say_nothing_counts(runtime, "patch");
    else if (changes->len == 0)
        log_info("Nothing to patch: the matching methods are compiled without counters.");
    if (changes->len > 0 || arguments->json)
        switching_print(changes, ACTION_OFF, patcher_pauses(patcher), arguments->options.dry_run,
                        arguments->json);
    return true;
}

static int run(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct patch_arguments arguments = {0};
    if (!parse(&argc, &argv, &arguments, &error))
        return cli_fail(error);
    g_autoptr(Patterns) patterns = patterns_parse(argv + 2, &error);
    g_autoptr(Runtime) runtime = patterns ? select_jvm(argv[1], &error) : NULL;
    return runtime && patch(runtime, patterns, &arguments, &error) ? EXIT_SUCCESS : cli_fail(error);
}

const struct command patch_command = {
    .name = "patch",
    .arguments = "PID (METHOD... | --all)",
    .summary = "Switch counters off; they stay off until `restore`",
    .notes = "Limits:\n"
             "  With --all or a wildcard, it first watches the optimiser for a second.\n"
             "  One --kind alone is refused unless a flag keeps the optimiser off.\n\n"
             "Exit status:\n"
             "  0 also if there was nothing to patch, as under -Xint, or it is patched already.\n",
    .examples = "  jitctl patch 4242 --all\n"
                "  jitctl patch shop.jar 'com.shop.*' --max-pause 10ms\n"
                "  jitctl patch 4242 Cart.total --kind values --dry-run\n",
    .run = run,
};
