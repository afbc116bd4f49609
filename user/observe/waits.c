// SPDX-License-Identifier: MIT
#include "observe/waits.h"

#include "observe/tasks.h"

enum {
    MAX_SITES = 256,
    LEAST_ROUNDS = 3, /* that are kept, however old */
};

/* A thread that waited in the last dump. */
struct waiter {
    int64_t sleeps, owner_id;
};

/* What a stack, a state and a kind of wait come to. Many threads share one. */
struct verdict {
    const struct dumped_thread *thread;
    enum wait_reason reason;
    bool at_work, on_event_loop;
};

struct waits *waits_new(void)
{
    struct waits *waits = g_new0(struct waits, 1);
    waits->sites = g_array_new(FALSE, FALSE, sizeof(struct wait_site));
    waits->deadlocked = g_array_new(FALSE, FALSE, sizeof(struct wait_site));
    waits->strings = g_string_chunk_new(256);
    return waits;
}

void waits_free(void *pointer)
{
    struct waits *waits = pointer;
    g_array_unref(waits->sites);
    g_array_unref(waits->deadlocked);
    g_string_chunk_free(waits->strings);
    g_free(waits);
}

void wait_log_clear(struct wait_log *log)
{
    g_queue_clear_full(&log->rounds, waits_free);
    g_clear_pointer(&log->waiters, g_hash_table_unref);
    g_clear_pointer(&log->holdings, g_hash_table_unref);
    dump_free(log->dump);
    dumper_close(log->dumper);
}

void wait_log_add_holding(struct wait_log *log, const struct holding *holding)
{
    log->holdings = log->holdings ?: holdings_new();
    holdings_add(log->holdings, holding);
}

static bool same_site(const struct wait_site *a, const struct wait_site *b, bool by_owner)
{
    return a->reason == b->reason && a->line == b->line && a->pin == b->pin &&
           a->at_work == b->at_work && a->on_event_loop == b->on_event_loop &&
           a->is_virtual == b->is_virtual && !g_strcmp0(a->method, b->method) &&
           !g_strcmp0(a->lock, b->lock) &&
           (!by_owner || (a->owner.state == b->owner.state && a->owner.ended == b->owner.ended &&
                          !g_strcmp0(a->owner.method, b->owner.method)));
}

static void keep_names(struct waits *waits, struct wait_site *site)
{
    const char **names[] = {&site->thread,     &site->method,       &site->call,      &site->lock,
                            &site->owner.name, &site->owner.method, &site->owner.call};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        *names[i] = *names[i] ? g_string_chunk_insert_const(waits->strings, *names[i]) : NULL;
}

/* Unless it goes by owner, a site keeps the most common owner whose method is known. */
static void add_site(struct waits *waits, struct wait_site site, bool by_owner)
{
    struct wait_site *sum = (struct wait_site *)waits->sites->data, *end = sum + waits->sites->len;
    while (sum < end && !same_site(sum, &site, by_owner))
        sum++;
    keep_names(waits, &site);
    if (sum == end) {
        if (waits->sites->len < MAX_SITES)
            g_array_append_val(waits->sites, site);
        return;
    }
    if (by_owner)
        sum->owner.sightings += site.owner.sightings;
    else if (site.owner.method &&
             (!sum->owner.method || site.owner.sightings > sum->owner.sightings))
        sum->owner = site.owner;
    sum->sightings += site.sightings;
    sum->repeats += site.repeats;
    sum->owner_still += site.owner_still;
    sum->wakeups += site.wakeups;
    sum->span += site.span;
}

static void locate(const struct dumped_stack *stack, const char **method, unsigned *line,
                   const char **call)
{
    if (stack->depth == 0)
        return;
    size_t at = application_frame(stack);
    *method = stack->frames[at]->name;
    *line = stack->frames[at]->line;
    *call = at > 0 ? stack->frames[at - 1]->name : NULL;
}

static void locate_running(const struct wait_log *log, struct wait_site *site)
{
    const struct frame *frame = log->holdings && site->method
                                    ? holdings_owner(log->holdings, site->method, site->line)
                                    : NULL;
    if (frame) {
        site->owner.method = frame->name;
        site->owner.line = frame->line;
    }
}

