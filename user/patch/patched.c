// SPDX-License-Identifier: MIT
#include "patch/patched.h"

#include <sys/stat.h>

#include "patch/state.h"

struct patched {
    const struct runtime *runtime;
    struct stat file;    /* as the journal was when it was read */
    GHashTable *journal; /* NULL if there is none */
    GHashTable *methods; /* taddr -> GPtrArray of the journal's entries */
};

struct patched *patched_new(const struct runtime *runtime)
{
    struct patched *patched = g_new0(struct patched, 1);
    patched->runtime = runtime;
    patched->methods = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    return patched;
}

static void forget(struct patched *patched)
{
    g_hash_table_remove_all(patched->methods);
    g_clear_pointer(&patched->journal, g_hash_table_unref);
}

void patched_free(struct patched *patched)
{
    if (!patched)
        return;
    forget(patched);
    g_hash_table_unref(patched->methods);
    g_free(patched);
}

static void index_entry(void *entry, void *unused, void *methods)
{
    (void)unused;
    void *method = GSIZE_TO_POINTER(((const struct entry *)entry)->body.method);
    if (!g_hash_table_contains(methods, method))
        g_hash_table_insert(methods, method, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(methods, method), entry);
}

static bool same_version(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

void patched_refresh(struct patched *patched)
{
    g_autoptr(Store) store = store_open(patched->runtime->target, false, NULL);
    struct stat file = {0};
    bool exists = store && stat(store_path(store), &file) == 0;
    if (same_version(&file, &patched->file))
        return;
    forget(patched);
    patched->file = file;
    patched->journal = exists ? journal_load(store, NULL) : NULL;
    if (patched->journal)
        g_hash_table_foreach(patched->journal, index_entry, patched->methods);
}

static gboolean is_in(void *entry, void *unused G_GNUC_UNUSED, void *runtime)
{
    return entry_sites_off(entry, runtime) > 0;
}

bool patched_any(const struct patched *patched)
{
    return patched->journal && g_hash_table_find(patched->journal, is_in, (void *)patched->runtime);
}

bool patched_body(const struct patched *patched, const struct body *body)
{
    return state_sites_off(patched->journal, patched->runtime, body) > 0;
}

bool patched_method(const struct patched *patched, taddr method)
{
    const struct runtime *runtime = patched->runtime;
    const GPtrArray *entries = g_hash_table_lookup(patched->methods, GSIZE_TO_POINTER(method));
    for (guint i = 0; entries && i < entries->len; i++) {
        const struct entry *entry = entries->pdata[i];
        if (runtime_body_state(runtime, runtime_memory(runtime), &entry->body) == BODY_CURRENT &&
            entry_sites_off(entry, runtime) > 0)
            return true;
    }
    return false;
}
