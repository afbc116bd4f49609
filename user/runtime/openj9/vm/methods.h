// SPDX-License-Identifier: MIT
/* Methods and classes. Strings are valid UTF-8, to be freed with g_free; NULL if unreadable. */
#pragma once

#include "runtime/openj9/openj9.h"

/* What a method's class file says of it. */
struct j9_method {
    taddr bytecodes;
    uint32_t length;
    uint32_t modifiers;
    uint32_t local_slots; /* that an interpreted frame has above its linkage */
    bool is_native;
};

bool j9_method_read(const struct openj9 *vm, struct memory *memory, taddr address,
                    struct j9_method *method);

/* The source line of a bytecode index, or 0. */
int j9_method_line(struct memory *memory, const struct j9_method *method, uint32_t bci);

/* Hashes of a method's own name, and of the name that it calls at `bci`. That name is empty
 * where there is no call. 0 if it is unknown. */
guint j9_name_hash(const struct openj9 *vm, struct memory *memory, taddr method);
guint j9_called_hash(const struct openj9 *vm, struct memory *memory, taddr address, int32_t bci);

/* Where calls of the method enter compiled code, or 0. */
taddr j9_method_entry(const struct openj9 *vm, struct memory *memory, taddr method);

/* Whether the VM has stopped counting its calls for good, and will only interpret it. */
bool j9_method_is_barred(const struct openj9 *vm, struct memory *memory, taddr method);

char *j9_method_file(const struct openj9 *vm, struct memory *memory, taddr method);
char *j9_class_name(const struct openj9 *vm, struct memory *memory, taddr class);

char *openj9_method_name(const struct runtime *runtime, struct memory *memory, taddr method);
char *openj9_method_signature(const struct runtime *runtime, struct memory *memory, taddr method);
GArray *openj9_methods(const struct runtime *runtime, struct memory *memory);

/* The index that the class file has for the bytecode at `bci`, or -1 if there is none. */
int32_t j9_method_bci(struct memory *memory, const struct j9_method *method, int32_t bci);
