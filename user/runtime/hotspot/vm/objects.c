// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/objects.h"

#include "base/bytes.h"
#include "runtime/hotspot/parts.h"
#include "runtime/hotspot/vm/metadata.h"
#include "runtime/hotspot/vm/stream.h"

enum {
    MAX_FIELDS = 256,
    MAX_PRELOADED = 256,
    MAX_FIELD_LIST = 1 << 16,
    COMPACT_KLASS_SHIFT = 42, /* in the mark word */
    FORWARDED = 3,            /* likewise */
};

#define NARROW(type, old, member)                                                                  \
    type "::_" member "|" type "::_" old "._" member "|Universe::_" old "._" member
#define OOP_BASE NARROW("CompressedOops", "narrow_oop", "base")
#define OOP_SHIFT NARROW("CompressedOops", "narrow_oop", "shift")
#define KLASS_BASE NARROW("CompressedKlassPointers", "narrow_klass", "base")
#define KLASS_SHIFT NARROW("CompressedKlassPointers", "narrow_klass", "shift")
#define WELL_KNOWN(name)                                                                           \
    "vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]|"                       \
    "SystemDictionary::_well_known_klasses[SystemDictionary::" name "_klass_knum]"
#define FIELD_STREAM "InstanceKlass::_fieldinfo_stream"
#define FIELD_FLAG(name) "FieldInfo::FieldFlags::_ff_" name

static const struct wanted_name wanted[] = {
    {.name = OOP_BASE},
    {.name = OOP_SHIFT},
    {.name = KLASS_BASE},
    {.name = KLASS_SHIFT},
    {.name = WELL_KNOWN("Object")},
    {.name = WELL_KNOWN("String")},
    {.name = WELL_KNOWN("Thread")},
    {.name = "InstanceKlass::_constants"},
    {.name = "InstanceKlass::_fields|" FIELD_STREAM},
    {"FIELDINFO_TAG_SIZE", .with = "InstanceKlass::_fields"},
    {FIELD_FLAG("initialized"), .with = FIELD_STREAM},
    {FIELD_FLAG("generic"), .with = FIELD_STREAM},
    {FIELD_FLAG("contended"), .with = FIELD_STREAM},
    {FIELD_FLAG("injected"), .with = FIELD_STREAM},
    {FIELD_FLAG("stable"), .with = FIELD_STREAM},
    {"OopHandle::_obj", .unless = "Thread::_suspend_flags"},
    {"ZGlobalsForVMStructs::_ZPointerLoadShift",
     .with = "ZGlobalsForVMStructs::_ZPointerLoadGoodMask"},
    {"ZHeap::_page_allocator", .with = "ZGlobalsForVMStructs::_ZPointerLoadShift"},
    {"ZHeap::_page_table", .with = "ZGlobalsForVMStructs::_ZPointerLoadShift"},
    {"ZForwarding", .with = "ZForwarding::_entries"},
    {"ZForwarding::_entries", .with = "ZForwarding"},
    {"ZForwardingTable::_size", .with = "ZForwardingTable::_table"},
    {"ZForwardingTable::_table", .with = "ZForwardingTable::_size"},
    {"ZHeap::_pagetable", .with = "ZForwardingTable::_size"},
    {"ZAddressRangeMapForPageTable::_map", .with = "ZForwardingTable::_size"},
    {"ZPage::_forwarding", .with = "ZForwardingTable::_size"},
    {"ZPage::_type", .with = "ZForwardingTable::_size"},
    {"ZPage::_virtual", .with = "ZForwardingTable::_size"},
    {"XForwarding", .with = "XHeap"},
    {"XHeap", .with = "XForwarding"},
    {0},
};

bool objects_check(const struct tables *tables, GError **error)
{
    return tables_require(tables, wanted, error);
}

taddr well_known_klass(const struct hotspot *vm, struct memory *memory, const char *name)
{
    g_autofree char *names = g_strdup_printf(WELL_KNOWN("%s"), name, name);
    return field_pointer(memory, 0, tables_field(vm->tables, names));
}

/* They are all in one array, which begins with Object. */
taddr preloaded_klass(const struct hotspot *vm, struct memory *memory, const char *name)
{
    taddr array = tables_field(vm->tables, WELL_KNOWN("Object")).offset;
    for (size_t i = 0; array && i < MAX_PRELOADED; i++) {
        taddr klass = memory_pointer(memory, array + i * sizeof klass);
        g_autofree char *found = klass_name(vm, memory, klass);
        if (g_strcmp0(found, name) == 0)
            return klass;
    }
    return 0;
}

/* A field that the VM adds has one of the VM's own symbols for a name. */
static bool is_injected(const struct hotspot *vm, struct memory *memory, uint32_t index,
                        const char *name)
{
    taddr symbols = tables_field(vm->tables, "Symbol::_vm_symbols[0]").offset;
    g_autofree char *text =
        symbol_text(vm, memory, memory_pointer(memory, symbols + index * sizeof(taddr)));
    return g_strcmp0(text, name) == 0;
}

