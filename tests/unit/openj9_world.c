// SPDX-License-Identifier: MIT
#include "openj9_world.h"

struct world *world;

static bool read_world(struct memory *memory G_GNUC_UNUSED, taddr address, void *buffer,
                       size_t size)
{
    if (address - BASE > SIZE || size > SIZE - (address - BASE))
        return false;
    memcpy(buffer, world->bytes + (address - BASE), size);
    return true;
}

taddr take(size_t size)
{
    taddr address = world->free;
    world->free += (size + 15) & ~15UL;
    return address;
}

void put_bytes(taddr address, const void *bytes, size_t size)
{
    memcpy(world->bytes + (address - BASE), bytes, size);
}

static void put8(taddr address, uint8_t value)
{
    put_bytes(address, &value, sizeof value);
}

void put16(taddr address, uint16_t value)
{
    put_bytes(address, &value, sizeof value);
}

void put32(taddr address, uint32_t value)
{
    put_bytes(address, &value, sizeof value);
}

taddr put(taddr address, uint64_t value)
{
    put_bytes(address, &value, sizeof value);
    return value;
}

taddr link_new(taddr address)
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

uint32_t position(int caller, int bci)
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

taddr put_blob(const struct j9_wanted *all, const char *left_out)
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

void put_call(taddr method, unsigned bci, const char *name)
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

int make_world(void **state G_GNUC_UNUSED)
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

int free_world(void **state G_GNUC_UNUSED)
{
    j9_blob_free(world->vm.blob);
    g_free(world);
    return 0;
}
