// SPDX-License-Identifier: MIT
/* Findings about why code in general is not optimised. */
#include <math.h>

#include "base/text.h"
#include "diagnose/slow_code.h"

static const double held_back_share = 0.15; /* of the CPU time, in code that lacks space */
static const nanos stuck_age = 4 * SECOND, stuck_time = 2 * SECOND;
static const nanos youth = 120 * SECOND;
enum {
    LONG_QUEUE = 50,
    VERY_LONG_QUEUE = 1000
};

bool is_capped_with_counters(const struct evidence *evidence)
{
    const struct health *health = &evidence->health;
    return health->trivial_tier && health->top_tier > health->trivial_tier &&
           health->top_tier < evidence->tiers.first_optimised;
}

void rule_tier_capped(const struct evidence *evidence, struct finding *finding)
{
    const struct health *health = &evidence->health;
    if (!health->capped_by[0]) {
        bool doubtful = health->picks_by_samples
                            ? !optimised_time(evidence, evidence->samples.category_time)
                            : evidence->baseline.present && !evidence->optimiser.present;
        if (doubtful)
            not_examined(finding, "no known flag is set, but no optimiser was seen either");
        else
            ruled_out(finding, "no flag keeps the optimiser off");
        return;
    }
    found(finding, slow_severity(evidence), slow_cpus(evidence), "%s keeps the JVM from %s.",
          health->capped_by,
          health->top_tier == TIER_INTERPRETER ? "compiling any code" : "optimising any code");
    add_evidence(finding, "Code cannot rise above tier %d of %d.", health->top_tier, TIER_TOP);
    describe_slow_code(evidence, finding);
    add_advice(finding,
               "Restart without %s. If it is not on the command line, look in JAVA_TOOL_OPTIONS "
               "and in the launcher's settings.",
               health->capped_by);
    if (is_capped_with_counters(evidence))
        advise_fix(evidence, finding, "lowers the cap to tier 1, which has no counters");
}

/* The VM also pauses its compilers when the cache fills, and does not show that. */
bool awaits_space(const struct evidence *evidence)
{
    const struct health *health = &evidence->health;
    nanos held =
        evidence_may_optimise(evidence)
            ? open_time(evidence)
            : MIN(open_time(evidence), evidence->samples.category_time[CATEGORY_INTERPRETER]);
    return health->code.has_filled && evidence->rise.compilations == 0 && !health->compiler_off &&
           health->top_tier > TIER_INTERPRETER && has_samples(evidence) &&
           evidence_share(evidence, held) >= held_back_share;
}

static bool is_full(const struct evidence *evidence)
{
    return awaits_space(evidence) || evidence->health.compiler_off ||
           evidence->verdict.state == OPTIMISER_NO_SPACE || evidence->new_full_events > 0;
}

/* Well before the cache is full, the VM raises its thresholds steeply and evicts code. Only when
 * little is left can that strand a hot method. */
static bool lacks_space(const struct evidence *evidence)
{
    const struct code_space *code = &evidence->health.code;
    nanos interpreted =
        MIN(evidence->samples.category_time[CATEGORY_INTERPRETER], open_time(evidence));
    if (code->free > code->capacity / 8)
        interpreted -= total_cost(evidence, stranded_cost);
    return is_full(evidence) ||
           (code->free != HEALTH_UNKNOWN && code->free <= code->capacity / 3 &&
            has_samples(evidence) && evidence_share(evidence, interpreted) >= held_back_share);
}

/* Little is left, or at the rate of the watch the rest would go within minutes. */
static bool is_filling_for_good(const struct evidence *evidence)
{
    const struct code_space *code = &evidence->health.code;
    double rate = (double)evidence->code_growth / to_seconds(MAX(evidence->length, 1));
    return code->never_flushed && code->free != HEALTH_UNKNOWN && !evidence->health.compiler_off &&
           evidence->health.top_tier > TIER_INTERPRETER &&
           (code->free <= code->capacity / 4 ||
            (code->free <= code->capacity / 3 * 2 && (double)code->free <= rate * 300));
}

static void report_filling(const struct evidence *evidence, struct finding *finding)
{
    const struct code_space *code = &evidence->health.code;
    found(finding, SEVERITY_WARNING, 0,
          "The code cache is filling, and the JVM will then switch its compiler off for good.");
    add_evidence(finding, "It has %.1f MB, with %.1f MB left over, and flushing is off.",
                 megabytes(code->capacity), megabytes(code->free));
    add_advice(finding, "Restart with %s.", evidence->remedies.code_cache_flushing);
    advise_fix(evidence, finding, "switches flushing on");
}

