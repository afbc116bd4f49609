// SPDX-License-Identifier: MIT
/*
 * Whether a method is still there. Its memory is freed with its class, or once an agent has
 * replaced it, and may then look unchanged. So before a write, the VM's own lists have to lead to
 * it.
 *
 * Under the stop, the method must be in its class's _methods. That class must be of one of the
 * JDK's own loaders, which never unload, or be in the tree of Object's subclasses, which is walked
 * once a stop. Its name, signature, loader, profile and that profile's layout must be as planned.
 */
#include <zlib.h>

#include "runtime/hotspot/repair/repair.h"
#include "runtime/hotspot/vm/metadata.h"
#include "runtime/hotspot/vm/methoddata.h"

enum {
    MAX_LINKS = 1 << 21,
    MAX_DEPTH = 1024,
    MAX_LOADER_DATA = 1024, /* bytes */
    MAX_CLASS_METHODS = 1 << 17,
};

struct class_layout {
    struct field object, super, subclass, sibling, methods, array_length, array_data;
};

static const struct wanted_field wanted[] = {
    REQUIRED(class_layout, object,
             "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]|"
             "SystemDictionary::_well_known_klasses[SystemDictionary::Object_klass_knum]"),
    REQUIRED(class_layout, super, "Klass::_super"),
    REQUIRED(class_layout, subclass, "Klass::_subklass"),
    REQUIRED(class_layout, sibling, "Klass::_next_sibling"),
    REQUIRED(class_layout, methods, "InstanceKlass::_methods"),
    REQUIRED(class_layout, array_length, "Array<int>::_length"),
    REQUIRED(class_layout, array_data, "Array<Method*>::_data"),
};

bool identity_check(const struct hotspot *vm, GError **error)
{
    struct class_layout layout;
    return tables_resolve(vm->tables, wanted, G_N_ELEMENTS(wanted), &layout, error);
}

/* 0 in JDK 8. */
static taddr loader_data_of(const struct hotspot *vm, struct memory *memory, taddr klass)
{
    struct field field = tables_field(vm->tables, "Klass::_class_loader_data");
    return field.exists ? field_pointer(memory, klass, field) : 0;
}

static bool is_builtin_loader(const struct hotspot *vm, struct memory *memory, taddr klass)
{
    g_autofree char *name = klass_name(vm, memory, klass);
    return g_strcmp0(name, "jdk.internal.loader.ClassLoaders$AppClassLoader") == 0 ||
           g_strcmp0(name, "jdk.internal.loader.ClassLoaders$PlatformClassLoader") == 0;
}

/* The record of a class that was unloaded is freed at once, and may hold anything by now. The VM
 * first takes it off its list. The notes have each record on that list, and the list's head. */
static bool is_listed(const struct hotspot *vm, struct memory *cache, taddr data)
{
    struct field head = tables_field(vm->tables, "ClassLoaderDataGraph::_head");
    struct field next = tables_field(vm->tables, "ClassLoaderData::_next");
    GHashTable *notes = memory_cache_notes(cache);
    void *mark = GSIZE_TO_POINTER(head.offset);
    if (!head.exists || !next.exists)
        return false;
    taddr at = g_hash_table_add(notes, mark) ? field_pointer(cache, 0, head) : 0;
    while (at && g_hash_table_size(notes) < MAX_LINKS &&
           g_hash_table_insert(notes, GSIZE_TO_POINTER(at), mark))
        at = field_pointer(cache, at, next);
    return g_hash_table_lookup(notes, GSIZE_TO_POINTER(data)) == mark;
}

/* As ClassLoaderData::is_permanent_class_loader_data. That record has its loader's class in a field
 * that is not exported. */
bool class_is_permanent(const struct hotspot *vm, struct memory *cache, taddr klass)
{
    struct field loader = tables_field(vm->tables, "ClassLoaderData::_class_loader");
    struct field apart = tables_field(vm->tables, "ClassLoaderData::_has_class_mirror_holder|"
                                                  "ClassLoaderData::_is_anonymous");
    if (!loader.exists || !apart.exists)
        return false;
    taddr data = loader_data_of(vm, cache, klass);
    uint64_t words[MAX_LOADER_DATA / sizeof(uint64_t)];
    size_t size = tables_type_size(vm->tables, "ClassLoaderData");
    if (size > sizeof words || MAX(apart.offset, loader.offset) >= size ||
        !memory_read(cache, data, words, size) || ((const uint8_t *)words)[apart.offset])
        return false;
    bool builtin = words[loader.offset / sizeof *words] == 0;
    for (size_t i = 0; !builtin && i < size / sizeof *words; i++)
        builtin = words[i] && is_builtin_loader(vm, cache, words[i]);
    return builtin && is_listed(vm, cache, data);
}

