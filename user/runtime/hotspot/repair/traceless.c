// SPDX-License-Identifier: MIT
/*
 * The bodies that throw exceptions without a stack trace. Such a throw makes no call and takes no
 * trap, so a body keeps no note of it, nor of the inlined method that has it. But it does hold the
 * address of the ready-made exception, in an instruction or in its table of objects.
 */
#include "runtime/hotspot/repair/repair.h"
#include "runtime/hotspot/vm/metadata.h"
#include "runtime/hotspot/vm/objects.h"
#include "target/maps.h"

enum {
    MAX_BLOB = 16 << 20
};

static const char *const ready_made[] = {
    "java.lang.NullPointerException",
    "java.lang.ArithmeticException",
    "java.lang.ArrayIndexOutOfBoundsException",
    "java.lang.ArrayStoreException",
    "java.lang.ClassCastException",
    NULL,
};

struct search {
    struct object_layout layout;
    struct memory *memory;
    const GArray *maps;
    GHashTable *known; /* an address -> whether such an exception is there */
};

static bool is_exception(const struct search *search, taddr word)
{
    const struct mapping *mapping = word % sizeof word ? NULL : maps_find(search->maps, word);
    void *answer;
    if (!mapping || !mapping->writable || mapping->executable)
        return false;
    if (g_hash_table_lookup_extended(search->known, GSIZE_TO_POINTER(word), NULL, &answer))
        return answer;
    g_autofree char *name = klass_name(search->layout.vm, search->memory,
                                       object_klass(&search->layout, search->memory, word));
    bool is = name && g_strv_contains(ready_made, name);
    g_hash_table_insert(search->known, GSIZE_TO_POINTER(word), GINT_TO_POINTER(is));
    return is;
}

/* Bytes that only look like such an address cost no more than a needless discard. */
static bool holds_exception(const struct search *search, const struct body *body)
{
    const struct hotspot *vm = search->layout.vm;
    size_t size = (size_t)field_int(search->memory, body->address, vm->layout.blob_size);
    g_autofree uint8_t *bytes =
        size <= MAX_BLOB ? memory_copy(runtime_memory(&vm->runtime), body->address, size) : NULL;
    taddr word;
    for (size_t at = body->code - body->address; bytes && at + sizeof word <= size; at++) {
        memcpy(&word, bytes + at, sizeof word);
        if (word >> 48 == 0 && is_exception(search, word))
            return true;
    }
    return false;
}

GArray *hotspot_traceless(const struct runtime *runtime, struct memory *memory, GError **error)
{
    g_autoptr(GArray) maps = maps_read(runtime->target);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    struct search search = {.memory = memory, .maps = maps, .known = known};
    if (!maps || !object_layout_read(&search.layout, hotspot_of(runtime), memory)) {
        g_set_error(error, JITCTL_ERROR, ERROR_FAILED,
                    "the objects that its code refers to cannot be read");
        return NULL;
    }
    GArray *bodies = runtime_bodies(runtime, memory);
    for (guint i = bodies->len; i-- > 0;) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        if (!body->entrant || body->tier != TIER_C2 || !holds_exception(&search, body))
            g_array_remove_index_fast(bodies, i);
    }
    return bodies;
}
