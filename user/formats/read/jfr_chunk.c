// SPDX-License-Identifier: MIT
#include "formats/read/jfr_chunk.h"

#include <string.h>

#include "base/text.h"
#include "formats/jfr_types.h"
#include "formats/read/reader.h"

enum {
    MAX_NESTING = 16,
    /* Values may be asked for again and again, so the chunk's size limits the steps. */

    STEPS_A_BYTE = 200
};

enum encoding {
    TEXT_NULL,
    TEXT_EMPTY,
    TEXT_CONSTANT,
    TEXT_UTF8,
    TEXT_UTF16,
    TEXT_LATIN1
};

struct field {
    const char *name;
    uint64_t type;
    struct jfr_class *class;
    bool pooled, is_array;
};

struct jfr_class {
    const char *name;
    GArray *fields;        /* with none, a value is a text, `width` bytes or else a number */
    GHashTable *constants; /* their addresses by their keys, or NULL */
    bool is_text;
    size_t width;
};

struct jfr_index {
    const uint8_t *start, *end;
    int64_t steps_left;
    GHashTable *classes; /* by id */
    GPtrArray *words;    /* of the metadata */
    GHashTable *texts;   /* those decoded so far, by their addresses */
};

static bool is_sound(struct jfr_chunk *chunk, bool condition)
{
    chunk->damaged |= !condition;
    return !chunk->damaged;
}

static bool spend(struct jfr_chunk *chunk, size_t steps)
{
    return is_sound(chunk, (chunk->index->steps_left -= (int64_t)steps) >= 0);
}

static bool skip(struct jfr_chunk *chunk, const uint8_t **at, uint64_t size)
{
    if (is_sound(chunk, size <= (size_t)(chunk->index->end - *at)) && spend(chunk, 1))
        *at += size;
    return !chunk->damaged;
}

static uint64_t take_number(struct jfr_chunk *chunk, const uint8_t **at)
{
    uint64_t value = 0;
    for (int shift = 0; skip(chunk, at, 1); shift += 7) {
        uint64_t byte = (*at)[-1];
        if (byte < 0x80 || shift == 56)
            return value | byte << shift;
        value |= (byte & 0x7f) << shift;
    }
    return 0;
}

static void skip_numbers(struct jfr_chunk *chunk, const uint8_t **at, uint64_t count)
{
    for (; count > 0 && !chunk->damaged; count--)
        take_number(chunk, at);
}

static void skip_text(struct jfr_chunk *chunk, const uint8_t **at)
{
    uint64_t encoding = take_number(chunk, at);
    uint64_t length = encoding >= TEXT_CONSTANT ? take_number(chunk, at) : 0;
    if (encoding == TEXT_UTF16)
        skip_numbers(chunk, at, length);
    else if (encoding != TEXT_CONSTANT && is_sound(chunk, encoding <= TEXT_LATIN1))
        skip(chunk, at, length);
}

static void skip_field(struct jfr_chunk *chunk, const struct field *field, const uint8_t **at,
                       int depth);

// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static void skip_value(struct jfr_chunk *chunk, const struct jfr_class *class, const uint8_t **at,
                       int depth)
{
    if (!is_sound(chunk, class && depth < MAX_NESTING) || !class)
        return;
    if (class->is_text)
        skip_text(chunk, at);
    else if (class->width)
        skip(chunk, at, class->width);
    else if (class->fields->len == 0)
        take_number(chunk, at);
    else
        for (guint i = 0; i < class->fields->len && !chunk->damaged; i++)
            skip_field(chunk, &g_array_index(class->fields, struct field, i), at, depth + 1);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void skip_field(struct jfr_chunk *chunk, const struct field *field, const uint8_t **at,
                       int depth)
{
    uint64_t count = field->is_array ? take_number(chunk, at) : 1;
    if (field->pooled)
        skip_numbers(chunk, at, count);
    for (; !field->pooled && count > 0 && !chunk->damaged; count--)
        skip_value(chunk, field->class, at, depth);
}

static struct jfr_value constant_of(const struct jfr_class *class, uint64_t key)
{
    const uint8_t *at = class && class->constants
                            ? g_hash_table_lookup(class->constants, GSIZE_TO_POINTER(key))
                            : NULL;
    return (struct jfr_value){at ? class : NULL, at};
}

/* Characters one at a time, as Java's modified UTF-8 has them. */
static void append_units(struct jfr_chunk *chunk, GString *out, const uint8_t *at, uint64_t length,
                         enum encoding encoding)
{
    for (; length > 0 && !chunk->damaged; length--) {
        if (encoding == TEXT_UTF16)
            g_string_append_unichar(out, (uint16_t)take_number(chunk, &at));
        else if (skip(chunk, &at, 1))
            g_string_append_unichar(out, at[-1]);
    }
}

static const char *text_at(struct jfr_chunk *chunk, const uint8_t *start)
{
    char *text = g_hash_table_lookup(chunk->index->texts, start);
    if (text)
        return text;
    const uint8_t *at = start;
    uint64_t encoding = take_number(chunk, &at);
    if (encoding < TEXT_UTF8)
        return encoding == TEXT_EMPTY ? "" : NULL;
    uint64_t whole = take_number(chunk, &at), length = MIN(whole, MAX_NAME);
    g_autoptr(GString) bytes = g_string_new(NULL);
    if (encoding != TEXT_UTF8)
        append_units(chunk, bytes, at, length, (enum encoding)encoding);
    else if (skip(chunk, &at, length) && spend(chunk, length))
        g_string_append_len(bytes, (const char *)at - length, (gssize)length);
    text = text_from_java(bytes->str, bytes->len);
    g_hash_table_insert(chunk->index->texts, (void *)start, text);
    return text;
}

static const struct field *find_field(struct jfr_chunk *chunk, struct jfr_value *object,
                                      const char *name)
{
    for (guint i = 0; object->class && i < object->class->fields->len && !chunk->damaged; i++) {
        const struct field *field = &g_array_index(object->class->fields, struct field, i);
        if (!name || g_str_equal(field->name, name))
            return field;
        skip_field(chunk, field, &object->at, 0);
    }
    return NULL;
}

struct jfr_value jfr_field(struct jfr_chunk *chunk, struct jfr_value object, const char *name)
{
    const struct field *field = find_field(chunk, &object, name);
    if (!field || field->is_array)
        return (struct jfr_value){0};
    return field->pooled ? constant_of(field->class, take_number(chunk, &object.at))
                         : (struct jfr_value){field->class, object.at};
}

struct jfr_list jfr_array(struct jfr_chunk *chunk, struct jfr_value object, const char *name)
{
    const struct field *field = find_field(chunk, &object, name);
    if (!field || !field->is_array || field->pooled)
        return (struct jfr_list){0};
    uint64_t count = take_number(chunk, &object.at);
    return (struct jfr_list){{field->class, object.at}, count};
}

struct jfr_value jfr_next_item(struct jfr_chunk *chunk, struct jfr_list *list)
{
    struct jfr_value item = list->next;
    skip_value(chunk, item.class, &list->next.at, 0);
    list->left = chunk->damaged ? 0 : list->left - 1;
    return item;
}

int64_t jfr_number(struct jfr_chunk *chunk, struct jfr_value object, const char *name)
{
    struct jfr_value value = jfr_field(chunk, object, name);
    uint64_t number = value.class ? take_number(chunk, &value.at) : 0;
    return value.class && g_str_equal(value.class->name, "int") ? (int32_t)number : (int64_t)number;
}

const char *jfr_text(struct jfr_chunk *chunk, struct jfr_value object, const char *name)
{
    struct jfr_value value = jfr_field(chunk, object, name);
    if (value.class && !value.class->is_text)
        value = jfr_field(chunk, value, NULL);
    const uint8_t *at = value.at;
    if (value.class && value.class->is_text && take_number(chunk, &at) == TEXT_CONSTANT)
        value = constant_of(value.class, take_number(chunk, &at));
    return value.class && value.class->is_text ? text_at(chunk, value.at) : NULL;
}

const char *jfr_type_name(struct jfr_value value)
{
    return value.class ? value.class->name : "";
}

static const char *take_word(struct jfr_chunk *chunk, const uint8_t **at)
{
    uint64_t index = take_number(chunk, at);
    return is_sound(chunk, index < chunk->index->words->len) ? chunk->index->words->pdata[index]
                                                             : "";
}

static struct jfr_class *add_class(struct jfr_chunk *chunk, const char *name, uint64_t id)
{
    if (!is_sound(chunk, !g_hash_table_contains(chunk->index->classes, GSIZE_TO_POINTER(id))))
        return NULL;
    struct jfr_class *class = g_new0(struct jfr_class, 1);
    class->name = name;
    class->fields = g_array_new(FALSE, FALSE, sizeof(struct field));
    class->is_text = g_str_equal(name, "java.lang.String");
    if (g_str_equal(name, "boolean") || g_str_equal(name, "byte"))
        class->width = 1;
    if (g_str_equal(name, "float") || g_str_equal(name, "double"))
        class->width = *name == 'f' ? sizeof(float) : sizeof(double);
    g_hash_table_insert(chunk->index->classes, GSIZE_TO_POINTER(id), class);
    return class;
}

/* The metadata is a tree of elements. Those that matter are classes and the fields in them. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static void read_element(struct jfr_chunk *chunk, const uint8_t **at, struct jfr_class *holder,
                         int depth)
{
    const char *element = take_word(chunk, at);
    bool is_class = g_str_equal(element, "class");
    struct field field = {.name = ""};
    for (uint64_t left = take_number(chunk, at); left > 0 && !chunk->damaged; left--) {
        const char *key = take_word(chunk, at), *value = take_word(chunk, at);
        if (g_str_equal(key, "name"))
            field.name = value;
        if (g_str_equal(key, is_class ? "id" : "class") && strnlen(value, 32) < 32)
            field.type = g_ascii_strtoull(value, NULL, 10);
        field.pooled |= g_str_equal(key, "constantPool") && g_str_equal(value, "true");
        field.is_array |= g_str_equal(key, "dimension") && g_str_equal(value, "1");
    }
    if (holder && g_str_equal(element, "field"))
        g_array_append_val(holder->fields, field);
    struct jfr_class *class = is_class ? add_class(chunk, field.name, field.type) : NULL;
    for (uint64_t left = take_number(chunk, at); left > 0 && is_sound(chunk, depth < MAX_NESTING);
         left--)
        read_element(chunk, at, class, depth + 1);
}

static void link_fields(G_GNUC_UNUSED void *id, void *pointer, void *classes)
{
    const struct jfr_class *class = pointer;
    for (guint i = 0; i < class->fields->len; i++) {
        struct field *field = &g_array_index(class->fields, struct field, i);
        field->class = g_hash_table_lookup(classes, GSIZE_TO_POINTER(field->type));
    }
}

static void read_metadata(struct jfr_chunk *chunk, const uint8_t *at)
{
    take_number(chunk, &at); /* its size */
    is_sound(chunk, take_number(chunk, &at) == JFR_METADATA);
    skip_numbers(chunk, &at, 3); /* its time, duration and id */
    for (uint64_t left = take_number(chunk, &at); left > 0 && !chunk->damaged; left--) {
        g_ptr_array_add(chunk->index->words, (void *)(text_at(chunk, at) ?: ""));
        skip_text(chunk, &at);
    }
    read_element(chunk, &at, NULL, 0);
    g_hash_table_foreach(chunk->index->classes, link_fields, chunk->index->classes);
}

