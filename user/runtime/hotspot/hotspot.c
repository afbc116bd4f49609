// SPDX-License-Identifier: MIT
#include "runtime/hotspot/hotspot.h"

#include <stdlib.h>

int hotspot_release(const struct hotspot *vm)
{
    const char *version = vm->runtime.version;
    return (int)strtol(version + (g_str_has_prefix(version, "1.") ? 2 : 0), NULL, 10);
}

int64_t hotspot_flag(const struct hotspot *vm, struct memory *memory, const char *name, size_t size,
                     int64_t otherwise)
{
    taddr address = GPOINTER_TO_SIZE(g_hash_table_lookup(vm->flags, name));
    bool is_wide = size > 1 && !g_hash_table_contains(vm->int_flags, GSIZE_TO_POINTER(address));
    struct field field = {
        .exists = true, .size = is_wide ? sizeof(int64_t) : (uint8_t)size, .is_signed = true};
    return address ? field_int(memory, address, field_low(field, (uint8_t)size)) : otherwise;
}
