// SPDX-License-Identifier: MIT
/* One save is one transaction, so a killed exporter leaves all of it or nothing. */
#include "base/json.h"
#include "base/lock.h"
#include "history/database.h"

#define LONGEST_CHAPTER (600 * SECOND)
/* A finding that comes back sooner goes on with its episode. */
#define EPISODE_GAP (5 * SECOND)

enum {
    LEAST_CHAPTERS = 8 /* in a full history, since the oldest goes whole */
};

static bool chapter_goes_on(struct history *history, nanos now)
{
    const struct open_chapter *chapter = &history->chapter;
    nanos longest = MIN(LONGEST_CHAPTER, history->options.retention / LEAST_CHAPTERS);
    return chapter->writer && !chapter_is_full(chapter->writer) && now >= chapter->start &&
           now - chapter->start < longest &&
           chapter->size < database_room(history) / LEAST_CHAPTERS;
}

static void begin_chapter(struct history *history, nanos now)
{
    chapter_writer_free(history->chapter.writer);
    history->chapter = (struct open_chapter){
        .writer = chapter_writer_new(),
        .id = sql_run(&history->sql,
                      "INSERT INTO chapters (start, stop) VALUES (?1, ?1) RETURNING id", "i", now),
        .start = now,
    };
}

static int64_t save_jvm(struct sql *sql, const struct period *period)
{
    const struct identity *jvm = period->jvm;
    return sql_run(sql,
                   "INSERT INTO jvms (key, pid, first, last, main, service, vm, version, container,"
                   " pod, namespace) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO"
                   " UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)"
                   " RETURNING id",
                   "tiiittttttt", jvm->key, (int64_t)jvm->pid, period->reading.from,
                   period->reading.until, jvm->main, jvm->service, jvm->vm, jvm->version,
                   jvm->container, jvm->pod, jvm->namespace);
}

static void save_reading(struct sql *sql, int64_t jvm, const struct reading *reading)
{
    g_autoptr(GString) text = g_string_new("INSERT OR REPLACE INTO readings (start, jvm, stop");
    for (enum gauge i = 0; i < GAUGE_COUNT; i++)
        g_string_append_printf(text, ", %s", gauge_name(i));
    g_string_append(text, ") VALUES (?, ?, ?");
    for (enum gauge i = 0; i < GAUGE_COUNT; i++)
        g_string_append(text, ", ?");
    g_string_append_c(text, ')');

    sqlite3_stmt *statement = sql_query(sql, text->str, "iii", reading->from, jvm, reading->until);
    for (int i = 0; statement && i < GAUGE_COUNT; i++)
        sqlite3_bind_double(statement, 4 + i, reading->gauges[i]);
    sql_finish(sql, statement);
}

static void save_samples(struct history *history, int64_t jvm, const struct reading *reading,
                         const struct profile *profile)
{
    const struct totals *totals = &profile->totals;
    if (totals->samples + totals->lost == 0)
        return;
    g_autoptr(GBytes) stacks = chapter_pack_samples(history->chapter.writer, profile);
    sql_run(&history->sql, "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)", "iitiiiib",
            history->chapter.id, jvm, measures[profile->measure].name, reading->from,
            reading->until, (int64_t)(totals->samples + totals->lost),
            totals->value + totals->lost_value, stacks);
}

static char *methods_text(char *const *methods)
{
    g_autoptr(json_t) array = json_array();
    for (char *const *method = methods; *method; method++)
        json_array_append_new(array, json_text(*method));
    return json_compact(array);
}

