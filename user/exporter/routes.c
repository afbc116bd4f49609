// SPDX-License-Identifier: MIT
/*
 * ## Routes
 *
 * - `pid` chooses one JVM. If a pid was used twice, it means the later JVM in the range.
 * - `seconds` asks for the next so many: 30 by default, and at most 300. An idle JVM gives an empty
 *   profile.
 * - `from` and `until` ask for the past instead. Each is seconds since the epoch, RFC 3339 with a
 *   zone, or relative, as in `-15m`. `until` is now by default. A saved period counts whole if any
 *   of it is in the range.
 * - `base_from` and `base_until` give a second period to compare with, and `span` the timeline's
 *   length.
 */
#include "exporter/routes.h"

#include "base/json.h"
#include "base/lock.h"
#include "exporter/metrics.h"
#include "exporter/pages/landing.h"
#include "exporter/past.h"
#include "formats/formats.h"

enum {
    DEFAULT_SECONDS = 30,
    MAX_SECONDS = 300,
};

/* A profile takes memory while it is made, so only one is made at a time: one of the recent
 * samples, and one of the history, whose disk may hang. */
static pthread_mutex_t profile_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t past_lock = PTHREAD_MUTEX_INITIALIZER;

static bool number_parameter(const struct http_request *request, const char *name, uint64_t most,
                             uint64_t *value)
{
    const char *text = request_parameter(request, name);
    return !text || g_ascii_string_to_unsigned(text, 10, 1, most, value, NULL);
}

/* Sets *pid to 0 if the request names no JVM. */
static enum http_status chosen_jvm(const struct http_request *request, FILE *body,
                                   struct fleet *fleet, pid_t *pid)
{
    enum http_status status = question_pid(request, body, pid);
    if (status != HTTP_OK)
        return status;
    HOLD(&fleet->commons.lock);
    g_autoptr(GPtrArray) pollers = fleet_pollers(fleet, *pid);
    if (*pid && pollers->len == 0)
        return refuse(body, HTTP_NOT_FOUND, "no JVM with pid %d is watched; /targets lists them",
                      *pid);
    return HTTP_OK;
}

static enum http_status answer_metrics(struct http_request *request, FILE *body, void *fleet)
{
    pid_t pid = 0;
    enum http_status status = chosen_jvm(request, body, fleet, &pid);
    if (status == HTTP_OK)
        metrics_write(body, fleet, pid);
    return status;
}

static enum http_status answer_landing(struct http_request *request, FILE *body, void *fleet)
{
    g_auto(View) view = {0};
    enum http_status status = view_read(&view, request, body, fleet);
    if (status == HTTP_OK) {
        HOLD(&past_lock);
        landing_write(body, fleet, &view);
    }
    return status;
}

static bool is_sampled(struct fleet *fleet, pid_t pid)
{
    HOLD(&fleet->commons.lock);
    g_autoptr(GPtrArray) pollers = fleet_pollers(fleet, pid);
    return pollers->len > 0 && ((const struct poller *)pollers->pdata[0])->target;
}

static void keep_service(void *pid, void *name, void *services)
{
    g_hash_table_insert(services, pid, g_strdup(name));
}

/* The sampler runs all the time, so a request only waits, and then reads what is recent. */
static enum http_status send_profile(struct http_request *request, FILE *body, struct fleet *fleet,
                                     pid_t pid, nanos start, nanos duration, enum measure measure)
{
    g_autoptr(GHashTable) services = fleet_services(fleet);
    if (!request_wait(request, duration))
        return refuse(body, HTTP_UNAVAILABLE, "the exporter is stopping, or the client has left");
    g_autoptr(GHashTable) at_end = fleet_services(fleet);
    g_hash_table_foreach(at_end, keep_service, services);
    if (!session_flush(fleet->commons.session) && fleet_trouble(fleet))
        return refuse(body, HTTP_UNAVAILABLE, "%s; restart the exporter", fleet_trouble(fleet));

    HOLD(&profile_lock);
    g_autoptr(Profile) profile = recent_profile(
        fleet->recent, &(struct recent_query){start, start + duration, pid, NULL, measure});
    pprof_write(body, profile, &(struct format_options){.services = services});
    return HTTP_OK;
}

/* Fails if there are JVMs, and none of them can be probed. */
static bool demand_allocations(struct fleet *fleet, pid_t pid, nanos duration, GError **error)
{
    g_autoptr(GHashTable) services = fleet_services(fleet);
    g_autoptr(GList) pids = g_hash_table_get_keys(services);
    g_autoptr(GError) refusal = NULL;
    bool any = false;
    for (const GList *item = pids; item; item = item->next)
        if (!pid || pid == GPOINTER_TO_INT(item->data))
            any |= session_demand(fleet->commons.session, GPOINTER_TO_INT(item->data),
                                  clock_now() + duration, refusal ? NULL : &refusal);
    return any || !refusal || fail(error, "%s", refusal->message);
}

