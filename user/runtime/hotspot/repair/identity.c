// SPDX-License-Identifier: MIT
/* Whether a method is still there. Its memory is freed with its class, or once an agent has
 * replaced it, and may then look unchanged. So the VM's own lists have to lead to it. */
#include <zlib.h>

#include "runtime/hotspot/repair/repair.h"
#include "runtime/hotspot/vm/metadata.h"
#include "runtime/hotspot/vm/methoddata.h"

enum {
    MAX_LINKS = 1 << 21,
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

/* The VM takes a class out of the tree of Object's subclasses before it frees it. */
static bool is_loaded(const struct class_layout *layout, struct memory *memory, taddr klass)
{
    taddr object = field_pointer(memory, 0, layout->object);
    for (unsigned links = 0; klass && klass != object;) {
        taddr super = field_pointer(memory, klass, layout->super);
        taddr next = super ? field_pointer(memory, super, layout->subclass) : 0;
        while (++links < MAX_LINKS && next && next != klass)
            next = field_pointer(memory, next, layout->sibling);
        klass = next == klass && links < MAX_LINKS ? super : 0;
    }
    return klass;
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
    return crc32_z(sum, (const uint8_t *)&number, sizeof number);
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
        !is_loaded(&layout, memory, holder) || !has_method(&layout, memory, holder, method))
        return 0;

    uLong sum = add_number(add_number(0, step), holder);
    sum = add_text(sum, hotspot_method_name(&vm->runtime, memory, method));
    sum = add_text(sum, hotspot_method_signature(&vm->runtime, memory, method));
    taddr data = field_pointer(memory, method, vm->layout.method_data);
    if (step != STEP_UNBAR && step != STEP_UNQUEUE && step != STEP_DISCARD)
        sum = add_number(sum, data);
    if (step == STEP_RESET) {
        sum = add_number(sum, field_pointer(memory, method, vm->layout.method_counters));
        sum = add_records(sum, vm, memory, method, data);
    }
    return (uint32_t)sum ?: 1;
}
