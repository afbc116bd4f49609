// SPDX-License-Identifier: MIT
#include "history/query.h"

#include <math.h>

#include "base/gzip.h"
#include "base/json.h"
#include "base/lock.h"
#include "history/database.h"

/* Every query of a range starts with the same four parameters. */
#define OF_JVM "(?3 = 0 OR pid = ?3) AND (?4 IS NULL OR key = ?4)"
#define RANGE(range) (range)->from, (range)->until, (int64_t)(range)->pid, (range)->key
#define IDENTITY "pid, first, last, key, main, service, vm, version, container, pod, namespace"

/* No reading is longer, so the search for those that overlap a range can start near it. */
#define LONGEST_PERIOD (600 * SECOND)

enum {
    IDENTITY_COLUMNS = 11,
    MAX_PROFILE_SIZE = 160 << 20,
    DRAWN_SIZE = 300000, /* of packed samples: some 40,000 distinct stacks */
    MAX_INCIDENT_SIZE = 256 << 20,
};

static struct identity *read_identity(sqlite3_stmt *row)
{
    struct identity identity = {
        .pid = sqlite3_column_int(row, 0),
        .first = CLAMP(sqlite3_column_int64(row, 1), 0, LAST_EPOCH),
        .last = CLAMP(sqlite3_column_int64(row, 2), 0, LAST_EPOCH),
        .key = sql_text(row, 3),
        .main = sql_text(row, 4),
        .service = sql_text(row, 5),
        .vm = sql_text(row, 6),
        .version = sql_text(row, 7),
        .container = sql_text(row, 8),
        .pod = sql_text(row, 9),
        .namespace = sql_text(row, 10),
    };
    return g_memdup2(&identity, sizeof identity);
}

GPtrArray *history_jvms(struct history *history, const struct history_range *range, unsigned limit,
                        GError **error)
{
    HOLD(&history->lock);
    g_autoptr(GPtrArray) jvms = g_ptr_array_new_with_free_func(identity_free);
    g_autoptr(sqlite3_stmt) rows =
        sql_query(&history->sql,
                  "SELECT " IDENTITY " FROM jvms WHERE last > ?1 AND first < ?2 AND " OF_JVM
                  " ORDER BY last DESC LIMIT ?5",
                  "iiiti", RANGE(range), (int64_t)limit);
    while (sql_next(&history->sql, rows))
        g_ptr_array_add(jvms, read_identity(rows));
    return database_end_query(history, error) ? g_steal_pointer(&jvms) : NULL;
}

static GStrv read_methods(sqlite3_stmt *row, int column)
{
    g_autofree char *text = sql_text(row, column);
    g_autoptr(json_t) array = json_loads(text ?: "", 0, NULL);
    GStrv methods = g_new0(char *, json_array_size(array) + 1);
    for (size_t i = 0; i < json_array_size(array); i++)
        methods[i] = g_strdup(json_string_value(json_array_get(array, i)) ?: "");
    return methods;
}

static struct episode *read_episode(sqlite3_stmt *row)
{
    const int at = IDENTITY_COLUMNS;
    struct episode episode = {
        .jvm = read_identity(row),
        .id = sqlite3_column_int64(row, at),
        .finding = sql_text(row, at + 1) ?: g_strdup(""),
        .from = CLAMP(sqlite3_column_int64(row, at + 2), 0, LAST_EPOCH),
        .until = CLAMP(sqlite3_column_int64(row, at + 3), 0, LAST_EPOCH),
        .severity = CLAMP(sqlite3_column_int(row, at + 4), 0, 2),
        .cost = sqlite3_column_double(row, at + 5),
        .summary = sql_text(row, at + 6) ?: g_strdup(""),
        .evidence = sql_text(row, at + 7) ?: g_strdup(""),
        .advice = sql_text(row, at + 8) ?: g_strdup(""),
        .methods = read_methods(row, at + 9),
        .has_report = sqlite3_column_int(row, at + 10),
        .has_dump = sqlite3_column_int(row, at + 11),
    };
    return g_memdup2(&episode, sizeof episode);
}

