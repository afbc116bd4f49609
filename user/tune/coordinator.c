// SPDX-License-Identifier: MIT
#include "tune/coordinator.h"

#include "base/log.h"
#include "base/periodic.h"
#include "observe/optimiser.h"
#include "patch/request.h"
#include "patch/state.h"
#include "tune/choose.h"
#include "tune/cost.h"

static const nanos answer_time = 5 * SECOND;
static const nanos retry_time = 60 * SECOND; /* of a body that was refused */
static const nanos first_backoff = 2 * SECOND, longest_backoff = 120 * SECOND;

/* Above this overhead, a JVM that cannot optimise loses more to counters than to closer attention.
 */
static const double urgent_overhead = 0.03, urgent_factor = 20;

enum {
    LEAST_RATE = 50,
    MOST_RATE = 200
};
const struct interval coordinator_interval = {5 * MILLISECOND, MOST_RATE};

struct coordinator {
    const struct runtime *runtime;
    struct coordinator_options options;
    struct dispatcher *dispatcher;
    struct patcher *patcher;
    struct body_table *table;
    struct health_reader *health;
    struct optimiser_history optimiser;
    struct cost cost;
    struct periodic scanning, judging, deciding;

    struct batch *batch; /* the one under way, with its changes */
    GPtrArray *changes;
    GPtrArray *requests;    /* changes that the VM has yet to answer */
    GPtrArray *withdrawals; /* changes that take back standing requests; a batch of their own */
    bool withdrew;          /* with the last batch */
    nanos backoff, resume_at;
    struct tuning_totals totals;
};

static double urgency(const struct coordinator *coordinator)
{
    bool urgent = cost_recent(&coordinator->cost) >= urgent_overhead &&
                  coordinator->optimiser.verdict.state != OPTIMISER_HAS_ROOM;
    return urgent ? urgent_factor : 1;
}

static void set_off(struct coordinator *coordinator, struct tracked_body *tracked, unsigned sites)
{
    coordinator->totals.bodies_off += (uint64_t)(sites > 0) - (tracked->sites_off > 0);
    coordinator->totals.sites_off += (uint64_t)sites - tracked->sites_off;
    tracked->sites_off = sites;
    tracked->off = sites > 0;
    tracked->half_off = false;
}

/* A kill or a failed write can leave a body half off, and its profile is then skewed. */
static void note_sites(struct coordinator *coordinator, struct tracked_body *tracked,
                       const struct entry *entry)
{
    unsigned sites = entry_sites_off(entry, coordinator->runtime);
    set_off(coordinator, tracked, sites);
    tracked->half_off = sites > 0 && sites < entry->sites;
}

static bool take_over_journal(struct coordinator *coordinator, GError **error)
{
    g_autoptr(GHashTable) journal = state_read(coordinator->runtime, error);
    if (!journal)
        return false;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, journal);
    for (struct entry *entry; g_hash_table_iter_next(&iterator, (void **)&entry, NULL);) {
        if (entry_sites_off(entry, coordinator->runtime)) {
            struct tracked_body *tracked = body_table_add(coordinator->table, &entry->body);
            note_sites(coordinator, tracked, entry);
            tracked->off_for_room = true;
        }
    }
    return true;
}

struct coordinator *coordinator_open(const struct runtime *runtime, struct sweeper *sweeper,
                                     struct dispatcher *dispatcher,
                                     const struct coordinator_options *options, GError **error)
{
    if (!runtime_knows(runtime, PART_COMPILERS, error))
        return NULL;
    struct patcher *patcher = patcher_open(runtime, &options->patcher, error);
    if (!patcher)
        return NULL;
    g_autoptr(Coordinator) coordinator = g_new(struct coordinator, 1);
    *coordinator = (struct coordinator){
        .runtime = runtime,
        .options = *options,
        .dispatcher = dispatcher,
        .patcher = patcher,
        .table = body_table_new(runtime, sweeper),
        .health = health_open(runtime),
        .scanning = {SECOND, INT64_MAX, .share = 0.001},
        .judging = {COORDINATOR_STEP / 2, INT64_MAX, .share = 0.001},
        .deciding = {COORDINATOR_STEP / 2, INT64_MAX, .share = 0.002},
        .withdrawals = change_list_new(),
        .requests = change_list_new(),
    };
    return take_over_journal(coordinator, error) ? g_steal_pointer(&coordinator) : NULL;
}

void coordinator_observe(struct coordinator *coordinator, const struct observation *observation)
{
    cost_add(&coordinator->cost, &observation->sample);
    if (observation->in_java && observation->body.counted)
        body_table_note_sample(coordinator->table, &observation->body, observation->sample.time);
}