static void note_owner(const struct wait_log *log, const struct dumped_thread *thread,
                       const struct waiter *before, struct wait_site *site)
{
    const struct dumped_thread *owner = thread->wait.owner;
    bool same = before && before->owner_id == owner->ref.java_id;
    site->owner = (struct wait_owner){owner->name, .state = owner->state, .ended = owner->ended,
                                      .sightings = 1};
    site->owner_still = same && owner->recent_cpu == 0;
    locate(owner->stack, &site->owner.method, &site->owner.line, &site->owner.call);
    if (!site->owner.method && (owner->state == JAVA_RUNNING || owner->state == JAVA_RUNNABLE))
        locate_running(log, site);
}

static void add_waiter(const struct wait_log *log, struct waits *round, GHashTable *waiters,
                       const struct dumped_thread *thread, const struct verdict *verdict)
{
    struct wait_site site = {verdict->reason, .at_work = verdict->at_work,
                             .on_event_loop = verdict->on_event_loop,
                             .is_virtual = thread->ref.is_virtual, .sightings = 1};
    locate(thread->stack, &site.method, &site.line, &site.call);
    void *id = GSIZE_TO_POINTER(thread->ref.java_id);
    const struct waiter *before = log->waiters ? g_hash_table_lookup(log->waiters, id) : NULL;
    struct waiter now = {.sleeps = -1};
    if (!site.is_virtual)
        now.sleeps = before && before->sleeps >= 0 && thread->recent_cpu == 0
                         ? before->sleeps
                         : task_sleeps(log->dump->runtime->target, thread->tid);
    site.repeats = before != NULL;
    if (before && before->sleeps >= 0 && now.sleeps >= before->sleeps) {
        site.wakeups = (uint64_t)(now.sleeps - before->sleeps);
        site.span = log->dump->window;
    }
    if (reason_is_lock(site.reason))
        site.lock = thread->wait.mirrored ?: thread->wait.class_name;
    if (reason_is_lock(site.reason) && thread->wait.owner) {
        now.owner_id = thread->wait.owner->ref.java_id;
        note_owner(log, thread, before, &site);
    }
    g_hash_table_insert(waiters, id, g_memdup2(&now, sizeof now));
    add_site(round, site, true);
}

static bool is_behind_deadlock(const struct dump *dump, const struct dumped_thread *thread)
{
    for (guint steps = 0; dump->deadlocks->len && thread && steps < MAX_SITES; steps++) {
        if (thread->deadlocked)
            return true;
        thread = thread->timed ? NULL : thread->wait.owner;
    }
    return false;
}

static const struct verdict *verdict_on(GHashTable *verdicts, const struct dumped_thread *thread)
{
    struct verdict *verdict = g_hash_table_lookup(verdicts, thread->stack);
    if (!verdict || verdict->thread->state != thread->state ||
        verdict->thread->wait.kind != thread->wait.kind || verdict->thread->mounted ||
        thread->mounted) {
        verdict = g_new(struct verdict, 1);
        verdict->thread = thread;
        verdict->reason = wait_reason_of(thread, &verdict->at_work);
        verdict->on_event_loop = verdict->at_work && is_event_loop(thread->stack);
        g_hash_table_insert(verdicts, (void *)thread->stack, verdict);
    }
    return verdict;
}

static void add_waiters(struct wait_log *log, struct waits *round)
{
    const struct dump *dump = log->dump;
    g_autoptr(GHashTable) verdicts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    GHashTable *waiters = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    log->counts = (struct thread_counts){.known = true, .lacks_virtual = round->lacks_virtual};
    for (guint i = 0; i < dump->threads->len; i++) {
        const struct dumped_thread *thread = dump->threads->pdata[i];
        const struct verdict *verdict = verdict_on(verdicts, thread);
        log->counts.by_state[thread->state] += !thread->ref.is_virtual;
        log->counts.deadlocked += thread->deadlocked;
        if (is_behind_deadlock(dump, thread))
            round->behind_deadlock += !thread->deadlocked;
        else if (verdict->reason != REASON_NONE)
            add_waiter(log, round, waiters, thread, verdict);
    }
    g_clear_pointer(&log->waiters, g_hash_table_unref);
    log->waiters = waiters;
}

