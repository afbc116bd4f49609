// SPDX-License-Identifier: MIT
/*
 * Where journals and locks are kept: a directory of the host's that only its owner can write,
 * /run/jitctl unless JITCTL_STATE_DIR names another. Each target has its own files there.
 */
#pragma once

#include "target/target.h"

typedef struct store Store;

/* A writer holds the target's lock until it closes the store; a second one fails with ERROR_BUSY. A
 * reader takes no lock and creates nothing. */
struct store *store_open(const struct target *target, bool writer, GError **error);
void store_close(struct store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* The journal's text, to be freed with g_free; *text is NULL if there is no journal. */
bool store_read(const struct store *store, char **text, GError **error);

/* Replaces the journal, whole or not at all. NULL removes it. */
bool store_write(const struct store *store, const char *text, GError **error);

/* The journal's path, for messages. */
const char *store_path(const struct store *store);

/* Whether a writer removed the journal of an earlier process with the target's pid. */
bool store_pid_was_reused(const struct store *store);

/* For `check`: the directory's name, and whether a journal could be written there. */
const char *store_directory(void);
bool store_usable(GError **error);
