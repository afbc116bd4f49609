// SPDX-License-Identifier: MIT
/* Reading OpenJ9's compiled bodies and their counts. */
#include "openj9_world.h"

#include "runtime/openj9/sites/describe.h"
#include "runtime/openj9/vm/jprofile.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_blob_that_lacks_a_field_is_named),
        TEST(a_body_is_listed_once_and_followed_to_its_end),
        TEST(a_body_that_is_not_as_expected_is_not_described),
        TEST(block_counts_are_derived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
