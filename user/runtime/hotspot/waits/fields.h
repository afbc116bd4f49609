// SPDX-License-Identifier: MIT
/*
 * The few fields of the class library that say who waits for whom. Each is read only from an object
 * of a class that has it, so a reference that the collector has made stale reads as null.
 */
#pragma once

#include "runtime/hotspot/vm/objects.h"

enum java_field {
    F_NAME,
    F_ID,
    F_VM_THREAD,
    F_BLOCKER,
    F_HOLDER,
    F_STATUS,
    F_DAEMON,
    F_PRIORITY,
    F_CARRIER,
    F_VIRTUAL_STATE,
    F_CONTINUATION,
    F_OWNER,
    F_FIRST_READER,
    F_QUEUE_TAIL,
    F_CONDITION_LOCK,
    F_NODE_PREVIOUS,
    F_NODE_THREAD,
    F_NODE_MODE,
    F_CHUNK,
    F_SCOPES,
    F_OUTER_SCOPE,
    F_FLOCK,
    F_MEMBERS,
    F_REFERENT,
    F_SET_MAP,
    F_MAP_TABLE,
    F_MAP_NEXT_TABLE,
    F_BIN_FIRST,
    F_ENTRY_KEY,
    F_ENTRY_NEXT,
    FIELD_COUNT
};

struct java_class {
    taddr klass, symbol;
    char *name;
    bool is_permanent;             /* the class library's own, and so never unloaded */
    bool is_lock;                  /* even while nobody owns it */
    uint32_t offsets[FIELD_COUNT]; /* 0 for those that it lacks */
};

struct heap_reader {
    const struct object_layout *layout;
    struct memory *memory; /* may be changed between calls */
    struct field super;
    taddr object_klass;
    GHashTable *classes;
    GPtrArray *all_classes; /* with those that were unloaded */
};

void heap_reader_init(struct heap_reader *heap, const struct object_layout *layout,
                      struct memory *memory);
void heap_reader_clear(struct heap_reader *heap);

/* Bounds what it remembers. The classes that it has given hold until this is called. */
void heap_reader_trim(struct heap_reader *heap);

/* NULL if there is no Klass, or no object, at that address. */
const struct java_class *class_at(struct heap_reader *heap, taddr klass);
const struct java_class *class_of(struct heap_reader *heap, taddr object);

/* 0 if the object has no such field. */
taddr field_address(struct heap_reader *heap, taddr object, enum java_field field);
taddr read_reference(struct heap_reader *heap, taddr object, enum java_field field);
uint64_t read_number(struct heap_reader *heap, taddr object, enum java_field field, size_t size);
