// SPDX-License-Identifier: MIT
/* Objects in the Java heap. The collector may move one during a read, so check what comes back. */
#pragma once

#include "runtime/hotspot/vm/zgc.h"

/* How this VM lays out references, arrays and strings. */
struct object_layout {
    const struct hotspot *vm;
    bool narrow;   /* references in objects have 32 bits */
    bool forwards; /* Shenandoah: the header of an object that has moved says where to */
    struct zgc zgc;
    taddr narrow_base;
    unsigned narrow_shift;
    bool narrow_klasses, compact_headers;
    taddr klass_base, string_klass;
    unsigned klass_shift;
    uint32_t array_length, array_data;
    uint32_t string_value, string_coder; /* JDK 8 has no coder */
};

/* False until the VM has loaded java.lang.String. */
bool object_layout_read(struct object_layout *layout, const struct hotspot *vm,
                        struct memory *memory);

/* The Klass of a class that the VM always loads, by its name there: "Thread". 0 if not yet. */
taddr well_known_klass(const struct hotspot *vm, struct memory *memory, const char *name);

/* The same for one that the tables do not name, by its name in Java. Slow. */
taddr preloaded_klass(const struct hotspot *vm, struct memory *memory, const char *name);

/* The offset of a field that the Klass itself declares, or 0. From JDK 21 that takes in those that
 * the VM adds. */
uint32_t klass_field_offset(const struct hotspot *vm, struct memory *memory, taddr klass,
                            const char *name);

/* The object that a field of an object, or a full-width slot outside the heap, refers to. */
taddr object_field(const struct object_layout *layout, struct memory *memory, taddr field);
taddr object_root(const struct object_layout *layout, struct memory *memory, taddr slot);

taddr object_klass(const struct object_layout *layout, struct memory *memory, taddr object);
taddr header_klass(const struct object_layout *layout, const uint8_t *header); /* from a copy */

/* The java.lang.Class of a Klass, which holds its static fields. */
taddr klass_mirror(const struct object_layout *layout, struct memory *memory, taddr klass);

/* A String's first `limit` characters as valid UTF-8, or NULL if no String is there. Free it with
 * g_free. */
char *object_string(const struct object_layout *layout, struct memory *memory, taddr string,
                    size_t limit);
