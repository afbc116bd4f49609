// SPDX-License-Identifier: MIT
/*
 * Samples without BPF. The clocks keep the period that they start with, since inherited ones cannot
 * be changed. A longer one is had by keeping samples at random.
 *
 * The kernel's record holds at most 64 KB of stack, and nothing from the heap. The rest is not read
 * later, since the thread may have other callers by then. A cgroup's clocks sample its other
 * processes too, whose samples are dropped unread. A JVM that moves to another cgroup is followed
 * within a second.
 */
#include "sources/cpu/feed.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/lock.h"
#include "sources/kernel.h"
#include "sources/perf/account.h"
#include "sources/perf/decode.h"
#include "sources/perf/scope.h"

enum {
    KILOBYTE = 1 << 10,
    MOST_PER_CPU = 16 << 20,
    MOST_IN_ALL = 32 << 20,
};

static const nanos account_period = 250 * MILLISECOND, move_period = SECOND;

struct watched {
    struct target *target;
    struct scope *scope;
    uint64_t cgroup;
    struct account account;
};

struct perf_feed {
    struct feed feed;
    struct alarm alarm;
    struct scope_options clocks;
    enum sampler_mode mode;
    bool sees_kernel;

    pthread_mutex_t lock; /* over the rest; not held for a handler */
    GHashTable *watched;  /* by pid */
    struct roster *roster;
    GRand *random;
    nanos period, next_account, next_move;
    bool running;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t event, count;
};

static struct perf_feed *own(struct feed *feed)
{
    return (struct perf_feed *)feed;
}

static nanos clock_period(const struct perf_feed *feed)
{
    return (nanos)feed->clocks.attributes.sample_period;
}

static void free_watched(void *pointer)
{
    struct watched *watched = pointer;
    scope_unref(watched->scope);
    target_close(watched->target);
    g_free(watched);
}

static gboolean covers_cgroup(G_GNUC_UNUSED void *pid, void *pointer, void *cgroup)
{
    const struct watched *watched = pointer;
    return scope_is_cgroup(watched->scope) && watched->cgroup == *(uint64_t *)cgroup;
}

static bool cover(struct perf_feed *feed, struct watched *watched, uint64_t cgroup, GError **error)
{
    const struct watched *peer = g_hash_table_find(feed->watched, covers_cgroup, &cgroup);
    struct scope *scope =
        peer ? scope_ref(peer->scope) : scope_open(&feed->clocks, watched->target, error);
    if (!scope)
        return false;
    scope_unref(watched->scope);
    watched->scope = scope;
    watched->cgroup = cgroup;
    scope_run(scope, feed->running);
    return true;
}

static bool add(struct feed *base, pid_t pid, bool from_exec, GError **error)
{
    struct perf_feed *feed = own(base);
    HOLD(&feed->lock);
    struct watched *watched = g_new0(struct watched, 1);
    if (!(watched->target = target_open(pid, error)) ||
        !cover(feed, watched, scope_cgroup(watched->target), error)) {
        free_watched(watched);
        return false;
    }
    account_start(&watched->account, watched->target, feed->sees_kernel);
    g_hash_table_insert(feed->watched, GINT_TO_POINTER(pid), watched);
    roster_add(feed->roster, pid, from_exec);
    return true;
}

static void forget(struct feed *base, pid_t pid)
{
    struct perf_feed *feed = own(base);
    HOLD(&feed->lock);
    g_hash_table_remove(feed->watched, GINT_TO_POINTER(pid));
    roster_remove(feed->roster, pid);
    roster_forget_threads(feed->roster);
}

static void read_account(G_GNUC_UNUSED void *pid, void *pointer, void *feed)
{
    struct watched *watched = pointer;
    account_read(&watched->account, watched->target, own(feed)->sees_kernel);
}

static void run_scope(G_GNUC_UNUSED void *pid, void *watched, void *feed)
{
    scope_run(((struct watched *)watched)->scope, own(feed)->running);
}

static void run(struct feed *base, bool running)
{
    struct perf_feed *feed = own(base);
    HOLD(&feed->lock);
    if (feed->running && !running)
        g_hash_table_foreach(feed->watched, read_account, feed);
    feed->running = running;
    g_hash_table_foreach(feed->watched, run_scope, feed);
}

