// SPDX-License-Identifier: MIT
/*
 * The history: what the exporter saw of each JVM, period by period, in SQLite. It is bounded by
 * size and by age. Thread-safe, and only history_state never waits for the disk.
 *
 * Unlike elsewhere, every time here is since the epoch. database.c describes the format.
 */
#pragma once

#include "history/period.h"

struct history_options {
    const char *directory; /* NULL keeps it in memory */
    nanos retention;
    uint64_t size;
};

typedef struct history History;

/* Fails only for a directory that cannot be right. A full disk, or a store that cannot be used,
 * leaves the history in memory until that passes; history_state tells. */
struct history *history_open(const struct history_options *options, GError **error);
void history_close(struct history *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_close)

/* Saves all of the periods (struct period *) or none, and drops what is too old at `now`. */
bool history_save(struct history *history, const GPtrArray *periods, nanos now);

enum history_fault {
    HISTORY_FULL,
    HISTORY_DAMAGED,
    HISTORY_OTHER,
    HISTORY_FAULTS
};

struct history_state {
    bool on_disk;
    char trouble[512]; /* "" if the last save went where it should; else a sentence */
    uint64_t faults[HISTORY_FAULTS];
    uint64_t size;
    nanos oldest; /* 0 if it is empty */
};

struct history_state history_state(struct history *history);
