// SPDX-License-Identifier: MIT
#include "observe/session.h"

#include <stdatomic.h>

#include "base/interrupt.h"
#include "base/lock.h"

static const nanos liveness_period = 100 * MILLISECOND;

/* A sample costs ten times more in code that is new to the unwinder than in code that it knows. */
static const nanos review_time = 4 * SECOND;
static const double affordable_share = 0.003; /* of one CPU */
static const double least_rate = 10;

struct session {
    struct session_options options;
    struct profiler *profiler;
    char *refusal; /* of the optional measures */
    _Atomic nanos drained;
    _Atomic int asked;

    pthread_mutex_t lock; /* guards the profiler, and what follows */
    GHashTable *handlers; /* pid -> struct profiler_handlers */
    double rate;
    struct review {
        nanos start, kernel_time; /* the latter as of the start */
        nanos cost;
        size_t samples;
    } review;
};

static struct profiler *open_profiler(struct session_options *options, char **refusal,
                                      GError **error)
{
    g_autoptr(GError) cause = NULL;
    struct profiler *profiler =
        profiler_open(&options->profiler, options->optional ? &cause : error);
    if (!cause)
        return profiler;
    options->profiler.measures &= ~options->optional;
    options->profiler.tick_share = 0;
    profiler = profiler_open(&options->profiler, error);
    *refusal = profiler ? g_strdup(cause->message) : NULL;
    return profiler;
}

struct session *session_open(const struct session_options *asked, GError **error)
{
    struct session_options options = *asked;
    char *refusal = NULL;
    struct profiler *profiler = open_profiler(&options, &refusal, error);
    if (!profiler)
        return NULL;
    struct session *session = g_new(struct session, 1);
    *session = (struct session){
        .options = options,
        .refusal = refusal,
        .profiler = profiler,
        .drained = clock_now(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .handlers = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .rate = options.profiler.interval.rate,
        .review.start = clock_now(),
    };
    return session;
}

void session_close(struct session *session)
{
    if (!session)
        return;
    profiler_close(session->profiler);
    g_hash_table_unref(session->handlers);
    g_free(session->refusal);
    g_free(session);
}

static void on_sample(const struct observation *observation, void *context)
{
    const struct session *session = context;
    const struct profiler_handlers *all = &session->options.handlers;
    const struct profiler_handlers *own =
        g_hash_table_lookup(session->handlers, GINT_TO_POINTER(observation->sample.pid));
    if (all->sample)
        all->sample(observation, all->context);
    if (own)
        own->sample(observation, own->context);
}

static void on_loss(const struct loss *loss, void *context)
{
    const struct session *session = context;
    const struct profiler_handlers *all = &session->options.handlers;
    const struct profiler_handlers *own =
        g_hash_table_lookup(session->handlers, GINT_TO_POINTER(loss->pid));
    if (all->loss)
        all->loss(loss, all->context);
    if (own && own->loss)
        own->loss(loss, own->context);
}

bool session_add(struct session *session, const struct runtime *runtime,
                 const struct profiler_handlers *own, GError **error)
{
    HOLD(&session->lock);
    if (!profiler_add(session->profiler, runtime, error))
        return false;
    g_hash_table_insert(session->handlers, GINT_TO_POINTER(runtime->target->pid),
                        g_memdup2(own, sizeof *own));
    return true;
}

void session_remove(struct session *session, pid_t pid)
{
    HOLD(&session->lock);
    const struct profiler_handlers handlers = {on_sample, on_loss, session};
    profiler_drain(session->profiler, &handlers);
    profiler_remove(session->profiler, pid);
    g_hash_table_remove(session->handlers, GINT_TO_POINTER(pid));
}

bool session_demand(struct session *session, pid_t pid, nanos until, GError **error)
{
    HOLD(&session->lock);
    return profiler_demand(session->profiler, pid, until, error);
}

/* The steps are bounded, so that one large library that had to be read does not end sampling. */
static void review_rate(struct session *session, nanos now)
{
    const struct review *review = &session->review;
    struct sampler *sampler = profiler_sampler(session->profiler);
    nanos kernel_time = sampler_kernel_time(sampler);
    double cost = to_seconds(review->cost + kernel_time - review->kernel_time);
    if (review->samples > 0 && cost > 0) {
        double affordable = affordable_share * (double)review->samples / cost;
        double rate = CLAMP(affordable, session->rate / 2, session->rate * 1.5);
        session->rate = CLAMP(rate, least_rate, session->options.profiler.interval.rate);
        sampler_set_rate(sampler, session->rate);
    }
    session->review = (struct review){.start = now, .kernel_time = kernel_time};
}

static bool take_lock(struct session *session)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return pthread_mutex_timedlock(&session->lock, &deadline) == 0;
}

static nanos clock_cost(const struct session *session)
{
    return thread_cpu_time() - profiler_tick_cost(session->profiler);
}

bool session_flush(struct session *session)
{
    if (!session_drain(session) || !take_lock(session))
        return false;
    profiler_flush(session->profiler, &(struct profiler_handlers){on_sample, on_loss, session});
    pthread_mutex_unlock(&session->lock);
    return true;
}

bool session_drain(struct session *session)
{
    if (!take_lock(session))
        return false;
    bool thrifty = session->options.rate == RATE_THRIFTY;
    nanos before = thrifty ? clock_cost(session) : 0;
    session->review.samples +=
        profiler_drain(session->profiler, &(struct profiler_handlers){on_sample, on_loss, session});
    session->review.cost += thrifty ? clock_cost(session) - before : 0;
    session->drained = clock_now();
    if (thrifty && session->drained - session->review.start >= review_time)
        review_rate(session, session->drained);
    pthread_mutex_unlock(&session->lock);
    return true;
}

bool session_wait(struct session *session, nanos until, int fd)
{
    struct pollfd fds[] = {
        {fd, POLLIN, 0}, {interrupt_fd(), POLLIN, 0}, {profiler_fd(session->profiler), POLLIN, 0}};
    do {
        nanos left = MAX(until - clock_now(), 0);
        int ready =
            ppoll(fds, G_N_ELEMENTS(fds), &(struct timespec){left / SECOND, left % SECOND}, NULL);
        session_drain(session);
        if (ready < 0 || fds[0].revents || fds[1].revents)
            return false;
    } while (clock_now() < until);
    return true;
}

bool session_run(struct session *session, nanos period, nanos end)
{
    nanos until = MIN(clock_now() + period, end);
    if (!session)
        return interrupt_wait(-1, 0, until) && until < end;
    nanos pause = MAX(liveness_period, 4 * session->options.profiler.latency);
    do {
        session_wait(session, MIN(until, clock_now() + pause), -1);
        HOLD(&session->lock);
        if (interrupt_requested() || !profiler_goes_on(session->profiler))
            return false;
    } while (clock_now() < until);
    return clock_now() < end;
}

void session_ask_rate(struct session *session, int *asked, int rate)
{
    int sum = atomic_fetch_add(&session->asked, rate - *asked) + rate - *asked;
    *asked = rate;
    if (session->options.rate == RATE_ASKED && sum > 0)
        sampler_set_rate(profiler_sampler(session->profiler),
                         MIN(sum, session->options.profiler.interval.rate));
}

nanos session_drained(const struct session *session)
{
    return session->drained;
}

measure_set session_measures(const struct session *session, const char **why)
{
    *why = session->refusal;
    return session->options.profiler.measures;
}

struct profiler *session_profiler(const struct session *session)
{
    return session->profiler;
}