static void set_period(struct feed *base, nanos period)
{
    struct perf_feed *feed = own(base);
    HOLD(&feed->lock);
    feed->period = MAX(period, clock_period(feed));
}

static void follow_move(G_GNUC_UNUSED void *pid, void *pointer, void *context)
{
    struct perf_feed *feed = context;
    struct watched *watched = pointer;
    if (!scope_is_cgroup(watched->scope))
        return;
    uint64_t cgroup = scope_cgroup(watched->target);
    if (cgroup != watched->cgroup && target_alive(watched->target) &&
        cover(feed, watched, cgroup, NULL))
        roster_forget_threads(feed->roster);
}

static void mend(struct feed *base, nanos now)
{
    struct perf_feed *feed = own(base);
    HOLD(&feed->lock);
    if (now < feed->next_move)
        return;
    feed->next_move = now + move_period;
    g_hash_table_foreach(feed->watched, follow_move, feed);
}

/* NULL for a descendant of a command. */
static struct account *account_of(const struct perf_feed *feed, uint32_t pid)
{
    struct watched *watched = g_hash_table_lookup(feed->watched, GUINT_TO_POINTER(pid));
    return watched ? &watched->account : NULL;
}

/* The time that a sample stands for; 0 if it is not kept. */
static nanos weigh(struct perf_feed *feed, const struct record *record,
                   struct listed_thread *thread)
{
    HOLD(&feed->lock);
    if (!roster_find(feed->roster, record, thread))
        return 0;
    struct account *account = account_of(feed, record->stamp.pid);
    if (account)
        account->told.all += clock_period(feed);
    bool kept = g_rand_double(feed->random) * (double)feed->period < (double)clock_period(feed);
    return kept ? feed->period : 0;
}

static struct loss loss_of(const struct perf_feed *feed, pid_t pid, uint64_t periods)
{
    nanos value = (nanos)periods * clock_period(feed);
    uint64_t count = (uint64_t)((value + feed->period - 1) / feed->period);
    return (struct loss){clock_now(), value, pid, 0, count, MEASURE_CPU};
}

/* The kernel does not say whose records it lost, so they count for the process that ran next. */
static struct loss note(struct perf_feed *feed, const struct record *record)
{
    HOLD(&feed->lock);
    roster_note(feed->roster, record);
    if (record->header->type != PERF_RECORD_LOST ||
        !roster_has(feed->roster, (pid_t)record->stamp.pid))
        return (struct loss){0};
    uint64_t count = ((const struct lost_record *)record->header)->count;
    struct account *account = account_of(feed, record->stamp.pid);
    if (account)
        count = account_take_lost(account, count, clock_period(feed));
    return loss_of(feed, (pid_t)record->stamp.pid, count);
}

static void pass_record(struct perf_feed *feed, const struct record *record,
                        const struct sampler_handlers *handlers)
{
    if (record->header->type != PERF_RECORD_SAMPLE) {
        struct loss loss = note(feed, record);
        handlers->lost(&loss, handlers->context);
        return;
    }
    struct listed_thread thread;
    struct decoded decoded;
    nanos value = weigh(feed, record, &thread);
    if (value == 0)
        return;
    decode_sample(&decoded, feed->mode, record, &thread);
    decoded.sample.value = value;
    handlers->sample(&decoded.sample, handlers->context);
}

struct shortfall {
    struct loss loss;
    uint64_t in_kernel;
    nanos period;
};

static GArray *settle_accounts(struct perf_feed *feed)
{
    HOLD(&feed->lock);
    GArray *shortfalls = g_array_new(FALSE, FALSE, sizeof(struct shortfall));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, feed->watched);
    for (struct watched *watched; g_hash_table_iter_next(&iterator, NULL, (void **)&watched);) {
        uint64_t in_kernel = account_take_kernel(&watched->account, feed->period);
        uint64_t missing = account_take_missing(&watched->account, clock_period(feed));
        struct shortfall shortfall = {loss_of(feed, watched->target->pid, missing), in_kernel,
                                      feed->period};
        g_array_append_val(shortfalls, shortfall);
    }
    return shortfalls;
}

