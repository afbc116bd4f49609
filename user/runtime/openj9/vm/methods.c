// SPDX-License-Identifier: MIT
/* A method's unchanging part, its "ROM method", lies just before its bytecodes. Optional sections
 * follow them. Pointers there are 32 bits wide and count from their own address. */
#include "runtime/openj9/vm/methods.h"

#include "base/text.h"

enum {
    POOL_TAGS = 0xf,
    NOT_COMPILED = 1,
    NEVER_COMPILED = -3,
    HAS_SOURCE_FILE = 1,
    SEGMENT_OF_CLASSES = 0x10000,
    MAX_SEGMENTS = 1 << 18,
    MAX_CLASSES = 1 << 20,
    MAX_METHODS = 1 << 23,
};

/* Modifiers. */
enum {
    SYNCHRONIZED = 0x20,
    NATIVE = 0x100,
    EMPTY = 0x4000,
    HAS_HANDLERS = 0x20000,
    HAS_LINES = 0x40000,
    OBJECT_CONSTRUCTOR = 0x400000,
    HAS_GENERIC_SIGNATURE = 0x2000000,
    HAS_MORE_MODIFIERS = 0x4000000,
    FIRST_ANNOTATION_BIT = 29, /* of three; the further modifiers start with two more */
};

/* Bytecodes. The last two are the VM's own, and those between them are calls too. */
enum {
    INVOKE_VIRTUAL = 182,
    INVOKE_INTERFACE = 185,
    INVOKE_DYNAMIC,
    BEFORE_INTERFACE = 231,
    INVOKE_SPECIAL_SPLIT = 235,
};

static taddr relative_pointer(struct memory *memory, taddr address)
{
    int64_t distance = memory_i32(memory, address);
    return distance ? address + (taddr)distance : 0;
}

static char *text_at(struct memory *memory, taddr pointer)
{
    taddr text = relative_pointer(memory, pointer);
    uint16_t length = memory_u16(memory, text);
    g_autofree void *bytes = length ? memory_copy(memory, text + sizeof length, length) : NULL;
    return bytes ? text_from_java(bytes, length) : NULL;
}

static taddr rom_method(const struct openj9 *vm, struct memory *memory, taddr method)
{
    return memory_pointer(memory, method + vm->layout.method.bytecodes) -
           vm->layout.rom_method.size;
}

static taddr pool_of(const struct openj9 *vm, struct memory *memory, taddr method)
{
    return memory_pointer(memory, method + vm->layout.method.pool) & ~(taddr)POOL_TAGS;
}

static taddr holder_of(const struct openj9 *vm, struct memory *memory, taddr method)
{
    return memory_pointer(memory, pool_of(vm, memory, method) + vm->layout.pool.holder);
}

bool j9_method_read(const struct openj9 *vm, struct memory *memory, taddr address,
                    struct j9_method *method)
{
    const struct j9_layout *layout = &vm->layout;
    taddr rom = rom_method(vm, memory, address);
    uint32_t modifiers;
    if (!memory_read(memory, rom + layout->rom_method.modifiers, &modifiers, sizeof modifiers))
        return false;
    /* These keep the receiver in a slot of its own. */
    bool hidden_slot = modifiers & SYNCHRONIZED ||
                       (modifiers & (OBJECT_CONSTRUCTOR | EMPTY)) == OBJECT_CONSTRUCTOR;
    *method = (struct j9_method){
        .bytecodes = rom + layout->rom_method.size,
        .length = memory_u16(memory, rom + layout->rom_method.length_low) |
                  (uint32_t)memory_u8(memory, rom + layout->rom_method.length_high) << 16,
        .modifiers = modifiers,
        .local_slots = (uint32_t)memory_u8(memory, rom + layout->rom_method.arguments) +
                       memory_u16(memory, rom + layout->rom_method.temporaries) + hidden_slot,
        .is_native = modifiers & NATIVE,
    };
    return true;
}

static uint64_t padded(uint64_t size)
{
    return (size + 3) & ~UINT64_C(3);
}

