// SPDX-License-Identifier: MIT
#include "base/clock.h"

#include <errno.h>
#include <math.h>
#include <stddef.h>

static const struct unit {
    const char *name;
    nanos length;
} units[] = {
    {"ns", 1},          {"us", MICROSECOND},  {"ms", MILLISECOND},   {"s", SECOND},
    {"m", 60 * SECOND}, {"h", 3600 * SECOND}, {"d", 86400 * SECOND},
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

static bool parse_date(const char *text, double *seconds)
{
    /* In a URL, a plus that was not escaped arrives as a blank. */
    g_autofree char *mended = g_strdup(text);
    char *blank = strrchr(mended, ' ');
    if (blank && blank - mended > (ptrdiff_t)strlen("2027-01-01T"))
        *blank = '+';
    for (char *at = mended; *at; at++)
        *at = g_ascii_toupper(*at);
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(mended, NULL);
    if (date)
        *seconds = (double)g_date_time_to_unix(date) + g_date_time_get_microsecond(date) / 1e6;
    return date;
}

bool epoch_parse(const char *text, nanos now, nanos *time, GError **error)
{
    const char *relative = g_str_has_prefix(text, "now") ? text + strlen("now") : text;
    nanos ago = 0;
    if (g_str_equal(text, "now") ||
        (*relative == '-' && duration_parse(relative + 1, 0, &ago, NULL))) {
        *time = MAX(now - ago, 0);
        return true;
    }
    char *end;
    double seconds = g_ascii_strtod(text, &end);
    bool is_number = *text && !*end && !text[strspn(text, "0123456789.")];
    if ((!is_number && !parse_date(text, &seconds)) || seconds < 0 ||
        seconds > to_seconds(LAST_EPOCH))
        return fail_as(
            error, ERROR_USAGE,
            "write seconds since the epoch, 2027-01-31T03:00:00Z with its time zone, or -15m");
    *time = llround(seconds * 1e6) * MICROSECOND;
    return true;
}

struct epoch_text epoch_text(nanos time)
{
    struct epoch_text result = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){time / SECOND}, &parts))
        strftime(result.text, sizeof result.text, "%FT%TZ", &parts);
    return result;
}