static void tell(const struct coordinator *coordinator, const struct change *change, bool followed)
{
    if (coordinator->options.on_event)
        coordinator->options.on_event(&(struct event){change->time, change, followed},
                                      coordinator->options.context);
}

static void follow_requests(struct coordinator *coordinator, nanos now, bool last_look)
{
    requests_follow(coordinator->runtime, coordinator->requests);
    for (guint i = coordinator->requests->len; i-- > 0;) {
        const struct change *request = coordinator->requests->pdata[i];
        if (!request->recompiled && !last_look && now - request->time < answer_time)
            continue;
        coordinator->totals.recompiled += request->recompiled;
        tell(coordinator, request, true);
        request_end(coordinator->runtime, request, coordinator->withdrawals);
        g_ptr_array_remove_index(coordinator->requests, i);
    }
}

/* It takes a request out of its batch, to follow it. */
static void announce(struct coordinator *coordinator, void **slot)
{
    const struct change *change = *slot;
    coordinator->totals.done[change->action]++;
    cost_note_change(&coordinator->cost);
    if (change->action == ACTION_PROMOTE && !coordinator->options.patcher.dry_run)
        g_ptr_array_add(coordinator->requests, g_steal_pointer(slot));
    else
        tell(coordinator, change, false);
}

static void note_switch(struct coordinator *coordinator, struct tracked_body *tracked,
                        const struct change *change, nanos now)
{
    bool off = change->action == ACTION_OFF;
    set_off(coordinator, tracked, off && change->entry ? change->entry->sites : 0);
    tracked->switched_at = now;
    tracked->requested = false; /* a switch takes a request back */
    tracked->times_off += tracked->off;
    if (!off)
        tracked->born = body_table_cpu_time(coordinator->table);
    else if (!tracked->off) /* it has no site that can be switched off */
        tracked->not_before = INT64_MAX;
}

/* Returns whether the change was made. */
static bool note_outcome(struct coordinator *coordinator, const struct change *change, nanos now)
{
    struct tracked_body *tracked =
        g_hash_table_lookup(body_table_all(coordinator->table), &change->body);
    if (change->outcome == OUTCOME_PENDING && change->entry)
        note_sites(coordinator, tracked, change->entry);
    if (change->outcome == OUTCOME_PENDING)
        return false;
    /* A dry run finds nothing to put back where it only pretended to switch off. */
    bool done = change->outcome == OUTCOME_DONE ||
                (coordinator->options.patcher.dry_run && change->outcome == OUTCOME_NEEDLESS &&
                 tracked->off && !tracked->gone);
    tracked->wanted_since = 0;
    if (change->outcome == OUTCOME_REFUSED) {
        log_debug("left %s alone: %s", change->method, change->refusal);
        coordinator->totals.refused++;
        tracked->not_before = now + retry_time;
    } else if (change->outcome == OUTCOME_EARLY) {
        tracked->not_before = now + retry_time;
    } else if (change->outcome == OUTCOME_GONE) {
        tracked->body.entrant = false;
        if (change->action == ACTION_ON)
            set_off(coordinator, tracked, 0);
    } else if (change->action == ACTION_PROMOTE) {
        tracked->requested = true;
    } else {
        note_switch(coordinator, tracked, change, now);
    }
    return done;
}

/* A JVM that cannot be stopped now is not asked again at once, since each try costs it a pause. */
static void back_off(struct coordinator *coordinator, const GError *failure, nanos now)
{
    coordinator->backoff = CLAMP(2 * coordinator->backoff, first_backoff, longest_backoff);
    coordinator->resume_at = now + coordinator->backoff;
    if (!error_is(failure, ERROR_GONE))
        log_warning("%s (next try in %s)", failure->message,
                    duration_text(coordinator->backoff).text);
}

static void collect(struct coordinator *coordinator)
{
    g_autoptr(GError) failure = NULL;
    dispatcher_collect(coordinator->dispatcher, g_steal_pointer(&coordinator->batch), &failure);
    g_autoptr(GPtrArray) changes = g_steal_pointer(&coordinator->changes);
    nanos now = clock_now();
    guint waiting = coordinator->withdrawals->len;
    for (guint i = 0; i < changes->len; i++) {
        struct change *change = changes->pdata[i];
        change->time = now;
        if (!change->withdraws) {
            if (note_outcome(coordinator, change, now))
                announce(coordinator, &changes->pdata[i]);
        } else if (change->foreign) {
            log_warning("the request for %s stands: %s", change->method, change->refusal);
        } else if (change_failed(change)) {
            g_ptr_array_add(coordinator->withdrawals, change_withdrawal(change));
        }
    }
    if (!failure && coordinator->withdrawals->len > waiting)
        g_set_error(&failure, JITCTL_ERROR, ERROR_BUSY, "a request could not be taken back");
    if (failure)
        back_off(coordinator, failure, now);
    else
        coordinator->backoff = 0;
}

