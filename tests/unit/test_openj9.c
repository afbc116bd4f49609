// SPDX-License-Identifier: MIT
/* OpenJ9's readers, on a small VM that is laid out here. Its offsets are not those of any release.
 */
#include "unit.h"

#include "runtime/inspect.h"
#include "runtime/openj9/frames/walk.h"
#include "runtime/openj9/sites/describe.h"
#include "runtime/openj9/vm/bodies.h"
#include "runtime/openj9/vm/jprofile.h"
#include "runtime/openj9/vm/pauses.h"
#include "runtime/openj9/vm/queue.h"

enum {
    BASE = 0x100000,
    SIZE = 1 << 16,
    ROOM = 256, /* for any structure */
    I2J_RETURN = 0x7770,
    EXIT_HELPER = 0x7780,
    CALL_IN = 0x8880,
    CODE_SIZE = 700, /* so that it lies in two buckets */
};

struct world {
    struct memory memory;
    uint8_t bytes[SIZE];
    taddr free;
    struct target target;
    struct openj9 vm;
    taddr outer, hot, inlined; /* methods */
    taddr body, code, info, blocks, counters;
};

static struct world *world;

static bool read_world(struct memory *memory G_GNUC_UNUSED, taddr address, void *buffer,
                       size_t size)
{
    if (address - BASE > SIZE || size > SIZE - (address - BASE))
        return false;
    memcpy(buffer, world->bytes + (address - BASE), size);
    return true;
}

static taddr take(size_t size)
{
    taddr address = world->free;
    world->free += (size + 15) & ~15UL;
    return address;
}

static void put_bytes(taddr address, const void *bytes, size_t size)
{
    memcpy(world->bytes + (address - BASE), bytes, size);
}

static void put8(taddr address, uint8_t value)
{
    put_bytes(address, &value, sizeof value);
}

static void put16(taddr address, uint16_t value)
{
    put_bytes(address, &value, sizeof value);
}

static void put32(taddr address, uint32_t value)
{
    put_bytes(address, &value, sizeof value);
}

static taddr put(taddr address, uint64_t value)
{
    put_bytes(address, &value, sizeof value);
    return value;
}

/* Makes a structure, and a pointer to it at `address`. */
static taddr link_new(taddr address)
{
    return put(address, take(ROOM));
}

static void put_text(taddr pointer, const char *text)
{
    taddr at = take(strlen(text) + sizeof(uint32_t));
    put16(at, (uint16_t)strlen(text));
    put_bytes(at + 2, text, strlen(text));
    put32(pointer, (uint32_t)(at - pointer));
}

static uint32_t position(int caller, int bci)
{
    return ((uint32_t)caller & 0x1fff) << 2 | (uint32_t)bci << 15;
}

/* The fields of each structure get 8 bytes each, from offset 16. */
static GByteArray *make_blob(const struct j9_wanted *all, const char *left_out)
{
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GByteArray) strings = g_byte_array_new();
    uint32_t count = 0, start = 0;
    const char *last = "";
    for (const struct j9_wanted *wanted = all; wanted->name; last = wanted++->name) {
        size_t length = strcspn(wanted->name, ".");
        const char *field = wanted->name[length] ? wanted->name + length + 1 : NULL;
        if (length != strcspn(last, ".") || strncmp(last, wanted->name, length) != 0) {
            start = words->len;
            g_array_append_vals(words, (uint32_t[]){strings->len, 0, 16, 0, 0}, 5);
            g_byte_array_append(strings, (const void *)&(uint16_t){(uint16_t)length}, 2);
            g_byte_array_append(strings, (const uint8_t *)wanted->name, (guint)length);
            count++;
        }
        if (!field || g_str_equal(wanted->name, left_out))
            continue;
        uint32_t offset = g_array_index(words, uint32_t, start + 2);
        g_array_index(words, uint32_t, start + 2) += 8;
        g_array_index(words, uint32_t, start + 3)++;
        g_array_append_vals(words, (uint32_t[]){strings->len, 0, offset}, 3);
        g_byte_array_append(strings, (const void *)&(uint16_t){(uint16_t)strlen(field)}, 2);
        g_byte_array_append(strings, (const uint8_t *)field, (guint)strlen(field));
    }
    const uint32_t header[] = {1, 0, words->len * 4, strings->len, count};
    GByteArray *blob = g_byte_array_append(g_byte_array_new(), (void *)header, sizeof header);
    g_byte_array_append(blob, (uint8_t *)words->data, words->len * 4);
    return g_byte_array_append(blob, strings->data, strings->len);
}