static void save_episode(struct sql *sql, int64_t jvm, const struct episode *episode)
{
    int64_t id =
        sql_run(sql,
                "UPDATE episodes SET stop = max(stop, ?1) WHERE id = (SELECT max(id) FROM"
                " episodes INDEXED BY episodes_by_end WHERE stop >= ?2 AND start <= ?1"
                " AND jvm = ?3 AND finding = ?4) RETURNING id",
                "iiit", episode->until, episode->from - EPISODE_GAP, jvm, episode->finding);
    id = id
             ?: sql_run(sql,
                        "INSERT INTO episodes (jvm, finding, start, stop, severity)"
                        " VALUES (?, ?, ?, ?, -1) RETURNING id",
                        "itii", jvm, episode->finding, episode->from, episode->until);

    g_autofree char *methods = methods_text(episode->methods);
    sql_run(sql,
            "UPDATE episodes SET severity = ?2, cost = ?3, summary = ?4, evidence = ?5, advice = "
            "?6, methods = ?7"
            " WHERE id = ?1 AND (severity, json_array_length(methods), cost) < (?2, "
            "json_array_length(?7), ?3)",
            "iidtttt", id, (int64_t)episode->severity, episode->cost, episode->summary,
            episode->evidence, episode->advice, methods);
    if (episode->report || episode->dump)
        sql_run(sql, "INSERT OR IGNORE INTO incidents VALUES (?, ?, ?)", "ibb", id, episode->report,
                episode->dump);
}

static void save_period(struct history *history, const struct period *period)
{
    struct sql *sql = &history->sql;
    const struct reading *reading = &period->reading;
    int64_t jvm = save_jvm(sql, period);
    if (reading->until > reading->from)
        save_reading(sql, jvm, reading);
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        if (period->profiles[i])
            save_samples(history, jvm, reading, period->profiles[i]);
    for (guint i = 0; i < period->episodes->len; i++)
        save_episode(sql, jvm, period->episodes->pdata[i]);
    sql_run(sql, "UPDATE chapters SET start = min(start, ?), stop = max(stop, ?) WHERE id = ?",
            "iii", reading->from, reading->until, history->chapter.id);
}

static void drop_chapter(struct history *history, int64_t id)
{
    struct sql *sql = &history->sql;
    if (id == history->chapter.id)
        g_clear_pointer(&history->chapter.writer, chapter_writer_free);
    nanos stop = sql_run(sql, "DELETE FROM chapters WHERE id = ? RETURNING stop", "i", id);
    sql_run(sql, "DELETE FROM dictionaries WHERE chapter = ?", "i", id);
    sql_run(sql, "DELETE FROM samples WHERE chapter = ?", "i", id);
    sql_run(sql, "DELETE FROM readings WHERE start < ?", "i", stop);
    sql_run(sql, "DELETE FROM incidents WHERE episode IN (SELECT id FROM episodes WHERE stop <= ?)",
            "i", stop);
    sql_run(sql, "DELETE FROM episodes WHERE stop <= ?", "i", stop);
    sql_run(sql, "DELETE FROM jvms WHERE last <= ?", "i", stop);
}

/* Pages that are free are used again, so the file shrinks only if it has to. */
static void trim(struct history *history, nanos now)
{
    struct sql *sql = &history->sql;
    const uint64_t room = database_room(history);
    for (int64_t id; (id = sql_run(sql, "SELECT min(id) FROM chapters WHERE ? OR stop < ?", "ii",
                                   (int64_t)(database_size(history) > room),
                                   now - history->options.retention));)
        drop_chapter(history, id);
    if (sql_run(sql, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", "") >
        (int64_t)room)
        sql_script(sql, "PRAGMA incremental_vacuum");
}

static void save_periods(struct history *history, const GPtrArray *periods, nanos now)
{
    if (!chapter_goes_on(history, now))
        begin_chapter(history, now);
    uint64_t size_before = database_size(history);
    for (guint i = 0; i < periods->len; i++)
        save_period(history, periods->pdata[i]);
    g_autoptr(GBytes) part = chapter_pack_dictionary(history->chapter.writer);
    if (part)
        sql_run(&history->sql, "INSERT INTO dictionaries VALUES (?, ?)", "ib", history->chapter.id,
                part);
    history->chapter.size += MAX(database_size(history), size_before) - size_before;
}

bool history_save(struct history *history, const GPtrArray *periods, nanos now)
{
    HOLD(&history->lock);
    database_retry(history);
    sql_script(&history->sql, "BEGIN IMMEDIATE");
    if (periods->len > 0)
        save_periods(history, periods, now);
    trim(history, now);
    return database_end_save(history);
}