GPtrArray *history_episodes(struct history *history, const struct history_range *range,
                            GError **error)
{
    HOLD(&history->lock);
    g_autoptr(GPtrArray) episodes = g_ptr_array_new_with_free_func(episode_free);
    g_autoptr(sqlite3_stmt) rows = sql_query(
        &history->sql,
        "SELECT * FROM (SELECT " IDENTITY ", episodes.id, finding, start, stop, severity, cost,"
        " summary, evidence, advice, methods, length(report) > 0, length(dump) > 0"
        " FROM episodes JOIN jvms ON jvms.id = jvm LEFT JOIN incidents ON episode = episodes.id"
        " WHERE stop > ?1 AND start < ?2 AND " OF_JVM " ORDER BY stop DESC LIMIT ?5)"
        " ORDER BY start, severity DESC, cost DESC",
        "iiiti", RANGE(range), (int64_t)MAX_LISTED);
    while (sql_next(&history->sql, rows))
        g_ptr_array_add(episodes, read_episode(rows));
    return database_end_query(history, error) ? g_steal_pointer(&episodes) : NULL;
}

GBytes *history_incident(struct history *history, int64_t episode, bool dump, GError **error)
{
    HOLD(&history->lock);
    g_autoptr(sqlite3_stmt) row = sql_query(
        &history->sql, "SELECT report, dump FROM incidents WHERE episode = ?", "i", episode);
    GBytes *whole = NULL;
    if (sql_next(&history->sql, row) && sqlite3_column_type(row, dump) != SQLITE_NULL) {
        g_autoptr(GBytes) packed = sql_blob(row, dump);
        whole = gzip_unpack(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed),
                            MAX_INCIDENT_SIZE);
        history->sql.failure = whole ? SQLITE_OK : SQLITE_CORRUPT;
    }
    if (database_end_query(history, error) && !whole)
        g_set_error(error, JITCTL_ERROR, ERROR_GONE, "none was saved, or it has expired");
    return whole;
}

/* The inner query sums the JVMs of each period, and the outer one averages the periods. */
static char *readings_query(void)
{
    g_autoptr(GString) means = g_string_new(NULL), sums = g_string_new(NULL);
    for (enum gauge i = 0; i < GAUGE_COUNT; i++) {
        g_string_append_printf(means, ", avg(%s)", gauge_name(i));
        g_string_append_printf(sums, ", sum(%s) AS %s", gauge_name(i), gauge_name(i));
    }
    return g_strdup_printf(
        "SELECT min(start), max(stop)%s FROM (SELECT start, max(stop) AS stop%s FROM readings"
        " WHERE start > ?1 - ?5 AND start < ?2 AND stop > ?1"
        " AND +jvm IN (SELECT id FROM jvms WHERE last > ?1 AND " OF_JVM ") GROUP BY start)"
        " GROUP BY start / ?6 ORDER BY 1",
        means->str, sums->str);
}

GArray *history_readings(struct history *history, const struct history_range *range, nanos step,
                         GError **error)
{
    HOLD(&history->lock);
    g_autoptr(GArray) readings = g_array_new(FALSE, FALSE, sizeof(struct reading));
    g_autofree char *text = readings_query();
    g_autoptr(sqlite3_stmt) rows =
        sql_query(&history->sql, text, "iiitii", RANGE(range), LONGEST_PERIOD, step);
    while (sql_next(&history->sql, rows)) {
        struct reading reading = {.from = CLAMP(sqlite3_column_int64(rows, 0), 0, LAST_EPOCH),
                                  .until = CLAMP(sqlite3_column_int64(rows, 1), 0, LAST_EPOCH)};
        for (int i = 0; i < GAUGE_COUNT; i++)
            reading.gauges[i] = sqlite3_column_type(rows, 2 + i) == SQLITE_NULL
                                    ? NAN
                                    : sqlite3_column_double(rows, 2 + i);
        g_array_append_val(readings, reading);
    }
    return database_end_query(history, error) ? g_steal_pointer(&readings) : NULL;
}

char *history_root(const char *service, pid_t pid)
{
    return g_strdup_printf("%s, pid %d", service ?: "java", pid);
}

struct profile_query {
    struct history *history;
    const struct history_range *range;
    struct profile *profile;
    struct profile_request *request;
    nanos epoch; /* of the instant 0 */
    bool damaged;
};

/* The columns are those of read_chapter's query. */
static void read_samples(struct profile_query *query, struct chapter_reader *reader,
                         sqlite3_stmt *row)
{
    nanos start = CLAMP(sqlite3_column_int64(row, 0), 0, LAST_EPOCH) - query->epoch;
    nanos stop = CLAMP(sqlite3_column_int64(row, 1), 0, LAST_EPOCH) - query->epoch;
    pid_t pid = sqlite3_column_int(row, 2);
    char *service = sql_text(row, 3);
    g_autofree char *root = query->profile->by_thread ? history_root(service, pid) : NULL;
    g_hash_table_insert(query->request->services, GINT_TO_POINTER(pid), service);

    g_autoptr(GBytes) stacks = sql_blob(row, 6);
    struct chapter_source source = {start + (stop - start) / 2, pid, root};
    if (chapter_read_samples(reader, stacks, &source))
        return;
    query->damaged = true;
    profile_add_loss(query->profile, &(struct loss){.time = source.instant,
                                                    .count = (uint32_t)sqlite3_column_int(row, 4),
                                                    .value = CLAMP(sqlite3_column_int64(row, 5), 0,
                                                                   INT64_C(1) << 52)});
}