static taddr put_blob(const struct j9_wanted *all, const char *left_out)
{
    g_autoptr(GByteArray) bytes = make_blob(all, left_out);
    taddr address = take(bytes->len);
    put_bytes(address, bytes->data, bytes->len);
    return address;
}

/* It has 40 bytecodes and 2 local slots. Its lines are 2 from index 0, 102 from 10 and 99 from 30.
 */
static taddr make_method(const char *name)
{
    static const struct {
        uint32_t head[3];
        uint8_t entries[4];
        uint16_t end_of_last;
    } lines = {{1, 3 << 1, 0}, {2, 0x94, 100, 0xc5}, 0x3ffd};
    const struct j9_layout *layout = &world->vm.layout;
    taddr method = take(ROOM), rom = take(ROOM);
    taddr class = link_new(link_new(method + layout->method.pool) + layout->pool.holder);
    put_text(link_new(class + layout->class.rom) + layout->rom_class.name, "com/shop/Cart");
    put_text(rom + layout->rom_method.name, name);
    put32(rom + layout->rom_method.modifiers, 0x40000);
    put16(rom + layout->rom_method.length_low, 40);
    put8(rom + layout->rom_method.arguments, 1);
    put16(rom + layout->rom_method.temporaries, 1);
    put_bytes(put(method + layout->method.bytecodes, rom + layout->rom_method.size) + 40, &lines,
              sizeof lines);
    put(method + layout->method.entry, 1);
    return method;
}

/* An invokestatic of entry 1 in the method's constant pool. */
static void put_call(taddr method, unsigned bci, const char *name)
{
    const struct j9_layout *layout = &world->vm.layout;
    taddr bytecodes = memory_pointer(&world->memory, method + layout->method.bytecodes);
    taddr pool = memory_pointer(&world->memory, method + layout->method.pool);
    taddr pointer = link_new(pool + layout->pool.rom) + 12, name_and_signature = take(8);
    put8(bytecodes + bci, 184);
    put16(bytecodes + bci + 1, 1);
    put32(pointer, (uint32_t)(name_and_signature - pointer));
    put_text(name_and_signature, name);
}

/* Block 2 counts 1000 and block 3 counts 300. Block 4 is their difference. */
static void make_profile(void)
{
    world->info = link_new(world->body + world->vm.layout.body.info);
    put(world->code - 12, world->info);
    put(link_new(world->info + 8), world->hot);
    put16(world->info + 40, 0x4000);
    put8(world->info + 44, 2);
    taddr whole = link_new(world->info + 48), calls = link_new(whole + 8);
    world->blocks = link_new(whole + 24);
    put(world->blocks, calls);
    put32(world->blocks + 8, 5);
    put32(world->blocks + 40, 2);
    put_bytes(link_new(world->blocks + 16) + 8,
              (uint32_t[]){position(-1, 0), position(-1, 10), position(-1, 30)}, 12);
    world->counters = link_new(world->blocks + 24);
    put_bytes(world->counters + 8, (uint32_t[]){1000, 300}, 8);

    taddr set = take(ROOM);
    put(link_new(set), UINT64_C(1) << (63 - 2));
    put32(set + 20, 1);
    put_bytes(link_new(world->blocks + 32) + 32,
              (taddr[]){2 << 1 | 1, 0, 3 << 1 | 1, 0, set, 3 << 1 | 1}, 48);
}

