// SPDX-License-Identifier: MIT
#include "patch/patcher.h"

#include <errno.h>
#include <pthread.h>

#include "base/log.h"
#include "isa/isa.h"
#include "patch/apply.h"
#include "patch/ask.h"
#include "patch/audit.h"
#include "patch/plan.h"
#include "patch/step.h"
#include "runtime/health.h"
#include "runtime/sites.h"

enum {
    MAX_FRUITLESS_STOPS = 4, /* in a row */
    REST_FACTOR = 4,         /* the target runs this many times a pause before the next */
};

/* Some thirty times what stopping a thread takes. Past it, the threads are stuck rather than many.
 */
static const nanos longest_undo_per_thread = MILLISECOND, least_longest_undo = 2 * SECOND;

const nanos pause_bounds[] = {
    MILLISECOND,      2500 * MICROSECOND, 5 * MILLISECOND,   10 * MILLISECOND,  25 * MILLISECOND,
    50 * MILLISECOND, 100 * MILLISECOND,  250 * MILLISECOND, 500 * MILLISECOND, SECOND};

struct patcher {
    const struct runtime *runtime;
    struct patcher_options options;
    struct store *store;

    pthread_mutex_t applying; /* held for a whole patcher_apply; guards the next four */
    struct health_reader *health;
    nanos rest_until;
    guint prune_at;       /* entries */
    unsigned read_faults; /* the target's, when the last batch ended */

    pthread_mutex_t lock; /* never held over a stop; guards the rest. Changing them takes both */
    GHashTable *journal;
    struct pauses pauses;
};

bool patcher_can_write(const struct target *target, GError **error)
{
    return stop_possible(target, error) &&
           (!isa_host->needs_flush || stop_can_flush(target, error));
}

static bool fail_to_read(const struct target *target, GError **error)
{
    return target_check_alive(target, error) &&
           fail(error, "a read of the memory of JVM %d failed; try again, or see `jitctl check %d`",
                target->pid, target->pid);
}

struct patcher *patcher_open(const struct runtime *runtime, const struct patcher_options *options,
                             GError **error)
{
    unsigned read_faults = runtime->target->read_faults;
    if (runtime->misread
            ? !fail_to_read(runtime->target, error)
            : !(options->only_undoes ? runtime_may_undo : runtime_may_patch)(runtime, error))
        return NULL;
    /* The lock comes first, or another jitctl's stop would be taken for a debugger. */
    g_autoptr(Store) store = store_open(runtime->target, !options->dry_run, error);
    if (!store || (!options->dry_run && !patcher_can_write(runtime->target, error)))
        return NULL;
    GHashTable *journal = journal_load(store, error);
    if (!journal)
        return NULL;
    if (store_pid_was_reused(store))
        log_warning("pid %d was reused: the journal of an earlier process was removed, not applied",
                    runtime->target->pid);

    struct patcher *patcher = g_new(struct patcher, 1);
    *patcher = (struct patcher){
        .runtime = runtime,
        .options = *options,
        .store = g_steal_pointer(&store),
        .applying = PTHREAD_MUTEX_INITIALIZER,
        .health = health_open(runtime),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .read_faults = read_faults,
        .journal = journal,
    };
    return patcher;
}

void patcher_close(struct patcher *patcher)
{
    if (!patcher)
        return;
    g_hash_table_unref(patcher->journal);
    health_close(patcher->health);
    store_close(patcher->store);
    g_free(patcher);
}

GPtrArray *patcher_restorations(struct patcher *patcher, const char *reason)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(patcher->runtime), 256);
    GPtrArray *changes = change_list_new();
    pthread_mutex_lock(&patcher->applying);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, patcher->journal);
    for (void *body; g_hash_table_iter_next(&iterator, &body, NULL);) {
        if (((struct entry *)body)->step)
            continue;
        bool gone = runtime_body_state(patcher->runtime, cache, body) == BODY_GONE;
        g_autofree char *name =
            gone ? NULL
                 : runtime_method_name(patcher->runtime, cache, ((struct body *)body)->method);
        g_ptr_array_add(changes, change_new(ACTION_ON, body, name, reason));
    }
    pthread_mutex_unlock(&patcher->applying);
    return changes;
}