static void read_dictionary(struct profile_query *query, struct chapter_reader *reader,
                            int64_t chapter)
{
    struct sql *sql = &query->history->sql;
    g_autoptr(sqlite3_stmt) parts = sql_query(
        sql, "SELECT part FROM dictionaries WHERE chapter = ? ORDER BY rowid", "i", chapter);
    for (bool sound = true; sound && sql_next(sql, parts);) {
        g_autoptr(GBytes) part = sql_blob(parts, 0);
        sound = chapter_read_dictionary(reader, part);
        query->damaged |= !sound;
    }
}

#define SAMPLES_IN_RANGE                                                                           \
    " FROM samples JOIN jvms ON jvms.id = jvm WHERE measure = ?5 AND stop > ?1 AND start < ?2"     \
    " AND " OF_JVM
#define CHAPTERS_IN_RANGE "SELECT id FROM chapters WHERE stop > ?1 AND start < ?2"

static void read_chapter(struct profile_query *query, int64_t chapter)
{
    struct sql *sql = &query->history->sql;
    g_autoptr(sqlite3_stmt) rows =
        sql_query(sql,
                  "SELECT start, stop, pid, service, count, value, stacks" SAMPLES_IN_RANGE
                  " AND chapter = ?6",
                  "iiitti", RANGE(query->range), measures[query->profile->measure].name, chapter);
    if (!sql_next(sql, rows))
        return;
    g_autoptr(ChapterReader) reader = chapter_reader_new(query->profile, query->request->stride);
    read_dictionary(query, reader, chapter);
    do
        read_samples(query, reader, rows);
    while (sql_next(sql, rows));
}

/* Where it holds nothing, the profile has no length, and starts where the range ends. */
static struct profile *begin_profile(struct profile_query *query)
{
    struct profile_request *request = query->request;
    struct sql *sql = &query->history->sql;
    g_autoptr(sqlite3_stmt) row = sql_query(
        sql,
        "SELECT min(start), max(stop), max(stop - start), total(length(stacks))" SAMPLES_IN_RANGE
        " AND chapter IN (" CHAPTERS_IN_RANGE ")",
        "iiitt", RANGE(query->range), measures[request->measure].name);
    nanos start = query->range->until, stop = start, period = 0;
    if (sql_next(sql, row) && sqlite3_column_type(row, 0) != SQLITE_NULL) {
        start = CLAMP(sqlite3_column_int64(row, 0), 0, LAST_EPOCH);
        stop = CLAMP(sqlite3_column_int64(row, 1), start, LAST_EPOCH);
        period = CLAMP(sqlite3_column_int64(row, 2), 0, LAST_EPOCH);
        if (request->may_thin)
            request->stride += (unsigned)(sqlite3_column_double(row, 3) / DRAWN_SIZE);
    }
    struct profile *profile = profile_new(request->measure, start - query->epoch, request->roots);
    profile_set_slice_time(profile, period);
    profile_finish(profile, stop - query->epoch);
    return profile;
}

struct profile *history_profile(struct history *history, const struct history_range *range,
                                struct profile_request *request, GError **error)
{
    HOLD(&history->lock);
    request->stride = 1;
    struct profile_query query = {
        .history = history, .range = range, .request = request, .epoch = clock_to_epoch(0)};
    g_autoptr(Profile) profile = query.profile = begin_profile(&query);
    g_autoptr(sqlite3_stmt) chapters =
        sql_query(&history->sql, CHAPTERS_IN_RANGE " ORDER BY id", "ii", range->from, range->until);
    while (sql_next(&history->sql, chapters)) {
        if (profile_size(profile) > MAX_PROFILE_SIZE) {
            g_set_error(error, JITCTL_ERROR, ERROR_USAGE,
                        "that period has too many distinct stacks; choose a shorter one%s",
                        range->key ? "" : ", or one JVM");
            return NULL;
        }
        read_chapter(&query, sqlite3_column_int64(chapters, 0));
    }
    if (query.damaged)
        database_count_fault(history, HISTORY_DAMAGED);
    return database_end_query(history, error) ? g_steal_pointer(&profile) : NULL;
}