static taddr debug_information(struct memory *memory, const struct j9_method *method)
{
    enum {
        WORD = 4,
        HANDLER_SIZE = 16
    };
    taddr at = method->bytecodes + padded(method->length);
    uint32_t annotations = method->modifiers >> FIRST_ANNOTATION_BIT;
    if (method->modifiers & HAS_MORE_MODIFIERS) {
        annotations |= (memory_u32(memory, at) & 3) << 3;
        at += WORD;
    }
    if (method->modifiers & HAS_GENERIC_SIGNATURE)
        at += WORD;
    if (method->modifiers & HAS_HANDLERS)
        at += WORD + (taddr)memory_u16(memory, at) * HANDLER_SIZE +
              (taddr)memory_u16(memory, at + 2) * WORD;
    for (; annotations; annotations &= annotations - 1)
        at += WORD + padded(memory_u32(memory, at));
    return memory_u32(memory, at) & 1 ? at : relative_pointer(memory, at);
}

static int sign_extend(uint32_t value, unsigned bits)
{
    return (int32_t)(value << (32 - bits)) >> (32 - bits);
}

/* An entry adds to the index and the line in one of four sizes. Returns its size. */
static unsigned read_line_entry(struct memory *memory, taddr at, uint32_t *bci, int64_t *line)
{
    uint32_t first = memory_u8(memory, at);
    if (first < 0x80) {
        *bci += first >> 2;
        *line += first & 3;
        return 1;
    }
    if (first < 0xc0) {
        uint32_t bits = first << 8 | memory_u8(memory, at + 1);
        *bci += bits >> 9 & 0x1f;
        *line += sign_extend(bits, 9);
        return 2;
    }
    if (first < 0xe0) {
        uint32_t bits = first << 16 | memory_u16(memory, at + 1);
        *bci += bits >> 14 & 0x7f;
        *line += sign_extend(bits, 14);
        return 3;
    }
    *bci += memory_u16(memory, at + 1);
    *line = (uint16_t)(*line + memory_u16(memory, at + 3));
    return 5;
}

int j9_method_line(struct memory *memory, const struct j9_method *method, uint32_t bci)
{
    enum {
        COUNT = 4,
        TABLE = 12
    };
    if (!(method->modifiers & HAS_LINES) || bci >= method->length)
        return 0;
    taddr information = debug_information(memory, method);
    uint32_t word = memory_u32(memory, information + COUNT);
    bool is_long = word & 1;
    uint32_t count = word >> 1 & (is_long ? 0xffff : 0x7fff), start = 0;
    taddr at = information + TABLE + (is_long ? sizeof word : 0);
    int64_t line = 0, found = 0;
    for (uint32_t i = 0; i < count; i++, found = line) {
        at += read_line_entry(memory, at, &start, &line);
        if (start > bci)
            break;
    }
    return (uint16_t)found;
}

/* The VM moves an interface call two bytes on, behind a bytecode of its own and a no-op. */
int32_t j9_method_bci(struct memory *memory, const struct j9_method *method, int32_t bci)
{
    static const uint8_t interface_call[] = {BEFORE_INTERFACE, 0, INVOKE_INTERFACE};
    uint8_t bytes[sizeof interface_call];
    if ((uint32_t)bci >= method->length)
        return -1;
    bool moved = bci >= 2 &&
                 memory_read(memory, method->bytecodes + (uint32_t)bci - 2, bytes, sizeof bytes) &&
                 memcmp(bytes, interface_call, sizeof bytes) == 0;
    return moved ? bci - 2 : bci;
}

guint j9_name_hash(const struct openj9 *vm, struct memory *memory, taddr method)
{
    g_autofree char *name =
        text_at(memory, rom_method(vm, memory, method) + vm->layout.rom_method.name);
    return name ? g_str_hash(name) : 0;
}

/* An entry of the constant pool is a class's index, and a pointer to a name and a signature. */
guint j9_called_hash(const struct openj9 *vm, struct memory *memory, taddr address, int32_t bci)
{
    struct j9_method method;
    if (!j9_method_read(vm, memory, address, &method) || (uint32_t)bci >= method.length)
        return 0;
    taddr call = method.bytecodes + (uint32_t)bci;
    call += memory_u8(memory, call) == BEFORE_INTERFACE ? 2 : 0;
    uint8_t bytecode = memory_u8(memory, call);
    if (bytecode == INVOKE_DYNAMIC ||
        (bytecode > BEFORE_INTERFACE && bytecode <= INVOKE_SPECIAL_SPLIT))
        return 0;
    if (bytecode < INVOKE_VIRTUAL || bytecode > INVOKE_INTERFACE)
        return g_str_hash("");
    taddr entry = memory_pointer(memory, pool_of(vm, memory, address) + vm->layout.pool.rom) +
                  memory_u16(memory, call + 1) * 2UL * sizeof(uint32_t);
    g_autofree char *name = text_at(memory, relative_pointer(memory, entry + sizeof(uint32_t)));
    /* These are how a method handle gets to its target, and have no frames. */
    if (!name || g_str_has_prefix(name, "linkTo") || g_str_equal(name, "invokeBasic"))
        return 0;
    return g_str_hash(name);
}