/* It has a frame of 3 slots. From offset 100 it runs `inlined`, which is called at index 10. */
static void make_body(void)
{
    const struct j9_layout *layout = &world->vm.layout;
    taddr cache = take(2048), body = world->body = take(ROOM);
    world->code = put(body + layout->body.start, cache + 64);
    put(body + layout->body.warm_end, world->code + CODE_SIZE);
    put(body + layout->body.method, world->hot);
    link_new(body + layout->body.pool);
    put32(body + layout->body.level, 2);
    put(body + layout->body.frame_slots, 3);
    put(body + layout->body.allocation, cache + 16);
    put_bytes(cache + 4, "JITW", 4);
    put(cache + 8, body);
    put(world->hot + layout->method.entry, world->code);

    taddr atlas = link_new(body + layout->body.atlas), map = atlas + layout->atlas.size + 1;
    put16(atlas + layout->atlas.maps, 2);
    put16(atlas + layout->atlas.map_bytes, 1);
    put32(map + 2, position(-1, 0));
    put16(map + 15, 100);
    put32(map + 17, position(0, 30) | 1);
    taddr call = link_new(body + layout->body.inlined);
    put(call, world->inlined);
    put32(call + 8, position(-1, 10));

    /* The root's table is empty, and its left child has the higher addresses. */
    taddr root = link_new(link_new(world->vm.jit + layout->jit.bodies) + layout->tree.root);
    taddr table = take(ROOM), buckets = link_new(table + layout->table.buckets);
    put(root, (table - root) | 2);
    put(table + layout->table.start, cache);
    put(table + layout->table.end, cache + 2048);
    put(buckets, body | 1);
    put(link_new(buckets + 8), body | 1);
    make_profile();
}

static int make_world(void **state G_GNUC_UNUSED)
{
    static const struct runtime_ops ops = {.inspect = &openj9_inspect_ops,
                                           .health = &openj9_health_ops};
    world = g_new0(struct world, 1);
    world->memory.read = world->target.memory.read = read_world;
    world->free = BASE;
    g_autoptr(J9Blob) blob = j9_blob_read(&world->memory, put_blob(j9_wanted, ""));
    assert_true(blob && j9_layout_resolve(&world->vm.layout, blob, NULL));
    /* The interpreter's state is four words, so it goes last. */
    world->vm.layout.j2i.i2j = world->vm.layout.j2i.size;
    world->vm.layout.j2i.size += 32;
    world->vm.runtime = (struct runtime){.ops = &ops, .target = &world->target};
    world->vm.jit = take(ROOM);
    world->outer = make_method("outer");
    world->hot = make_method("hot");
    world->inlined = make_method("inlined");
    put_call(world->outer, 30, "hot");
    put_call(world->hot, 0, "outer");
    put_call(world->inlined, 30, "outer");
    make_body();
    return 0;
}

static int free_world(void **state G_GNUC_UNUSED)
{
    j9_blob_free(world->vm.blob);
    g_free(world);
    return 0;
}

static struct body the_body(void)
{
    struct body body;
    assert_true(openj9_body_at(&world->vm.runtime, &world->memory, world->code + 600, &body));
    return body;
}

static void a_blob_that_lacks_a_field_is_named(void **state G_GNUC_UNUSED)
{
    g_autoptr(J9Blob) blob = j9_blob_read(&world->memory, put_blob(j9_wanted, "J9Method.extra"));
    g_autoptr(GError) error = NULL;
    struct j9_layout layout;
    assert_false(j9_layout_resolve(&layout, blob, &error));
    assert_string_equal(error->message, "it has no J9Method.extra");

    taddr overlong = put_blob(j9_wanted, "");
    put32(overlong + 20 + 12, UINT32_MAX);
    assert_null(j9_blob_read(&world->memory, overlong));
}

static void a_body_is_listed_once_and_followed_to_its_end(void **state G_GNUC_UNUSED)
{
    const struct runtime *runtime = &world->vm.runtime;
    g_autoptr(GArray) bodies = openj9_bodies(runtime, &world->memory);
    struct body body = the_body(), none;
    assert_int_equal(bodies->len, 1);
    assert_true(body_equal(bodies->data, &body) && body.counted && body.tier == 2);
    assert_false(openj9_body_at(runtime, &world->memory, world->code + CODE_SIZE, &none));

    assert_int_equal(openj9_body_state(runtime, &world->memory, &body), BODY_CURRENT);
    taddr jit = world->vm.jit;
    world->vm.jit = 0; /* a lookup that misses */
    assert_int_equal(openj9_body_state(runtime, &world->memory, &body), BODY_UNKNOWN);
    put(world->body + world->vm.layout.body.pool, 0); /* its class is unloaded */
    assert_int_equal(openj9_body_state(runtime, &world->memory, &body), BODY_GONE);
    link_new(world->body + world->vm.layout.body.pool);
    world->vm.jit = jit;
    put32(world->code - 4, 0x40);
    assert_int_equal(openj9_body_state(runtime, &world->memory, &body), BODY_REPLACED);
    link_new(world->body + world->vm.layout.body.atlas); /* another body in the same memory */
    assert_int_equal(openj9_body_state(runtime, &world->memory, &body), BODY_GONE);
}