static enum http_status answer_measure(struct http_request *request, FILE *body,
                                       struct fleet *fleet, enum measure measure)
{
    if (!fleet->recent)
        return refuse(body, HTTP_FORBIDDEN, "this exporter runs with --metrics-only");
    if (request_parameter(request, "from") || request_parameter(request, "until")) {
        HOLD(&past_lock);
        return past_profile(request, body, fleet, measure);
    }
    if (!(fleet->measures & MEASURE_BIT(measure)))
        return refuse(body, HTTP_FORBIDDEN,
                      "this exporter does not sample %s; see its --event and its log",
                      measures[measure].name);
    /* Alloy and Parca may repeat `seconds`. The first counts, as in Go's own server. */
    uint64_t seconds = DEFAULT_SECONDS;
    if (!number_parameter(request, "seconds", MAX_SECONDS, &seconds))
        return refuse(body, HTTP_BAD_REQUEST, "seconds must be a whole number from 1 to %d",
                      MAX_SECONDS);
    pid_t pid = 0;
    enum http_status status = chosen_jvm(request, body, fleet, &pid);
    if (status != HTTP_OK)
        return status;
    if (pid && !is_sampled(fleet, pid))
        return refuse(body, HTTP_UNAVAILABLE, "JVM %d cannot be read; the page at / says why", pid);
    g_autoptr(GError) error = NULL;
    if (measure == MEASURE_ALLOC &&
        !demand_allocations(fleet, pid, (nanos)seconds * SECOND, &error))
        return refuse(body, HTTP_UNAVAILABLE, "%s", error->message);
    nanos start = recent_hold(fleet->recent);
    status = send_profile(request, body, fleet, pid, start, (nanos)seconds * SECOND, measure);
    recent_release(fleet->recent, start);
    return status;
}

static enum http_status answer_profile(struct http_request *request, FILE *body, void *fleet)
{
    return answer_measure(request, body, fleet, MEASURE_CPU);
}

static enum http_status answer_wall(struct http_request *request, FILE *body, void *fleet)
{
    return answer_measure(request, body, fleet, MEASURE_WALL);
}

static enum http_status answer_mutex(struct http_request *request, FILE *body, void *fleet)
{
    return answer_measure(request, body, fleet, MEASURE_LOCK);
}

static enum http_status answer_allocs(struct http_request *request, FILE *body, void *fleet)
{
    return answer_measure(request, body, fleet, MEASURE_ALLOC);
}

static json_t *target_json(const struct poller *poller, const char *host)
{
    g_autofree char *pid = g_strdup_printf("%d", poller->pid);
    g_autofree char *service = poller_service_name(poller);
    const struct container *container = &poller->jvm->container;
    return json_pack("{s[s] s{ss ss ss ss* ss* ss*}}", "targets", host, "labels", "__param_pid",
                     pid, "pid", pid, "service_name", service, "container", container->id, "pod",
                     container->pod, "namespace", container->namespace);
}

/* The targets are at the address by which the client came, which a listener on 0.0.0.0 or behind a
 * proxy cannot otherwise know. */
static enum http_status answer_targets(struct http_request *request, FILE *body, void *context)
{
    struct fleet *fleet = context;
    const char *host = request->host;
    if (!host)
        return refuse(body, HTTP_BAD_REQUEST,
                      "/targets needs a Host header with a name and a port");

    HOLD(&fleet->commons.lock);
    g_autoptr(GPtrArray) pollers = fleet_pollers(fleet, 0);
    g_autoptr(json_t) groups = json_array();
    for (guint i = 0; i < pollers->len; i++)
        json_array_append_new(groups, target_json(pollers->pdata[i], host));
    json_print(body, groups);
    return HTTP_OK;
}

static enum http_status answer_health(G_GNUC_UNUSED struct http_request *request, FILE *body,
                                      void *fleet)
{
    const char *trouble = fleet_trouble(fleet);
    fprintf(body, "%s\n", trouble ?: "ok");
    return trouble ? HTTP_UNAVAILABLE : HTTP_OK;
}

#define HTML "text/html; charset=utf-8"
#define TEXT "text/plain; charset=utf-8"
#define JSON "application/json"
#define PPROF "application/octet-stream"
#define PERIOD "pid", "from", "until"

/* `make reference` lists each row, with the comment above it. */
static const struct http_route routes[] = {
    /* A page with the JVMs, their findings, a timeline and a flame graph. */
    {"/", HTML, 4, answer_landing, {PERIOD, "base_from", "base_until", "measure", "span"}},
    /* The series, in Prometheus's text format. */
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", 64, answer_metrics, {"pid"}},
    /* CPU time, as pprof. */
    {"/debug/pprof/profile", PPROF, 128, answer_profile, {"seconds", PERIOD}},
    /* Elapsed time, as pprof. */
    {"/debug/pprof/wall", PPROF, 128, answer_wall, {"seconds", PERIOD}},
    /* Waits for locks, as pprof. */
    {"/debug/pprof/mutex", PPROF, 128, answer_mutex, {"seconds", PERIOD}},
    /* Allocated bytes, as pprof. Unless `-e` names `alloc`, it probes only while it lasts. */
    {"/debug/pprof/allocs", PPROF, 128, answer_allocs, {"seconds", PERIOD}},
    /* Past findings, as JSON. */
    {"/findings", JSON, 8, past_findings, {PERIOD}},
    /* Past readings, as JSON. */
    {"/timeline", JSON, 8, past_timeline, {PERIOD}},
    /* The report that was saved with a finding. */
    {"/incident/report", HTML, 4, past_report, {"id"}},
    /* The thread dump that was saved with it. */
    {"/incident/threads", TEXT, 4, past_dump, {"id"}},
    /* HTTP service discovery: one target for each JVM, at the address that the client used. Its
     * labels are `__param_pid`, `pid`, `service_name`, `container`, `pod` and `namespace`. */
    {"/targets", JSON, 32, answer_targets, {NULL}},
    /* 200, or 503 if sampling or the search for JVMs has hung for a minute. */
    {"/healthz", TEXT, 32, answer_health, {NULL}},
    {0},
};

bool routes_serve(struct http *http, struct fleet *fleet, GError **error)
{
    return http_serve(http, routes, fleet, error);
}