/* The notes have each class that was passed, under its superclass's own key the last of them. */
static bool is_subclass(const struct class_layout *layout, struct memory *memory, taddr super,
                        taddr klass)
{
    GHashTable *notes = memory_cache_notes(memory);
    void *progress = GSIZE_TO_POINTER(super + 1);
    taddr last = GPOINTER_TO_SIZE(g_hash_table_lookup(notes, progress));
    while (g_hash_table_lookup(notes, GSIZE_TO_POINTER(klass)) != GSIZE_TO_POINTER(super)) {
        last = last ? field_pointer(memory, last, layout->sibling)
                    : field_pointer(memory, super, layout->subclass);
        if (!last || g_hash_table_size(notes) >= MAX_LINKS ||
            !g_hash_table_insert(notes, GSIZE_TO_POINTER(last), GSIZE_TO_POINTER(super)))
            return false;
        g_hash_table_insert(notes, progress, GSIZE_TO_POINTER(last));
    }
    return true;
}

/* The VM takes a class out of the tree of Object's subclasses before it frees it. */
bool method_is_loaded(const struct hotspot *vm, struct memory *cache, taddr method)
{
    struct class_layout layout;
    taddr klass = method_holder(vm, cache, method);
    if (!tables_resolve(vm->tables, wanted, G_N_ELEMENTS(wanted), &layout, NULL))
        return false;
    if (class_is_permanent(vm, cache, klass))
        return true;
    taddr object = field_pointer(cache, 0, layout.object);
    for (unsigned depth = 0; klass && klass != object && depth < MAX_DEPTH; depth++) {
        taddr super = field_pointer(cache, klass, layout.super);
        klass = super && is_subclass(&layout, cache, super, klass) ? super : 0;
    }
    return klass && klass == object;
}

static bool has_method(const struct class_layout *layout, struct memory *memory, taddr klass,
                       taddr method)
{
    taddr array = field_pointer(memory, klass, layout->methods);
    int64_t count = MIN(field_int(memory, array, layout->array_length), MAX_CLASS_METHODS);
    for (int64_t i = 0; i < count; i++)
        if (memory_pointer(memory, array + layout->array_data.offset + (taddr)i * sizeof(taddr)) ==
            method)
            return true;
    return false;
}

static uLong add_number(uLong sum, uint64_t number)
{
    uint64_t portable = GUINT64_TO_LE(number);
    return crc32_z(sum, (const uint8_t *)&portable, sizeof portable);
}

/* Frees the text. */
static uLong add_text(uLong sum, char *text)
{
    sum = text ? crc32_z(sum, (const uint8_t *)text, strlen(text)) : sum;
    g_free(text);
    return sum;
}

/* The spare records at the end come and go, and no step writes to them. */
static uLong add_records(uLong sum, const struct hotspot *vm, struct memory *memory, taddr method,
                         taddr address)
{
    g_auto(MethodData) data = {0};
    if (!method_data_read(vm, memory, method, address, &data))
        return sum;
    for (guint i = 0; i < data.records->len; i++) {
        const struct record *record = &g_array_index(data.records, struct record, i);
        if (record->tag != TAG_BIT && record->tag != TAG_SPECULATIVE_TRAP)
            sum = add_number(sum, (uint64_t)record->offset << 8 | record->tag);
    }
    return sum;
}

uint32_t method_identity(const struct hotspot *vm, struct memory *memory, enum repair_step step,
                         taddr method)
{
    struct class_layout layout;
    taddr holder = method_holder(vm, memory, method);
    if (!tables_resolve(vm->tables, wanted, G_N_ELEMENTS(wanted), &layout, NULL) ||
        !has_method(&layout, memory, holder, method))
        return 0;

    uLong sum = add_number(add_number(0, step), holder);
    sum = add_number(sum, loader_data_of(vm, memory, holder));
    sum = add_text(sum, hotspot_method_name(&vm->runtime, memory, method));
    sum = add_text(sum, hotspot_method_signature(&vm->runtime, memory, method));
    taddr data = field_pointer(memory, method, vm->layout.method_data);
    if (step != STEP_UNBAR && step != STEP_UNQUEUE && !step_discards(step))
        sum = add_number(sum, data);
    if (step == STEP_RESET) {
        sum = add_number(sum, field_pointer(memory, method, vm->layout.method_counters));
        sum = add_records(sum, vm, memory, method, data);
    }
    return (uint32_t)sum ?: 1;
}
