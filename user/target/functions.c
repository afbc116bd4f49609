// SPDX-License-Identifier: MIT
#include "target/functions.h"

#include <elf.h>

enum {
    MAX_SEGMENTS = 256,
    /* Version 1, with 32-bit offsets throughout: the only form that linkers write. */
    INDEX_FORM = 0x011b033b,
    INDEX_COUNT = 8,
    INDEX_ENTRIES = 12,
    ENTRY_SIZE = 8,
    DESCRIPTION_LENGTH = 12,
};

bool functions_open(struct functions *functions, struct memory *memory, taddr base)
{
    Elf64_Ehdr header;
    *functions = (struct functions){0};
    if (!memory_read(memory, base, &header, sizeof header))
        return false;
    for (unsigned i = 0; i < MIN(header.e_phnum, MAX_SEGMENTS); i++) {
        Elf64_Phdr segment;
        if (memory_read(memory, base + header.e_phoff + i * sizeof segment, &segment,
                        sizeof segment) &&
            segment.p_type == PT_GNU_EH_FRAME)
            functions->index = base + segment.p_vaddr;
    }
    if (g_ntohl(memory_u32(memory, functions->index)) == INDEX_FORM)
        functions->count = memory_u32(memory, functions->index + INDEX_COUNT);
    return functions->count > 0;
}

/* Each entry has two: the function's start, and its description. */
static taddr entry_address(const struct functions *functions, struct memory *memory, taddr entry,
                           taddr which)
{
    taddr at = functions->index + INDEX_ENTRIES + entry * ENTRY_SIZE + which * sizeof(int32_t);
    return functions->index + (taddr)(int64_t)memory_i32(memory, at);
}

struct function functions_find(const struct functions *functions, struct memory *memory, taddr pc)
{
    uint32_t low = 0, high = functions->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (entry_address(functions, memory, middle, 0) <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return (struct function){0};
    taddr start = entry_address(functions, memory, low - 1, 0);
    taddr description = entry_address(functions, memory, low - 1, 1);
    uint32_t size = memory_u32(memory, description + DESCRIPTION_LENGTH);
    return pc - start < size ? (struct function){start, size} : (struct function){0};
}
