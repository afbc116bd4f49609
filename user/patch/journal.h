// SPDX-License-Identifier: MIT
/*
 * A journal lists every write that may be in a target, with both versions of its bytes. It does not
 * say whether a write is in: the target's bytes do. So it is right wherever jitctl was killed.
 * journal.c gives the format.
 */
#pragma once

#include "patch/store.h"
#include "patch/write.h"
#include "runtime/repair.h"

enum {
    JOURNAL_VERSION = 2
};

/* The writes to one body, or those of one step of a repair, in address order. It never changes once
 * made, so threads may share it. */
typedef struct entry {
    struct body body; /* of a step: only the address and id from its plan, and its method or 0 */
    enum repair_step step; /* STEP_NONE for a body */
    unsigned count;
    unsigned sites; /* the writes that switch one off */
    struct write writes[];
} Entry;

/* `writes` has struct write. */
struct entry *entry_new(const struct body *body, const GArray *writes);
struct entry *entry_ref(struct entry *entry);
void entry_unref(struct entry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, entry_unref)

/* Whether what it belongs to is still there. A flag or a method is current or gone. The answer
 * lasts only while the target is stopped. */
enum body_state entry_state(const struct entry *entry, const struct runtime *runtime,
                            struct memory *memory);

/* A journal is a set of entries, each its own key: look one up by its struct body. */
GHashTable *journal_new(void);

/* Free the text with g_free. */
char *journal_format(GHashTable *journal);

/* NULL, with a clause that says what is wrong, unless all of it is sound. */
GHashTable *journal_parse(const char *text, GError **error);

/* An empty one if the store has none. */
GHashTable *journal_load(const struct store *store, GError **error);
bool journal_save(GHashTable *journal, const struct store *store, GError **error);
