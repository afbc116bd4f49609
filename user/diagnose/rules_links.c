// SPDX-License-Identifier: MIT
/* Findings about single calls and throws, which only whole stacks show. */
#include "diagnose/method_rule.h"

/* Shares of the JVM's CPU time. */
/* A stale call's share includes its callee's own work, which stays. On H2 a repair at 19% won 7%.
 */
static const double stale_notable = 0.05, stale_warning = 0.5;
static const double throws_notable = 0.10, throws_warning = 0.2, throws_critical = 0.5;

static const nanos least_stale_time = 100 * MILLISECOND; /* or a third class may have been missed */

bool is_stale(const struct evidence *evidence, const struct stale_call *call)
{
    return !call->is_doubtful && evidence_share(evidence, call->time) >= stale_notable &&
           call->time >= least_stale_time;
}

const struct stale_call *stale_call_at(const struct evidence *evidence, const struct hot_spot *spot)
{
    for (guint i = 0; i < evidence->stale_calls->len; i++) {
        const struct stale_call *call = &g_array_index(evidence->stale_calls, struct stale_call, i);
        if (call->address == spot->address && call->bci == spot->bci)
            return call;
    }
    return NULL;
}

static void describe_stale(const struct evidence *evidence, struct finding *finding,
                           const struct stale_call *call)
{
    g_autofree char *line = g_strdup_printf(", line %d,", call->line);
    if (evidence->health.notes_calls) {
        add_evidence(finding,
                     "A call in %s%s now reaches only %s, but was compiled for another method. It "
                     "is not inlined, and with its small callee takes %.0f%% of the CPU time.",
                     call->method, call->line ? line : "", call->classes,
                     percent(evidence, call->time));
        return;
    }
    add_evidence(finding,
                 "A call in %s%s now meets only %s, but was compiled from a profile in which that "
                 "is %.0f%% of the calls. It is not inlined, and with its small callee takes "
                 "%.0f%% of the CPU time.",
                 call->method, call->line ? line : "", call->classes, 100 * call->profiled_share,
                 percent(evidence, call->time));
}

/* The samples do not show what a call costs its caller. That is about what a trivial callee takes.
 */
void rule_stale_profile(const struct evidence *evidence, struct finding *finding)
{
    if (lacks_callers(evidence, finding))
        return;
    nanos total = 0, in_callers = 0;
    for (guint i = 0; i < evidence->stale_calls->len; i++) {
        const struct stale_call *call = &g_array_index(evidence->stale_calls, struct stale_call, i);
        if (!is_stale(evidence, call))
            continue;
        total += call->time;
        in_callers += call->trivial_time;
        if (finding->methods->len < DESCRIBED)
            describe_stale(evidence, finding, call);
        add_method(finding, call->method);
    }
    if (total == 0 && evidence->stale_calls->len > 0 && evidence->health.notes_calls) {
        not_examined(finding, "a call in %s may have one, but the samples do not prove it",
                     g_array_index(evidence->stale_calls, struct stale_call, 0).method);
    } else if (total == 0 && evidence->stale_calls->len > 0) {
        not_examined(finding, "a call may have one, but it took too little time to tell");
    } else if (total == 0) {
        ruled_out(finding,
                  "no hot call of a small method meets fewer classes than it was built for");
    } else {
        found(finding, grade(evidence_share(evidence, total + in_callers), stale_warning, 2),
              evidence_cpus(evidence, total),
              "A hot call in %s was compiled for classes that it no longer meets.",
              (const char *)finding->methods->pdata[0]);
        advise_fix(evidence, finding, "has it profiled and compiled anew");
        add_advice(finding, "It comes back after a restart, unless the code that meets those other "
                            "classes gets a call of its own.");
    }
}

bool is_throw(const struct evidence *evidence, const struct hot_spot *trap)
{
    for (guint i = 0; trap && i < evidence->throws->len; i++) {
        const struct hot_throw *hot = &g_array_index(evidence->throws, struct hot_throw, i);
        if (!trap->at_branch && hot->line == trap->line && g_str_equal(hot->method, trap->method))
            return true;
    }
    return false;
}

