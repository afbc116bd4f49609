// SPDX-License-Identifier: MIT
#include "sources/calls/tracer.h"

#include <math.h>
#include <sys/poll.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "sources/calls/probe.h"
#include "sources/calls/trace_calls.h"

/* Calls that enter a new body go unseen for up to one step. */
#define STEP (10 * MILLISECOND)
#define REVIEW (500 * MILLISECOND)
#define LINGER (10 * SECOND) /* how long the returns of a replaced body stay watched */

enum {
    SCAN_SHARE = 100,  /* a scan of the code cache takes at most one part in so many of the time */
    LONGEST_PAUSE = 4, /* times what a target with whole CPUs would need */
};

/* The guard's rest, which lasts until the hits' cost is its share of both the time that has passed
 * and the CPU time that the target has had. */
struct pause {
    nanos earliest_end, latest_end;
    nanos cpu_goal;
};

struct tracer {
    struct traced_method *method;
    const struct runtime *runtime;
    struct probe *probe;
    struct call_reader *reader;
    struct health_reader *health;
    struct trace_totals totals;

    struct body_ends current, earlier; /* each is there if it has exits */
    nanos replaced_at;
    struct surroundings around;
    uint64_t strays;
    struct trace_plan plan;
    long cpus;

    struct gaps *gaps; /* the probe's, while it times only slow calls */
    bool gaps_refused;
    bool paused;
    struct pause pause;
    nanos cpu_time, debt; /* when the probe last began, or was last within its share */

    nanos started, accounted, next_review, next_scan;
    bool told_gaps, told_backing_off;
    uint32_t told_unsealed; /* the id of the last body of which that was said */
};

/* True if that has changed. */
static bool find_obstacle(struct tracer *tracer)
{
    struct health health;
    struct method_limits limits;
    if (tracer->current.exits || !health_read(tracer->health, &health))
        return false;
    health_method_limits(tracer->health, tracer->method->ref.method, &limits);
    struct obstacle before = tracer->totals.obstacle;
    tracer->totals.obstacle = obstacle_of(&tracer->method->ref, &health, &limits);
    return !g_str_equal(before.reason, tracer->totals.obstacle.reason);
}

static void tell_interpreted(const struct tracer *tracer)
{
    const struct obstacle *obstacle = &tracer->totals.obstacle;
    const char *name = tracer->method->name;
    if (*obstacle->reason)
        log_info("%s is interpreted, so its calls cannot be seen: %s.", name, obstacle->reason);
    else if (tracer->earlier.exits)
        log_info("%s was deoptimised or discarded, and a call that was in it cannot be timed. It "
                 "is interpreted now, and unseen until the JVM compiles it again.",
                 name);
    else
        log_info(
            "%s is interpreted now, so its calls cannot be seen. The probe starts if it is "
            "called often enough to be compiled; a caller that is compiled can be traced at once.",
            name);
}

static void tell_body(const struct tracer *tracer)
{
    const struct body_ends *ends = &tracer->current;
    const char *name = tracer->method->name;
    if (!ends->exits)
        tell_interpreted(tracer);
    else if (ends->exits->len == 0)
        log_info("%s has no exit that jitctl recognises at tier %d, so its calls cannot be seen. "
                 "Trace one of its callers.",
                 name, ends->body.tier);
    else if (plan_count_returns(ends) > MAX_WATCHED_RETURNS)
        log_info("Watching %s at tier %d. It has %zu exits, more than the %d that can be watched, "
                 "so only calls from its busiest call site are timed, and none on a virtual "
                 "thread.",
                 name, ends->body.tier, plan_count_returns(ends), MAX_WATCHED_RETURNS);
    else
        log_info("Watching %s at tier %d.", name, ends->body.tier);
}

static void tell_unsealed(struct tracer *tracer)
{
    const struct trace_plan *plan = &tracer->plan;
    bool wanted = plan->by_callers || tracer->around.virtual_calls == VIRTUAL_SEEN;
    if (!wanted || !plan->points[0].address || probe_is_sealed(tracer->probe) ||
        tracer->told_unsealed == plan->points[0].body || tracer->paused)
        return;
    tracer->told_unsealed = plan->points[0].body;
    if (plan->seals || !tracer->around.deoptimiser)
        log_info("The JVM's deoptimiser cannot be watched, so calls of %s %s are not timed.",
                 tracer->method->name, plan->by_callers ? "at this tier" : "on virtual threads");
    else if (tracer->around.virtual_calls == VIRTUAL_SEEN)
        log_info(
            "%s has too many exits at tier %d for its calls on virtual threads to be timed. Wait "
            "for tier 4, or trace one of its callers.",
            tracer->method->name, tracer->current.body.tier);
}

