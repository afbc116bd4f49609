// SPDX-License-Identifier: MIT
#include "runtime/openj9/vm/jprofile.h"

#include "runtime/inspect.h"

enum {
    BEFORE_CODE_INFO = 12,

    INFO_METHOD = 8,
    INFO_FLAGS = 40,
    INFO_LEVEL = 44,
    INFO_PROFILE = 48,

    PROFILE_CALLS = 8,
    PROFILE_BLOCKS = 24,
    PROFILE_VALUES = 32,

    BLOCKS_CALLS = 0,
    BLOCKS_COUNT = 8,
    BLOCKS_POSITIONS = 16,
    BLOCKS_COUNTERS = 24,
    BLOCKS_DERIVATIONS = 32,
    BLOCKS_ENTRY = 40,

    SET_CHUNKS = 0,
    SET_CHUNK_COUNT = 20,

    VALUES_TABLES = 16,
    VALUES_CALLS = 24,

    TABLE_NEXT = 8,
    TABLE_POSITION = 16,
    TABLE_OTHER = 20,
    TABLE_SHAPE = 22,
    TABLE_KIND = 23,
    TABLE_KEYS = 32,
};

enum {
    IS_PASSING = 0x10,
    USES_JPROFILING = 0x4000,
    TABLE_FULL = 0x8,
    TABLE_BITS = 2,
    MAX_BLOCKS = 1 << 16,
    MAX_TABLES = 1 << 14,
    MAX_TERMS = 1024,
};

enum table_kind {
    OF_INTS,
    OF_LONGS,
    OF_ADDRESSES,
    OF_DECIMALS
};

static taddr info_of(const struct openj9 *vm, struct memory *memory, const struct body *body)
{
    return memory_pointer(memory, body->address + vm->layout.body.info);
}

enum jprofile_kind jprofile_kind(const struct openj9 *vm, struct memory *memory,
                                 const struct body *body)
{
    taddr info = info_of(vm, memory, body);
    if (!info)
        return JPROFILE_NONE;
    if (memory_pointer(memory, memory_pointer(memory, info + INFO_METHOD)) != body->method ||
        memory_u8(memory, info + INFO_LEVEL) !=
            memory_u32(memory, body->address + vm->layout.body.level))
        return JPROFILE_UNKNOWN;
    uint16_t flags = memory_u16(memory, info + INFO_FLAGS);
    if (!(flags & USES_JPROFILING))
        return JPROFILE_NONE;
    return flags & IS_PASSING ? JPROFILE_PASSING : JPROFILE_LASTING;
}

bool jprofile_read(const struct openj9 *vm, struct memory *memory, const struct body *body,
                   struct jprofile *profile)
{
    enum jprofile_kind kind = jprofile_kind(vm, memory, body);
    taddr info = info_of(vm, memory, body);
    if ((kind != JPROFILE_LASTING && kind != JPROFILE_PASSING) ||
        memory_pointer(memory, body->code - BEFORE_CODE_INFO) != info)
        return false;

    taddr whole = memory_pointer(memory, info + INFO_PROFILE);
    taddr calls = memory_pointer(memory, whole + PROFILE_CALLS);
    taddr blocks = memory_pointer(memory, whole + PROFILE_BLOCKS);
    taddr values = memory_pointer(memory, whole + PROFILE_VALUES);
    *profile = (struct jprofile){
        .block_count = memory_u32(memory, blocks + BLOCKS_COUNT),
        .entry_block = memory_i32(memory, blocks + BLOCKS_ENTRY),
        .counters = memory_pointer(memory, blocks + BLOCKS_COUNTERS),
        .positions = memory_pointer(memory, blocks + BLOCKS_POSITIONS),
        .derivations = memory_pointer(memory, blocks + BLOCKS_DERIVATIONS),
        .first_table = values ? memory_pointer(memory, values + VALUES_TABLES) : 0,
    };
    return calls && memory_pointer(memory, blocks + BLOCKS_CALLS) == calls &&
           (!values || memory_pointer(memory, values + VALUES_CALLS) == calls) &&
           profile->block_count <= MAX_BLOCKS &&
           (uint32_t)profile->entry_block < profile->block_count && profile->counters &&
           profile->derivations;
}

struct sum {
    GArray *terms;
    bool subtracted;
    uint32_t value; /* wraps as the counters do */
    unsigned count;
};

