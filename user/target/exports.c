// SPDX-License-Identifier: MIT
#include "target/exports.h"

#include <elf.h>
#include <libelf.h>
#include <link.h>

enum {
    MAX_SEGMENTS = 256,
    MAX_DYNAMIC_ENTRIES = 1024,
    MAX_CHAIN = 4096
};

/* Sets the bias, and returns the address of the dynamic section or 0. */
static taddr read_segments(struct exports *exports, struct memory *memory, taddr base)
{
    Elf64_Ehdr header;
    if (!memory_read(memory, base, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return 0;

    taddr dynamic = 0;
    for (unsigned i = 0; i < MIN(header.e_phnum, MAX_SEGMENTS); i++) {
        Elf64_Phdr segment;
        if (!memory_read(memory, base + header.e_phoff + i * sizeof segment, &segment,
                         sizeof segment))
            return 0;
        if (segment.p_type == PT_LOAD && segment.p_offset == 0)
            exports->bias = base - segment.p_vaddr;
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment.p_vaddr;
    }
    return dynamic ? exports->bias + dynamic : 0;
}

bool exports_open(struct exports *exports, struct memory *memory, taddr base)
{
    *exports = (struct exports){0};
    taddr dynamic = read_segments(exports, memory, base);
    for (unsigned i = 0; dynamic && i < MAX_DYNAMIC_ENTRIES; i++) {
        Elf64_Dyn entry;
        if (!memory_read(memory, dynamic + i * sizeof entry, &entry, sizeof entry) ||
            entry.d_tag == DT_NULL)
            break;
        /* glibc's loader relocates these in place, and musl's does not. */
        taddr address = entry.d_un.d_ptr + (entry.d_un.d_ptr < base ? exports->bias : 0);
        if (entry.d_tag == DT_SYMTAB)
            exports->symbols = address;
        else if (entry.d_tag == DT_STRTAB)
            exports->strings = address;
        else if (entry.d_tag == DT_GNU_HASH)
            exports->gnu_hash = address;
        else if (entry.d_tag == DT_HASH)
            exports->sysv_hash = address;
    }
    return exports->symbols && exports->strings && (exports->gnu_hash || exports->sysv_hash);
}

static taddr symbol_if_named(const struct exports *exports, struct memory *memory, uint64_t index,
                             const char *name)
{
    Elf64_Sym symbol;
    if (!memory_read(memory, exports->symbols + index * sizeof symbol, &symbol, sizeof symbol) ||
        symbol.st_shndx == SHN_UNDEF)
        return 0;
    g_autofree char *found =
        memory_string(memory, exports->strings + symbol.st_name, strlen(name) + 1);
    return g_strcmp0(found, name) == 0 ? exports->bias + symbol.st_value : 0;
}

static taddr find_by_gnu_hash(const struct exports *exports, struct memory *memory,
                              const char *name)
{
    struct {
        uint32_t buckets, first_symbol, bloom_words, bloom_shift;
    } table;
    if (!memory_read(memory, exports->gnu_hash, &table, sizeof table) || table.buckets == 0)
        return 0;

    taddr buckets = exports->gnu_hash + sizeof table + table.bloom_words * UINT64_C(8);
    taddr chain = buckets + table.buckets * UINT64_C(4);
    uint64_t index =
        memory_u32(memory, buckets + (uint32_t)elf_gnu_hash(name) % table.buckets * 4UL);
    for (unsigned step = 0; index >= table.first_symbol && step < MAX_CHAIN; step++, index++) {
        taddr address = symbol_if_named(exports, memory, index, name);
        bool last = memory_u32(memory, chain + (index - table.first_symbol) * 4) & 1;
        if (address || last)
            return address;
    }
    return 0;
}

/* The table's words have 32 bits, except on s390x. */
static uint64_t sysv_word(const struct exports *exports, struct memory *memory, uint64_t index)
{
    return memory_uint(memory, exports->sysv_hash + index * sizeof(Elf_Symndx), sizeof(Elf_Symndx));
}

/* Two counts, the buckets, and the chains. */
static taddr find_by_sysv_hash(const struct exports *exports, struct memory *memory,
                               const char *name)
{
    uint64_t count = sysv_word(exports, memory, 0);
    uint64_t index = count ? sysv_word(exports, memory, 2 + elf_hash(name) % count) : 0;
    for (unsigned step = 0; index && step < MAX_CHAIN; step++) {
        taddr address = symbol_if_named(exports, memory, index, name);
        if (address)
            return address;
        index = sysv_word(exports, memory, 2 + count + index);
    }
    return 0;
}

taddr exports_find(const struct exports *exports, struct memory *memory, const char *name)
{
    return exports->gnu_hash ? find_by_gnu_hash(exports, memory, name)
                             : find_by_sysv_hash(exports, memory, name);
}