static void scan_for_inlining(struct tracer *tracer)
{
    const GPtrArray *inliners = tracer->method->inliners;
    guint known = inliners->len;
    nanos used = thread_cpu_time();
    traced_method_scan(tracer->method);
    tracer->next_scan = clock_now() + MAX(2 * REVIEW, SCAN_SHARE * (thread_cpu_time() - used));
    if (inliners->len == known)
        return;

    g_autofree char *names =
        names_text((char *const *)inliners->pdata + known, inliners->len - known);
    log_info("%s is inlined into %s. Those calls cannot be seen: trace %s instead.",
             tracer->method->name, names,
             inliners->len - known == 1 ? "that method" : "one of those");
}

static void forget_body(struct body_ends *ends)
{
    g_clear_pointer(&ends->exits, g_array_unref);
    ends->body = (struct body){0};
}

/* True if calls now enter another body, or none. */
static bool follow_body(struct tracer *tracer, bool thorough, nanos now)
{
    struct memory *memory = runtime_memory(tracer->runtime);
    const struct method_ref *ref = &tracer->method->ref;
    if (!thorough && memory_pointer(memory, ref->body_word) == tracer->current.body.address)
        return false;

    struct body_ends found = {0};
    if (!runtime_body_ends(tracer->runtime, memory, ref->method, &found))
        found = (struct body_ends){0};
    if (body_equal(&found.body, &tracer->current.body)) {
        forget_body(&found);
        return false;
    }
    if (tracer->current.exits) {
        forget_body(&tracer->earlier);
        tracer->earlier = tracer->current;
        tracer->replaced_at = now;
    }
    tracer->current = found;
    if (found.exits)
        probe_set_body(tracer->probe, &found, ref->body_word);
    return true;
}

static void follow_callers(struct tracer *tracer, bool thorough)
{
    uint64_t strays = probe_strays(tracer->probe);
    if (!thorough && (tracer->around.caller || strays == tracer->strays))
        return;
    struct caller_count counts[TRACE_CALLERS];
    tracer->strays = strays;
    tracer->around.caller =
        plan_caller(tracer->around.caller, counts, probe_take_callers(tracer->probe, counts));
}

static bool arm(struct tracer *tracer, GError **error)
{
    if (tracer->paused || tracer->gaps)
        return true;
    if (probe_saw_virtual(tracer->probe))
        tracer->around.virtual_calls = VIRTUAL_SEEN;
    tracer->plan = plan_points(tracer->current.exits ? &tracer->current : NULL,
                               tracer->earlier.exits ? &tracer->earlier : NULL, &tracer->around);
    return probe_apply(tracer->probe, &tracer->plan, error);
}

/* Shares out the time since the last call. A step in which the body changed counts as unwatched. */
static void account(struct tracer *tracer, nanos now, bool same_body)
{
    nanos from = tracer->accounted;
    nanos paused_at = tracer->paused ? from : probe_paused_at(tracer->probe) ?: now;
    paused_at =
        CLAMP(paused_at - (tracer->gaps ? gaps_take_blind_time(tracer->gaps) : 0), from, now);
    if (same_body && tracer->gaps)
        tracer->totals.with_gaps += paused_at - from;
    if (same_body && tracer->plan.points[0].address)
        tracer->totals.watched += paused_at - from;
    else if (same_body && !tracer->current.exits)
        tracer->totals.interpreted += paused_at - from;
    else if (same_body && tracer->current.exits->len == 0)
        tracer->totals.without_exit += paused_at - from;
    tracer->totals.backed_off += now - paused_at;
    tracer->accounted = now;
}

static void note_debt(struct tracer *tracer)
{
    probe_counts(tracer->probe, &tracer->totals.counts);
    tracer->debt = (nanos)tracer->totals.counts.debt;
    tracer->cpu_time = target_cpu_time(tracer->runtime->target);
}

static void clear_probe(struct tracer *tracer)
{
    tracer->gaps = NULL;
    probe_clear(tracer->probe);
}