static bool is_named(const struct hotspot *vm, struct memory *memory, taddr klass, uint32_t index,
                     const char *name)
{
    struct field pool = tables_field(vm->tables, "InstanceKlass::_constants");
    g_autofree char *text = pool_text(vm, memory, field_pointer(memory, klass, pool), index);
    return g_strcmp0(text, name) == 0;
}

/* Up to JDK 20: an Array<u2> with a row for each field. */
static uint32_t offset_in_rows(const struct hotspot *vm, struct memory *memory, taddr klass,
                               taddr array, const char *name)
{
    struct {
        uint16_t access, name, signature, initial_value;
        uint16_t low, high; /* of its offset and a tag */
    } row;
    uint64_t count = memory_u32(memory, array) * sizeof(uint16_t) / sizeof row;
    for (uint64_t i = 0; i < MIN(count, MAX_FIELDS); i++)
        if (memory_read(memory, array + sizeof(uint32_t) + i * sizeof row, &row, sizeof row) &&
            is_named(vm, memory, klass, row.name, name))
            return ((uint32_t)row.high << 16 | row.low) >>
                   tables_constant(vm->tables, "FIELDINFO_TAG_SIZE", 0);
    return 0;
}

static uint32_t field_flag(const struct hotspot *vm, const char *name)
{
    return 1U << ((uint64_t)tables_constant(vm->tables, name, 0) % 32);
}

/* From JDK 21: an Array<u1> that holds a compressed stream. Some flags add a value to their field's
 * record, so the stream cannot be followed past one that is not known here. */
static uint32_t offset_in_stream(const struct hotspot *vm, struct memory *memory, taddr klass,
                                 taddr array, const char *name)
{
    uint32_t with_a_value = field_flag(vm, FIELD_FLAG("initialized")) |
                            field_flag(vm, FIELD_FLAG("generic")) |
                            field_flag(vm, FIELD_FLAG("contended"));
    uint32_t known = with_a_value | field_flag(vm, FIELD_FLAG("injected")) |
                     field_flag(vm, FIELD_FLAG("stable"));
    taddr start = array + sizeof(uint32_t);
    struct stream stream = {memory, start, start + MAX_FIELD_LIST, true, false};
    uint32_t declared = stream_uint(&stream), count = declared + stream_uint(&stream);
    for (uint32_t i = 0; i < MIN(count, MAX_FIELDS); i++) {
        uint32_t name_index = stream_uint(&stream);
        stream_uint(&stream); /* signature */
        uint32_t offset = stream_uint(&stream);
        stream_uint(&stream); /* access flags */
        uint32_t flags = stream_uint(&stream);
        if (flags & ~known)
            return 0;
        for (flags &= with_a_value; flags; flags &= flags - 1)
            stream_uint(&stream);
        if (i < declared ? is_named(vm, memory, klass, name_index, name)
                         : is_injected(vm, memory, name_index, name))
            return offset;
    }
    return 0;
}

uint32_t klass_field_offset(const struct hotspot *vm, struct memory *memory, taddr klass,
                            const char *name)
{
    taddr rows = field_pointer(memory, klass, tables_field(vm->tables, "InstanceKlass::_fields"));
    struct field stream = tables_field(vm->tables, FIELD_STREAM);
    return rows ? offset_in_rows(vm, memory, klass, rows, name)
                : offset_in_stream(vm, memory, klass, field_pointer(memory, klass, stream), name);
}

static void find_header_layout(struct object_layout *layout, struct memory *memory)
{
    const struct hotspot *vm = layout->vm;
    struct field base = tables_field(vm->tables, KLASS_BASE);
    struct field shift = tables_field(vm->tables, KLASS_SHIFT);
    layout->klass_base = field_pointer(memory, 0, base);
    layout->klass_shift = (unsigned)field_int(memory, 0, shift) % 32;
    layout->compact_headers = hotspot_flag(vm, memory, "UseCompactObjectHeaders", 1, false);
    layout->narrow_klasses = hotspot_flag(vm, memory, "UseCompressedClassPointers", 1, true);
    layout->array_length = layout->compact_headers ? 8 : layout->narrow_klasses ? 12 : 16;

    /* Elements were aligned to a word until JDK 23, which also moved debug information. */
    layout->array_data = layout->array_length + sizeof(uint32_t);
    if (!tables_field(vm->tables, "nmethod::_immutable_data").exists)
        layout->array_data = (layout->array_data + 7) & ~7U;
}

