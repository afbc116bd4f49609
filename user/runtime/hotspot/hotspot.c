// SPDX-License-Identifier: MIT
#include "runtime/hotspot/hotspot.h"

int64_t hotspot_flag(const struct hotspot *vm, struct memory *memory, const char *name, size_t size,
                     int64_t otherwise)
{
    taddr address = GPOINTER_TO_SIZE(g_hash_table_lookup(vm->flags, name));
    struct field field = {.exists = true, .size = (uint8_t)size, .is_signed = true};
    return address ? field_int(memory, address, field) : otherwise;
}
