#include "patch/state.h"

GHashTable *state_read(const struct runtime *runtime, GError **error)
{
    g_autoptr(Store) store = store_open(runtime->target, false, error);
    return store ? journal_load(store, error) : NULL;
}

unsigned state_sites_off(GHashTable *journal, const struct runtime *runtime,
                         const struct body *body)
{
    const struct record *record = journal ? g_hash_table_lookup(journal, body) : NULL;
    return record ? record_edits_in(record, runtime) : 0;
}

unsigned record_edits_in(const struct record *record, const struct runtime *runtime)
{
    struct memory *memory = runtime_memory(runtime);
    g_autofree uint8_t *code = memory_copy(memory, record->body.code, record->body.code_size);
    if (runtime_body_state(runtime, memory, &record->body) == BODY_GONE)
        return 0;
    if (!code)
        return record->sites;
    unsigned count = 0;
    for (unsigned i = 0; i < record->count; i++)
        count +=
            record->edits[i].kind != SITE_GATE && edit_state(&record->edits[i], code) == EDIT_IN;
    return count;
}
