// SPDX-License-Identifier: MIT
#include "base/clock.h"

#include <errno.h>
#include <math.h>

static const struct unit {
    const char *name;
    nanos length;
} units[] = {
    {"ns", 1},     {"us", MICROSECOND}, {"ms", MILLISECOND},
    {"s", SECOND}, {"m", 60 * SECOND},  {"h", 3600 * SECOND},
};

static const double longest_duration = 366 * 24 * 3600e9;

nanos clock_read(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

nanos clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

nanos clock_to_epoch(nanos instant)
{
    /* An interrupt between the readings of the two clocks would shift the result by its length. */
    nanos offset = 0, least_gap = INT64_MAX;
    for (int tries = 0; tries < 4 && least_gap > MICROSECOND; tries++) {
        nanos before = clock_now(), epoch = clock_read(CLOCK_REALTIME), after = clock_now();
        if (after - before < least_gap) {
            least_gap = after - before;
            offset = epoch - (before + least_gap / 2);
        }
    }
    return instant + offset;
}

void clock_sleep(nanos duration)
{
    struct timespec left = {.tv_sec = duration / SECOND, .tv_nsec = duration % SECOND};
    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

static nanos unit_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_str_equal(name, units[i].name))
            return units[i].length;
    return 0;
}

bool duration_parse(const char *text, nanos bare, nanos *duration, GError **error)
{
    const char *suffix = text + strspn(text, "0123456789.");
    char *end;
    double number = g_ascii_strtod(text, &end);
    bool is_number = suffix != text && end == suffix;
    nanos unit = *suffix ? unit_named(suffix) : number == 0 ? SECOND : bare;

    if (is_number && !*suffix && !unit)
        return fail_as(error, ERROR_USAGE, "'%s' needs a unit, as in %sms or %ss", text, text,
                       text);
    if (!is_number || !unit)
        return fail_as(error, ERROR_USAGE, "'%s' is not a duration; write 200us, 10ms, 1.5s or 2m",
                       text);
    if (number * (double)unit > longest_duration)
        return fail_as(error, ERROR_USAGE, "'%s' is too long; the limit is a year", text);
    *duration = llround(number * (double)unit);
    return true;
}

struct duration_text duration_text(nanos duration)
{
    const struct unit *unit = units;
    while (unit->length < SECOND && duration >= unit[1].length)
        unit++;
    struct duration_text result;
    double number = (double)duration / (double)unit->length;
    g_snprintf(result.text, sizeof result.text, number < 100 ? "%.3g%s" : "%.0f%s", number,
               unit->name);
    return result;
}
