// SPDX-License-Identifier: MIT
/*
 * The rules, and what they write their findings with.
 *
 * A cause, a remedy and a ruling out each need evidence of their own. A rule that sees only the
 * symptom says that the cause is unknown, and one that could have missed its fault is not examined.
 */
#pragma once

#include "base/table.h"
#include "diagnose/evidence.h"
#include "diagnose/finding.h"

/* Each calls exactly one of found, ruled_out and not_examined. */
typedef void rule(const struct evidence *evidence, struct finding *finding);

rule rule_tier_capped, rule_code_cache_full, rule_compiler_stalled, rule_compiler_backlog;
rule rule_warming_up, rule_counter_overhead, rule_patched;
rule rule_huge_method, rule_not_compilable, rule_megamorphic_call, rule_deopt_storm;
rule rule_stale_profile, rule_exception_storm;
rule rule_gc_bound, rule_memory_limit, rule_safepoint_pauses;
rule rule_cpu_throttled, rule_cpu_starved;
rule rule_deadlock, rule_threads_blocked, rule_threads_waiting, rule_carriers_pinned;
rule rule_debugger, rule_class_redefinition, rule_class_loading, rule_type_checks;
rule rule_unexplained, rule_hot_code;

void found(struct finding *finding, enum severity severity, double cost, const char *summary, ...)
    G_GNUC_PRINTF(4, 5);
void ruled_out(struct finding *finding, const char *why, ...) G_GNUC_PRINTF(2, 3);
void not_examined(struct finding *finding, const char *why, ...) G_GNUC_PRINTF(2, 3);

/* Each adds a sentence. */
void add_evidence(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void add_advice(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Says that `jitctl fix` does `what`, if it can repair this JVM at all. */
void advise_fix(const struct evidence *evidence, struct finding *finding, const char *what);

/* "a.B.c, line 7, in a call of x.Y.z". Any part may be missing. Free them. */
char *where_text(const char *method, unsigned line, const char *call);
char *place_text(const struct work_place *place);

/* NULL, repeats, and names beyond the first few are left out. */
void add_method(struct finding *finding, const char *name);
void add_figure(struct finding *finding, const char *key, double value);

/* Settles a rule that needs CPU samples if there are too few, and returns whether it did. */
bool lacks_samples(const struct evidence *evidence, struct finding *finding);
bool lacks_callers(const struct evidence *evidence, struct finding *finding); /* or whole stacks */
bool has_samples(const struct evidence *evidence);

/* In so short a watch, one time slice or one pause would pass for a steady state. */
static inline bool is_glimpse(const struct evidence *evidence)
{
    return evidence->length < 200 * MILLISECOND;
}

enum severity grade(double value, double warning, double critical);

/* What a rule holds against a method, in CPU time; 0 if nothing. */
typedef nanos method_cost(const struct evidence *evidence, const struct hot_method *method);

/* The methods (struct hot_method *) whose cost is at least `share` of all samples, costliest first,
 * and the sum of their costs. */
GPtrArray *methods_by_cost(const struct evidence *evidence, method_cost *cost, double share,
                           nanos *total);

nanos total_cost(const struct evidence *evidence, method_cost *cost);

/* Names those that cost 1% or more. */
void add_methods(const struct evidence *evidence, struct finding *finding, method_cost *cost);

/* What one rule has to know of another's verdict. */
method_cost huge_cost, barred_cost, storm_cost, breakpoint_cost;
const struct work_place *costliest_place(const struct evidence *evidence, enum work_kind kind);
const struct party *party_in(const struct evidence *evidence, enum party_role role);
void describe_party(const struct party *party, const char *does, struct finding *finding);
nanos own_time_for(const struct evidence *evidence, const char *method);
const char *hottest_own_method(const struct evidence *evidence); /* may be NULL */
bool has_debugger_events(const struct evidence *evidence);
bool keeps_redefining(const struct evidence *evidence);
bool closes_arenas(const struct evidence *evidence); /* at the cost of other threads' code */
bool is_young(const struct evidence *evidence);
nanos exception_time(const struct evidence *evidence); /* 0 unless it is a storm */
const struct hot_spot *costliest_trap(const struct evidence *evidence,
                                      const struct hot_method *method);
bool is_throw(const struct evidence *evidence, const struct hot_spot *trap); /* may be NULL */
/* NULL unless that call was seen to meet few classes, which is not yet proof that it does. */
const struct stale_call *stale_call_at(const struct evidence *evidence,
                                       const struct hot_spot *spot);
bool compilers_are_hindered(const struct evidence *evidence);
bool is_warming_up(const struct evidence *evidence);
bool pages_much(const struct evidence *evidence);
bool is_cramped(const struct evidence *evidence); /* and a memory limit is why */
bool is_gc_bound(const struct evidence *evidence);
double gc_threads_share(const struct evidence *evidence); /* which may not all be collecting */
double gc_cpu_share(const struct evidence *evidence);
double gc_pause_share(const struct evidence *evidence); /* of the window */
bool is_in_long_pause(const struct evidence *evidence);
bool has_stalled_threads(const struct evidence *evidence);
nanos contention_time(const struct evidence *evidence); /* 0 unless threads are blocked */
double threads_awaiting_classes(const struct evidence *evidence);
bool has_unexplained_waits(const struct evidence *evidence);

/* What a repair has to know. */
bool is_forgotten(const struct hot_method *method);
bool is_past_cutoff(const struct hot_method *method);
bool traps_for_ever(const struct evidence *evidence, const struct hot_method *method);
bool is_stale(const struct evidence *evidence, const struct stale_call *call);
bool awaits_space(const struct evidence *evidence); /* its compilers have paused, and live */
bool is_capped_with_counters(const struct evidence *evidence);

static inline double percent(const struct evidence *evidence, nanos time)
{
    return 100 * evidence_share(evidence, time);
}

static inline struct number_text size_text(double bytes)
{
    return bytes_text((uint64_t)CLAMP(bytes, 0, 1e18));
}

static inline double megabytes(int64_t bytes)
{
    return (double)bytes / (1 << 20);
}
