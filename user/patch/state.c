// SPDX-License-Identifier: MIT
#include "patch/state.h"

GHashTable *state_read(const struct runtime *runtime, GError **error)
{
    g_autoptr(Store) store = store_open(runtime->target, false, error);
    return store ? journal_load(store, error) : NULL;
}

unsigned state_sites_off(GHashTable *journal, const struct runtime *runtime,
                         const struct body *body)
{
    const struct entry *entry = journal ? g_hash_table_lookup(journal, body) : NULL;
    return entry ? entry_sites_off(entry, runtime) : 0;
}

unsigned entry_sites_off(const struct entry *entry, const struct runtime *runtime)
{
    if (entry->sites == 0)
        return 0;
    g_autoptr(MemoryCache) memory = memory_cache_new(runtime_memory(runtime), 4);
    enum body_state body = runtime_body_state(runtime, memory, &entry->body);
    unsigned count = 0;
    for (unsigned i = 0; body != BODY_GONE && i < entry->count; i++) {
        enum write_state state = write_check(&entry->writes[i], memory, body);
        count +=
            write_is_site(&entry->writes[i]) && (state == WRITE_IN || state == WRITE_UNREADABLE);
    }
    return count;
}