GPtrArray *patcher_step_undos(struct patcher *patcher)
{
    GPtrArray *changes = change_list_new();
    pthread_mutex_lock(&patcher->applying);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, patcher->journal);
    for (struct entry *entry; g_hash_table_iter_next(&iterator, (void **)&entry, NULL);)
        if (entry->step)
            g_ptr_array_add(changes, step_undo(patcher->runtime, entry));
    pthread_mutex_unlock(&patcher->applying);
    return changes;
}

void patcher_plan(struct patcher *patcher, struct change *change)
{
    pthread_mutex_lock(&patcher->lock);
    g_autoptr(Entry) known = entry_ref(g_hash_table_lookup(patcher->journal, &change->body));
    pthread_mutex_unlock(&patcher->lock);
    plan_change(patcher->runtime, change, known, patcher->options.kinds);
}

struct pauses patcher_pauses(struct patcher *patcher)
{
    pthread_mutex_lock(&patcher->lock);
    struct pauses pauses = patcher->pauses;
    pthread_mutex_unlock(&patcher->lock);
    return pauses;
}

/* The pending changes, and how far the stops have got with them. */
struct batch {
    const struct runtime *runtime;
    GPtrArray *changes;
    guint next, end; /* this stop goes no further than `end` */
    int write_error;
};

static void work_until(const struct stop *stop, nanos deadline, void *context)
{
    struct batch *batch = context;
    g_autoptr(MemoryCache) fresh = memory_cache_new(runtime_memory(batch->runtime), 32);
    for (; batch->next < batch->end && clock_now() < deadline; batch->next++) {
        struct change *change = batch->changes->pdata[batch->next];
        errno = 0;
        if (!apply_change(batch->runtime, stop, fresh, deadline, change))
            batch->write_error = errno ?: EFAULT;
        if (change->outcome == OUTCOME_PENDING)
            return;
    }
}

static GArray *compiler_threads(struct patcher *patcher)
{
    GArray *tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    struct health health;
    if (!health_read(patcher->health, &health))
        return tids;
    for (unsigned i = 0; i < health.optimiser.thread_count; i++)
        g_array_append_val(tids, health.optimiser.threads[i].tid);
    for (unsigned i = 0; i < health.baseline.thread_count; i++)
        g_array_append_val(tids, health.baseline.threads[i].tid);
    return tids;
}

static void count_pause(struct patcher *patcher, nanos pause, bool abandoned)
{
    patcher->rest_until = clock_now() + REST_FACTOR * pause;
    pthread_mutex_lock(&patcher->lock);
    patcher->pauses.stops++;
    patcher->pauses.abandoned += abandoned;
    patcher->pauses.total += pause;
    patcher->pauses.longest = MAX(patcher->pauses.longest, pause);
    for (size_t i = 0; i < PAUSE_BUCKETS; i++)
        patcher->pauses.within[i] += pause <= pause_bounds[i];
    pthread_mutex_unlock(&patcher->lock);
}

/* Fails with ERROR_BUSY if the stop got nothing done. */
static bool stop_once(struct patcher *patcher, const struct stop_request *request,
                      struct stop_report *report, GError **error)
{
    struct batch *batch = request->context;
    const struct target *target = patcher->runtime->target;
    guint first = batch->next;
    clock_sleep(MAX(patcher->rest_until - clock_now(), 0));
    bool stopped = stop_run(target, request, report, error);
    if (report->pause)
        count_pause(patcher, report->pause, batch->next == first);
    audit_log(patcher->runtime, (struct change **)batch->changes->pdata + first,
              batch->next - first);

    if (!stopped || !target_check_alive(target, error))
        return false;
    if (batch->write_error)
        return fail(error, "cannot write to JVM %d: %s; see `jitctl check %d`", target->pid,
                    g_strerror(batch->write_error), target->pid);
    return batch->next > first ||
           fail_as(
               error, ERROR_BUSY,
               "stopping the %u threads of JVM %d leaves no time to write within --max-pause %s; "
               "it would take about %s",
               report->threads, target->pid, duration_text(request->max_pause).text,
               duration_text(MAX(report->needed, 2 * request->max_pause)).text);
}

/* Gives an undo that found no time a longer stop, unless no length would do. */
static bool stretch(const struct patcher *patcher, struct stop_request *request,
                    const struct stop_report *report)
{
    nanos longest = MAX(least_longest_undo, report->threads * longest_undo_per_thread);
    if (!patcher->options.undo_may_stretch || !report->needed || request->max_pause >= longest)
        return false;
    request->max_pause = MIN(MAX(report->needed, 2 * request->max_pause), longest);
    return true;
}

