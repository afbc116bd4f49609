// SPDX-License-Identifier: MIT
/* SQLite's statements in few words. The first failure is kept, and makes later calls do nothing. */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

struct sql {
    sqlite3 *connection;
    int failure; /* SQLITE_OK at first; whoever has dealt with another value resets it */
    int system_error;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* One statement. `types` has a letter for each of its parameters: i for an int64_t, d for a double,
 * t for a string and b for GBytes, which it borrows. NaN and NULL are bound as null. */
sqlite3_stmt *sql_query(struct sql *sql, const char *text, const char *types, ...);

/* False after the last row. The statement may be NULL. */
bool sql_next(struct sql *sql, sqlite3_stmt *statement);

/* Runs a statement to its end, and frees it. Returns the first value that it gave, or 0. */
int64_t sql_finish(struct sql *sql, sqlite3_stmt *statement);
#define sql_run(sql, ...) sql_finish(sql, sql_query(sql, __VA_ARGS__))

/* Several statements without parameters. */
void sql_script(struct sql *sql, const char *text);

/* A copy that is valid UTF-8, or NULL for null. */
char *sql_text(sqlite3_stmt *row, int column);

/* It lasts until the next row. */
GBytes *sql_blob(sqlite3_stmt *row, int column);