static bool is_described(void)
{
    struct body body = the_body();
    auto_code struct code code = {0};
    return openj9_describe(&world->vm.runtime, &world->memory, &body, &code);
}

static void a_body_that_is_not_as_expected_is_not_described(void **state G_GNUC_UNUSED)
{
    const taddr checked[] = {world->code - 12,   world->info + 8,
                             world->info + 44,   world->blocks,
                             world->blocks + 40, world->code - 60,
                             world->code - 56,   world->body + world->vm.layout.body.cold_start};
    for (size_t i = 0; i < G_N_ELEMENTS(checked); i++) {
        assert_true(is_described());
        world->bytes[checked[i] - BASE] ^= 0x10;
        assert_false(is_described());
        world->bytes[checked[i] - BASE] ^= 0x10;
    }
    put16(world->info + 40, 0x4010); /* one of the VM's short-lived profiling bodies */
    assert_false(the_body().counted || is_described());
}

static void block_counts_are_derived(void **state G_GNUC_UNUSED)
{
    g_autoptr(MethodProfile) profile =
        runtime_profile(&world->vm.runtime, &world->memory, world->hot);
    const struct profile_point *points = (const void *)profile->points->data;
    assert_int_equal(profile->totals.invocations.value, 1000);
    assert_int_equal(profile->points->len, 3);
    assert_true(points[1].line == 102 && points[1].other.value == 300);
    assert_int_equal(points[1].other.word, world->counters + 12);
    assert_true(points[2].line == 99 && points[2].other.value == 700 && !points[2].other.word);
}

static const struct frame *keep_text(const struct vm_frame *frame)
{
    const char *name = strrchr(frame->name, '.') ?: ".";
    if (frame->is_inlined_code)
        return (const void *)g_strdup_printf("[%s]", name + 1);
    return (const void *)g_strdup_printf("%s:%u/%u", name + 1, frame->line, frame->tier);
}

enum start {
    AT_ONCE,
    RETURNING,
    AFTER_A_LOST_WALK
};

/* From the top: a call-in, `outer` interpreted, `hot` compiled, and `outer` interpreted again. */
static char *walk_stack(taddr return_address, enum start how)
{
    const struct j9_layout *layout = &world->vm.layout;
    taddr start = take(1024), end = start + 1024;
    taddr bytecodes = memory_pointer(&world->memory, world->outer + layout->method.bytecodes);
    taddr call_in = end - 8, outer = call_in - 40, outer_base = outer - 16;
    put_bytes(outer_base - 16, (taddr[]){0, CALL_IN, call_in}, 24);
    taddr hot_return = outer_base - 40, hot_sp = hot_return - 24;
    put(hot_return, I2J_RETURN);
    taddr inner = hot_sp - 8, inner_base = inner - 16, j2i = inner_base + 8 - layout->j2i.size;
    put_bytes(j2i + layout->j2i.i2j,
              (taddr[]){hot_return + 16, outer, world->outer, bytecodes + 30}, 32);
    put(j2i + layout->j2i.return_address, return_address);
    put(j2i + layout->j2i.return_sp, hot_sp | 2);
    put(j2i + layout->j2i.exit_helper, EXIT_HELPER);

    bool returning = how == RETURNING;
    struct j9_locations locations;
    j9_locations_init(&locations, &world->vm,
                      &(struct walker_options){&world->memory, 16, keep_text, g_free});
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    struct j9_sample sample = {&locations,
                               CALL_IN,
                               {I2J_RETURN},
                               {start, world->bytes + (start - BASE), 1024, false},
                               &(struct stack_copy){0},
                               returning ? 0 : inner_base,
                               .frames = frames};
    if (how == AFTER_A_LOST_WALK) {
        const struct j9_location *hot = j9_compiled_location(&locations, world->code + 50, true);
        assert_false(j9_walk_compiled(&sample, hot, start, hot->frame_made));
        assert_true(frames->len > 0);
    }
    struct j9_registers registers = {j2i, inner, world->outer, bytecodes};
    bool whole = (returning ? j9_walk_returning : j9_walk_interpreted)(&sample, registers);
    g_ptr_array_add(frames, whole ? NULL : "lost");
    g_ptr_array_add(frames, NULL);
    char *text = g_strjoinv(" ", (char **)frames->pdata);
    j9_locations_clear(&locations);
    return text;
}

