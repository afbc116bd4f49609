// SPDX-License-Identifier: MIT
#include "exporter/push.h"

#include "base/gzip.h"
#include "base/lock.h"
#include "base/log.h"
#include "exporter/collector.h"
#include "formats/otlp.h"

#define FIRST_PAUSE SECOND
#define LAST_WORDS (2 * SECOND)
/* What is older is not worth holding up the newer for. */
#define LONGEST_WAIT (300 * SECOND)

enum {
    MAX_TRIES = 6,
    MAX_QUEUED = 8 << 20,
    MAX_REQUEST = 64 << 20, /* before compression, as the protocol advises */
};

struct batch {
    GBytes *body;
    size_t profiles;
    nanos made;
};

struct push {
    struct collector *collector;
    pthread_t thread;
    bool started;
    _Atomic nanos deadline; /* INT64_MAX until it is being closed */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    GQueue queue;
    size_t queued;
    struct push_state state;
};

/* These two need the lock. */
static struct batch *take_oldest(struct push *push)
{
    struct batch *batch = g_queue_pop_head(&push->queue);
    push->queued -= g_bytes_get_size(batch->body);
    return batch;
}

static void settle(struct push *push, struct batch *batch, enum push_result result)
{
    push->state.profiles[result] += batch->profiles;
    g_bytes_unref(batch->body);
    g_free(batch);
}

static void set_trouble(struct push *push, const struct verdict_of_post *verdict)
{
    const char *what = verdict->outcome != POST_ACCEPTED ? "does not take the profiles"
                       : verdict->rejected               ? "rejects some profiles"
                                                         : "warns";
    g_autofree char *text =
        verdict->message ? g_strdup_printf("The Collector at %s %s: %s",
                                           collector_name(push->collector), what, verdict->message)
                         : g_strdup("");
    HOLD(&push->lock);
    if (*text && !*push->state.trouble)
        log_warning("%s", text);
    else if (!*text && *push->state.trouble)
        log_info("The Collector takes the profiles again.");
    g_strlcpy(push->state.trouble, text, sizeof push->state.trouble);
    push->state.failing = verdict->outcome != POST_ACCEPTED;
}

/* False if it is being closed. */
static bool pause_until(struct push *push, nanos instant)
{
    const struct timespec until = {instant / SECOND, instant % SECOND};
    HOLD(&push->lock);
    while (push->deadline == INT64_MAX && clock_now() < instant)
        pthread_cond_clockwait(&push->changed, &push->lock, CLOCK_MONOTONIC, &until);
    return push->deadline == INT64_MAX;
}

/* The pause that a Collector asks for holds for later requests too, so it comes before giving up.
 */
static enum push_result deliver(struct push *push, struct batch *batch)
{
    for (int tries = 1; clock_now() - batch->made < LONGEST_WAIT; tries++) {
        struct verdict_of_post verdict =
            collector_post(push->collector, batch->body, &push->deadline);
        set_trouble(push, &verdict);
        g_free(verdict.message);
        if (verdict.outcome != POST_RETRY) {
            size_t rejected = (size_t)CLAMP(verdict.rejected, 0, (int64_t)batch->profiles);
            HOLD(&push->lock);
            push->state.profiles[PUSH_REJECTED] += rejected;
            batch->profiles -= rejected;
            return verdict.outcome == POST_ACCEPTED ? PUSH_SENT : PUSH_REJECTED;
        }
        nanos pause = (nanos)((double)(FIRST_PAUSE << (tries - 1)) * g_random_double_range(0.5, 1));
        if (!pause_until(push, clock_now() + (MIN(verdict.retry_after, LONGEST_WAIT) ?: pause)) ||
            tries == MAX_TRIES)
            break;
        HOLD(&push->lock);
        push->state.retries++;
    }
    return PUSH_DROPPED;
}

/* NULL once it is being closed, and nothing waits or the time is up. */
static struct batch *next_batch(struct push *push)
{
    HOLD(&push->lock);
    while (push->queue.length == 0 && push->deadline == INT64_MAX)
        pthread_cond_wait(&push->changed, &push->lock);
    return push->queue.length > 0 && clock_now() < push->deadline ? take_oldest(push) : NULL;
}

static void *keep_sending(void *argument)
{
    struct push *push = argument;
    pthread_setname_np(pthread_self(), "push");
    for (struct batch *batch; (batch = next_batch(push));) {
        enum push_result result = deliver(push, batch);
        HOLD(&push->lock);
        settle(push, batch, result);
    }
    return NULL;
}

struct push *push_open(const char *url, GError **error)
{
    struct push push = {.collector = collector_open(url, error),
                        .deadline = INT64_MAX,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER};
    return push.collector ? g_memdup2(&push, sizeof push) : NULL;
}

bool push_start(struct push *push)
{
    return push->started = pthread_create(&push->thread, NULL, keep_sending, push) == 0;
}

void push_close(struct push *push)
{
    if (!push)
        return;
    pthread_mutex_lock(&push->lock);
    push->deadline = clock_now() + LAST_WORDS;
    pthread_cond_signal(&push->changed);
    pthread_mutex_unlock(&push->lock);
    if (push->started)
        pthread_join(push->thread, NULL);
    while (push->queue.length > 0)
        settle(push, take_oldest(push), PUSH_DROPPED);
    collector_close(push->collector);
    g_free(push);
}

static struct otlp_resource resource_of(const struct identity *jvm)
{
    return (struct otlp_resource){
        jvm->pid,
        {
            {"service.name", jvm->service},
            {"host.name", g_get_host_name()},
            {"process.runtime.name", jvm->vm},
            {"process.runtime.version", jvm->version},
            {"container.id", jvm->container},
            {"k8s.pod.name", jvm->pod},
            {"k8s.namespace.name", jvm->namespace},
        },
    };
}

void push_periods(struct push *push, const GPtrArray *periods)
{
    g_autoptr(OtlpRequest) request = otlp_request_new();
    struct batch batch = {.made = clock_now()};
    for (guint i = 0; i < periods->len; i++) {
        const struct period *period = periods->pdata[i];
        struct otlp_resource resource = resource_of(period->jvm);
        batch.profiles += otlp_request_add(request, &resource, period->profiles);
    }
    if (batch.profiles == 0)
        return;
    g_autoptr(GBytes) body = otlp_request_pack(request);
    if (g_bytes_get_size(body) <= MAX_REQUEST)
        batch.body = gzip_pack(g_bytes_get_data(body, NULL), g_bytes_get_size(body));

    HOLD(&push->lock);
    if (!batch.body) {
        push->state.profiles[PUSH_DROPPED] += batch.profiles;
        return;
    }
    g_queue_push_tail(&push->queue, g_memdup2(&batch, sizeof batch));
    push->queued += g_bytes_get_size(batch.body);
    while (push->queued > MAX_QUEUED && push->queue.length > 1)
        settle(push, take_oldest(push), PUSH_DROPPED);
    pthread_cond_signal(&push->changed);
}

struct push_state push_state(struct push *push)
{
    HOLD(&push->lock);
    return push->state;
}
