// SPDX-License-Identifier: MIT
#include "history/sql.h"

static bool check(struct sql *sql, int result)
{
    if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE) {
        sql->failure = result;
        sql->system_error = sqlite3_system_errno(sql->connection);
    }
    return sql->failure == SQLITE_OK;
}

static int bind_blob(sqlite3_stmt *statement, int index, GBytes *bytes)
{
    return bytes ? sqlite3_bind_blob64(statement, index, g_bytes_get_data(bytes, NULL),
                                       g_bytes_get_size(bytes), SQLITE_STATIC)
                 : sqlite3_bind_null(statement, index);
}

sqlite3_stmt *sql_query(struct sql *sql, const char *text, const char *types, ...)
{
    sqlite3_stmt *statement = NULL;
    if (sql->failure ||
        !check(sql, sqlite3_prepare_v2(sql->connection, text, -1, &statement, NULL)))
        return NULL;
    va_list values;
    va_start(values, types);
    for (int i = 1; types[i - 1]; i++) {
        if (types[i - 1] == 'i')
            check(sql, sqlite3_bind_int64(statement, i, va_arg(values, int64_t)));
        else if (types[i - 1] == 'd')
            check(sql, sqlite3_bind_double(statement, i, va_arg(values, double)));
        else if (types[i - 1] == 't')
            check(sql,
                  sqlite3_bind_text(statement, i, va_arg(values, const char *), -1, SQLITE_STATIC));
        else
            check(sql, bind_blob(statement, i, va_arg(values, GBytes *)));
    }
    va_end(values);
    return statement;
}

bool sql_next(struct sql *sql, sqlite3_stmt *statement)
{
    int result = statement && !sql->failure ? sqlite3_step(statement) : SQLITE_DONE;
    return check(sql, result) && result == SQLITE_ROW;
}

int64_t sql_finish(struct sql *sql, sqlite3_stmt *statement)
{
    int64_t value = 0;
    for (bool first = true; sql_next(sql, statement); first = false)
        value = first ? sqlite3_column_int64(statement, 0) : value;
    sqlite3_finalize(statement);
    return value;
}

void sql_script(struct sql *sql, const char *text)
{
    if (!sql->failure)
        check(sql, sqlite3_exec(sql->connection, text, NULL, NULL, NULL));
}

char *sql_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? g_utf8_make_valid(text, -1) : NULL;
}

GBytes *sql_blob(sqlite3_stmt *row, int column)
{
    const void *data = sqlite3_column_blob(row, column);
    return g_bytes_new_static(data, (size_t)sqlite3_column_bytes(row, column));
}