static char *walk_mixed_stack(taddr return_address)
{
    return walk_stack(return_address, AT_ONCE);
}

static void a_frame_that_is_returning_is_known_by_its_helper(void **state G_GNUC_UNUSED)
{
    g_autofree char *unknown = walk_stack(world->code + 100, RETURNING);
    assert_string_equal(unknown, "lost");
    world->vm.jit_library = (struct j9_range){EXIT_HELPER, EXIT_HELPER + 1};
    g_autofree char *known = walk_stack(world->code + 100, RETURNING);
    assert_string_equal(known, "outer:2/0 hot:2/2 outer:99/0");
}

static void a_walk_passes_between_the_interpreter_and_compiled_code(void **state G_GNUC_UNUSED)
{
    g_autofree char *own = walk_mixed_stack(world->code + 100);
    g_autofree char *inlined = walk_mixed_stack(world->code + 101);
    g_autofree char *astray = walk_mixed_stack(world->code - 8);
    assert_string_equal(own, "outer:2/0 hot:2/2 outer:99/0");
    assert_string_equal(inlined, "outer:2/0 inlined:99/2 hot:102/2 outer:99/0");
    assert_string_equal(astray, "lost");
}

static void a_lost_walk_leaves_no_frames_to_the_next(void **state G_GNUC_UNUSED)
{
    g_autofree char *stack = walk_stack(world->code + 100, AFTER_A_LOST_WALK);
    assert_string_equal(stack, "outer:2/0 hot:2/2 outer:99/0");
}

static void a_stale_return_address_is_no_return(void **state G_GNUC_UNUSED)
{
    taddr start = take(1024), sp = start + 512, pc = 0x9990;
    struct j9_registers call = {sp + 16, sp + 64, world->outer, pc};
    struct j9_sample sample = {.i2j_returns = {I2J_RETURN},
                               .java = {start, world->bytes + (start - BASE), 1024, false},
                               .entry.i2j = call};
    struct j9_registers caller = {sp, call.arguments, world->outer, pc};
    struct j9_registers ended = {sp, sp - 64, world->inlined, pc};
    assert_false(j9_has_returned(&sample, caller));
    put(sp - 8, I2J_RETURN);
    assert_true(j9_has_returned(&sample, caller));
    assert_true(j9_has_returned(&sample, ended));

    /* The interpreter has gone on, in the same frame or in a callee's. */
    caller.pc += 3;
    assert_false(j9_has_returned(&sample, caller));
    assert_false(j9_has_returned(&sample, (struct j9_registers){sp, sp + 8, world->inlined, pc}));

    /* Compiled code is further out, or is still in the call and has called the interpreter. */
    sample.j2i = sp + 128;
    assert_true(j9_has_returned(&sample, ended));
    sample.j2i = sp - 8;
    assert_false(j9_has_returned(&sample, ended));
}

static void a_frame_that_its_caller_does_not_call_is_not_believed(void **state G_GNUC_UNUSED)
{
    put_call(world->hot, 0, "other");
    g_autofree char *other = walk_mixed_stack(world->code + 100);
    assert_string_equal(other, "lost");

    put_call(world->hot, 0, "linkToStatic"); /* which may lead to any method */
    g_autofree char *handle = walk_mixed_stack(world->code + 100);
    assert_string_equal(handle, "outer:2/0 hot:2/2 outer:99/0");
}

static void assert_running_at(taddr offset, const char *expected)
{
    struct j9_locations locations;
    j9_locations_init(&locations, &world->vm,
                      &(struct walker_options){&world->memory, 16, keep_text, g_free});
    const struct j9_location *found = j9_compiled_location(&locations, world->code + offset, true);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < found->count; i++)
        g_string_append_printf(text, "%s ", (const char *)found->frames[i]);
    assert_string_equal(g_strchomp(text->str), expected);
    j9_locations_clear(&locations);
}

static void a_leaf_has_only_the_methods_of_the_maps_on_both_sides(void **state G_GNUC_UNUSED)
{
    const struct j9_layout *layout = &world->vm.layout;
    assert_running_at(50, "[hot] hot:0/2");
    assert_running_at(150, "[hot] hot:0/2");

    taddr atlas = memory_pointer(&world->memory, world->body + layout->body.atlas);
    taddr third = atlas + layout->atlas.size + 22;
    put16(atlas + layout->atlas.maps, 3);
    put16(third, 200);
    put32(third + 2, position(0, 30) | 1);
    assert_running_at(150, "[inlined] inlined:0/2 hot:102/2");

    put(world->body + layout->body.inlined, 0);
    assert_running_at(50, "hot:2/2");
}