static void pass_shortfall(const struct shortfall *shortfall,
                           const struct sampler_handlers *handlers)
{
    handlers->lost(&shortfall->loss, handlers->context);
    for (uint64_t i = 0; i < shortfall->in_kernel; i++) {
        struct decoded decoded;
        decode_unseen(&decoded, shortfall->loss.pid, shortfall->loss.time);
        decoded.sample.value = shortfall->period;
        handlers->sample(&decoded.sample, handlers->context);
    }
}

/* Before the buffers are read, so that all that was due by then is in them. */
static void read_accounts(struct perf_feed *feed, nanos now)
{
    HOLD(&feed->lock);
    if (!feed->running || now < feed->next_account)
        return;
    feed->next_account = now + account_period;
    g_hash_table_foreach(feed->watched, read_account, feed);
}

static void drain(struct feed *base, const struct sampler_handlers *handlers)
{
    struct perf_feed *feed = own(base);
    alarm_reset(&feed->alarm);
    read_accounts(feed, clock_now());
    buffers_begin(feed->clocks.buffers);
    for (struct record record; buffers_next(feed->clocks.buffers, &record);)
        pass_record(feed, &record, handlers);
    g_autoptr(GArray) shortfalls = settle_accounts(feed);
    for (guint i = 0; i < shortfalls->len; i++)
        pass_shortfall(&g_array_index(shortfalls, struct shortfall, i), handlers);
}

static bool has(struct feed *feed, pid_t pid)
{
    HOLD(&own(feed)->lock);
    return roster_has(own(feed)->roster, pid);
}

static struct fork_counts forks(struct feed *feed)
{
    HOLD(&own(feed)->lock);
    return roster_forks(own(feed)->roster);
}

static void close_feed(struct feed *base)
{
    struct perf_feed *feed = own(base);
    g_hash_table_unref(feed->watched);
    buffers_close(feed->clocks.buffers);
    alarm_close(&feed->alarm);
    roster_free(feed->roster);
    g_rand_free(feed->random);
    g_free(feed);
}

static const struct feed_ops ops = {
    .add = add,
    .remove = forget,
    .run = run,
    .set_period = set_period,
    .mend = mend,
    .drain = drain,
    .has = has,
    .forks = forks,
    .close = close_feed,
};

/* Room for twice the samples of one wait, each of which takes all that it might need. */
static bool open_buffers(struct perf_feed *feed, nanos latency)
{
    size_t each = feed->mode == SAMPLER_STACKS ? 64 * KILOBYTE : KILOBYTE;
    size_t wanted = 2 * each * (size_t)(MIN(latency, 100 * MILLISECOND) / clock_period(feed));
    size_t least = MAX(4 * each, 64 * KILOBYTE), size = 2 * least;
    while (size < MIN(wanted, MOST_PER_CPU) && size * (size_t)feed->clocks.cpus < MOST_IN_ALL)
        size *= 2;
    feed->clocks.buffers = buffers_open(feed->clocks.cpus, least, size, &feed->alarm);
    return feed->clocks.buffers != NULL;
}

struct feed *perf_feed_open(const struct sampler_options *options, nanos period, GError **error)
{
    int cpus = kernel_count_cpus("sampling", 1, error);
    if (!cpus)
        return NULL;
    bool sees_kernel = kernel_allows_events(true);
    struct perf_feed *feed = g_new(struct perf_feed, 1);
    *feed = (struct perf_feed){
        .feed = {&ops, &feed->alarm},
        .clocks = {NULL, cpus, decode_attributes(options->mode, period, sees_kernel)},
        .mode = options->mode,
        .sees_kernel = sees_kernel,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .watched = g_hash_table_new_full(NULL, NULL, NULL, free_watched),
        .roster = roster_new(options->follow),
        .random = g_rand_new(),
        .period = period,
    };
    if (alarm_open(&feed->alarm, options->latency) && kernel_allows_events(false) &&
        open_buffers(feed, options->latency))
        return &feed->feed;
    kernel_refused_events(errno, error);
    close_feed(&feed->feed);
    return NULL;
}
