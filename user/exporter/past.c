// SPDX-License-Identifier: MIT
/*
 * ## The exporter's history
 *
 * `/findings` has `complete`, and `findings`: the last 10,000 at most, by their start. Each has:
 *
 * - `pid`, `service_name`, `id`, `from`, `until`.
 * - `severity`, `cost`, `methods`, `summary`, `evidence`, `advice`: of its worst moment.
 * - `report`, `threads`: the paths of what was saved with it.
 *
 * `/timeline` has `readings`: about 1,000 at most. Without `pid`, they are sums over the JVMs. Each
 * has `from`, `until`, `cpus`, `heap_used_bytes`, `heap_capacity_bytes`, `heap_live_bytes`,
 * `metaspace_bytes`, `resident_bytes`, `allocated_bytes_per_second`, `collection_share`, and
 * `threads_STATE` for each state.
 */
#include "exporter/past.h"

#include "base/json.h"
#include "diagnose/finding.h"
#include "formats/formats.h"

enum {
    MAX_READINGS = 1000
};

/* By default it is all that is remembered. With `jvm`, a pid is narrowed to one process. */
static enum http_status read_range(struct http_request *request, FILE *body, struct fleet *fleet,
                                   struct history_range *range, struct identity **jvm)
{
    *range = (struct history_range){.until = clock_read(CLOCK_REALTIME)};
    enum http_status status = question_pid(request, body, &range->pid);
    if (status == HTTP_OK)
        status = question_period(request, body, "from", "until", range);
    if (status == HTTP_OK && range->pid)
        status = question_jvm(fleet, body, range, jvm);
    range->key = *jvm ? (*jvm)->key : NULL;
    return status;
}

static json_t *link_json(bool exists, const char *path, int64_t id)
{
    return exists ? json_sprintf("%s?id=%ld", path, id) : json_null();
}

static json_t *episode_json(const struct episode *episode)
{
    json_t *methods = json_array();
    for (char *const *method = episode->methods; *method; method++)
        json_array_append_new(methods, json_text(*method));
    // clang-format off
    return json_pack("{si so ss so so so so so so so so so so}",
        "pid", episode->jvm->pid,
        "id", json_text(episode->finding),
        "severity", severity_name((enum severity)episode->severity),
        "from", json_rounded(to_seconds(episode->from), 3),
        "until", json_rounded(to_seconds(episode->until), 3),
        "methods", methods,
        "service_name", json_text(episode->jvm->service),
        "cost", json_rounded(episode->cost, 3),
        "summary", json_text(episode->summary),
        "evidence", json_text(episode->evidence),
        "advice", json_text(episode->advice),
        "report", link_json(episode->has_report, "/incident/report", episode->id),
        "threads", link_json(episode->has_dump, "/incident/threads", episode->id));
    // clang-format on
}

enum http_status past_findings(struct http_request *request, FILE *body, void *context)
{
    struct fleet *fleet = context;
    struct history_range range;
    g_autoptr(Identity) jvm = NULL;
    enum http_status status = read_range(request, body, fleet, &range, &jvm);
    if (status != HTTP_OK)
        return status;
    range.key = NULL; /* each says whose it is */
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) episodes = recorder_episodes(fleet->commons.recorder, &range, &error);
    if (!episodes)
        return refuse_for(body, error);

    json_t *findings = json_array();
    for (guint i = 0; i < episodes->len; i++)
        json_array_append_new(findings, episode_json(episodes->pdata[i]));
    g_autoptr(json_t) answer =
        json_pack("{so sb}", "findings", findings, "complete", episodes->len < MAX_LISTED);
    json_print(body, answer);
    return HTTP_OK;
}

static json_t *reading_json(const struct reading *reading)
{
    json_t *object = json_pack("{so so}", "from", json_rounded(to_seconds(reading->from), 3),
                               "until", json_rounded(to_seconds(reading->until), 3));
    for (enum gauge i = 0; i < GAUGE_COUNT; i++)
        json_object_set_new(object, gauge_name(i), json_rounded(reading->gauges[i], 3));
    return object;
}

enum http_status past_timeline(struct http_request *request, FILE *body, void *context)
{
    struct fleet *fleet = context;
    struct history *history = recorder_history(fleet->commons.recorder);
    struct history_range range;
    g_autoptr(Identity) jvm = NULL;
    enum http_status status = read_range(request, body, fleet, &range, &jvm);
    if (status != HTTP_OK)
        return status;
    nanos length = MIN(range.until, clock_read(CLOCK_REALTIME)) -
                   MAX(range.from, history_state(history).oldest);
    nanos period = fleet->commons.options->period;
    nanos step = (MAX(length, 0) / MAX_READINGS / period + 1) * period;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) readings = history_readings(history, &range, step, &error);
    if (!readings)
        return refuse_for(body, error);

    json_t *list = json_array();
    for (guint i = 0; i < readings->len; i++)
        json_array_append_new(list, reading_json(&g_array_index(readings, struct reading, i)));
    g_autoptr(json_t) answer = json_pack("{so}", "readings", list);
    json_print(body, answer);
    return HTTP_OK;
}

static enum http_status send_incident(struct http_request *request, FILE *body, struct fleet *fleet,
                                      bool dump)
{
    int64_t id;
    if (!g_ascii_string_to_signed(request_parameter(request, "id") ?: "", 10, 1, INT64_MAX, &id,
                                  NULL))
        return refuse(body, HTTP_BAD_REQUEST, "id must be a number; /findings has the links");
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) saved =
        history_incident(recorder_history(fleet->commons.recorder), id, dump, &error);
    if (!saved)
        return refuse_for(body, error);
    fwrite(g_bytes_get_data(saved, NULL) ?: "", 1, g_bytes_get_size(saved), body);
    return HTTP_OK;
}

enum http_status past_report(struct http_request *request, FILE *body, void *fleet)
{
    return send_incident(request, body, fleet, false);
}

enum http_status past_dump(struct http_request *request, FILE *body, void *fleet)
{
    return send_incident(request, body, fleet, true);
}

enum http_status past_profile(struct http_request *request, FILE *body, struct fleet *fleet,
                              enum measure measure)
{
    if (request_parameter(request, "seconds"))
        return refuse(body, HTTP_BAD_REQUEST,
                      "give either seconds, for the time to come, or from and until");
    if (!question_has(request, "from"))
        return refuse(body, HTTP_BAD_REQUEST, "from is needed, as in from=-15m");
    struct history_range range;
    g_autoptr(Identity) jvm = NULL;
    enum http_status status = read_range(request, body, fleet, &range, &jvm);
    if (status != HTTP_OK)
        return status;

    g_autoptr(GHashTable) services = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile =
        recorder_profile(fleet->commons.recorder, &range,
                         &(struct profile_request){measure, .services = services}, &error);
    if (!profile)
        return refuse_for(body, error);
    pprof_write(body, profile, &(struct format_options){.services = services});
    return HTTP_OK;
}

const char *past_route(enum measure measure)
{
    static const char *const paths[MEASURE_COUNT] = {
        [MEASURE_CPU] = "/debug/pprof/profile",
        [MEASURE_WALL] = "/debug/pprof/wall",
        [MEASURE_LOCK] = "/debug/pprof/mutex",
        [MEASURE_ALLOC] = "/debug/pprof/allocs",
    };
    return paths[measure];
}
