// SPDX-License-Identifier: MIT
/*
 * One chunk of a JFR file, read by the types that it declares itself. Values are decoded only when
 * they are asked for. A function that meets damage notes it in the chunk and returns nothing.
 */
#pragma once

#include "base/clock.h"

struct jfr_class;

/* `class` is NULL if there is none: for a null reference, or a field that the type lacks. */
struct jfr_value {
    const struct jfr_class *class;
    const uint8_t *at;
};

/* The events of a chunk, or the items of an array. */
struct jfr_list {
    struct jfr_value next;
    uint64_t left;
};

typedef struct jfr_chunk {
    size_t size;
    nanos start, duration; /* the start is since the epoch */
    int64_t start_ticks, ticks_per_second;
    bool damaged;
    struct jfr_index *index;
} JfrChunk;

/* The chunk at the start of `bytes`, which must outlive it. */
struct jfr_chunk *jfr_chunk_open(const void *bytes, size_t size, GError **error);
void jfr_chunk_free(struct jfr_chunk *chunk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JfrChunk, jfr_chunk_free)

/* Until this is called, references lead nowhere. */
void jfr_chunk_find_constants(struct jfr_chunk *chunk);

/* `*offset` starts at 0. False at the end. */
bool jfr_next_event(struct jfr_chunk *chunk, size_t *offset, struct jfr_value *event);

const char *jfr_type_name(struct jfr_value value);

struct jfr_value jfr_field(struct jfr_chunk *chunk, struct jfr_value object, const char *name);
struct jfr_list jfr_array(struct jfr_chunk *chunk, struct jfr_value object, const char *name);
struct jfr_value jfr_next_item(struct jfr_chunk *chunk, struct jfr_list *list);

/* Of a field. A type with one field, such as a symbol, stands for its text. The text is NULL if
 * there is none, and lasts as long as the chunk. */
int64_t jfr_number(struct jfr_chunk *chunk, struct jfr_value object, const char *name);
const char *jfr_text(struct jfr_chunk *chunk, struct jfr_value object, const char *name);
