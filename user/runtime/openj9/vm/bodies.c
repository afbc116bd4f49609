// SPDX-License-Identifier: MIT
/*
 * Each code cache has a table, and the tables form a search tree. A table has a bucket for every
 * 512 bytes of code, with a pointer to a body or to an array of such pointers. The last is tagged.
 */
#include "runtime/openj9/vm/bodies.h"

#include "isa/site.h"
#include "runtime/openj9/vm/jprofile.h"
#include "runtime/openj9/vm/methods.h"

enum {
    BUCKET_SHIFT = 9,
    LAST_IN_BUCKET = 1,
    MAX_IN_BUCKET = 64,
    MAX_TREE_DEPTH = 32,
    MAX_TABLES = 4096,
    MAX_BUCKETS = 1 << 23, /* of all the tables */
};

enum {
    RECLAIMED = 0x4, /* flags of a body */
    UNFINISHED = 0x8,
    RECOMPILED = 0x40, /* in the word before its code */
};

struct table {
    taddr buckets, start, end;
};

/* The VM's levels are noOpt, cold, warm, hot, veryHot and scorching. */
static uint8_t tier_of(uint32_t level)
{
    return (uint8_t)CLAMP(level, 1, TIER_TOP);
}

/* The VM does not number its bodies, and reuses their memory. So an id sums up what is fixed. */
static uint32_t id_of(const struct openj9 *vm, struct memory *memory, taddr address)
{
    const struct j9_layout *layout = &vm->layout;
    const uint32_t fields[] = {layout->body.method, layout->body.start,       layout->body.warm_end,
                               layout->body.info,   layout->body.frame_slots, layout->body.atlas};
    uint64_t hash = memory_u32(memory, address + layout->body.length);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        hash = (hash ^ memory_u64(memory, address + fields[i])) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return (uint32_t)hash >> 1 ?: 1;
}

static bool read_body(const struct openj9 *vm, struct memory *memory, taddr address,
                      struct body *body)
{
    const struct j9_layout *layout = &vm->layout;
    taddr start = memory_pointer(memory, address + layout->body.start);
    uint64_t size = memory_pointer(memory, address + layout->body.warm_end) - start;
    taddr method = memory_pointer(memory, address + layout->body.method);
    struct j9_method declared;
    if (size == 0 || size > MAX_BODY_SIZE ||
        memory_u64(memory, address + layout->body.flags) & (RECLAIMED | UNFINISHED) ||
        !j9_method_read(vm, memory, method, &declared))
        return false;

    bool has_info = memory_pointer(memory, address + layout->body.info);
    bool entered = j9_method_entry(vm, memory, method) == start;
    bool osr = !has_info && !entered && !declared.is_native;
    *body = (struct body){
        .address = address,
        .method = method,
        .code = start,
        .code_size = (uint32_t)size,
        .id = id_of(vm, memory, address),
        .tier = declared.is_native ? 0 : tier_of(memory_u32(memory, address + layout->body.level)),
        .osr = osr,
        .entrant = osr || (entered && !(memory_u32(memory, start - sizeof(uint32_t)) & RECOMPILED)),
    };
    body->counted = jprofile_kind(vm, memory, body) == JPROFILE_LASTING;
    return true;
}

static taddr tree_root(const struct openj9 *vm, struct memory *memory)
{
    taddr tree = vm->jit ? memory_pointer(memory, vm->jit + vm->layout.jit.bodies) : 0;
    return memory_pointer(memory, tree + vm->layout.tree.root) & ~(taddr)3;
}

/* A node starts with the distances to its children, tagged with the tree's balance. */
static taddr tree_child(struct memory *memory, taddr node, bool right)
{
    taddr link = node + (right ? sizeof(taddr) : 0);
    uint64_t distance = memory_u64(memory, link) & ~UINT64_C(3);
    return distance ? link + distance : 0;
}

static struct table read_table(const struct openj9 *vm, struct memory *memory, taddr node)
{
    return (struct table){memory_pointer(memory, node + vm->layout.table.buckets),
                          memory_pointer(memory, node + vm->layout.table.start),
                          memory_pointer(memory, node + vm->layout.table.end)};
}

static size_t read_bucket(struct memory *memory, const struct table *table, taddr pc,
                          taddr bodies[MAX_IN_BUCKET])
{
    taddr at = table->buckets + ((pc - table->start) >> BUCKET_SHIFT) * sizeof(taddr);
    taddr word = memory_pointer(memory, at);
    if (word && !(word & LAST_IN_BUCKET))
        at = word;
    size_t count = 0;
    for (; count < MAX_IN_BUCKET && word; at += sizeof(taddr)) {
        word = memory_pointer(memory, at);
        bodies[count++] = word & ~(taddr)LAST_IN_BUCKET;
        if (word & LAST_IN_BUCKET)
            break;
    }
    return count;
}