/* An idle carrier is known by its name, which differs from a busy one's only in the number. */
static void add_carriers(struct waits *round, const struct dump *dump)
{
    const char *carrier = NULL;
    for (guint i = 0; i < dump->threads->len; i++) {
        const struct dumped_thread *thread = dump->threads->pdata[i];
        carrier = thread->mounted ? thread->name : carrier;
        round->queued +=
            thread->ref.is_virtual && !thread->carrier && thread->state == JAVA_RUNNABLE;
        if (thread->pin == PIN_NONE)
            continue;
        struct wait_site site = {REASON_PINNED, thread->pin, .sightings = 1};
        locate(thread->stack, &site.method, &site.line, &site.call);
        add_site(round, site, true);
    }
    size_t length = carrier ? (size_t)((strrchr(carrier, '-') ?: carrier) - carrier) + 1 : 0;
    for (guint i = 0; carrier && i < dump->threads->len; i++) {
        const struct dumped_thread *thread = dump->threads->pdata[i];
        round->carriers += thread->mounted || strncmp(thread->name, carrier, length) == 0;
    }
}

void wait_log_dump(struct wait_log *log, const struct runtime *runtime, unsigned most_unmounted,
                   nanos window)
{
    if (runtime->ops->threads->lacks || !(log->dumper = log->dumper ?: dumper_open(runtime, NULL)))
        return;
    g_autoptr(Dump) last = log->dump;
    struct dump_options options = {.most_unmounted = most_unmounted, .last = last};
    log->dump = dumper_take(log->dumper, &options, NULL);
    if (!log->dump)
        return;
    struct waits *round = waits_new();
    round->time = log->dump->time;
    round->lacks_virtual = log->dump->lacks_virtual;
    add_carriers(round, log->dump);
    if (log->holdings)
        holdings_expire(log->holdings, round->time - MAX(window / 4, SECOND));
    add_waiters(log, round);

    g_queue_push_tail(&log->rounds, round);
    while (log->rounds.length > LEAST_ROUNDS &&
           round->time - ((struct waits *)log->rounds.head->data)->time > window)
        waits_free(g_queue_pop_head(&log->rounds));
}

static void add_deadlock(struct waits *waits, const GPtrArray *cycle)
{
    for (guint i = 0; i < cycle->len; i++) {
        const struct dumped_thread *thread = cycle->pdata[i];
        struct wait_site site = {lock_reason(thread->wait.kind), .thread = thread->name,
                                 .lock = thread->wait.mirrored ?: thread->wait.class_name,
                                 .owner.name = thread->wait.owner->name};
        locate(thread->stack, &site.method, &site.line, &site.call);
        keep_names(waits, &site);
        g_array_append_val(waits->deadlocked, site);
    }
}

static int most_crowded_first(const void *a, const void *b)
{
    const struct wait_site *left = a, *right = b;
    return (left->sightings < right->sightings) - (left->sightings > right->sightings);
}

static void add_sites(struct waits *waits, const struct waits *more, bool by_owner)
{
    for (guint i = 0; i < more->sites->len; i++)
        add_site(waits, g_array_index(more->sites, struct wait_site, i), by_owner);
    g_array_sort(waits->sites, most_crowded_first);
}

/* Only some sightings of a running owner come with a sample. Those stand for the rest. */
static void weigh_running_owners(GArray *sites)
{
    g_autoptr(GArray) before = g_array_copy(sites);
    for (guint i = 0; i < sites->len; i++) {
        struct wait_site *site = &g_array_index(sites, struct wait_site, i);
        if (site->owner.state != JAVA_RUNNING || !site->owner.method)
            continue;
        uint64_t all = 0, located = 0;
        for (guint j = 0; j < before->len; j++) {
            const struct wait_site *other = &g_array_index(before, struct wait_site, j);
            if (other->owner.state == JAVA_RUNNING && same_site(site, other, false)) {
                all += other->owner.sightings;
                located += other->owner.method ? other->owner.sightings : 0;
            }
        }
        site->owner.sightings = (unsigned)(site->owner.sightings * all / MAX(located, 1));
    }
}

struct waits *wait_log_sum(const struct wait_log *log)
{
    struct waits *sum = waits_new(), *by_owner = waits_new();
    for (const GList *link = log->rounds.head; link; link = link->next) {
        const struct waits *round = link->data;
        add_sites(by_owner, round, true);
        sum->dumps++;
        sum->carriers += round->carriers;
        sum->queued += round->queued;
        sum->lacks_virtual |= round->lacks_virtual;
        sum->behind_deadlock = round->behind_deadlock;
    }
    weigh_running_owners(by_owner->sites);
    add_sites(sum, by_owner, false);
    waits_free(by_owner);
    sum->threads = log->dump ? log->dump->threads->len : 0;
    for (guint i = 0; log->dump && i < log->dump->deadlocks->len; i++)
        add_deadlock(sum, log->dump->deadlocks->pdata[i]);
    return sum;
}
