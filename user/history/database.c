// SPDX-License-Identifier: MIT
/*
 * Opening the store, and what to do when it fails.
 *
 * ## The history's store
 *
 * One SQLite file, `history.db`, which only its owner can read. Its directory must belong to the
 * exporter's user, and is made if it is missing. The version, now 1, is the file's `user_version`.
 * `user/history/assets/history.sql` has the tables, and `user/history/chapter.proto` the blobs. The
 * oldest samples are dropped up to ten minutes at a time.
 */
#include "history/database.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/lock.h"
#include "base/log.h"

#define FILE_NAME "history.db"

enum {
    APPLICATION_ID = 0x6a697463, /* "jitc" */
    VERSION = 1,
    MEMORY_SIZE = 16 << 20, /* while it stands in for the disk */
    LOG_SIZE = 1 << 20,     /* of the write-ahead log, which counts towards the limit */
};

static const char schema[] = {
#include "history.sql.inc"
};

void database_count_fault(struct history *history, enum history_fault fault)
{
    HOLD(&history->state_lock);
    history->state.faults[fault]++;
}

static bool is_lack_of_room(int error)
{
    return error == ENOSPC || error == EDQUOT || error == EFBIG;
}

/* A statement that does not fit the schema means that the schema is no longer ours. */
static enum history_fault fault_of(const struct sql *sql)
{
    if (sql->failure == SQLITE_CORRUPT || sql->failure == SQLITE_NOTADB ||
        sql->failure == SQLITE_ERROR)
        return HISTORY_DAMAGED;
    return sql->failure == SQLITE_FULL || is_lack_of_room(sql->system_error) ? HISTORY_FULL
                                                                             : HISTORY_OTHER;
}

static const char *cause_of(const struct sql *sql)
{
    static const char *const causes[HISTORY_FAULTS] = {"the disk is full", "it is damaged"};
    return causes[fault_of(sql)] ?: sqlite3_errstr(sql->failure);
}

/* NULL ends it. Each new trouble is logged once. */
static void set_trouble(struct history *history, const char *consequence, const char *cause)
{
    g_autofree char *text =
        cause ? g_strdup_printf("The history in %s %s: %s.", history->options.directory ?: "memory",
                                consequence, cause)
              : g_strdup("");
    HOLD(&history->state_lock);
    if (strncmp(text, history->state.trouble, sizeof history->state.trouble - 1) != 0) {
        if (cause)
            log_warning("%s", text);
        else
            log_info("The history is being saved again.");
    }
    g_strlcpy(history->state.trouble, text, sizeof history->state.trouble);
}

/* Returns the store's version. A commit is in the kernel's hands at once, so a killed exporter
 * loses none; a power cut may lose the last ones, but damages nothing. */
static int64_t prepare(struct sql *sql, const char *path)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    *sql = (struct sql){0};
    sql->failure = sqlite3_open_v2(path, &sql->connection, flags, NULL);
    sqlite3_busy_timeout(sql->connection, 1000);
    sql_script(sql, "PRAGMA trusted_schema = OFF; PRAGMA cache_size = -512;"
                    "PRAGMA temp_store = MEMORY");
    bool is_new = sql_run(sql, "SELECT count(*) FROM sqlite_schema", "") == 0;
    int64_t version = is_new ? VERSION : sql_run(sql, "PRAGMA user_version", "");
    if (!is_new && sql_run(sql, "PRAGMA application_id", "") != APPLICATION_ID)
        sql->failure = sql->failure ?: SQLITE_NOTADB;
    if (version != VERSION)
        return version;

    g_autofree char *settings = g_strdup_printf(
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
        "PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d",
        LOG_SIZE / 2 / 4096, LOG_SIZE);
    g_autofree char *creation =
        g_strdup_printf("BEGIN; %s PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                        schema, APPLICATION_ID, VERSION);
    sql_script(sql, settings);
    sql_script(sql, is_new ? creation : "");
    return version;
}

static void disconnect(struct history *history)
{
    g_clear_pointer(&history->chapter.writer, chapter_writer_free);
    g_clear_pointer(&history->sql.connection, sqlite3_close);
    history->on_disk = false;
}

/* Someone may yet rescue what is in it, so it is kept. */
static void set_aside(struct history *history)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *name = g_date_time_format(now, "damaged-%Y%m%dT%H%M%S.%fZ.db");
    g_autofree char *log = g_strconcat(name, "-wal", NULL);
    renameat(history->directory, FILE_NAME "-wal", history->directory, log);
    unlinkat(history->directory, FILE_NAME "-shm", 0);
    if (renameat(history->directory, FILE_NAME, history->directory, name) == 0)
        log_warning("the history in %s is damaged; it is now %s, and a new one begins",
                    history->options.directory, name);
}

static bool open_directory(struct history *history, GError **error)
{
    const char *path = history->options.directory;
    if (history->directory >= 0)
        return true;
    if (g_mkdir_with_parents(path, 0700) != 0)
        return fail_as(error, is_lack_of_room(errno) ? ERROR_BUSY : ERROR_FAILED,
                       "cannot make the directory %s: %s", path, g_strerror(errno));
    auto_close int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (directory < 0 || fstat(directory, &status) != 0)
        return fail(error, "cannot open the directory %s: %s", path, g_strerror(errno));
    if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)))
        return fail(error,
                    "other users could replace the history in %s; name a new directory, which "
                    "jitctl will make",
                    path);
    if (flock(directory, LOCK_EX | LOCK_NB) != 0)
        return fail(error, "another exporter keeps its history in %s", path);
    history->directory = g_steal_fd(&directory);
    return true;
}

