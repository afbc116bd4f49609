// SPDX-License-Identifier: MIT
/* The loaded methods and their totals. */
#include "runtime/hotspot/inspect/inspect.h"

#include "runtime/hotspot/parts.h"
#include "runtime/hotspot/sites/sites.h"
#include "runtime/hotspot/vm/codecache.h"
#include "runtime/hotspot/vm/metadata.h"

enum {
    MAX_CLASSES = 1 << 21,
    MAX_METHODS = 1 << 24,
    MAX_CLASS_METHODS = 1 << 17, /* the class file's 65,535, and those that the VM adds */
    MAX_OSR_BODIES = 1 << 10,
};

struct class_layout {
    struct field object, subclass, sibling, layout_helper, methods, array_length, array_data;
};

static const struct wanted_field class_fields[] = {
    REQUIRED(class_layout, object,
             "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]|"
             "SystemDictionary::_well_known_klasses[SystemDictionary::Object_klass_knum]"),
    REQUIRED(class_layout, subclass, "Klass::_subklass"),
    REQUIRED(class_layout, sibling, "Klass::_next_sibling"),
    REQUIRED(class_layout, layout_helper, "Klass::_layout_helper"),
    REQUIRED(class_layout, methods, "InstanceKlass::_methods"),
    REQUIRED(class_layout, array_length, "Array<int>::_length"),
    REQUIRED(class_layout, array_data, "Array<Method*>::_data"),
};

static void add_methods(const struct class_layout *layout, struct memory *memory, taddr klass,
                        GArray *methods)
{
    if (field_int(memory, klass, layout->layout_helper) <= 0) /* an array class */
        return;
    taddr array = field_pointer(memory, klass, layout->methods);
    int64_t count = field_int(memory, array, layout->array_length);
    if (count <= 0 || count > MAX_CLASS_METHODS)
        return;
    g_autofree taddr *copy =
        memory_copy(memory, array + layout->array_data.offset, (size_t)count * sizeof(taddr));
    if (copy)
        g_array_append_vals(methods, copy, (guint)count);
}

/* Every class and interface is in the tree of Object's subclasses, whatever its loader. */
static GArray *list_methods(const struct runtime *runtime, struct memory *memory)
{
    GArray *methods = g_array_new(FALSE, FALSE, sizeof(taddr));
    struct class_layout layout;
    if (!tables_resolve(hotspot_of(runtime)->tables, class_fields, G_N_ELEMENTS(class_fields),
                        &layout, NULL))
        return methods;

    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(taddr));
    taddr object = field_pointer(memory, 0, layout.object);
    g_array_append_val(queue, object);
    for (guint i = 0; i < queue->len && methods->len < MAX_METHODS; i++) {
        taddr klass = g_array_index(queue, taddr, i);
        add_methods(&layout, memory, klass, methods);
        for (taddr next = field_pointer(memory, klass, layout.subclass);
             next && queue->len < MAX_CLASSES && g_hash_table_add(seen, GSIZE_TO_POINTER(next));
             next = field_pointer(memory, next, layout.sibling))
            g_array_append_val(queue, next);
    }
    return methods;
}

struct totals_layout {
    struct field invocations, loops, owner, decompiles;
    uint8_t shift;
};

static const struct wanted_field totals_fields[] = {
    REQUIRED(totals_layout, invocations, "MethodCounters::_invocation_counter"),
    REQUIRED(totals_layout, loops, "MethodCounters::_backedge_counter"),
    REQUIRED(totals_layout, owner, "MethodData::_method"),
    REQUIRED(totals_layout, decompiles,
             "MethodData::_compiler_counters._nof_decompiles|MethodData::_nof_decompiles"),
};

bool inspect_check(const struct tables *tables, GError **error)
{
    struct class_layout classes;
    struct totals_layout totals;
    return tables_resolve(tables, class_fields, G_N_ELEMENTS(class_fields), &classes, error) &&
           tables_resolve(tables, totals_fields, G_N_ELEMENTS(totals_fields), &totals, error);
}

static bool resolve_totals(const struct hotspot *vm, struct totals_layout *layout)
{
    layout->shift = (uint8_t)vm->sites->count_shift;
    return !vm->runtime.lacks[PART_COUNTS] &&
           tables_resolve(vm->tables, totals_fields, G_N_ELEMENTS(totals_fields), layout, NULL);
}