bool object_layout_read(struct object_layout *layout, const struct hotspot *vm,
                        struct memory *memory)
{
    struct field base = tables_field(vm->tables, OOP_BASE);
    struct field shift = tables_field(vm->tables, OOP_SHIFT);
    if (!objects_check(vm->tables, NULL))
        return false;
    taddr string = well_known_klass(vm, memory, "String");
    *layout = (struct object_layout){
        .vm = vm,
        .string_klass = string,
        .narrow = hotspot_flag(vm, memory, "UseCompressedOops", 1, false),
        .forwards = hotspot_flag(vm, memory, "UseShenandoahGC", 1, false),
        .narrow_base = field_pointer(memory, 0, base),
        .narrow_shift = (unsigned)field_int(memory, 0, shift) % 32,
        .string_value = klass_field_offset(vm, memory, string, "value"),
        .string_coder = klass_field_offset(vm, memory, string, "coder"),
    };
    find_header_layout(layout, memory);
    zgc_read(&layout->zgc, vm, memory);
    return layout->string_value;
}

static taddr newest_copy(const struct object_layout *layout, struct memory *memory, taddr object)
{
    uint64_t header = layout->forwards && object ? memory_u64(memory, object) : 0;
    return (header & FORWARDED) == FORWARDED && header != FORWARDED ? header - FORWARDED : object;
}

taddr object_root(const struct object_layout *layout, struct memory *memory, taddr slot)
{
    taddr reference = memory_pointer(memory, slot);
    return layout->zgc.in_use ? zgc_object(&layout->zgc, memory, reference)
                              : newest_copy(layout, memory, reference);
}

taddr object_field(const struct object_layout *layout, struct memory *memory, taddr field)
{
    if (!layout->narrow)
        return object_root(layout, memory, field);
    taddr narrow = memory_u32(memory, field);
    return narrow
               ? newest_copy(layout, memory, layout->narrow_base + (narrow << layout->narrow_shift))
               : 0;
}

taddr klass_mirror(const struct object_layout *layout, struct memory *memory, taddr klass)
{
    const struct tables *tables = layout->vm->tables;
    taddr slot = klass + tables_field(tables, "Klass::_java_mirror").offset;
    bool in_handle = tables_have(tables, "OopHandle"); /* JDK 11 lists the type, but no field */
    return object_root(layout, memory, in_handle ? memory_pointer(memory, slot) : slot);
}

taddr header_klass(const struct object_layout *layout, const uint8_t *header)
{
    uint64_t word;
    uint32_t narrow;
    if (!layout->narrow_klasses) {
        memcpy(&word, header + sizeof word, sizeof word);
        return word;
    }
    memcpy(&word, header, sizeof word);
    if (layout->compact_headers)
        narrow = (uint32_t)(word >> COMPACT_KLASS_SHIFT);
    else
        memcpy(&narrow, header + sizeof word, sizeof narrow);
    return layout->klass_base + ((taddr)narrow << layout->klass_shift);
}

taddr object_klass(const struct object_layout *layout, struct memory *memory, taddr object)
{
    uint8_t header[2 * sizeof(uint64_t)];
    return memory_read(memory, object, header, layout->array_length) ? header_klass(layout, header)
                                                                     : 0;
}

/* A stale reference may lead to any of the application's data, which must not pass for text. */
static taddr string_array(const struct object_layout *layout, struct memory *memory, taddr string)
{
    if (!string || object_klass(layout, memory, string) != layout->string_klass)
        return 0;
    taddr array = object_field(layout, memory, string + layout->string_value);
    g_autofree char *type = klass_name(layout->vm, memory, object_klass(layout, memory, array));
    return g_strcmp0(type, layout->string_coder ? "[B" : "[C") == 0 ? array : 0;
}

/* NULs and lone surrogates become U+FFFD. */
static char *text_of(const uint8_t *bytes, size_t count, bool wide)
{
    GString *text = g_string_sized_new(count);
    for (size_t i = 0; i < count; i++) {
        gunichar code = wide ? (gunichar)bytes_load(bytes + 2 * i, 2) : bytes[i];
        gunichar next = wide && i + 1 < count ? (gunichar)bytes_load(bytes + 2 * i + 2, 2) : 0;
        if ((code & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            i++;
        }
        g_string_append_unichar(text, code && g_unichar_validate(code) ? code : 0xfffd);
    }
    return g_string_free(text, FALSE);
}

char *object_string(const struct object_layout *layout, struct memory *memory, taddr string,
                    size_t limit)
{
    taddr array = string_array(layout, memory, string);
    if (!array)
        return NULL;
    bool wide = !layout->string_coder || memory_u8(memory, string + layout->string_coder);
    size_t length = memory_u32(memory, array + layout->array_length);
    size_t count = MIN(layout->string_coder && wide ? length / 2 : length, limit);
    g_autofree uint8_t *bytes = memory_copy(memory, array + layout->array_data, count << wide);
    return bytes ? text_of(bytes, count, wide) : NULL;
}