static struct situation situation_of(const struct coordinator *coordinator)
{
    const struct optimiser_verdict *verdict = &coordinator->optimiser.verdict;
    struct situation situation = {cost_recent(&coordinator->cost), ROOM_UNKNOWN};
    if (verdict->settled)
        situation.room = verdict->state == OPTIMISER_HAS_ROOM ? ROOM_YES : ROOM_NO;
    return situation;
}

static void decide(struct coordinator *coordinator, nanos now)
{
    const struct compiler *optimiser = &coordinator->optimiser.last.optimiser;
    unsigned queued = (unsigned)MAX(optimiser->queue, 0) / MAX(optimiser->thread_count, 1);
    struct choice choice = {
        .runtime = coordinator->runtime,
        .policy = &coordinator->options.policy,
        .situation = situation_of(coordinator),
        .why_no_room = coordinator->optimiser.verdict.reason,
        .request_room = policy_request_room(coordinator->requests->len, queued),
        .now = now,
    };
    /* They take turns, so that one which keeps failing holds nothing else up. */
    bool withdrawing = coordinator->withdrawals->len > 0 && !coordinator->withdrew;
    coordinator->withdrew = withdrawing;
    g_autoptr(GPtrArray) changes =
        withdrawing ? coordinator->withdrawals : choose_changes(coordinator->table, &choice);
    if (withdrawing)
        coordinator->withdrawals = change_list_new();
    if (changes->len == 0)
        return;
    coordinator->changes = g_steal_pointer(&changes);
    coordinator->batch =
        dispatcher_submit(coordinator->dispatcher, coordinator->patcher, coordinator->changes);
}

bool coordinator_step(struct coordinator *coordinator, GError **error)
{
    nanos now = clock_now();
    if (coordinator->batch && dispatcher_is_done(coordinator->dispatcher, coordinator->batch))
        collect(coordinator);
    if (!target_check_alive(coordinator->runtime->target, error))
        return false;
    follow_requests(coordinator, now, false);

    if (periodic_begin(&coordinator->judging, urgency(coordinator))) {
        optimiser_poll(&coordinator->optimiser, coordinator->health);
        periodic_end(&coordinator->judging);
    }
    if (periodic_begin(&coordinator->scanning, urgency(coordinator))) {
        body_table_scan(coordinator->table);
        periodic_end(&coordinator->scanning);
    }
    if (!periodic_begin(&coordinator->deciding, urgency(coordinator)))
        return true;
    bool swept = body_table_sweep(coordinator->table, now, error);
    if (swept && !coordinator->batch && now >= coordinator->resume_at)
        decide(coordinator, now);
    periodic_end(&coordinator->deciding);
    return swept;
}

int coordinator_rate(const struct coordinator *coordinator)
{
    bool has_room = coordinator->optimiser.verdict.state == OPTIMISER_HAS_ROOM;
    return has_room ? LEAST_RATE : MOST_RATE;
}

static void drain(struct coordinator *coordinator)
{
    if (coordinator->batch) {
        dispatcher_cancel(coordinator->dispatcher, coordinator->batch);
        collect(coordinator);
    }
    follow_requests(coordinator, clock_now(), true);
}

/* Restoring takes the requests back too. */
bool coordinator_finish(struct coordinator *coordinator, GError **error)
{
    drain(coordinator);
    if (coordinator->options.patcher.dry_run || !target_alive(coordinator->runtime->target))
        return true;
    if (coordinator->options.keep)
        return patcher_undo(coordinator->patcher, coordinator->withdrawals,
                            "still ask for recompilation", error);
    g_autoptr(GPtrArray) changes = patcher_restorations(coordinator->patcher, "tuning has ended");
    bool undone = patcher_undo(coordinator->patcher, changes, "are still off", error);
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = changes->pdata[i];
        coordinator->totals.restored += change->outcome == OUTCOME_DONE && change->sites > 0;
    }
    return undone;
}

struct tuning_totals coordinator_totals(const struct coordinator *coordinator)
{
    struct tuning_totals totals = coordinator->totals;
    totals.bodies = g_hash_table_size(body_table_all(coordinator->table));
    totals.pauses = patcher_pauses(coordinator->patcher);
    totals.overhead_before = cost_before(&coordinator->cost);
    totals.overhead_after = cost_after(&coordinator->cost);
    return totals;
}

void coordinator_close(struct coordinator *coordinator)
{
    if (!coordinator)
        return;
    drain(coordinator);
    g_ptr_array_unref(coordinator->requests);
    g_ptr_array_unref(coordinator->withdrawals);
    health_close(coordinator->health);
    body_table_free(coordinator->table);
    patcher_close(coordinator->patcher);
    g_free(coordinator);
}
