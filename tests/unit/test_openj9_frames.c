// SPDX-License-Identifier: MIT
/* Walking OpenJ9's stacks, also in a VM whose memory is damaged. */
#include "openj9_world.h"

#include "runtime/openj9/frames/walk.h"
#include "runtime/openj9/sites/describe.h"

enum {
    I2J_RETURN = 0x7770,
    EXIT_HELPER = 0x7780,
    CALL_IN = 0x8880,
};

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_frame_that_is_returning_is_known_by_its_helper),
        TEST(a_walk_passes_between_the_interpreter_and_compiled_code),
        TEST(a_lost_walk_leaves_no_frames_to_the_next),
        TEST(a_stale_return_address_is_no_return),
        TEST(a_frame_that_its_caller_does_not_call_is_not_believed),
        TEST(a_leaf_has_only_the_methods_of_the_maps_on_both_sides),
        TEST(damage_gives_no_false_body),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
