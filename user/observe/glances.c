// SPDX-License-Identifier: MIT
#include "observe/glances.h"

#include <math.h>
#include <pthread.h>

enum {
    LOOKS_A_WINDOW = 500
};

static const nanos least_gap = 2 * MILLISECOND, most_gap = 200 * MILLISECOND; /* on average */
static const nanos shared_gap = 25 * MILLISECOND; /* between looks at any of many JVMs */
static const nanos allowed_delay = 300 * MICROSECOND;
static const double deviations = 3;

struct glancer {
    const struct health_reader *reader;
    nanos usual_gap;
    pthread_t thread;
    GMutex lock; /* for the rest */
    nanos gap;
    GCond wake;
    bool stopping;
    struct glances glances;
};

struct glances glances_since(const struct glances *now, const struct glances *before)
{
    struct glances rise = {.total = now->total - before->total,
                           .reads = now->reads - before->reads};
    for (int phase = 0; phase < PAUSE_PHASES; phase++) {
        rise.seen[phase] = now->seen[phase] - before->seen[phase];
        rise.on_time[phase] = now->on_time[phase] - before->on_time[phase];
    }
    return rise;
}

/* An end of Wilson's interval. */
static double bound(const struct glances *glances, uint64_t count, double z)
{
    double looks = (double)glances->reads;
    double hits = looks * (double)count / (double)MAX(glances->total, 1);
    double spread = sqrt(hits * (looks - hits) / MAX(looks, 1) + z * z / 4);
    return (hits + z * z / 2 + z * spread) / (looks + z * z);
}

double glances_least(const struct glances *glances, uint64_t count)
{
    return bound(glances, count, -deviations);
}

double glances_most(const struct glances *glances, uint64_t count)
{
    return bound(glances, count, deviations);
}

static bool sleep_until(struct glancer *glancer, nanos due)
{
    while (!glancer->stopping &&
           g_cond_wait_until(&glancer->wake, &glancer->lock, due / MICROSECOND))
        continue;
    return !glancer->stopping;
}

static void *keep_looking(void *argument)
{
    struct glancer *glancer = argument;
    g_mutex_lock(&glancer->lock);
    for (nanos due = clock_now(); sleep_until(glancer, due);) {
        bool on_time = clock_now() - due <= allowed_delay;
        enum pause_phase phase = health_glance(glancer->reader);
        glancer->glances.reads++;
        /* Each look that fell due meanwhile counts too, or the busy times would be left out. */
        for (nanos now = clock_now(); due <= now; on_time = false) {
            glancer->glances.total++;
            glancer->glances.seen[phase]++;
            glancer->glances.on_time[phase] += on_time;
            due += (nanos)(g_random_double_range(0.1, 1.9) * (double)glancer->gap);
        }
    }
    g_mutex_unlock(&glancer->lock);
    return NULL;
}

static void glancer_free(struct glancer *glancer)
{
    g_mutex_clear(&glancer->lock);
    g_cond_clear(&glancer->wake);
    g_free(glancer);
}

struct glancer *glancer_start(const struct health_reader *reader, nanos window)
{
    if (health_glance(reader) == PAUSE_UNKNOWN)
        return NULL;
    struct glancer *glancer = g_new0(struct glancer, 1);
    glancer->reader = reader;
    glancer->gap = glancer->usual_gap = CLAMP(window / LOOKS_A_WINDOW, least_gap, most_gap);
    g_mutex_init(&glancer->lock);
    g_cond_init(&glancer->wake);
    if (pthread_create(&glancer->thread, NULL, keep_looking, glancer) == 0)
        return glancer;
    glancer_free(glancer);
    return NULL;
}

void glancer_stop(struct glancer *glancer)
{
    if (!glancer)
        return;
    g_mutex_lock(&glancer->lock);
    glancer->stopping = true;
    g_cond_signal(&glancer->wake);
    g_mutex_unlock(&glancer->lock);
    pthread_join(glancer->thread, NULL);
    glancer_free(glancer);
}

struct glances glancer_read(struct glancer *glancer)
{
    if (!glancer)
        return (struct glances){0};
    g_mutex_lock(&glancer->lock);
    struct glances glances = glancer->glances;
    g_mutex_unlock(&glancer->lock);
    return glances;
}

void glancer_share(struct glancer *glancer, double portion)
{
    if (!glancer)
        return;
    g_mutex_lock(&glancer->lock);
    glancer->gap = MAX(glancer->usual_gap, (nanos)((double)shared_gap / portion));
    g_mutex_unlock(&glancer->lock);
}
