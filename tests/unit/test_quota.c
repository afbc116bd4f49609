// SPDX-License-Identifier: MIT
#include "unit.h"

#include <glib/gstdio.h>

#include "target/quota.h"

static GPtrArray *made; /* paths, removed in reverse */

static int make_root(void **state)
{
    made = g_ptr_array_new_with_free_func(g_free);
    *state = g_dir_make_tmp("jitctl-quota-XXXXXX", NULL);
    g_ptr_array_add(made, *state);
    return 0;
}

static int remove_all(void **state G_GNUC_UNUSED)
{
    int failed = 0;
    for (guint i = made->len; i-- > 0;)
        failed |= g_remove(made->pdata[i]);
    g_ptr_array_unref(made);
    return failed;
}

static void put(const char *directory, const char *name, const char *text)
{
    char *path = g_build_filename(directory, name, NULL);
    assert_true(g_file_set_contents(path, text, -1, NULL));
    g_ptr_array_add(made, path);
}

static const char *group(const char *parent)
{
    char *path = g_build_filename(parent, "group", NULL);
    assert_int_equal(g_mkdir(path, 0700), 0);
    g_ptr_array_add(made, path);
    put(path, "cgroup.procs", "");
    return path;
}

static void v2_finds_the_quotas_above(void **state)
{
    const char *pod = group(*state), *between = group(pod), *container = group(between);
    put(pod, "cpu.max", "150000 100000\n");
    put(pod, "cpu.stat", "usage_usec 9\nnr_periods 40\nnr_throttled 30\nthrottled_usec 2500\n");
    put(between, "cpu.max", "max 100000\n");
    put(between, "cpu.stat", "nr_periods 0\n");
    put(container, "cpu.max", "200000 50000\n");
    put(container, "cpu.stat", "nr_periods 7\nnr_throttled 0\nthrottled_usec 0\n");

    struct quotas quotas = quotas_read(container);
    assert_int_equal(quotas.count, 2);
    assert_float_equal(quotas.levels[0].cpus, 4, 0);
    assert_float_equal(quotas.levels[1].cpus, 1.5, 0);
    assert_int_equal(quotas.levels[1].periods, 40);
    assert_int_equal(quotas.levels[1].throttled_periods, 30);
    assert_int_equal(quotas.levels[1].throttled_time, 2500 * MICROSECOND);
}

static void v1_counts_in_nanoseconds(void **state)
{
    const char *root = group(*state), *container = group(root);
    put(root, "cpu.cfs_quota_us", "-1\n");
    put(root, "cpu.cfs_period_us", "100000\n");
    put(root, "cpu.stat", "nr_periods 0\n");
    put(container, "cpu.cfs_quota_us", "25000\n");
    put(container, "cpu.cfs_period_us", "100000\n");
    put(container, "cpu.stat", "nr_periods 9\nnr_throttled 8\nthrottled_time 2500\n");

    struct quotas quotas = quotas_read(container);
    assert_int_equal(quotas.count, 1);
    assert_float_equal(quotas.levels[0].cpus, 0.25, 0);
    assert_int_equal(quotas.levels[0].throttled_time, 2500);
}

static void no_quota_is_not_the_same_as_no_cgroup(void **state)
{
    struct quotas quotas = quotas_read(group(*state));
    assert_true(quotas.known);
    assert_int_equal(quotas.count, 0);
    assert_false(quotas_read(*state).known);
    assert_false(quotas_read(NULL).known);
}

static void only_the_root_shows_that_nothing_is_above(void **state)
{
    const char *top = group(*state), *container = group(top);
    put(top, "cgroup.controllers", "cpu\n");
    assert_true(quotas_read(container).complete);
    put(top, "cgroup.events", "populated 1\n");
    assert_false(quotas_read(container).complete);
}

static void a_link_is_not_followed(void **state)
{
    const char *container = group(*state);
    put(*state, "other", "50000 100000\n");
    put(container, "cpu.stat", "nr_periods 7\n");
    char *link = g_build_filename(container, "cpu.max", NULL);
    assert_int_equal(symlink("../other", link), 0);
    g_ptr_array_add(made, link);
    assert_int_equal(quotas_read(container).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(v2_finds_the_quotas_above, make_root, remove_all),
        cmocka_unit_test_setup_teardown(v1_counts_in_nanoseconds, make_root, remove_all),
        cmocka_unit_test_setup_teardown(no_quota_is_not_the_same_as_no_cgroup, make_root,
                                        remove_all),
        cmocka_unit_test_setup_teardown(only_the_root_shows_that_nothing_is_above, make_root,
                                        remove_all),
        cmocka_unit_test_setup_teardown(a_link_is_not_followed, make_root, remove_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
