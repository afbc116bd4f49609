// SPDX-License-Identifier: MIT
#include "sources/cpu/sampler_rate.h"

#include <math.h>

#define MAX_PERIOD (60 * SECOND)
#define MIN_WINDOW (80 * MILLISECOND)

static const double MIN_RATE = 0.1, MAX_RATE = 1e6;
static const double LEAST_BUSY = 0.25; /* or an idle target would have every timer racing */
static const double TOLERANCE = 0.03;
static const double WINDOW_SAMPLES = 20;

bool interval_parse(const char *text, struct interval *interval, GError **error)
{
    if (!text)
        return true;

    if (g_str_has_suffix(text, "/s")) {
        char *end;
        double rate = g_ascii_strtod(text, &end);
        if (!g_ascii_isdigit(*text) || !g_str_equal(end, "/s") || rate < MIN_RATE ||
            rate > MAX_RATE)
            return fail_as(error, ERROR_USAGE,
                           "--interval: '%s' is not a rate from %g/s to %.0f/s, such as 500/s",
                           text, MIN_RATE, MAX_RATE);
        *interval = (struct interval){.rate = rate};
        return true;
    }

    nanos period;
    if (!duration_parse(text, 0, &period, NULL) || period < SAMPLER_MIN_PERIOD ||
        period > MAX_PERIOD)
        return fail_as(error, ERROR_USAGE,
                       "--interval: '%s' is neither a period from 100us to 1m, such as 10ms, nor a "
                       "rate, such as 500/s",
                       text);
    *interval = (struct interval){.period = period};
    return true;
}

nanos rate_least_period(struct interval interval)
{
    nanos least = interval.period;
    if (!least && interval.rate > 0)
        least = (nanos)(LEAST_BUSY * SECOND / interval.rate);
    return MAX(least, SAMPLER_MIN_PERIOD);
}

static nanos period_for(struct interval interval, double busy_cpus)
{
    nanos period = interval.rate > 0 ? (nanos)(busy_cpus * SECOND / interval.rate) : 0;
    return MAX(period, rate_least_period(interval));
}

void rate_start(struct rate_keeper *keeper, struct interval interval, double busy_cpus, nanos now)
{
    *keeper = (struct rate_keeper){interval, period_for(interval, busy_cpus), .since = now};
}

bool rate_update(struct rate_keeper *keeper, uint64_t samples, nanos cpu_time, nanos now)
{
    double rate = keeper->interval.rate;
    if (rate <= 0)
        return false;
    keeper->samples += samples;
    keeper->cpu_time += cpu_time;

    /* A window is long enough to measure by, unless samples flood in before that. The CPUs' timers
     * tick together, so a shorter one than the period may have no sample. */
    nanos elapsed = now - keeper->since;
    double window = fmax(to_seconds(MAX(MIN_WINDOW, 2 * keeper->period)), WINDOW_SAMPLES / rate);
    if (elapsed <= 0 ||
        (to_seconds(elapsed) < window && (double)keeper->samples < 2 * window * rate))
        return false;

    nanos period = period_for(keeper->interval, (double)keeper->cpu_time / (double)elapsed);
    *keeper = (struct rate_keeper){keeper->interval, keeper->period, .since = now};
    if (fabs((double)period / (double)keeper->period - 1) < TOLERANCE)
        return false;
    keeper->period = period;
    return true;
}