/* Under the sanitizers, this fails on any read out of bounds. */
static void damage_gives_no_false_body(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree struct world *sound = g_memdup2(world, sizeof *world);
    uint64_t words = (world->free - world->vm.jit) / 8;
    for (unsigned round = 0; round < 300; round++, *world = *sound) {
        for (unsigned i = 0; i < 20; i++) {
            taddr pointer = world->vm.jit + g_rand_int(random) % words * 8;
            put(world->vm.jit + g_rand_int(random) % words * 8, i % 2 ? pointer : pointer % 64);
        }
        g_autoptr(GArray) bodies = openj9_bodies(&world->vm.runtime, &world->memory);
        for (guint i = 0; i < bodies->len; i++) {
            const struct body *body = &g_array_index(bodies, struct body, i);
            auto_code struct code code = {0};
            if (openj9_describe(&world->vm.runtime, &world->memory, body, &code))
                assert_true(body->address == sound->body && body->code == sound->code);
            method_profile_free(runtime_profile(&world->vm.runtime, &world->memory, body->method));
        }
        g_free(walk_mixed_stack(world->code + 101));
    }
}

/* The fields that jitctl can do without. */
static const struct j9_wanted optional[] = {
    {0, "J9JITConfig.compilationInfo"},
    {0, "J9JavaVM.omrVM"},
    {0, "J9JavaVM.exclusiveAccessState"},
    {0, "J9JavaVM.safePointState"},
    {0, "OMR_VM.gcPolicy"},
    {0, "OMR_VM.exclusiveVMAccessStats"},
    {0, "OMR_ExclusiveVMAccessStats.startTime"},
    {0, "MM_GCExtensionsBase.gcExclusiveAccessThreadId"},
    {0},
};

static void describe_optional(const char *left_out)
{
    j9_blob_free(world->vm.blob);
    world->vm.blob = j9_blob_read(&world->memory, put_blob(optional, left_out));
}

static taddr field(taddr structure, const char *name)
{
    uint32_t offset;
    assert_true(j9_blob_find(world->vm.blob, name, &offset));
    return structure + offset;
}

/* Returns the last entry. */
static taddr make_list(taddr head, int length)
{
    for (int i = 0; i < length; i++) {
        head = link_new(head);
        put(head + 48, head + 8);
    }
    return head;
}

static void a_queue_is_counted_only_if_it_has_the_shape_of_one(void **state G_GNUC_UNUSED)
{
    struct memory *memory = &world->memory;
    describe_optional("");
    taddr head = link_new(link_new(field(world->vm.jit, "J9JITConfig.compilationInfo")) + 88) + 40;
    put(head + 24, world->vm.jit);
    assert_int_equal(j9_queue_find(&world->vm, memory), 0);

    taddr last = make_list(head, 30);
    make_list(head + 8, 2);
    assert_int_equal(j9_queue_find(&world->vm, memory), 0);
    put32(head + 16, 2);
    assert_int_equal(j9_queue_find(&world->vm, memory), head);
    assert_int_equal(j9_queue_length(memory, head), 30);

    put(last, last);
    assert_int_equal(j9_queue_length(memory, head), -1);
    link_new(last);
    assert_int_equal(j9_queue_length(memory, head), -1);
    assert_int_equal(j9_queue_find(&world->vm, memory), 0);
    put(head, 0);
    assert_int_equal(j9_queue_length(memory, head), 0);
    describe_optional("J9JITConfig.compilationInfo");
    assert_int_equal(j9_queue_find(&world->vm, memory), 0);
}

/* Longer than the reader waits between two counts of so short a queue. */
static int count_anew(HealthReader *reader)
{
    struct health health;
    g_usleep(100000);
    openj9_health_ops.read(reader, &health);
    return health.optimiser.queue;
}

