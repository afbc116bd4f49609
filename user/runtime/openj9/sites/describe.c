// SPDX-License-Identifier: MIT
/*
 * A body's code, its ways in, its profile, and the bytes that the VM may yet rewrite.
 *
 * The VM keeps no relocations, so these rules stand in for them. It rewrites 8 bytes when it
 * resolves a field or drops a barrier, so no edit lies within 8 bytes of the start of such an
 * instruction. When an assumption about classes fails, it writes a jump over a guard. No edit skips
 * a guard or lies under a part of one. A block site may start exactly at one: the jump then
 * replaces it for good.
 */
#include "runtime/openj9/sites/describe.h"

#include "runtime/openj9/vm/bodies.h"
#include "runtime/openj9/vm/jprofile.h"

enum {
    /* In the count of handlers. */
    HANDLERS_WIDE = 0x8000,
    HANDLERS_HAVE_BCI = 0x4000,

    /* What a body assumes of classes is kept in a ring. Each assumption may name one location in
     * the code, with where a jump from there will lead, or a list of such pairs. */
    ASSUMPTION_NEXT = 16,
    ASSUMPTION_LOCATION = 32,
    ASSUMPTION_DEAD = 1,
    LIST_COUNT = 8,
    LIST_ROOM = 16,
    LIST_PAIRS = 24,
    MAX_ASSUMPTIONS = 1 << 16,

    JUMP_SIZE = 5,
    NEAR = 126, /* the VM writes a short jump for this far, either way */
};

static bool mark(struct code *code, taddr address, enum mark_kind kind, unsigned size)
{
    uint64_t offset = address - code->address;
    for (uint64_t at = offset; offset < code->size && at < MIN(offset + size, code->size); at++) {
        struct mark mark = {(uint32_t)at, kind};
        g_array_append_val(code->marks, mark);
    }
    return offset < code->size;
}

static void mark_handlers(const struct openj9 *vm, struct memory *memory, const struct body *body,
                          struct code *code)
{
    uint16_t word = memory_u16(memory, body->address + vm->layout.body.handlers);
    size_t width = word & HANDLERS_WIDE ? sizeof(uint32_t) : sizeof(uint16_t);
    size_t stride = 4 * width + (word & HANDLERS_WIDE ? sizeof(taddr) : 0) +
                    (word & HANDLERS_HAVE_BCI ? sizeof(uint32_t) : 0);
    taddr at = body->address + vm->layout.body.size + 2 * width;
    for (unsigned left = word & (HANDLERS_HAVE_BCI - 1); left > 0; left--, at += stride)
        mark(code, body->code + memory_uint(memory, at, width), MARK_ENTRY, 1);
}

/* A guard takes no room until it fails: its jump then goes over whatever instructions are there.
 * Any other location is a constant of 4 or 8 bytes, within one instruction or in data. */
static bool mark_pair(struct memory *memory, taddr pair, struct code *code)
{
    taddr location = memory_pointer(memory, pair);
    if (location - code->address >= code->size)
        return false;
    taddr target = memory_pointer(memory, pair + sizeof(taddr));
    if (!mark(code, target, MARK_ENTRY, 1))
        return mark(code, location, MARK_RELOCATED, JUMP_SIZE);
    return mark(code, location,
                target - location + NEAR <= 2UL * NEAR ? MARK_NEAR_GUARD : MARK_GUARD, 1);
}