/* Why an exit might not end a call that began in its thread's last gap, or NULL. */
static const char *why_no_gaps(const struct tracer *tracer)
{
    if (!tracer->plan.points[0].address || tracer->plan.by_callers)
        return "its exits cannot all be watched";
    if (probe_saw_virtual(tracer->probe))
        return "virtual threads call it";
    if (probe_saw_recursion(tracer->probe))
        return "it calls itself";
    if (tracer->gaps_refused)
        return "the JVM's threads cannot all have breakpoints";
    return probe_gap_length(tracer->probe) ? NULL : "--latency is too short";
}

static void begin_gaps(struct tracer *tracer)
{
    tracer->plan = plan_points(&tracer->current, NULL, &(struct surroundings){0});
    tracer->gaps = probe_leave_gaps(tracer->probe, tracer->runtime->target, &tracer->plan);
    tracer->gaps_refused = !tracer->gaps;
    if (tracer->gaps && !tracer->told_gaps)
        log_info("%s is called too often to time each call. Only slow calls are timed while that "
                 "lasts, each to within about %s.",
                 tracer->method->name, duration_text(probe_gap_length(tracer->probe) / 2).text);
    tracer->told_gaps |= !!tracer->gaps;
}

static void follow_gaps(struct tracer *tracer, bool same_body)
{
    tracer->gaps_refused = !gaps_follow_threads(tracer->gaps);
    if (!same_body || why_no_gaps(tracer) || gaps_are_rare(tracer->gaps))
        clear_probe(tracer);
}

static void begin_pause(struct tracer *tracer, nanos now)
{
    clear_probe(tracer);
    /* The hits may be the deoptimiser's, which is not worth watching just in case. */
    if (tracer->around.virtual_calls == VIRTUAL_POSSIBLE)
        tracer->around.virtual_calls = VIRTUAL_IMPOSSIBLE;
    nanos debt = tracer->debt, cpu_time = tracer->cpu_time;
    note_debt(tracer);
    nanos paid_at = MAX((nanos)tracer->totals.counts.paid_at, now);
    tracer->pause = (struct pause){paid_at, now + LONGEST_PAUSE * (paid_at - now),
                                   cpu_time + tracer->debt - debt};
    tracer->paused = true;
    if (!tracer->told_backing_off)
        log_info("%s is called too often to watch all the time, at %s for each entry and exit. "
                 "Its slow calls cannot be timed alone, since %s. Backing off; --max-overhead sets "
                 "how far.",
                 tracer->method->name, duration_text(tracer->totals.hit_cost).text,
                 why_no_gaps(tracer) ?: "too many threads take turns at it");
    tracer->told_backing_off = true;
}

static void guard(struct tracer *tracer, nanos now, bool same_body)
{
    const struct pause *pause = &tracer->pause;
    if (!tracer->paused && probe_paused_at(tracer->probe)) {
        bool had_gaps = tracer->gaps;
        if (!had_gaps && same_body && !why_no_gaps(tracer))
            begin_gaps(tracer);
        if (had_gaps || !tracer->gaps)
            begin_pause(tracer, now);
    } else if (tracer->gaps) {
        follow_gaps(tracer, same_body);
    } else if (tracer->paused && now >= pause->earliest_end &&
               (now >= pause->latest_end ||
                target_cpu_time(tracer->runtime->target) >= pause->cpu_goal)) {
        note_debt(tracer);
        tracer->paused = false;
    }
}

/* What changes seldom, or costs more to look at. */
static bool review(struct tracer *tracer, nanos now, GError **error)
{
    const struct runtime *runtime = tracer->runtime;
    tracer->next_review = now + REVIEW;
    /* Twice, since a redefinition of the class may tear one reading. */
    bool loaded = traced_method_refresh(tracer->method);
    loaded = loaded || traced_method_refresh(tracer->method);
    if (!target_check_alive(runtime->target, error))
        return false;
    if (!loaded)
        return fail_as(error, ERROR_GONE, "%s is gone, with its class or process",
                       tracer->method->name);

    if (tracer->earlier.exits &&
        (now - tracer->replaced_at > LINGER ||
         runtime_body_state(runtime, runtime_memory(runtime), &tracer->earlier.body) == BODY_GONE))
        forget_body(&tracer->earlier);

    /* A CPU that has come online has no breakpoints. */
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    if (cpus != tracer->cpus)
        clear_probe(tracer);
    tracer->cpus = cpus;
    return true;
}