void rule_code_cache_full(const struct evidence *evidence, struct finding *finding)
{
    const struct code_space *code = &evidence->health.code;
    if (is_filling_for_good(evidence) && !lacks_space(evidence)) {
        report_filling(evidence, finding);
        return;
    }
    if (!lacks_space(evidence) && code->free == HEALTH_UNKNOWN) {
        not_examined(finding, "this JVM's free code space cannot be read");
        return;
    }
    if (!lacks_space(evidence) && !has_samples(evidence) && !evidence_idle(evidence) &&
        (code->has_filled || code->free <= code->capacity / 3)) {
        not_examined(finding, "it is or was short of space, and only samples show the effect");
        return;
    }
    if (!lacks_space(evidence)) {
        ruled_out(finding, "%.1f of %.1f MB are free%s", megabytes(code->free),
                  megabytes(code->capacity), code->has_filled ? ", though it filled earlier" : "");
        return;
    }
    bool off = evidence->health.compiler_off;
    found(finding, MAX(slow_severity(evidence), SEVERITY_WARNING), slow_cpus(evidence),
          off ? "The JVM ran out of space for compiled code and has switched its compiler off for "
                "good."
          : is_full(evidence) ? "The JVM has run out of space for compiled code."
                              : "The JVM is so short of space for compiled code that it leaves hot "
                                "code interpreted.");
    if (code->free != HEALTH_UNKNOWN)
        add_evidence(finding, "The code cache has %.1f MB, with %.1f MB left over.",
                     megabytes(code->capacity), megabytes(code->free));
    if (code->times_full > 0)
        add_evidence(finding, "Times that it was full: %ld.", code->times_full);
    describe_progress(evidence, finding);
    describe_slow_code(evidence, finding);
    add_advice(finding, "Restart with a larger code cache: %s%.0fm%s%s.",
               evidence->remedies.code_cache_size,
               CLAMP(ceil(megabytes(code->capacity) / 16) * 32, 240, 2048), off ? " " : "",
               off ? evidence->remedies.code_cache_flushing : "");
    if (is_filling_for_good(evidence))
        advise_fix(evidence, finding, "switches flushing on, so that the JVM keeps its compiler");
    else if (awaits_space(evidence))
        advise_fix(evidence, finding, "frees cold code, so that the JVM compiles again");
}

static bool is_stuck(const struct compiler_evidence *compiler)
{
    return compiler->task_age >= stuck_age && compiler->task_time >= stuck_time;
}

static bool is_stalled(const struct compiler_evidence *compiler)
{
    return compiler->starved || is_stuck(compiler);
}

static void report_starved(const struct evidence *evidence, struct finding *finding,
                           const struct compiler_evidence *compiler, const char *title)
{
    found(finding, slow_severity(evidence), slow_cpus(evidence),
          "The %s is starved of CPU, so hot code waits to be compiled.", title);
    add_evidence(finding, "It had work, but got only %.1f%% of a CPU.",
                 100 * evidence_cpus(evidence, compiler->cpu));
    if (compiler->low_priority) {
        add_evidence(finding, "Its thread, %d, has a low scheduling priority.", compiler->tid);
        add_advice(finding,
                   "Give the thread its normal priority: `chrt --other -p 0 %d` and "
                   "`renice -n 0 -p %d`.",
                   compiler->tid, compiler->tid);
    } else if (compiler->cpu >= evidence->cpu / 10) {
        add_advice(finding, "The whole JVM gets little CPU time: see the findings on that.");
    } else {
        const struct compiler_evidence *other =
            compiler == &evidence->optimiser ? &evidence->baseline : &evidence->optimiser;
        g_autofree char *also = g_strdup_printf(" %d", other->tid);
        add_advice(finding, "Let the compilers go first: `renice -n -10 -p %d%s`.", compiler->tid,
                   other->present ? also : "");
    }
}

