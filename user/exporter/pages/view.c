// SPDX-License-Identifier: MIT
#include "exporter/pages/view.h"

#include "base/lock.h"
#include "exporter/past.h"

#define DEFAULT_LENGTH (300 * SECOND)
#define DEFAULT_SPAN (3600 * SECOND)
#define LEAST_SPAN (60 * SECOND)

static enum http_status read_measure(struct view *view, const struct http_request *request,
                                     FILE *body)
{
    const char *name =
        question_has(request, "measure") ? request_parameter(request, "measure") : "cpu";
    for (view->measure = 0; view->measure < MEASURE_COUNT; view->measure++)
        if (past_route(view->measure) && g_str_equal(name, measures[view->measure].name))
            return HTTP_OK;
    return refuse(body, HTTP_BAD_REQUEST, "measure must be cpu, wall, lock or alloc");
}

static enum http_status read_span(struct view *view, const struct http_request *request, FILE *body)
{
    if (question_has(request, "span") &&
        (!duration_parse(request_parameter(request, "span"), 0, &view->span, NULL) || !view->span))
        return refuse(body, HTTP_BAD_REQUEST, "span must be a duration, such as 6h");
    return HTTP_OK;
}

static enum http_status read_baseline(struct view *view, const struct http_request *request,
                                      FILE *body)
{
    bool has_from = question_has(request, "base_from");
    if (has_from != question_has(request, "base_until"))
        return refuse(body, HTTP_BAD_REQUEST, "a comparison needs both base_from and base_until");
    view->baseline = (struct history_range){.pid = view->period.pid, .key = view->period.key};
    return has_from ? question_period(request, body, "base_from", "base_until", &view->baseline)
                    : HTTP_OK;
}

static bool is_unreadable(struct fleet *fleet, pid_t pid)
{
    HOLD(&fleet->commons.lock);
    g_autoptr(GPtrArray) pollers = fleet_pollers(fleet, pid);
    return pollers->len > 0 && !((const struct poller *)pollers->pdata[0])->target;
}

/* Without a period, it is the JVM's last minutes. */
static enum http_status read_period(struct view *view, const struct http_request *request,
                                    FILE *body, struct fleet *fleet, nanos now)
{
    struct history_range *period = &view->period;
    bool has_from = question_has(request, "from"), has_until = question_has(request, "until");
    view->is_chosen = has_from || has_until;
    period->until = now;
    enum http_status status = question_pid(request, body, &period->pid);
    if (status == HTTP_OK)
        status = question_period(request, body, "from", "until", period);
    if (status == HTTP_OK && period->pid && !is_unreadable(fleet, period->pid))
        status = question_jvm(fleet, body, period, &view->jvm);
    period->key = view->jvm ? view->jvm->key : NULL;
    if (!view->is_chosen && view->jvm && !view->jvm->running)
        period->until = MIN(view->jvm->last + SECOND, now);
    if (!has_from)
        period->from = MAX(period->until - DEFAULT_LENGTH, 0);
    return status;
}

/* It shows as much of what is remembered as its span allows, and always the chosen periods. */
static void place_timeline(struct view *view, nanos oldest, nanos now)
{
    nanos first = MAX(oldest ?: now, view->jvm ? view->jvm->first : 0);
    nanos last = view->jvm ? MIN(view->jvm->last, now) : now;
    nanos from = CLAMP(view->period.from, MIN(first, last), last),
          until = MIN(view->period.until, last);
    if (view->baseline.until) {
        from = MAX(MIN(from, view->baseline.from), MIN(first, last));
        until = MIN(MAX(until, view->baseline.until), last);
    }
    until = MAX(until, from);
    nanos span = MAX(view->span ?: DEFAULT_SPAN, until - from);
    span = MAX(MIN(span, last - first), LEAST_SPAN);
    /* It stays where it is while a period on it is chosen. */
    nanos end = from >= last - span ? last : MAX(from + (until - from + span) / 2, first + span);
    view->timeline = (struct history_range){end - span, end, view->period.pid, view->period.key};
}

enum http_status view_read(struct view *view, const struct http_request *request, FILE *body,
                           struct fleet *fleet)
{
    nanos now = clock_read(CLOCK_REALTIME);
    enum http_status status = read_measure(view, request, body);
    if (status == HTTP_OK)
        status = read_span(view, request, body);
    if (status == HTTP_OK)
        status = read_period(view, request, body, fleet, now);
    if (status == HTTP_OK)
        status = read_baseline(view, request, body);
    if (status == HTTP_OK)
        place_timeline(view, history_state(recorder_history(fleet->commons.recorder)).oldest, now);
    return status;
}

static void append_period(GString *link, const char *prefix, const struct history_range *range)
{
    g_string_append_printf(link, "&%sfrom=%s&%suntil=%s", prefix, epoch_text(range->from).text,
                           prefix, epoch_text(range->until + SECOND - 1).text);
}

char *view_link(const struct view *view)
{
    g_autoptr(GString) link = g_string_new(NULL);
    if (view->period.pid)
        g_string_append_printf(link, "&pid=%d", view->period.pid);
    if (view->is_chosen)
        append_period(link, "", &view->period);
    if (view->baseline.until)
        append_period(link, "base_", &view->baseline);
    if (view->measure != MEASURE_CPU)
        g_string_append_printf(link, "&measure=%s", measures[view->measure].name);
    if (view->span)
        g_string_append_printf(link, "&span=%lds", MAX(view->span / SECOND, 1));
    return link->len ? g_strconcat("?", link->str + 1, NULL) : g_strdup(".");
}

struct view view_of_period(const struct view *view, pid_t pid, nanos from, nanos until)
{
    return (struct view){.period = {from, until, pid},
                         .is_chosen = until > 0,
                         .span = view->span,
                         .measure = view->measure};
}

struct period_text period_text(nanos from, nanos until)
{
    const size_t date = strlen("2027-01-31T");
    struct epoch_text start = epoch_text(from), end = epoch_text(until + SECOND / 2);
    bool same_day = strncmp(start.text, end.text, date) == 0;
    start.text[date - 1] = end.text[date - 1] = ' ';
    struct period_text result;
    g_snprintf(result.text, sizeof result.text, "%.19s to %.*s UTC", start.text, same_day ? 8 : 19,
               end.text + (same_day ? date : 0));
    return result;
}