static nanos throwing_deopt_cost(const struct evidence *evidence, const struct hot_method *method)
{
    return is_throw(evidence, costliest_trap(evidence, method)) ? method->deopt_time : 0;
}

nanos exception_time(const struct evidence *evidence)
{
    nanos time = evidence->throw_time + total_cost(evidence, throwing_deopt_cost);
    return evidence_share(evidence, time) >= throws_notable ? time : 0;
}

/* Of all the throws that one line of the user's leads to; 0 unless `index` is the first. */
static nanos time_of_line(const GArray *all, guint index)
{
    const struct hot_throw *throws = (const struct hot_throw *)all->data;
    nanos time = 0;
    for (guint i = 0; i < all->len; i++) {
        if (throws[i].user_line != throws[index].user_line ||
            !g_str_equal(throws[i].user, throws[index].user))
            continue;
        if (i < index)
            return 0;
        time += throws[i].time;
    }
    return time;
}

static void describe_throws(const struct evidence *evidence, struct finding *finding)
{
    const struct hot_throw *throws = (const struct hot_throw *)evidence->throws->data;
    for (guint i = 0; i < evidence->throws->len && throws[i].time >= throws[0].time / 10; i++) {
        g_autofree char *line = g_strdup_printf(", line %d,", throws[i].user_line);
        nanos time = time_of_line(evidence->throws, i);
        if (i < DESCRIBED && time)
            add_evidence(finding, "Those from %s%s take %.0f%% of it to make and to unwind.",
                         throws[i].user, throws[i].user_line ? line : "", percent(evidence, time));
        add_method(finding, throws[i].user);
    }
    if (evidence->throws->len > 0 && !g_str_equal(throws[0].method, throws[0].user))
        add_evidence(finding, "The costliest are made in %s.", throws[0].method);
}

/* Most of what a signal costs is in the kernel, under no name that tells what it is for. */
static bool may_be_signalled(const struct evidence *evidence)
{
    nanos kernel = evidence->samples.category_time[CATEGORY_KERNEL];
    return evidence->throws_by_name &&
           evidence_share(evidence, evidence->throw_time) >= throws_notable / 10 &&
           evidence_share(evidence, evidence->throw_time + kernel) >= throws_notable;
}

void rule_exception_storm(const struct evidence *evidence, struct finding *finding)
{
    if (lacks_callers(evidence, finding))
        return;
    nanos time = exception_time(evidence), deopt = total_cost(evidence, throwing_deopt_cost);
    if (time == 0) {
        if (evidence_share(evidence, evidence->runtime_time + evidence->deopt_time) >=
            throws_notable)
            not_examined(finding, "much time goes to the JVM's own code, which may be unwinding");
        else if ((double)evidence->samples.failed >=
                 throws_notable * (double)evidence->samples.samples)
            not_examined(finding, "too many stacks could not be unwound");
        else if (may_be_signalled(evidence))
            not_examined(finding, "exceptions are thrown, and may cause the time in the kernel");
        else
            ruled_out(finding, "exceptions take %.0f%% of the CPU time",
                      percent(evidence, evidence->throw_time));
        return;
    }
    found(finding, grade(evidence_share(evidence, time), throws_warning, throws_critical),
          evidence_cpus(evidence, time), "Exceptions take %.0f%% of the CPU time.",
          percent(evidence, time));
    describe_throws(evidence, finding);
    add_advice(finding, "Test for the case instead of catching its exception. If they are made "
                        "only for their stack traces, switch that off.");
    if (deopt == 0)
        return;
    add_evidence(finding, "Each makes optimised code fall back to the interpreter: %.0f%% more.",
                 percent(evidence, deopt));
    if (evidence->remedies.keeps_traces)
        add_advice(finding, "Until then, restart without %s, which causes that fall.",
                   evidence->remedies.keeps_traces);
}
