// SPDX-License-Identifier: MIT
#include "runtime/hotspot/frames/methods.h"

#include "runtime/hotspot/vm/metadata.h"

enum {
    ACC_NATIVE = 0x100,
    MAX_TEXT = 2048, /* bytes of a name or signature */
};

static void free_method(void *pointer)
{
    struct known_method *method = pointer;
    if (method->frames) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, method->frames);
        for (void *slot; g_hash_table_iter_next(&iterator, NULL, &slot);)
            method->release(*(void **)slot);
        g_hash_table_unref(method->frames);
    }
    method->release((void *)method->compiling);
    g_free(method->name);
    g_free(method->signature);
    g_free(method->file);
    g_free(method);
}

GHashTable *method_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_method);
}

/* A new class often gets the very addresses of an unloaded one, and even its name's Symbol may, so
 * this takes in the text of that name. */
static uint64_t fingerprint_of(const struct walker *walker, taddr address)
{
    const struct layout *layout = &walker->vm->layout;
    struct memory *memory = walker->memory;
    taddr constant_part = field_pointer(memory, address, layout->method_const);
    taddr pool = field_pointer(memory, constant_part, layout->const_pool);
    taddr holder = field_pointer(memory, pool, layout->pool_holder);
    uint64_t index = (uint64_t)field_int(memory, constant_part, layout->const_name);
    taddr holder_name = field_pointer(memory, holder, layout->klass_name);
    uint64_t parts[] = {
        constant_part,
        (uint64_t)field_int(memory, constant_part, walker->lines.code_size),
        memory_pointer(memory, pool + layout->pool_size + index * sizeof(taddr)),
    };
    uint8_t text[256];
    size_t length = (size_t)field_int(memory, holder_name, layout->symbol_length);
    length = MIN(length, sizeof text);
    if (!memory_read(memory, holder_name + layout->symbol_body.offset, text, length))
        length = 0;

    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = hash * 1000003 + parts[i];
    for (size_t i = 0; i < length; i++)
        hash = hash * 131 + text[i];
    return hash;
}

static char *shortened(char *text)
{
    if (text && strlen(text) > MAX_TEXT)
        *g_utf8_prev_char(text + MAX_TEXT) = '\0';
    return text ? g_realloc(text, strlen(text) + 1) : NULL;
}

static char *source_file(const struct walker *walker, taddr method)
{
    const struct frame_layout *layout = &walker->layout;
    struct memory *memory = walker->memory;
    taddr pool = method_pool(walker->vm, memory, method);
    int64_t index =
        layout->pool_source.exists
            ? field_int(memory, pool, layout->pool_source)
            : field_int(memory, method_holder(walker->vm, memory, method), layout->klass_source);
    return pool_text(walker->vm, memory, pool, (uint64_t)index);
}

static struct known_method *read_method(struct walker *walker, taddr address)
{
    const struct runtime *runtime = &walker->vm->runtime;
    struct memory *memory = walker->memory;
    struct known_method *method = g_new(struct known_method, 1);
    *method = (struct known_method){
        .address = address,
        .name = shortened(hotspot_method_name(runtime, memory, address)),
        .signature = shortened(hotspot_method_signature(runtime, memory, address)),
        .file = shortened(source_file(walker, address)),
        .is_native = field_u16(memory, address, walker->layout.access_flags) & ACC_NATIVE,
        .epoch = walker->epoch,
        .fingerprint = fingerprint_of(walker, address),
        .release = walker->options.release,
    };
    if (method->name && method->signature && method->signature[0] == '(' &&
        method_bytecodes(&walker->lines, memory, address, &method->bytecodes, &method->size))
        return method;
    free_method(method);
    return NULL;
}

struct known_method *method_at(struct walker *walker, taddr address)
{
    struct known_method **recent =
        &walker->recent_methods[address / sizeof address % RECENT_METHODS];
    struct known_method *method = *recent;
    if (!method || method->address != address)
        method = g_hash_table_lookup(walker->methods, GSIZE_TO_POINTER(address));
    if (!method ||
        (method->epoch != walker->epoch && method->fingerprint != fingerprint_of(walker, address) &&
         !walker_is_orphaned(walker))) {
        nanos since = method ? successor_since(clock_now(), method->last_used) : 0;
        if (!(method = read_method(walker, address)))
            return NULL;
        method->since = since;
        g_hash_table_insert(walker->methods, GSIZE_TO_POINTER(address), method);
        walker->remembered++;
    }
    *recent = method;
    method->epoch = walker->epoch;
    method->last_used = walker->read_time;
    return walker->sample_time >= method->since ? method : NULL;
}

const struct frame *method_frame(struct walker *walker, const struct known_method *method,
                                 int32_t bci, uint8_t tier, bool inlined)
{
    return walker->options.keep(&(struct vm_frame){
        .name = method->name,
        .signature = method->signature,
        .file = method->file,
        .tier = tier,
        .inlined = inlined,
        .native_method = method->is_native,
        .line = bci == UNKNOWN_BCI
                    ? 0
                    : (uint32_t)method_line(&walker->lines, walker->memory, method->address, bci),
        .bci = (uint32_t)MAX(bci, 0),
    });
}

const struct frame *const *method_interpreted(struct walker *walker, struct known_method *method,
                                              uint32_t bci)
{
    if (method->last_frame && method->last_bci == bci)
        return method->last_frame;
    if (!method->frames)
        method->frames = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const struct frame **slot = g_hash_table_lookup(method->frames, GUINT_TO_POINTER(bci));
    if (!slot) {
        slot = g_new(const struct frame *, 1);
        *slot = method_frame(walker, method, (int32_t)bci, TIER_INTERPRETER, false);
        g_hash_table_insert(method->frames, GUINT_TO_POINTER(bci), slot);
        walker->remembered++;
    }
    method->last_bci = bci;
    return method->last_frame = slot;
}

const struct frame *method_compiling(struct walker *walker, struct known_method *method)
{
    if (!method->compiling)
        method->compiling =
            walker->options.keep(&(struct vm_frame){.name = method->name, .is_compiled_now = true});
    return method->compiling;
}