/* The bit below a count is its carry, which the VM sets well before the count wraps. */
static void add_word(struct total *total, size_t place, struct memory *memory, taddr address,
                     uint8_t shift)
{
    uint32_t word = memory_u32(memory, address);
    total->words[place] = (struct count_word){address, shift, word >> shift};
    total->value += word >> shift;
    total->wrapped |= word >> (shift - 1U) & 1U;
}

static uint8_t tier_of(const struct hotspot *vm, struct memory *memory, taddr blob, taddr method)
{
    struct body body;
    return blob && blob_as_body(vm, memory, blob, &body) && body.method == method && body.entrant
               ? body.tier
               : 0;
}

static uint8_t osr_tier_of(const struct hotspot *vm, struct memory *memory, taddr method)
{
    uint8_t highest = 0;
    taddr holder = method_holder(vm, memory, method);
    taddr link = field_pointer(memory, holder, vm->layout.klass_osr_bodies);
    for (unsigned i = 0; link && i < MAX_OSR_BODIES; i++) {
        uint8_t tier = tier_of(vm, memory, link, method);
        highest = MAX(highest, tier);
        link = field_pointer(memory, link, vm->layout.nmethod_osr_link);
    }
    return highest;
}

static void read_totals(const struct hotspot *vm, struct memory *memory,
                        const struct totals_layout *layout, struct method_totals *totals)
{
    taddr method = totals->method;
    taddr counters = field_pointer(memory, method, vm->layout.method_counters);
    if (counters) {
        add_word(&totals->invocations, 0, memory, counters + layout->invocations.offset,
                 layout->shift);
        add_word(&totals->loops, 0, memory, counters + layout->loops.offset, layout->shift);
    }
    taddr data = field_pointer(memory, method, vm->layout.method_data);
    bool profiled = data && field_pointer(memory, data, layout->owner) == method;
    if (profiled) {
        taddr word = data + vm->sites->data_counter; /* the loop counter follows */
        add_word(&totals->invocations, 1, memory, word, layout->shift);
        add_word(&totals->loops, 1, memory, word + sizeof(uint32_t), layout->shift);
        totals->decompiles = (uint32_t)field_int(memory, data, layout->decompiles);
    }

    taddr code = field_pointer(memory, method, vm->layout.method_code);
    totals->tier = tier_of(vm, memory, code, method);
    if (totals->loops.value)
        totals->osr_tier = osr_tier_of(vm, memory, method);
    if (totals->tier == TIER_C1_PROFILED || (!code && profiled))
        totals->counting = COUNTING_ALL;
    else if (totals->tier == TIER_C1_COUNTED || !code)
        totals->counting = COUNTING_TOTALS;
}

static void fill_totals(const struct runtime *runtime, struct memory *memory,
                        struct method_totals *totals, size_t count)
{
    const struct hotspot *vm = hotspot_of(runtime);
    struct totals_layout layout;
    bool known = resolve_totals(vm, &layout);
    for (size_t i = 0; i < count; i++) {
        totals[i] = (struct method_totals){.method = totals[i].method};
        if (known)
            read_totals(vm, memory, &layout, &totals[i]);
    }
}

static void fill_profile(const struct runtime *runtime, struct memory *memory,
                         struct method_profile *profile)
{
    const struct hotspot *vm = hotspot_of(runtime);
    taddr address = field_pointer(memory, profile->totals.method, vm->layout.method_data);
    if (!address)
        return;

    g_auto(MethodData) data = {0};
    if (!runtime->lacks[PART_COUNTS] &&
        method_data_read(vm, memory, profile->totals.method, address, &data) &&
        (profile->only_traps || points_decode(vm, memory, &data, profile))) {
        traps_decode(vm, memory, &data, profile);
        profile->state = PROFILE_READ;
    } else {
        g_array_set_size(profile->points, 0);
        g_array_set_size(profile->words, 0);
        profile->state = PROFILE_UNKNOWN;
    }
}

const struct inspect_ops hotspot_inspect_ops = {
    .methods = list_methods,
    .totals = fill_totals,
    .profile = fill_profile,
};