taddr j9_method_entry(const struct openj9 *vm, struct memory *memory, taddr method)
{
    taddr entry = memory_pointer(memory, method + vm->layout.method.entry);
    return entry & NOT_COMPILED ? 0 : entry;
}

/* The VM marks a method alike whether -Xjit excludes it or its first compilation failed. */
bool j9_method_is_barred(const struct openj9 *vm, struct memory *memory, taddr method)
{
    return (int64_t)memory_u64(memory, method + vm->layout.method.entry) == NEVER_COMPILED;
}

char *j9_method_file(const struct openj9 *vm, struct memory *memory, taddr method)
{
    const struct j9_layout *layout = &vm->layout;
    taddr rom = memory_pointer(memory, holder_of(vm, memory, method) + layout->class.rom);
    return memory_u32(memory, rom + layout->rom_class.optional_flags) & HAS_SOURCE_FILE
               ? text_at(memory, relative_pointer(memory, rom + layout->rom_class.optional))
               : NULL;
}

char *j9_class_name(const struct openj9 *vm, struct memory *memory, taddr class)
{
    taddr rom = memory_pointer(memory, class + vm->layout.class.rom);
    char *name = text_at(memory, rom + vm->layout.rom_class.name);
    return name ? g_strdelimit(name, "/", '.') : NULL;
}

char *openj9_method_name(const struct runtime *runtime, struct memory *memory, taddr method)
{
    const struct openj9 *vm = openj9_of(runtime);
    g_autofree char *class = j9_class_name(vm, memory, holder_of(vm, memory, method));
    g_autofree char *name =
        text_at(memory, rom_method(vm, memory, method) + vm->layout.rom_method.name);
    return class && name ? g_strconcat(class, ".", name, NULL) : NULL;
}

char *openj9_method_signature(const struct runtime *runtime, struct memory *memory, taddr method)
{
    const struct openj9 *vm = openj9_of(runtime);
    return text_at(memory,
                   rom_method(vm, memory, method) + vm->layout.rom_method.name + sizeof(int32_t));
}

static void add_methods(const struct openj9 *vm, struct memory *memory, taddr class,
                        GArray *methods)
{
    const struct j9_layout *layout = &vm->layout;
    taddr rom = memory_pointer(memory, class + layout->class.rom);
    taddr method = memory_pointer(memory, class + layout->class.methods);
    uint16_t count = memory_u16(memory, rom + layout->rom_class.method_count);
    for (; count > 0 && method && methods->len < MAX_METHODS; count--) {
        g_array_append_val(methods, method);
        method += layout->method.size;
    }
}

/* A segment of classes starts with a pointer to the newest of them. */
GArray *openj9_methods(const struct runtime *runtime, struct memory *memory)
{
    const struct openj9 *vm = openj9_of(runtime);
    const struct j9_layout *layout = &vm->layout;
    GArray *methods = g_array_new(FALSE, FALSE, sizeof(taddr));
    taddr list = memory_pointer(memory, vm->vm + layout->vm.classes);
    taddr segment = memory_pointer(memory, list + layout->segments.first);
    for (unsigned segments = 0, classes = 0; segment && segments < MAX_SEGMENTS; segments++) {
        taddr class = 0;
        if (memory_u64(memory, segment + layout->segment.type) & SEGMENT_OF_CLASSES)
            class = memory_pointer(memory, memory_pointer(memory, segment + layout->segment.base));
        for (; class && classes < MAX_CLASSES; classes++) {
            add_methods(vm, memory, class, methods);
            class = memory_pointer(memory, class + layout->class.next);
        }
        segment = memory_pointer(memory, segment + layout->segment.next);
    }
    return methods;
}