static void one_failed_count_does_not_make_a_queue_unknown(void **state G_GNUC_UNUSED)
{
    describe_optional("");
    g_autoptr(HealthReader) reader = health_open(&world->vm.runtime);
    assert_int_equal(count_anew(reader), HEALTH_UNKNOWN);
    taddr head = link_new(link_new(field(world->vm.jit, "J9JITConfig.compilationInfo")) + 88) + 40;
    put(head + 24, world->vm.jit);
    taddr last = make_list(head, 3);
    assert_int_equal(count_anew(reader), 3);

    link_new(last); /* to what is no entry */
    assert_int_equal(count_anew(reader), 3);
    assert_int_equal(count_anew(reader), 3);
    assert_int_equal(count_anew(reader), HEALTH_UNKNOWN);
    put(last, 0);
    assert_int_equal(count_anew(reader), 3);
}

static enum pause_phase phase_now(void)
{
    struct j9_pauses pauses;
    j9_pauses_find(&world->vm, &world->memory, &pauses);
    return j9_pause_phase(&pauses, &world->memory);
}

static void pauses_are_told_apart_or_unknown(void **state G_GNUC_UNUSED)
{
    describe_optional("");
    taddr vm = world->vm.vm = take(ROOM), access = field(vm, "J9JavaVM.exclusiveAccessState");
    taddr omr = link_new(field(vm, "J9JavaVM.omrVM")), gc = link_new(vm + world->vm.layout.vm.gc);
    assert_int_equal(phase_now(), PAUSE_NONE);
    put(field(vm, "J9JavaVM.safePointState"), 2);
    assert_int_equal(phase_now(), PAUSE_OTHER);
    put(field(gc, "MM_GCExtensionsBase.gcExclusiveAccessThreadId"), BASE);
    put(access, 1);
    assert_int_equal(phase_now(), PAUSE_REACHING);
    put(access, 2);
    assert_int_equal(phase_now(), PAUSE_COLLECTING);
    put(access, 6);
    assert_int_equal(phase_now(), PAUSE_UNKNOWN);

    put(access, 2);
    for (const struct j9_wanted *wanted = optional + 1; wanted->name; wanted++) {
        describe_optional(wanted->name);
        assert_int_equal(phase_now(), PAUSE_UNKNOWN);
    }
    describe_optional("");
    put(field(omr, "OMR_VM.gcPolicy"), 5);
    assert_int_equal(phase_now(), PAUSE_UNKNOWN);
}

static void a_method_is_barred_only_while_the_jit_could_compile_it(void **state G_GNUC_UNUSED)
{
    const struct j9_layout *layout = &world->vm.layout;
    describe_optional("");
    g_autoptr(HealthReader) reader = health_open(&world->vm.runtime);
    struct method_limits limits;
    put(world->vm.jit + layout->jit.flags, 0x800000);
    put(world->vm.jit + layout->jit.bytecode_limit, 30);
    put(world->outer + layout->method.entry, (uint64_t)-5); /* queued */
    health_method_limits(reader, world->outer, &limits);
    assert_true(limits.bytecode_size == 40 && limits.size_limit == 30 && !limits.no_optimiser);

    put(world->outer + layout->method.entry, (uint64_t)-3);
    health_method_limits(reader, world->outer, &limits);
    assert_true(limits.no_optimiser && !limits.may_be_excluded);
    put(world->vm.jit + layout->jit.flags, 0x40800000); /* the cache is full */
    health_method_limits(reader, world->outer, &limits);
    assert_false(limits.no_optimiser);
    put(world->vm.jit + layout->jit.flags, 0);
    health_method_limits(reader, world->outer, &limits);
    assert_false(limits.no_optimiser || limits.size_limit);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_world, free_world)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_blob_that_lacks_a_field_is_named),
        TEST(a_body_is_listed_once_and_followed_to_its_end),
        TEST(a_body_that_is_not_as_expected_is_not_described),
        TEST(block_counts_are_derived),
        TEST(a_walk_passes_between_the_interpreter_and_compiled_code),
        TEST(a_frame_that_is_returning_is_known_by_its_helper),
        TEST(a_lost_walk_leaves_no_frames_to_the_next),
        TEST(a_stale_return_address_is_no_return),
        TEST(a_frame_that_its_caller_does_not_call_is_not_believed),
        TEST(a_leaf_has_only_the_methods_of_the_maps_on_both_sides),
        TEST(damage_gives_no_false_body),
        TEST(a_queue_is_counted_only_if_it_has_the_shape_of_one),
        TEST(one_failed_count_does_not_make_a_queue_unknown),
        TEST(pauses_are_told_apart_or_unknown),
        TEST(a_method_is_barred_only_while_the_jit_could_compile_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