static int undoing_first(const void *a, const void *b)
{
    return ((*(struct change *const *)b)->action == ACTION_ON) -
           ((*(struct change *const *)a)->action == ACTION_ON);
}

static guint count_undoing(const GPtrArray *changes)
{
    guint count = 0;
    for (guint i = 0; i < changes->len; i++)
        count += ((const struct change *)changes->pdata[i])->action == ACTION_ON;
    return count;
}

static bool apply_in_stops(struct patcher *patcher, GPtrArray *pending, GError **error)
{
    g_ptr_array_sort(pending, undoing_first);
    guint undoing = count_undoing(pending);
    struct batch batch = {.runtime = patcher->runtime, .changes = pending};
    g_autoptr(GArray) slow_threads = compiler_threads(patcher);
    struct stop_request request = {patcher->options.max_pause, slow_threads, work_until, &batch,
                                   isa_host->needs_flush};
    for (unsigned fruitless = 0; batch.next < pending->len;) {
        if (batch.next >= undoing)
            request.max_pause = patcher->options.max_pause;
        batch.end = request.max_pause > patcher->options.max_pause ? undoing : pending->len;
        g_autoptr(GError) cause = NULL;
        struct stop_report report;
        if (stop_once(patcher, &request, &report, &cause)) {
            fruitless = 0;
            continue;
        }
        bool again = error_is(cause, ERROR_BUSY) &&
                     ((batch.next < undoing && stretch(patcher, &request, &report)) ||
                      ++fruitless < MAX_FRUITLESS_STOPS);
        if (!again) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
    return true;
}

static bool save(struct patcher *patcher, GError **error)
{
    return patcher->options.dry_run || journal_save(patcher->journal, patcher->store, error);
}

/* What an undo of the entry would come to now. */
static enum outcome probe(const struct runtime *runtime, struct entry *entry)
{
    struct change undo = {.action = ACTION_ON, .entry = entry};
    apply_preview(runtime, &undo);
    g_free(undo.refusal);
    return undo.outcome;
}

static gboolean is_freed(void *entry, void *same, void *runtime)
{
    (void)same;
    return probe(runtime, entry) == OUTCOME_GONE;
}

/* Each time that the journal has doubled, so that the cost stays in step with the patching. */
static void prune(struct patcher *patcher)
{
    if (g_hash_table_size(patcher->journal) < patcher->prune_at)
        return;
    g_hash_table_foreach_remove(patcher->journal, is_freed, (void *)patcher->runtime);
    patcher->prune_at = 2 * MAX(g_hash_table_size(patcher->journal), 1024);
}

static bool journal_first(struct patcher *patcher, const GPtrArray *pending, GError **error)
{
    bool added = false;
    pthread_mutex_lock(&patcher->lock);
    prune(patcher);
    for (guint i = 0; i < pending->len; i++) {
        struct change *change = pending->pdata[i];
        if (change->action != ACTION_ON) {
            g_hash_table_add(patcher->journal, entry_ref(change->entry));
            added = true;
        }
    }
    pthread_mutex_unlock(&patcher->lock);
    return !added || save(patcher, error);
}

/*
 * An entry is forgotten only on the word of a second look, and of reads that all succeeded. One
 * that outstays its writes does no harm, so a journal that cannot be written is no error.
 */
static bool forget_undone(struct patcher *patcher, const GPtrArray *changes, GError **error)
{
    const struct target *target = patcher->runtime->target;
    g_autoptr(GPtrArray) undone = g_ptr_array_new();
    bool seen = true;
    for (guint i = 0; i < changes->len && !patcher->options.dry_run; i++) {
        struct change *change = changes->pdata[i];
        if (change->action != ACTION_ON || !change->entry || change->foreign ||
            change->outcome == OUTCOME_PENDING)
            continue;
        enum outcome now = probe(patcher->runtime, change->entry);
        if (now == OUTCOME_NEEDLESS || now == OUTCOME_GONE)
            g_ptr_array_add(undone, &change->body);
        else
            seen &= now == OUTCOME_PENDING && change->withdraws;
    }
    seen &= target->read_faults == patcher->read_faults;
    seen &= !(patcher->options.wary && target->read_twice);
    patcher->read_faults = target->read_faults;
    if (!seen)
        return fail_to_read(target, error);

    pthread_mutex_lock(&patcher->lock);
    for (guint i = 0; i < undone->len; i++)
        g_hash_table_remove(patcher->journal, undone->pdata[i]);
    pthread_mutex_unlock(&patcher->lock);
    if (undone->len > 0)
        save(patcher, NULL);
    return true;
}

/* The journal is also the record of the steps that leave no bytes to go by, so it keeps none that
 * was not made. */
static void forget_unmade(struct patcher *patcher, const GPtrArray *journalled)
{
    bool forgotten = false;
    pthread_mutex_lock(&patcher->lock);
    for (guint i = 0; i < journalled->len; i++) {
        const struct change *change = journalled->pdata[i];
        if (change->action == ACTION_REPAIR && change->outcome != OUTCOME_DONE &&
            change->outcome != OUTCOME_PENDING)
            forgotten |= g_hash_table_remove(patcher->journal, &change->body);
    }
    pthread_mutex_unlock(&patcher->lock);
    if (forgotten)
        save(patcher, NULL);
}

/* A look without a stop spares the target one that would find nothing to do. */
static GPtrArray *worth_a_stop(const struct patcher *patcher, const GPtrArray *changes)
{
    GPtrArray *pending = g_ptr_array_new();
    for (guint i = 0; i < changes->len; i++) {
        struct change *change = changes->pdata[i];
        if (change->outcome == OUTCOME_PENDING)
            apply_preview(patcher->runtime, change);
        if (change->outcome == OUTCOME_PENDING)
            g_ptr_array_add(pending, change);
    }
    return pending;
}

static bool pretend(GPtrArray *pending)
{
    for (guint i = 0; i < pending->len; i++)
        ((struct change *)pending->pdata[i])->outcome = OUTCOME_DONE;
    return true;
}

bool patcher_apply(struct patcher *patcher, GPtrArray *changes, GError **error)
{
    pthread_mutex_lock(&patcher->applying);
    g_autoptr(GPtrArray) pending = worth_a_stop(patcher, changes);
    bool applied = target_check_alive(patcher->runtime->target, error) &&
                   (patcher->options.dry_run ? pretend(pending)
                                             : journal_first(patcher, pending, error) &&
                                                   apply_in_stops(patcher, pending, error));
    forget_unmade(patcher, pending);
    applied &= forget_undone(patcher, changes, applied ? error : NULL);
    pthread_mutex_unlock(&patcher->applying);
    return applied;
}

bool patcher_carry_out(struct patcher *patcher, GPtrArray *changes, GError **error)
{
    for (guint i = 0; i < changes->len; i++)
        patcher_plan(patcher, changes->pdata[i]);
    return patcher_apply(patcher, changes, error);
}

bool patcher_load_helper(struct patcher *patcher, GError **error)
{
    return ask_nothing(patcher->runtime, patcher->options.dry_run, error);
}

bool patcher_ask(struct patcher *patcher, GPtrArray *changes, GError **error)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (guint i = 0; i < changes->len; i++) {
        struct change *change = changes->pdata[i];
        if (change->outcome == OUTCOME_PENDING)
            g_ptr_array_add(pending, change);
    }
    if (patcher->options.dry_run || pending->len == 0)
        return pretend(pending);
    pthread_mutex_lock(&patcher->applying);
    bool discards = step_discards(((struct change *)pending->pdata[0])->step);
    bool done = journal_first(patcher, pending, error) &&
                (discards ? ask_discards : ask_alone)(patcher->runtime, pending, error);
    if (done || !discards) /* a JVM that did not answer may yet discard */
        forget_unmade(patcher, pending);
    pthread_mutex_unlock(&patcher->applying);
    return done;
}

bool patcher_undo(struct patcher *patcher, GPtrArray *changes, const char *what, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (changes->len > 0)
        patcher_carry_out(patcher, changes, &failure);
    unsigned left = 0;
    const char *cause = failure ? failure->message : NULL;
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = changes->pdata[i];
        left += change_failed(change);
        cause = cause ?: change->refusal;
    }
    pid_t pid = patcher->runtime->target->pid;
    if (!cause || error_is(failure, ERROR_GONE))
        return true;
    if (!left)
        return fail(error, "%s; run `jitctl restore %d` to be sure", cause, pid);
    return fail(error, "%u of the %s %s (%s); run `jitctl restore %d`", left,
                ((struct change *)changes->pdata[0])->step ? "flags and methods" : "bodies", what,
                cause, pid);
}
