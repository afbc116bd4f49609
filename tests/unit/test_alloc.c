// SPDX-License-Identifier: MIT
#include "unit.h"

#include "base/signature.h"
#include "sources/alloc/batch.h"
#include "sources/alloc/eden.h"
#include "sources/alloc/pace.h"

enum {
    BUFFER = 512 << 10
};

static const struct object_kind kinds[] = {{0x1000, 6}, {0x2000, 6}};

struct sums {
    double sampled[2], stackless[2];
};

static void add_up(const struct sample *sample, struct object_kind kind, int64_t bytes, void *sums)
{
    size_t index = kind.class == kinds[1].class;
    (sample ? ((struct sums *)sums)->sampled : ((struct sums *)sums)->stackless)[index] +=
        (double)bytes;
}

static void add_samples(struct alloc_batch *batch, size_t kind, int count, int64_t value)
{
    for (int i = 0; i < count; i++)
        alloc_batch_add(batch, &(struct sample){.value = value, .thread_name = ""}, kinds[kind], 0);
}

static struct object_kind add_surveys(struct alloc_batch *batch, int count, double first_share)
{
    g_autoptr(GArray) contents = g_array_new(FALSE, FALSE, sizeof(struct kind_bytes));
    uint64_t first = (uint64_t)(first_share * BUFFER);
    g_array_append_vals(contents,
                        (struct kind_bytes[]){{kinds[0], first}, {kinds[1], BUFFER - first}}, 2);
    struct object_kind wanted = {0};
    for (int i = 0; i < count; i++)
        wanted = alloc_batch_survey(batch, contents);
    return wanted;
}

static struct sums emptied(struct alloc_batch *batch)
{
    struct sums sums = {0};
    alloc_batch_empty(batch, 1, (struct alloc_sink){add_up, &sums});
    return sums;
}

static void assert_near(double value, double truth)
{
    if (value < 0.98 * truth || value > 1.02 * truth)
        fail_msg("%g is not %g", value, truth);
}

static void buffers_correct_a_rhythm(void **state G_GNUC_UNUSED)
{
    g_autoptr(AllocBatch) batch = alloc_batch_new();
    add_samples(batch, 0, 500, BUFFER);
    add_samples(batch, 1, 500, BUFFER);
    add_surveys(batch, 40, 0.75);
    struct sums sums = emptied(batch);
    assert_near(sums.sampled[0], 750.0 * BUFFER);
    assert_near(sums.sampled[1], 250.0 * BUFFER);
}

static void a_few_buffers_do_not_outvote_phases(void **state G_GNUC_UNUSED)
{
    g_autoptr(AllocBatch) batch = alloc_batch_new();
    add_samples(batch, 0, 750, BUFFER);
    add_samples(batch, 1, 250, BUFFER);
    add_surveys(batch, 6, 1);
    assert_near(emptied(batch).sampled[1], 250.0 * BUFFER);
}

static void a_kind_without_a_stack_lends_its_bytes_to_none(void **state G_GNUC_UNUSED)
{
    g_autoptr(AllocBatch) batch = alloc_batch_new();
    add_samples(batch, 0, 1000, BUFFER);
    assert_int_equal(add_surveys(batch, 40, 0.75).class, kinds[1].class);
    assert_near(emptied(batch).stackless[1], 250.0 * BUFFER);

    /* One glimpse serves the later batches too. */
    add_samples(batch, 1, 1, 0);
    for (int i = 0; i < 2; i++) {
        add_samples(batch, 0, 1000, BUFFER);
        assert_int_equal(add_surveys(batch, 40, 0.75).class, 0);
        assert_near(emptied(batch).sampled[1], 250.0 * BUFFER);
    }
}

static void the_pace_bounds_the_hits(void **state G_GNUC_UNUSED)
{
    /* The last is held by the shortest time for which the probe can be in. */
    const double rates[] = {100, 30000, 1e6}, hits[] = {100, 1200, 2000};
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
        struct alloc_pace pace;
        alloc_pace_start(&pace, ALLOC_DEFAULT_INTERVAL);
        for (int cycle = 0; cycle < 100; cycle++)
            alloc_pace_update(&pace,
                              &(struct alloc_cycle){SECOND, (nanos)(pace.duty * SECOND), SECOND,
                                                    .hits = (uint64_t)(rates[i] * pace.duty)});
        assert_near(rates[i] * pace.duty, hits[i]);
        assert_near(pace.scale * pace.duty, 1);
    }
}

static void a_watchpoint_is_mostly_out(void **state G_GNUC_UNUSED)
{
    struct alloc_pace pace;
    alloc_pace_start(&pace, ALLOC_DEFAULT_INTERVAL);
    alloc_pace_update(&pace, &(struct alloc_cycle){SECOND, SECOND, .bytes = 1 << 30, .seen = 1});
    alloc_pace_add_watchpoint(&pace);
    for (int cycle = 0; cycle < 100; cycle++) {
        assert_true(pace.duty <= (cycle < 8 ? 0.25 : 0.1));
        assert_near(pace.scale * pace.duty, 1);
        alloc_pace_update(&pace, &(struct alloc_cycle){SECOND, (nanos)(pace.duty * SECOND), SECOND,
                                                       .bytes = 1000, .seen = 1000});
    }
}

static void a_watchpoint_stays_only_while_it_sees_more(void **state G_GNUC_UNUSED)
{
    const struct eden_news quiet = {.was_watched = true}, busy = {.misses = true},
                           useful = {true, true, 1000, 100, 10},
                           useless = {true, true, 1000, 100, 1};
    const struct {
        const struct eden_news *news;
        double now;
        bool watches, is_needless;
    } steps[] = {
        {&quiet, 0, false, false},  {&useful, 1, true, false}, {&useful, 2, true, false},
        {&useless, 3, false, true}, {&useful, 7, false, true}, {&useful, 8, true, false},
        {&quiet, 9, false, false},  {&busy, 10, true, false},  {&busy, 11, false, false},
        {&busy, 12, false, false},
    };
    struct eden_plan plan = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        eden_plan_update(&plan, steps[i].news, steps[i].now);
        assert_int_equal(plan.watches, steps[i].watches);
        assert_int_equal(plan.is_needless, steps[i].is_needless);
    }
}

static void classes_are_named_both_ways(void **state G_GNUC_UNUSED)
{
    const char *const names[][2] = {{"[B", "byte[]"},
                                    {"[[Ljava/util/Map$Entry;", "java.util.Map$Entry[][]"},
                                    {"java/lang/String", "java.lang.String"},
                                    {"B", "B"}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *type = signature_class_type(names[i][0]);
        g_autofree char *name = signature_class_name(names[i][1]);
        assert_string_equal(type, names[i][1]);
        assert_string_equal(name, names[i][0]);
    }
    assert_null(signature_class_type("[L"));
    assert_null(signature_class_type("["));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_correct_a_rhythm),
        cmocka_unit_test(a_few_buffers_do_not_outvote_phases),
        cmocka_unit_test(a_kind_without_a_stack_lends_its_bytes_to_none),
        cmocka_unit_test(the_pace_bounds_the_hits),
        cmocka_unit_test(a_watchpoint_is_mostly_out),
        cmocka_unit_test(a_watchpoint_stays_only_while_it_sees_more),
        cmocka_unit_test(classes_are_named_both_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