/* SQLite would make it readable by all, and gives its other files this one's mode. */
static bool make_file(const struct history *history, GError **error)
{
    auto_close int fd =
        openat(history->directory, FILE_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    return (fd >= 0 && fchmod(fd, 0600) == 0) ||
           fail_as(error, is_lack_of_room(errno) ? ERROR_BUSY : ERROR_FAILED,
                   "cannot open %s/" FILE_NAME ": %s", history->options.directory,
                   g_strerror(errno));
}

/* Fails with ERROR_BUSY for what is no mistake of the user's. */
static bool open_file(struct history *history, struct sql *sql, GError **error)
{
    if (!open_directory(history, error) || !make_file(history, error)) {
        database_count_fault(history, error_is(*error, ERROR_BUSY) ? HISTORY_FULL : HISTORY_OTHER);
        return false;
    }
    /* A relative name that starts with "file:" would be a URI. */
    g_autofree char *directory = g_canonicalize_filename(history->options.directory, NULL);
    g_autofree char *path = g_build_filename(directory, FILE_NAME, NULL);
    int64_t version = prepare(sql, path);
    if (!sql->failure && version == VERSION)
        return true;
    g_clear_pointer(&sql->connection, sqlite3_close);
    database_count_fault(history, fault_of(sql));
    if (sql->failure)
        return fail_as(error, ERROR_BUSY, "%s", cause_of(sql));
    return fail_as(error, ERROR_BUSY, "it has version %ld, and this jitctl knows only version %d",
                   version, VERSION);
}

static bool move_to_disk(struct history *history, GError **error)
{
    struct sql sql = {0};
    if (!open_file(history, &sql, error) && fault_of(&sql) == HISTORY_DAMAGED) {
        g_clear_error(error);
        set_aside(history);
        open_file(history, &sql, error);
    }
    if (!sql.connection)
        return false;
    disconnect(history);
    history->sql = sql;
    history->on_disk = true;
    return true;
}

static void stay_in_memory(struct history *history, const GError *cause)
{
    if (!history->sql.connection)
        prepare(&history->sql, ":memory:");
    if (cause)
        set_trouble(history, "cannot be opened, so it is kept in memory for now", cause->message);
}

void database_retry(struct history *history)
{
    g_autoptr(GError) cause = NULL;
    if (history->options.directory && !history->on_disk && !move_to_disk(history, &cause))
        stay_in_memory(history, cause);
}

uint64_t database_size(struct history *history)
{
    return (uint64_t)sql_run(&history->sql,
                             "SELECT (page_count - freelist_count) * page_size FROM "
                             "pragma_page_count, pragma_freelist_count, pragma_page_size",
                             "");
}

uint64_t database_room(const struct history *history)
{
    if (history->on_disk)
        return history->options.size - LOG_SIZE;
    return history->options.directory ? MEMORY_SIZE : history->options.size;
}

static void publish_state(struct history *history)
{
    uint64_t size = database_size(history);
    nanos oldest = sql_run(&history->sql, "SELECT min(start) FROM chapters", "");
    history->sql.failure = SQLITE_OK; /* the next save meets it again */
    HOLD(&history->state_lock);
    history->state.on_disk = history->on_disk;
    history->state.size = size;
    history->state.oldest = oldest;
}

bool database_end_save(struct history *history)
{
    struct sql *sql = &history->sql;
    sql_script(sql, "COMMIT");
    bool saved = !sql->failure;
    if (saved && (history->on_disk || !history->options.directory))
        set_trouble(history, NULL, NULL);
    if (!saved) {
        enum history_fault fault = fault_of(sql);
        database_count_fault(history, fault);
        set_trouble(history, "is not being saved", cause_of(sql));
        sqlite3_exec(sql->connection, "ROLLBACK", NULL, NULL, NULL);
        sql->failure = SQLITE_OK;
        g_clear_pointer(&history->chapter.writer, chapter_writer_free);
        if (fault == HISTORY_DAMAGED && history->on_disk) {
            disconnect(history);
            set_aside(history);
            database_retry(history);
        }
    }
    publish_state(history);
    return saved;
}

bool database_end_query(struct history *history, GError **error)
{
    struct sql *sql = &history->sql;
    if (!sql->failure)
        return true;
    database_count_fault(history, fault_of(sql));
    g_set_error(error, JITCTL_ERROR, ERROR_FAILED, "that part of the history cannot be read: %s",
                cause_of(sql));
    sql->failure = SQLITE_OK;
    return false;
}

struct history *history_open(const struct history_options *options, GError **error)
{
    g_autoptr(History) history = g_new(struct history, 1);
    *history = (struct history){.options = *options,
                                .directory = -1,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .state_lock = PTHREAD_MUTEX_INITIALIZER};
    g_autoptr(GError) cause = NULL;
    if (options->directory && !move_to_disk(history, &cause) && !error_is(cause, ERROR_BUSY)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    stay_in_memory(history, cause);
    publish_state(history);
    return g_steal_pointer(&history);
}

void history_close(struct history *history)
{
    if (!history)
        return;
    disconnect(history);
    close_if_open(&history->directory);
    g_free(history);
}

struct history_state history_state(struct history *history)
{
    HOLD(&history->state_lock);
    return history->state;
}