static void report_stuck(const struct evidence *evidence, struct finding *finding,
                         const struct compiler_evidence *compiler, const char *title)
{
    const char *name = compiler->task_method ?: "one method";
    found(finding, MAX(slow_severity(evidence), SEVERITY_WARNING),
          slow_cpus(evidence) + evidence_cpus(evidence, compiler->cpu) / MAX(compiler->threads, 1),
          "The %s is stuck on %s.", title, name);
    add_evidence(finding, "A compiler thread has been on this one method for at least %.0f s.",
                 floor(to_seconds(compiler->task_age)));
    if (compiler->cpu < stuck_time / 2) {
        add_evidence(finding, "It slept for most of that time.");
        add_advice(finding, "The cause is unknown: the thread waits for something in the JVM.");
        return;
    }
    const char *dot = strrchr(name, '.');
    if (!dot) {
        add_advice(finding, "The method is unknown: its name cannot be read.");
        return;
    }
    add_method(finding, name);
    if (!evidence->remedies.exclude_method) {
        add_advice(finding, "Split or simplify the method.");
        return;
    }
    add_advice(finding,
               "Split or simplify the method. Until then, restart with %s%.*s::%s, which leaves "
               "it interpreted and frees the compiler for the rest.",
               evidence->remedies.exclude_method, (int)(dot - name), name, dot + 1);
}

static void clear_compilers(const struct evidence *evidence, struct finding *finding)
{
    nanos age = MAX(evidence->optimiser.task_age, evidence->baseline.task_age);
    if (!evidence->optimiser.present && !evidence->baseline.present)
        not_examined(finding, "no compiler thread was found");
    else if (!evidence->verdict.settled || age >= MIN(evidence->length, stuck_time))
        not_examined(finding, "the watch was too short to tell");
    else
        ruled_out(finding, "no compiler thread is starved or stuck");
}

void rule_compiler_stalled(const struct evidence *evidence, struct finding *finding)
{
    bool optimiser = is_stalled(&evidence->optimiser);
    const struct compiler_evidence *compiler =
        optimiser ? &evidence->optimiser : &evidence->baseline;
    const char *title = optimiser ? "optimising compiler" : "baseline compiler";
    if (!is_stalled(compiler)) {
        clear_compilers(evidence, finding);
        return;
    }
    (compiler->starved ? report_starved : report_stuck)(evidence, finding, compiler, title);
    if (compiler->last_queue != HEALTH_UNKNOWN)
        add_evidence(finding, "Methods in its queue: %d.", compiler->last_queue);
    describe_slow_code(evidence, finding);
}

static bool falls_behind(const struct compiler_evidence *compiler)
{
    return !is_stalled(compiler) && compiler->least_queue > 0 &&
           compiler->last_queue >= LONG_QUEUE * (int)compiler->threads &&
           compiler->last_queue >= compiler->first_queue;
}

/* Every JVM falls behind while it warms up. */
static bool is_abnormal_backlog(const struct evidence *evidence,
                                const struct compiler_evidence *compiler)
{
    return falls_behind(compiler) &&
           (evidence->uptime >= youth || compiler->last_queue >= VERY_LONG_QUEUE);
}

static bool hides_queue(const struct compiler_evidence *compiler)
{
    return compiler->present && compiler->last_queue == HEALTH_UNKNOWN;
}

void rule_compiler_backlog(const struct evidence *evidence, struct finding *finding)
{
    const struct compiler_evidence *compiler =
        falls_behind(&evidence->optimiser) ? &evidence->optimiser : &evidence->baseline;
    int queue = MAX(evidence->optimiser.last_queue, evidence->baseline.last_queue);
    if (!falls_behind(compiler)) {
        if (queue == HEALTH_UNKNOWN || hides_queue(&evidence->optimiser) ||
            hides_queue(&evidence->baseline))
            not_examined(finding, "a compile queue cannot be read");
        else if (queue >= LONG_QUEUE)
            not_examined(finding, "a queue holds %d, and may or may not drain", queue);
        else
            ruled_out(finding, "the longest queue holds %d", queue);
        return;
    }
    found(finding,
          is_abnormal_backlog(evidence, compiler) ? slow_severity(evidence) : SEVERITY_INFO,
          slow_cpus(evidence), "Methods get hot faster than the JVM can compile them.");
    add_evidence(finding,
                 "The queue went from %d to %d methods while the compiler used %.2f CPUs on %u "
                 "thread%s.",
                 compiler->first_queue, compiler->last_queue,
                 evidence_cpus(evidence, compiler->cpu), compiler->threads,
                 text_plural(compiler->threads));
    describe_slow_code(evidence, finding);
    add_advice(finding, "Lower the load until the queue has drained, and bring it back gradually.");
}

bool compilers_are_hindered(const struct evidence *evidence)
{
    return lacks_space(evidence) || is_stalled(&evidence->optimiser) ||
           is_stalled(&evidence->baseline) || is_abnormal_backlog(evidence, &evidence->optimiser) ||
           is_abnormal_backlog(evidence, &evidence->baseline);
}
