// SPDX-License-Identifier: MIT
#include "diagnose/diagnosis.h"

#include "diagnose/rules.h"

/* What a rule cannot do without. */
enum need {
    PROCESS = 1,  /* which is not stopped, and was watched for more than a moment */
    PROGRESS = 2, /* of its threads, rather than one long pause */
    HEALTH = 4,   /* no rule before it has found a fault that matters */
};

/* Of findings that cost the same, the earlier comes first: so causes stand before effects. */
static const struct rule_entry {
    const char *id;
    rule *apply;
    unsigned needs;
    enum sight sight;
} rules[] = {
    {"deadlock", rule_deadlock, 0, SIGHT_WAITS},
    {"tier-capped", rule_tier_capped, 0, SIGHT_PLAIN},
    {"code-cache-full", rule_code_cache_full, 0, SIGHT_PLAIN},
    {"compiler-stalled", rule_compiler_stalled, PROCESS | PROGRESS, SIGHT_PLAIN},
    {"patched", rule_patched, 0, SIGHT_PLAIN},
    {"debugger", rule_debugger, PROCESS | PROGRESS, SIGHT_PLAIN},
    {"class-redefinition", rule_class_redefinition, PROCESS | PROGRESS, SIGHT_PLAIN},
    {"warming-up", rule_warming_up, PROCESS | PROGRESS, SIGHT_PLAIN},
    {"compiler-backlog", rule_compiler_backlog, PROCESS | PROGRESS, SIGHT_PLAIN},
    {"counter-overhead", rule_counter_overhead, PROCESS | PROGRESS, SIGHT_PLAIN},
    {"huge-method", rule_huge_method, PROCESS | PROGRESS, SIGHT_PLAIN},
    {"not-compilable", rule_not_compilable, PROCESS | PROGRESS, SIGHT_PLAIN},
    {"class-loading", rule_class_loading, PROCESS | PROGRESS, SIGHT_PLAIN},
    {"exception-storm", rule_exception_storm, PROCESS | PROGRESS, SIGHT_PLAIN},
    {"deopt-storm", rule_deopt_storm, PROCESS | PROGRESS, SIGHT_DISCARDS},
    {"stale-profile", rule_stale_profile, PROCESS | PROGRESS, SIGHT_CALL_PROFILES},
    {"megamorphic-call", rule_megamorphic_call, PROCESS | PROGRESS, SIGHT_DISPATCH},
    {"type-checks", rule_type_checks, PROCESS | PROGRESS, SIGHT_PLAIN},
    {"memory-limit", rule_memory_limit, 0, SIGHT_PLAIN},
    {"gc-bound", rule_gc_bound, PROCESS, SIGHT_PLAIN},
    {"safepoint-pauses", rule_safepoint_pauses, PROCESS, SIGHT_PAUSES},
    {"cpu-throttled", rule_cpu_throttled, PROCESS, SIGHT_PLAIN},
    {"cpu-starved", rule_cpu_starved, 0, SIGHT_PLAIN},
    {"carriers-pinned", rule_carriers_pinned, PROCESS | PROGRESS, SIGHT_WAITS},
    {"threads-blocked", rule_threads_blocked, PROCESS | PROGRESS, SIGHT_WAITS},
    {"threads-waiting", rule_threads_waiting, PROCESS | PROGRESS, SIGHT_WAITS},
    {"unexplained", rule_unexplained, PROCESS | PROGRESS, SIGHT_PLAIN},
    {"hot-code", rule_hot_code, PROCESS | PROGRESS | HEALTH, SIGHT_PLAIN},
};

static const double mattering_share = 0.5; /* of the CPUs in use, for a finding that is only info */

/* A small fault does if it costs more than the hottest method, or tells why that is hot. */
static bool matters(const struct evidence *evidence, const struct finding *finding)
{
    if (finding->outcome != RULE_FOUND || finding->harmless)
        return false;
    const char *hottest = hottest_own_method(evidence);
    return finding->severity > SEVERITY_INFO ||
           finding->cost >= mattering_share * evidence_cpus(evidence, evidence->cpu) ||
           (hottest && finding->cost >= evidence_cpus(evidence, own_time_for(evidence, hottest))) ||
           (hottest && finding->methods->len > 0 &&
            g_str_equal(finding->methods->pdata[0], hottest));
}

static void apply(const struct rule_entry *entry, const struct evidence *evidence,
                  const char *fault, struct finding *finding)
{
    if (evidence->health.unseen[entry->sight])
        not_examined(finding, "%s", evidence->health.unseen[entry->sight]);
    else if (evidence->length <= 0)
        not_examined(finding, "the JVM has not been watched yet");
    else if (entry->needs & PROCESS && evidence->stopped)
        not_examined(finding, "the JVM is not running");
    else if (entry->needs & PROCESS && is_glimpse(evidence))
        not_examined(finding, "the watch was too short to tell");
    else if (entry->needs & PROGRESS && is_in_long_pause(evidence))
        not_examined(finding, "the JVM is in a long pause");
    else if (entry->needs & HEALTH && fault)
        not_examined(finding, "%s comes first", fault);
    else
        entry->apply(evidence, finding);
}

static int by_rank(gconstpointer a, gconstpointer b, void *unused G_GNUC_UNUSED)
{
    const struct finding *left = a, *right = b;
    if (left->outcome != right->outcome)
        return (int)left->outcome - (int)right->outcome;
    bool left_alarms = left->severity > SEVERITY_INFO,
         right_alarms = right->severity > SEVERITY_INFO;
    if (left_alarms != right_alarms)
        return right_alarms - left_alarms;
    return (left->cost < right->cost) - (left->cost > right->cost);
}

struct diagnosis *diagnose(const struct evidence *evidence)
{
    struct diagnosis *diagnosis = g_new0(struct diagnosis, 1);
    diagnosis->count = G_N_ELEMENTS(rules);
    diagnosis->findings = g_new(struct finding, diagnosis->count);
    const char *fault = NULL;
    for (size_t i = 0; i < diagnosis->count; i++) {
        struct finding *finding = &diagnosis->findings[i];
        *finding = (struct finding){
            .id = rules[i].id,
            .summary = g_string_new(NULL),
            .evidence = g_string_new(NULL),
            .advice = g_string_new(NULL),
            .methods = g_ptr_array_new_with_free_func(g_free),
        };
        apply(&rules[i], evidence, fault, finding);
        if (!fault && matters(evidence, finding))
            fault = finding->id;
        diagnosis->found += finding->outcome == RULE_FOUND;
    }
    g_qsort_with_data(diagnosis->findings, (int)diagnosis->count, sizeof(struct finding), by_rank,
                      NULL);
    return diagnosis;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    for (size_t i = 0; i < diagnosis->count; i++) {
        struct finding *finding = &diagnosis->findings[i];
        g_string_free(finding->summary, TRUE);
        g_string_free(finding->evidence, TRUE);
        g_string_free(finding->advice, TRUE);
        g_ptr_array_unref(finding->methods);
    }
    g_free(diagnosis->findings);
    g_free(diagnosis);
}
