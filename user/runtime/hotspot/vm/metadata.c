// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/metadata.h"

#include "base/text.h"

char *symbol_text(const struct hotspot *vm, struct memory *memory, taddr symbol)
{
    size_t length = (uint16_t)field_int(memory, symbol, vm->layout.symbol_length);
    if (length == 0)
        return NULL;
    g_autofree void *bytes = memory_copy(memory, symbol + vm->layout.symbol_body.offset, length);
    return bytes ? text_from_java(bytes, length) : NULL;
}

char *pool_text(const struct hotspot *vm, struct memory *memory, taddr pool, uint64_t index)
{
    if (index == 0 || (int64_t)index >= field_int(memory, pool, vm->layout.pool_length))
        return NULL;
    taddr slot = pool + vm->layout.pool_size + index * sizeof(taddr);
    /* JDK 8 tags the low bit of some entries. */
    return symbol_text(vm, memory, memory_pointer(memory, slot) & ~(taddr)1);
}

char *klass_name(const struct hotspot *vm, struct memory *memory, taddr klass)
{
    char *name = symbol_text(vm, memory, field_pointer(memory, klass, vm->layout.klass_name));
    return name ? g_strdelimit(name, "/", '.') : NULL;
}

taddr method_pool(const struct hotspot *vm, struct memory *memory, taddr method)
{
    taddr constant_part = field_pointer(memory, method, vm->layout.method_const);
    return field_pointer(memory, constant_part, vm->layout.const_pool);
}

taddr method_holder(const struct hotspot *vm, struct memory *memory, taddr method)
{
    return field_pointer(memory, method_pool(vm, memory, method), vm->layout.pool_holder);
}

/* The text whose pool index is in a field of the method's ConstMethod. */
static char *method_text(const struct hotspot *vm, struct memory *memory, taddr method,
                         struct field index)
{
    taddr constant_part = field_pointer(memory, method, vm->layout.method_const);
    return pool_text(vm, memory, field_pointer(memory, constant_part, vm->layout.const_pool),
                     (uint64_t)field_int(memory, constant_part, index));
}

char *hotspot_method_name(const struct runtime *runtime, struct memory *memory, taddr method)
{
    const struct hotspot *vm = hotspot_of(runtime);
    g_autofree char *holder = klass_name(vm, memory, method_holder(vm, memory, method));
    g_autofree char *name = method_text(vm, memory, method, vm->layout.const_name);
    return holder && name ? g_strconcat(holder, ".", name, NULL) : NULL;
}

char *hotspot_method_signature(const struct runtime *runtime, struct memory *memory, taddr method)
{
    const struct hotspot *vm = hotspot_of(runtime);
    return method_text(vm, memory, method, vm->layout.const_signature);
}
