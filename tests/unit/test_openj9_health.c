// SPDX-License-Identifier: MIT
/* Reading OpenJ9's compile queue, its pauses and the methods that it will not compile. */
#include "openj9_world.h"

#include "runtime/openj9/vm/pauses.h"
#include "runtime/openj9/vm/queue.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_queue_is_counted_only_if_it_has_the_shape_of_one),
        TEST(one_failed_count_does_not_make_a_queue_unknown),
        TEST(pauses_are_told_apart_or_unknown),
        TEST(a_method_is_barred_only_while_the_jit_could_compile_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
