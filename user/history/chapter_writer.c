// SPDX-License-Identifier: MIT
#include "base/gzip.h"
#include "chapter.pb-c.h"
#include "history/chapter.h"

/* About 15 MB in all. Smaller chapters would spell the same names out too often. */
enum {
    MAX_STACKS = 380000,
    MAX_FRAMES = 110000,
};

enum column {
    FRAME_NAME,
    FRAME_FILE,
    FRAME_LINE,
    FRAME_KIND,
    STACK_CALLER,
    STACK_FRAME,
    COLUMNS
};

struct chapter_writer {
    /* Each to its number. The keys of the last two are a few numbers, side by side in the pointer.
     */
    GHashTable *strings, *frames, *stacks;
    uint32_t frame_count;
    GStringChunk *texts;
    GPtrArray *new_strings;
    GArray *columns[COLUMNS];

    /* Within one profile, whose frames and stacks are known by their addresses. */
    GHashTable *numbered;
    GPtrArray *path;
};

static guint key_hash(gconstpointer key)
{
    return (guint)((uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

struct chapter_writer *chapter_writer_new(void)
{
    struct chapter_writer *writer = g_new(struct chapter_writer, 1);
    *writer = (struct chapter_writer){
        .strings = g_hash_table_new(g_str_hash, g_str_equal),
        .texts = g_string_chunk_new(16384),
        .frames = g_hash_table_new(key_hash, NULL),
        .stacks = g_hash_table_new(key_hash, NULL),
        .new_strings = g_ptr_array_new(),
        .numbered = g_hash_table_new(NULL, NULL),
        .path = g_ptr_array_new(),
    };
    for (size_t i = 0; i < COLUMNS; i++)
        writer->columns[i] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    return writer;
}

void chapter_writer_free(struct chapter_writer *writer)
{
    if (!writer)
        return;
    g_hash_table_unref(writer->strings);
    g_string_chunk_free(writer->texts);
    g_hash_table_unref(writer->frames);
    g_hash_table_unref(writer->stacks);
    g_ptr_array_unref(writer->new_strings);
    for (size_t i = 0; i < COLUMNS; i++)
        g_array_unref(writer->columns[i]);
    g_hash_table_unref(writer->numbered);
    g_ptr_array_unref(writer->path);
    g_free(writer);
}

bool chapter_is_full(const struct chapter_writer *writer)
{
    return g_hash_table_size(writer->stacks) >= MAX_STACKS || writer->frame_count >= MAX_FRAMES;
}

static uint32_t number_of(GHashTable *table, const void *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
}

static uint32_t number_anew(GHashTable *table, void *key)
{
    guint number = g_hash_table_size(table) + 1;
    g_hash_table_insert(table, key, GUINT_TO_POINTER(number));
    return number;
}

static uint32_t string_number(struct chapter_writer *writer, const char *text)
{
    uint32_t number = text ? number_of(writer->strings, text) : 0;
    if (number || !text)
        return number;
    char *copy = g_string_chunk_insert(writer->texts, text);
    g_ptr_array_add(writer->new_strings, copy);
    return number_anew(writer->strings, copy);
}

/* Nothing that reads the history shows a descriptor or a bytecode index. */
static uint32_t frame_number(struct chapter_writer *writer, const struct frame *frame)
{
    uint32_t number = number_of(writer->numbered, frame);
    if (number)
        return number;
    uint32_t name = string_number(writer, frame->name), file = string_number(writer, frame->file);
    uint32_t kind = frame->kind |
                    (uint32_t)(frame->tier << 3 | frame->inlined << 6 | frame->native_method << 7);
    /* A frame that does not fit a key is merely stored again in the next period. */
    bool fits = MAX(name, file) < 1 << 20 && frame->line < 1 << 16;
    void *key =
        GSIZE_TO_POINTER((uint64_t)name << 44 | (uint64_t)file << 24 | frame->line << 8 | kind);
    number = fits ? number_of(writer->frames, key) : 0;
    if (!number) {
        number = ++writer->frame_count;
        if (fits)
            g_hash_table_insert(writer->frames, key, GUINT_TO_POINTER(number));
        const uint32_t values[] = {[FRAME_NAME] = name,
                                   [FRAME_FILE] = file,
                                   [FRAME_LINE] = frame->line,
                                   [FRAME_KIND] = kind};
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
            g_array_append_val(writer->columns[i], values[i]);
    }
    g_hash_table_insert(writer->numbered, (void *)frame, GUINT_TO_POINTER(number));
    return number;
}

static uint32_t callee_number(struct chapter_writer *writer, uint32_t caller, uint32_t frame)
{
    void *key = GSIZE_TO_POINTER((uint64_t)caller << 32 | frame);
    uint32_t number = number_of(writer->stacks, key);
    if (number)
        return number;
    number = number_anew(writer->stacks, key);
    uint32_t distance = caller ? number - caller : 0;
    g_array_append_val(writer->columns[STACK_CALLER], distance);
    g_array_append_val(writer->columns[STACK_FRAME], frame);
    return number;
}

static uint32_t stack_number(struct chapter_writer *writer, const struct stack *stack)
{
    uint32_t number = 0;
    for (; stack && !(number = number_of(writer->numbered, stack)); stack = stack->caller)
        g_ptr_array_add(writer->path, (void *)stack);
    while (writer->path->len > 0) {
        struct stack *next = g_ptr_array_steal_index(writer->path, writer->path->len - 1);
        number = callee_number(writer, number, frame_number(writer, next->frame));
        g_hash_table_insert(writer->numbered, next, GUINT_TO_POINTER(number));
    }
    return number;
}

static GBytes *pack(const ProtobufCMessage *message)
{
    g_autofree uint8_t *bytes = g_malloc(protobuf_c_message_get_packed_size(message) + 1);
    return gzip_pack(bytes, protobuf_c_message_pack(message, bytes));
}

GBytes *chapter_pack_samples(struct chapter_writer *writer, const struct profile *profile)
{
    size_t count = profile->aggregates->len;
    g_autofree uint32_t *stacks = g_new(uint32_t, count), *labels = g_new(uint32_t, count);
    g_autofree uint32_t *classes = g_new(uint32_t, count), *owners = g_new(uint32_t, count);
    g_autofree uint64_t *counts = g_new(uint64_t, count), *values = g_new(uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        const struct aggregate *at = profile->aggregates->pdata[i];
        stacks[i] = stack_number(writer, at->stack);
        counts[i] = at->count;
        values[i] = (uint64_t)at->value;
        labels[i] = at->category | at->state << 4 |
                    (uint32_t)(at->in_counter_site << 8 | at->sites_unknown << 9 | at->idle << 10 |
                               at->failed << 11 | at->cut << 12);
        classes[i] = string_number(writer, at->class_name);
        owners[i] = stack_number(writer, at->owner);
    }
    g_hash_table_remove_all(writer->numbered);

    Chapter__Samples samples = CHAPTER__SAMPLES__INIT;
    samples.n_stack = samples.n_count = samples.n_value = count;
    samples.n_labels = samples.n_class_name = samples.n_owner = count;
    samples.stack = stacks;
    samples.count = counts;
    samples.value = values;
    samples.labels = labels;
    samples.class_name = classes;
    samples.owner = owners;
    samples.lost = profile->totals.lost;
    samples.lost_value = (uint64_t)profile->totals.lost_value;
    return pack(&samples.base);
}

GBytes *chapter_pack_dictionary(struct chapter_writer *writer)
{
    GArray *const *columns = writer->columns;
    if (writer->new_strings->len == 0 && columns[STACK_FRAME]->len == 0)
        return NULL;
    Chapter__Dictionary part = CHAPTER__DICTIONARY__INIT;
    part.n_strings = writer->new_strings->len;
    part.strings = (char **)writer->new_strings->pdata;
    part.n_frame_name = part.n_frame_file = columns[FRAME_NAME]->len;
    part.n_frame_line = part.n_frame_kind = columns[FRAME_NAME]->len;
    part.frame_name = (uint32_t *)columns[FRAME_NAME]->data;
    part.frame_file = (uint32_t *)columns[FRAME_FILE]->data;
    part.frame_line = (uint32_t *)columns[FRAME_LINE]->data;
    part.frame_kind = (uint32_t *)columns[FRAME_KIND]->data;
    part.n_stack_caller = part.n_stack_frame = columns[STACK_FRAME]->len;
    part.stack_caller = (uint32_t *)columns[STACK_CALLER]->data;
    part.stack_frame = (uint32_t *)columns[STACK_FRAME]->data;
    GBytes *packed = pack(&part.base);

    g_ptr_array_set_size(writer->new_strings, 0);
    for (size_t i = 0; i < COLUMNS; i++)
        g_array_set_size(columns[i], 0);
    return packed;
}