struct tracer *tracer_open(struct traced_method *method, const struct tracer_options *options,
                           GError **error)
{
    g_autoptr(Tracer) tracer = g_new0(struct tracer, 1);
    struct probe_options watch = {
        method->runtime->target->pid, options->threshold, options->max_overhead,
        .deoptimiser = runtime_deoptimiser(method->runtime), .latency = STEP};
    if (!runtime_virtual_threads(method->runtime, &watch.virtuals, error) ||
        !(tracer->probe = probe_open(&watch, error)) ||
        !(tracer->reader = call_reader_new(method, tracer->probe, error)))
        return NULL;

    tracer->method = method;
    tracer->runtime = method->runtime;
    tracer->health = health_open(method->runtime);
    tracer->around.deoptimiser = watch.deoptimiser.address;
    tracer->around.virtual_calls = watch.virtuals.current ? VIRTUAL_POSSIBLE : VIRTUAL_IMPOSSIBLE;
    tracer->cpus = sysconf(_SC_NPROCESSORS_ONLN);
    tracer->totals = (struct trace_totals){method, options->threshold,
                                           .hit_cost = probe_hit_cost(tracer->probe)};
    note_debt(tracer);
    follow_body(tracer, true, clock_now());
    if (!arm(tracer, error))
        return NULL;
    tracer->started = tracer->accounted = clock_now();
    find_obstacle(tracer);
    tell_body(tracer);
    return g_steal_pointer(&tracer);
}

void tracer_close(struct tracer *tracer)
{
    if (!tracer)
        return;
    probe_close(tracer->probe);
    call_reader_free(tracer->reader);
    health_close(tracer->health);
    forget_body(&tracer->current);
    forget_body(&tracer->earlier);
    g_free(tracer);
}

struct handover {
    struct call_reader *reader;
    slow_call_handler handle;
    void *context;
};

static void hand_over(const struct raw_sample *raw, void *context)
{
    const struct handover *handover = context;
    const struct slow_call *call = call_reader_read(handover->reader, raw);
    if (call)
        handover->handle(call, handover->context);
}

static void drain(struct tracer *tracer, slow_call_handler handle, void *context)
{
    ring_drain(probe_ring(tracer->probe), hand_over,
               &(struct handover){tracer->reader, handle, context});
}

bool tracer_step(struct tracer *tracer, slow_call_handler handle, void *context, GError **error)
{
    struct pollfd events[] = {{ring_alarm(probe_ring(tracer->probe))->fd, POLLIN, 0},
                              {interrupt_fd(), POLLIN, 0}};
    poll(events, G_N_ELEMENTS(events), -1);

    nanos now = clock_now();
    bool thorough = now >= tracer->next_review;
    if (thorough && !review(tracer, now, error))
        return false;
    bool changed = follow_body(tracer, thorough, now);
    if (changed && !target_check_alive(tracer->runtime->target, error))
        return false;
    account(tracer, now, !changed);
    guard(tracer, now, !changed);
    if (tracer->plan.by_callers && !tracer->paused)
        follow_callers(tracer, thorough);
    if (!arm(tracer, error))
        return false;

    bool hindered = (changed || thorough) && find_obstacle(tracer);
    if (changed || hindered)
        tell_body(tracer);
    tell_unsealed(tracer);
    probe_look_for_sleepers(tracer->probe);
    drain(tracer, handle, context);
    if (now >= tracer->next_scan)
        scan_for_inlining(tracer);
    return tracer->current.exits || tracer->earlier.exits || !tracer->totals.obstacle.lasting ||
           fail_as(error, ERROR_GONE, "the JVM will not compile %s", tracer->method->name);
}

void tracer_finish(struct tracer *tracer, slow_call_handler handle, void *context,
                   struct trace_totals *totals)
{
    nanos now = clock_now();
    account(tracer, now, !follow_body(tracer, false, now));
    clear_probe(tracer);
    drain(tracer, handle, context);
    scan_for_inlining(tracer);

    const struct trace_counts *counts = &tracer->totals.counts;
    probe_counts(tracer->probe, &tracer->totals.counts);
    tracer->totals.untimed =
        counts->entered - MIN(counts->timed, counts->entered) + counts->orphans;
    tracer->totals.elapsed = now - tracer->started;
    *totals = tracer->totals;
}

nanos trace_percentile(const struct trace_counts *counts, double share)
{
    uint64_t rank = (uint64_t)ceil(share * (double)counts->timed), seen = 0;
    uint32_t bucket = 0;
    while (bucket < TRACE_BUCKETS - 1 && (seen += counts->buckets[bucket]) < MAX(rank, 1))
        bucket++;
    uint64_t middle = (trace_bucket_start(bucket) + trace_bucket_start(bucket + 1)) / 2;
    return (nanos)MIN(middle, counts->longest);
}