static bool next_record(struct jfr_chunk *chunk, size_t *offset, uint64_t *type, const uint8_t **at)
{
    *offset = MAX(*offset, sizeof(struct jfr_header));
    if (*offset == chunk->size)
        return false;
    *at = chunk->index->start + *offset;
    uint64_t size = take_number(chunk, at);
    *type = take_number(chunk, at);
    if (is_sound(chunk, size > 1 && size <= chunk->size - *offset))
        *offset += size;
    return !chunk->damaged;
}

bool jfr_next_event(struct jfr_chunk *chunk, size_t *offset, struct jfr_value *event)
{
    for (uint64_t type; next_record(chunk, offset, &type, &event->at);) {
        event->class = g_hash_table_lookup(chunk->index->classes, GSIZE_TO_POINTER(type));
        if (type > JFR_CONSTANT_POOLS && event->class)
            return true;
    }
    return false;
}

static void find_pool(struct jfr_chunk *chunk, const uint8_t **at)
{
    struct jfr_class *class =
        g_hash_table_lookup(chunk->index->classes, GSIZE_TO_POINTER(take_number(chunk, at)));
    if (!is_sound(chunk, class != NULL) || !class)
        return;
    class->constants = class->constants ?: table_by_id(NULL);
    for (uint64_t left = take_number(chunk, at); left > 0 && !chunk->damaged; left--) {
        void *key = GSIZE_TO_POINTER(take_number(chunk, at));
        g_hash_table_insert(class->constants, key, (void *)*at);
        skip_value(chunk, class, at, 0);
    }
}