static bool mark_assumptions(const struct openj9 *vm, struct memory *memory,
                             const struct body *body, struct code *code)
{
    taddr first = memory_pointer(memory, body->address + vm->layout.body.assumptions), at = first;
    for (uint64_t seen = 0; at && seen < MAX_ASSUMPTIONS; seen++) {
        if (!j9_within(vm->jit_library, memory_pointer(memory, at)))
            return false;
        if (!mark_pair(memory, at + ASSUMPTION_LOCATION, code)) {
            taddr list = memory_pointer(memory, at + ASSUMPTION_LOCATION);
            taddr pair = memory_pointer(memory, list + LIST_PAIRS);
            uint64_t count = memory_u64(memory, list + LIST_COUNT);
            bool is_list = count <= memory_u64(memory, list + LIST_ROOM) && count < MAX_ASSUMPTIONS;
            for (; is_list && count > 0; count--, seen++, pair += 2 * sizeof(taddr))
                mark_pair(memory, pair, code);
        }
        at = memory_pointer(memory, at + ASSUMPTION_NEXT) & ~(taddr)ASSUMPTION_DEAD;
        if (at == first)
            return true;
    }
    return !first;
}

static void add_area(struct code *code, enum site_kind kind, taddr start, taddr end)
{
    struct profile_area area = {start, start, end, kind};
    g_array_append_val(code->areas, area);
}

static bool add_areas(const struct openj9 *vm, struct memory *memory, const struct body *body,
                      struct code *code)
{
    struct jprofile profile;
    g_autoptr(GArray) tables =
        jprofile_read(vm, memory, body, &profile) ? jprofile_tables(vm, memory, &profile) : NULL;
    if (!tables)
        return false;
    add_area(code, SITE_BLOCK, profile.counters,
             profile.counters + profile.block_count * sizeof(uint32_t));
    add_area(code, SITE_GATE, vm->jit_library.start, vm->jit_library.end);
    for (guint i = 0; i < tables->len; i++) {
        const struct value_table *table = &g_array_index(tables, struct value_table, i);
        add_area(code, SITE_VALUE, table->address, table->end);
    }
    return true;
}

static bool has_header(const struct openj9 *vm, struct memory *memory, const struct body *body)
{
    enum {
        HEADER_SIZE = 16,
        HEADER_NAME = 4,
        HEADER_BODY = 8
    };
    taddr header = memory_pointer(memory, body->address + vm->layout.body.allocation) - HEADER_SIZE;
    char name[4];
    return memory_read(memory, header + HEADER_NAME, name, sizeof name) &&
           memcmp(name, "JITW", sizeof name) == 0 &&
           memory_pointer(memory, header + HEADER_BODY) == body->address;
}

bool openj9_describe(const struct runtime *runtime, struct memory *memory, const struct body *body,
                     struct code *code)
{
    const struct openj9 *vm = openj9_of(runtime);
    g_autoptr(MemoryCache) cache = memory_cache_new(memory, 32);
    *code = (struct code){
        .address = body->code,
        .size = body->code_size,
        .bytes = body->code_size <= MAX_BODY_SIZE ? memory_copy(memory, body->code, body->code_size)
                                                  : NULL,
        .marks = g_array_new(FALSE, FALSE, sizeof(struct mark)),
        .areas = g_array_new(FALSE, FALSE, sizeof(struct profile_area)),
        .memory = memory,
    };
    /* A body that is split has code and stubs elsewhere, which would go unseen. */
    if (!code->bytes || memory_pointer(cache, body->address + vm->layout.body.cold_start) ||
        jprofile_kind(vm, cache, body) != JPROFILE_LASTING || !has_header(vm, cache, body) ||
        !add_areas(vm, cache, body, code) || !mark_assumptions(vm, cache, body, code))
        return false;
    mark(code, body->code, MARK_ENTRY, 1);
    mark_handlers(vm, cache, body, code);

    /* The VM turns the entry for compiled callers into a jump or call when it replaces the body. */
    uint16_t entry = memory_u16(cache, body->code - sizeof entry);
    mark(code, body->code + entry, MARK_RELOCATED, JUMP_SIZE);

    g_autofree uint8_t *again = memory_copy(memory, body->code, body->code_size);
    return again && memcmp(again, code->bytes, code->size) == 0 &&
           openj9_body_state(runtime, memory, body) != BODY_GONE;
}
