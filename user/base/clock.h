// SPDX-License-Identifier: MIT
/* Time. Durations and instants are nanoseconds; instants are on CLOCK_MONOTONIC, as in BPF. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/error.h"

typedef int64_t nanos;

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

nanos clock_now(void);

/* Any other clock that cannot fail, such as CLOCK_PROCESS_CPUTIME_ID. */
nanos clock_read(clockid_t clock);

static inline nanos thread_cpu_time(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* An instant as nanoseconds since the epoch. */
nanos clock_to_epoch(nanos instant);

/* Sleeps for the whole duration, whatever signals arrive. */
void clock_sleep(nanos duration);

static inline double to_seconds(nanos duration)
{
    return (double)duration / (double)SECOND;
}

/* Parses "200us", "10ms", "1.5s", "2m", "1h", "7d" or "0". Other bare numbers are in units of
 * `bare`, or a usage error if that is 0. The limit is a year. */
bool duration_parse(const char *text, nanos bare, nanos *duration, GError **error);

/* For messages: `printf("%s", duration_text(pause).text)`. */
struct duration_text {
    char text[24];
};
struct duration_text duration_text(nanos duration);

/* Times since the epoch, up to the year 2100, so that no sum of two overflows. */
#define LAST_EPOCH (INT64_C(4102444800) * SECOND)

/* Parses seconds since the epoch, RFC 3339, "now", or a duration before now: "-15m" or "now-15m".
 */
bool epoch_parse(const char *text, nanos now, nanos *time, GError **error);

/* "2027-01-31T03:00:00Z". */
struct epoch_text {
    char text[32];
};
struct epoch_text epoch_text(nanos time);
