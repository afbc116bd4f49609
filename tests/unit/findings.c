// SPDX-License-Identifier: MIT
#include "findings.h"

struct evidence *evidence;
struct diagnosis *diagnosis;

int healthy(void **state G_GNUC_UNUSED)
{
    evidence = evidence_new();
    evidence->remedies = (struct remedies){
        .code_cache_size = "CACHE=",
        .heap_size = "HEAP",
        .code_cache_flushing = "FLUSH",
        .compile_huge_methods = "HUGE",
        .no_speculation = "GUESS",
        .no_decompile_limit = "CUTOFF",
        .exclude_method = "EXCLUDE,",
        .compiler_commands = "COMMANDS",
        .log_compilation = "LOG",
        .log_safepoints = "PAUSES",
        .log_collections = "COLLECTIONS",
        .poll_in_loops = "POLL",
        .fresh_archive = "ARCHIVE",
    };
    evidence->pid = 42;
    evidence->memory.process.known = true;
    evidence->length = 5 * SECOND;
    evidence->uptime = 60 * SECOND;
    evidence->cpus = 8;
    evidence->cpu = evidence->thread_cpu = total;
    evidence->sampled = evidence->quota_known = evidence->waits_known = true;
    evidence->quotas_above_known = evidence->sites_known = evidence->may_patch = true;
    evidence->has_callers = evidence->may_repair = true;
    evidence->knows_own_work = evidence->health.shows_type_searches = true;
    evidence->samples = (struct totals){.samples = 1000, .value = total};
    evidence->samples.category_time[CATEGORY_TIER4] = total;
    evidence->health.top_tier = evidence->tiers.first_optimised = TIER_TOP;
    evidence->health.code = (struct code_space){.capacity = 240 << 20, .free = 200 << 20};
    evidence->verdict.settled = true;
    evidence->baseline = evidence->optimiser =
        (struct compiler_evidence){.present = true, .tid = 50, .threads = 1};
    evidence->censuses = evidence->waits->dumps = DUMPS;
    evidence->waits->threads = 100;
    return 0;
}

int tear_down(void **state G_GNUC_UNUSED)
{
    g_clear_pointer(&diagnosis, diagnosis_free);
    g_clear_pointer(&evidence, evidence_free);
    return 0;
}

nanos spend(enum category category, int percent)
{
    evidence->samples.category_time[CATEGORY_TIER4] -= total / 100 * percent;
    evidence->samples.category_time[category] += total / 100 * percent;
    return total / 100 * percent;
}

struct hot_method *hot(const char *name, int tier, int percent)
{
    struct hot_method method = {
        .name = g_strdup(name),
        .limits = {.bytecode_size = 100, .size_limit = 8000, .decompile_limit = 400},
        .profile_span = evidence->length,
    };
    method.tier_time[tier] = spend((enum category)tier, percent);
    g_array_append_val(evidence->methods, method);
    return &g_array_index(evidence->methods, struct hot_method, evidence->methods->len - 1);
}

const struct finding *expect(const char *expected)
{
    diagnosis_free(diagnosis);
    diagnosis = diagnose(evidence);
    g_autoptr(GString) found = g_string_new(NULL);
    for (size_t i = 0; i < diagnosis->count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        assert_true(finding->summary->len > 0);
        if (i >= diagnosis->found)
            continue;
        assert_true(finding->evidence->len > 0 && finding->advice->len > 0);
        g_string_append_printf(found, "%s%s:%s", i ? " " : "", finding->id,
                               severity_name(finding->severity));
    }
    assert_string_equal(found->str, expected);
    return diagnosis->findings;
}

void says(const GString *text, const char *part)
{
    if (!strstr(text->str, part))
        fail_msg("'%s' is not in: %s", part, text->str);
}

bool examined(const char *id)
{
    for (size_t i = 0; i < diagnosis->count; i++)
        if (g_str_equal(diagnosis->findings[i].id, id))
            return diagnosis->findings[i].outcome != RULE_NOT_EXAMINED;
    fail_msg("no rule is named %s", id);
}

void keep_compiling(void)
{
    evidence->rise.compilations = 100;
    evidence->optimiser.least_queue = evidence->optimiser.last_queue = 3;
}

void add_spot(GArray *spots, const char *method, double amount, bool at_branch)
{
    struct hot_spot spot = {g_strdup(method), .line = 7, .amount = amount, .at_branch = at_branch};
    g_array_append_val(spots, spot);
}

void add_work(enum work_kind kind, const char *method, int percent)
{
    struct work_place place = {g_strdup(method), .time = total / 100 * percent};
    g_array_append_val(evidence->work[kind].places, place);
    evidence->work[kind].time += place.time;
}