static bool add_term(struct memory *memory, const struct jprofile *profile, uint64_t block,
                     struct sum *sum)
{
    taddr word = profile->counters + block * sizeof(uint32_t);
    struct term term = {{memory_u32(memory, word), word}, sum->subtracted};
    g_array_append_val(sum->terms, term);
    sum->value += (uint32_t)term.count.value;
    return block < profile->block_count && ++sum->count <= MAX_TERMS;
}

/* `set` is one block's number, tagged, or points to a bit set whose first bit is the highest. */
static bool add_up(struct memory *memory, const struct jprofile *profile, taddr set,
                   struct sum *sum)
{
    enum {
        CHUNK_BITS = 64
    };
    if (set & 1)
        return add_term(memory, profile, set >> 1, sum);
    taddr chunks = memory_pointer(memory, set + SET_CHUNKS);
    uint32_t count = set ? memory_u32(memory, set + SET_CHUNK_COUNT) : 0;
    for (uint64_t i = 0; i < MIN(count, profile->block_count / CHUNK_BITS + 1); i++) {
        uint64_t bits = memory_u64(memory, chunks + i * sizeof bits);
        for (; bits; bits &= bits - 1) {
            uint64_t block = (i + 1) * CHUNK_BITS - 1 - (unsigned)__builtin_ctzll(bits);
            if (!add_term(memory, profile, block, sum))
                return false;
        }
    }
    return true;
}

bool jprofile_block(struct memory *memory, const struct jprofile *profile, uint32_t block,
                    struct block_count *count, GArray *terms)
{
    taddr pair = profile->derivations + 2 * sizeof(taddr) * block;
    struct sum added = {.terms = terms}, subtracted = {.terms = terms, .subtracted = true};
    if (!add_up(memory, profile, memory_pointer(memory, pair), &added) || !added.count ||
        !add_up(memory, profile, memory_pointer(memory, pair + sizeof(taddr)), &subtracted))
        return false;
    /* Threads lose one another's increments, so a difference can come out below zero. */
    uint32_t difference = added.value - subtracted.value;
    *count = (struct block_count){
        .position =
            j9_position_of(memory_u32(memory, profile->positions + block * sizeof(uint32_t))),
        .value = subtracted.count && (int32_t)difference < 0 ? 0 : difference,
    };
    return true;
}

static bool read_table(const struct openj9 *vm, struct memory *memory, taddr address,
                       struct value_table *table)
{
    uint8_t shape = memory_u8(memory, address + TABLE_SHAPE);
    unsigned kind = memory_u8(memory, address + TABLE_KIND) >> 4;
    int16_t other = (int16_t)memory_u16(memory, address + TABLE_OTHER);
    size_t key_size = kind == OF_INTS ? sizeof(uint32_t) : sizeof(uint64_t);
    taddr counters = address + TABLE_KEYS + VALUE_SLOTS * key_size;
    *table = (struct value_table){
        .address = address,
        .counters = counters,
        .end = counters + sizeof table->counts,
        .position = j9_position_of(memory_u32(memory, address + TABLE_POSITION)),
        .of_classes = kind == OF_ADDRESSES,
        .full = shape & TABLE_FULL,
        .other = (unsigned)(other < 0 ? ~other : other),
    };
    for (size_t i = 0; i < VALUE_SLOTS; i++)
        table->keys[i] = memory_uint(memory, address + TABLE_KEYS + i * key_size, key_size);
    return j9_within(vm->jit_library, memory_pointer(memory, address)) &&
           shape >> 4 == TABLE_BITS && kind <= OF_DECIMALS && table->other < VALUE_SLOTS &&
           memory_read(memory, counters, table->counts, sizeof table->counts);
}

GArray *jprofile_tables(const struct openj9 *vm, struct memory *memory,
                        const struct jprofile *profile)
{
    g_autoptr(GArray) tables = g_array_new(FALSE, FALSE, sizeof(struct value_table));
    for (taddr at = profile->first_table; at; at = memory_pointer(memory, at + TABLE_NEXT)) {
        struct value_table table;
        if (tables->len == MAX_TABLES || !read_table(vm, memory, at, &table))
            return NULL;
        g_array_append_val(tables, table);
    }
    return g_steal_pointer(&tables);
}
