// SPDX-License-Identifier: MIT
/* What the files of history/ share: the open store. */
#pragma once

#include <pthread.h>

#include "history/chapter.h"
#include "history/history.h"
#include "history/sql.h"

/* The one that is being written. */
struct open_chapter {
    struct chapter_writer *writer; /* NULL if the next save starts a new one */
    int64_t id;
    nanos start;
    uint64_t size;
};

struct history {
    struct history_options options;
    int directory; /* locked, so that no other exporter writes there; or -1 */

    pthread_mutex_t lock; /* for the next three */
    struct sql sql;
    bool on_disk;
    struct open_chapter chapter;

    pthread_mutex_t state_lock;
    struct history_state state;
};

/* These need the lock. */

/* If the history should be on disk and is not, tries again to put it there. */
void database_retry(struct history *history);

/* Bytes in use, and the most that there may be. */
uint64_t database_size(struct history *history);
uint64_t database_room(const struct history *history);

/* Ends a transaction that wrote. If it failed, it is undone, and the state says why. */
bool database_end_save(struct history *history);

/* Ends a query. If it failed, it is counted, and *error says why. */
bool database_end_query(struct history *history, GError **error);

void database_count_fault(struct history *history, enum history_fault fault);
