// SPDX-License-Identifier: MIT
/* Classes and methods. Strings are valid UTF-8, NULL if unreadable, and to be freed with g_free. */
#pragma once

#include "runtime/hotspot/hotspot.h"

char *symbol_text(const struct hotspot *vm, struct memory *memory, taddr symbol);

/* The text of the Symbol at `index` in a ConstantPool. */
char *pool_text(const struct hotspot *vm, struct memory *memory, taddr pool, uint64_t index);

/* A Klass's name, with dots: "java.util.HashMap". */
char *klass_name(const struct hotspot *vm, struct memory *memory, taddr klass);

/* A Method's ConstantPool and InstanceKlass, or 0. */
taddr method_pool(const struct hotspot *vm, struct memory *memory, taddr method);
taddr method_holder(const struct hotspot *vm, struct memory *memory, taddr method);

/* These implement runtime.h. */
char *hotspot_method_name(const struct runtime *runtime, struct memory *memory, taddr method);
char *hotspot_method_signature(const struct runtime *runtime, struct memory *memory, taddr method);