void jfr_chunk_find_constants(struct jfr_chunk *chunk)
{
    const uint8_t *at;
    size_t offset = 0;
    for (uint64_t type; next_record(chunk, &offset, &type, &at);) {
        if (type != JFR_CONSTANT_POOLS)
            continue;
        skip_numbers(chunk, &at, 3); /* its time, duration and distance to the one before */
        skip(chunk, &at, 1);         /* why it was written */
        for (uint64_t left = take_number(chunk, &at); left > 0 && !chunk->damaged; left--)
            find_pool(chunk, &at);
    }
}

static void free_class(void *pointer)
{
    struct jfr_class *class = pointer;
    g_array_unref(class->fields);
    g_clear_pointer(&class->constants, g_hash_table_unref);
    g_free(class);
}

static bool read_header(const void *bytes, size_t size, struct jfr_header *header, GError **error)
{
    if (memcmp(bytes, "FLR", MIN(size, sizeof header->magic)) != 0)
        return fail(error, "it is JFR, but a chunk is followed by something else");
    if (size < sizeof *header)
        return fail(error, "it is cut short: its last JFR chunk has no end");
    memcpy(header, bytes, sizeof *header);
    if (GUINT16_FROM_BE(header->major) != 2)
        return fail(error,
                    "it is JFR of version %u, and jitctl reads version 2: that of OpenJDK 8 "
                    "and later",
                    GUINT16_FROM_BE(header->major));
    uint64_t length = GUINT64_FROM_BE(header->size);
    uint64_t metadata = GUINT64_FROM_BE(header->metadata_offset);
    if (length > size || metadata == 0)
        return fail(error,
                    "it is cut short, or still being written: its last JFR chunk has no end");
    return (metadata >= sizeof *header && metadata < length &&
            GINT64_FROM_BE(header->ticks_per_second) > 0 &&
            GUINT32_FROM_BE(header->flags) & JFR_COMPRESSED_INTEGERS) ||
           fail(error, "it is JFR, but the header of a chunk is damaged");
}

struct jfr_chunk *jfr_chunk_open(const void *bytes, size_t size, GError **error)
{
    struct jfr_header header;
    if (!read_header(bytes, size, &header, error))
        return NULL;
    size = GUINT64_FROM_BE(header.size);
    struct jfr_index index = {
        .start = bytes,
        .end = (const uint8_t *)bytes + size,
        .steps_left = STEPS_A_BYTE * (int64_t)size,
        .classes = table_by_id(free_class),
        .words = g_ptr_array_new(),
        .texts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    struct jfr_chunk *chunk = g_new(struct jfr_chunk, 1);
    *chunk = (struct jfr_chunk){
        .size = size,
        .start = GINT64_FROM_BE(header.start_nanos),
        .duration = GINT64_FROM_BE(header.duration),
        .start_ticks = GINT64_FROM_BE(header.start_ticks),
        .ticks_per_second = GINT64_FROM_BE(header.ticks_per_second),
        .index = g_memdup2(&index, sizeof index),
    };
    read_metadata(chunk, index.start + GUINT64_FROM_BE(header.metadata_offset));
    return chunk;
}

void jfr_chunk_free(struct jfr_chunk *chunk)
{
    if (!chunk)
        return;
    g_hash_table_unref(chunk->index->classes);
    g_hash_table_unref(chunk->index->texts);
    g_ptr_array_unref(chunk->index->words);
    g_free(chunk->index);
    g_free(chunk);
}