static bool holds(const struct openj9 *vm, struct memory *memory, taddr body, taddr pc)
{
    const struct j9_layout *layout = &vm->layout;
    struct j9_range warm = {memory_pointer(memory, body + layout->body.start),
                            memory_pointer(memory, body + layout->body.warm_end)};
    struct j9_range cold = {memory_pointer(memory, body + layout->body.cold_start),
                            memory_pointer(memory, body + layout->body.end)};
    return j9_within(warm, pc) || (cold.start && j9_within(cold, pc));
}

bool openj9_body_at(const struct runtime *runtime, struct memory *memory, taddr pc,
                    struct body *body)
{
    const struct openj9 *vm = openj9_of(runtime);
    taddr node = tree_root(vm, memory);
    for (unsigned depth = 0; node && depth < MAX_TREE_DEPTH; depth++) {
        struct table table = read_table(vm, memory, node);
        if (pc < table.start || pc >= table.end) {
            /* Higher addresses are to the left. */
            node = tree_child(memory, node, pc < table.start);
            continue;
        }
        taddr bodies[MAX_IN_BUCKET];
        for (size_t i = read_bucket(memory, &table, pc, bodies); i-- > 0;)
            if (holds(vm, memory, bodies[i], pc))
                return read_body(vm, memory, bodies[i], body);
        break;
    }
    return false;
}

/* Each body is taken from the bucket in which it starts. */
static void add_bodies(const struct openj9 *vm, struct memory *memory, const struct table *table,
                       GArray *found, size_t *budget)
{
    for (taddr pc = table->start; *budget > 0 && pc < table->end; pc += 1 << BUCKET_SHIFT) {
        taddr bodies[MAX_IN_BUCKET];
        size_t count = read_bucket(memory, table, pc, bodies);
        *budget -= MIN(*budget, MAX(count, 1));
        for (size_t i = 0; i < count; i++) {
            struct body body;
            taddr start = memory_pointer(memory, bodies[i] + vm->layout.body.start);
            if ((start - pc) >> BUCKET_SHIFT == 0 && read_body(vm, memory, bodies[i], &body))
                g_array_append_val(found, body);
        }
    }
}

GArray *openj9_bodies(const struct runtime *runtime, struct memory *memory)
{
    const struct openj9 *vm = openj9_of(runtime);
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct body));
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(taddr));
    taddr root = tree_root(vm, memory);
    size_t budget = MAX_BUCKETS;
    g_array_append_val(nodes, root);
    for (guint i = 0; i < MIN(nodes->len, MAX_TABLES); i++) {
        taddr node = g_array_index(nodes, taddr, i);
        if (!node)
            continue;
        taddr children[] = {tree_child(memory, node, false), tree_child(memory, node, true)};
        struct table table = read_table(vm, memory, node);
        g_array_append_vals(nodes, children, G_N_ELEMENTS(children));
        add_bodies(vm, memory, &table, found, &budget);
    }
    g_array_sort(found, body_compare);
    return found;
}

static bool is_same(const struct body *now, const struct body *body)
{
    return body_equal(now, body) && now->method == body->method && now->code == body->code &&
           now->code_size == body->code_size;
}

/* Unloading frees a method with its body, and leaves both as they were but for this word. */
static bool is_unloaded(const struct openj9 *vm, struct memory *memory, const struct body *body)
{
    taddr pool;
    return memory_read(memory, body->address + vm->layout.body.pool, &pool, sizeof pool) && !pool;
}

/* A lookup can miss while the VM rearranges its tables. A body that its method still enters has not
 * been freed, whatever they say. One that has may point to memory that is gone, so those reads are
 * allowed to fail. */
enum body_state openj9_body_state(const struct runtime *runtime, struct memory *memory,
                                  const struct body *body)
{
    struct body now;
    if (openj9_body_at(runtime, memory, body->code, &now))
        return !is_same(&now, body) ? BODY_GONE : now.entrant ? BODY_CURRENT : BODY_REPLACED;
    bool entered = read_body(openj9_of(runtime), runtime_memory(runtime), body->address, &now) &&
                   is_same(&now, body) && now.entrant && !now.osr &&
                   !is_unloaded(openj9_of(runtime), runtime_memory(runtime), body);
    return entered ? BODY_UNKNOWN : BODY_GONE;
}

bool j9_current_body(const struct openj9 *vm, struct memory *memory, taddr method,
                     struct body *body)
{
    taddr entry = j9_method_entry(vm, memory, method);
    return entry && openj9_body_at(&vm->runtime, memory, entry, body) && body->method == method;
}

GArray *j9_code_ranges(const struct openj9 *vm, struct memory *memory)
{
    const struct j9_layout *layout = &vm->layout;
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct j9_range));
    taddr list = vm->jit ? memory_pointer(memory, vm->jit + layout->jit.caches) : 0;
    taddr segment = memory_pointer(memory, list + layout->segments.first);
    while (segment && ranges->len < MAX_TABLES) {
        struct j9_range range = {memory_pointer(memory, segment + layout->segment.base),
                                 memory_pointer(memory, segment + layout->segment.top)};
        g_array_append_val(ranges, range);
        segment = memory_pointer(memory, segment + layout->segment.next);
    }
    return ranges;
}
