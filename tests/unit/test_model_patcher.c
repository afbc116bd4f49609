// SPDX-License-Identifier: MIT
/* The plan, the journal and the write, on random histories of a model JVM. */
#include "unit.h"

#include "model.h"
#include "patch/step.h"

static struct patcher *open_patcher(enum site_kind kinds, bool undo_may_stretch)
{
    struct patcher_options options = {
        .max_pause = DEFAULT_MAX_PAUSE, .undo_may_stretch = undo_may_stretch, .kinds = kinds};
    struct patcher *patcher = patcher_open(&model.runtime, &options, NULL);
    assert_non_null(patcher);
    return patcher;
}

static GPtrArray *for_each_body(enum action action, int one_of)
{
    GPtrArray *changes = change_list_new();
    for (size_t i = 0; i < SLOTS; i++)
        if (one_in(one_of))
            g_ptr_array_add(changes, change_new(action, &model.slots[i].body, NULL, NULL));
    return changes;
}

static bool restore(bool may_stretch)
{
    g_autoptr(Patcher) patcher = open_patcher(SITE_ANY, may_stretch);
    g_autoptr(GPtrArray) changes = patcher_restorations(patcher, NULL);
    g_ptr_array_extend_and_steal(changes, patcher_step_undos(patcher));
    return patcher_undo(patcher, changes, "are still off", NULL);
}

/* Each command opens the journal anew, and so knows no more than one that follows a kill. */
static void run_a_command(void)
{
    g_autoptr(Patcher) patcher = open_patcher(one_in(4) ? SITE_VALUE : SITE_ANY, one_in(2));
    enum action action = (enum action)g_rand_int_range(model.random, 0, ACTION_REPAIR);
    g_autoptr(GPtrArray) changes = for_each_body(action, 3);
    for (guint i = 0; i < changes->len; i++)
        ((struct change *)changes->pdata[i])->withdraws = action == ACTION_ON && one_in(3);
    patcher_carry_out(patcher, changes, NULL);
    for (guint i = 0; i < changes->len; i++)
        assert_false(((struct change *)changes->pdata[i])->foreign);
}

static void repair(void)
{
    g_autoptr(Patcher) patcher = open_patcher(SITE_ANY, false);
    g_autoptr(GPtrArray) changes = change_list_new();
    taddr method = model_any_slot()->body.method;
    g_ptr_array_add(changes, step_change(&model.runtime, STEP_COMPILE_HUGE, 0));
    g_ptr_array_add(changes, step_change(&model.runtime, STEP_UNBAR, method));
    g_ptr_array_add(changes, step_change(&model.runtime, STEP_FORGIVE, method));
    patcher_carry_out(patcher, changes, NULL);
}

static void whatever_fails_the_journal_knows_every_write(void **state G_GNUC_UNUSED)
{
    for (unsigned seed = 0; seed < 20; seed++) {
        model_start(seed);
        model.restless = true;
        for (unsigned step = 0; step < 100; step++) {
            model.failing_read = one_in(3) ? g_rand_int_range(model.random, 1, 60) : 0;
            if (one_in(4))
                repair();
            else if (!one_in(5))
                run_a_command();
            else if (restore(true))
                model_check_restored();
            model_check_journal();
        }
        model.restless = false;
        model.failing_read = 0;
        assert_true(restore(false));
        model_check_restored();
        assert_true(model.writes > 30);
        model_end();
    }
}

static void patch_all(enum site_kind kinds)
{
    g_autoptr(Patcher) patcher = open_patcher(kinds, true);
    g_autoptr(GPtrArray) changes = for_each_body(ACTION_OFF, 1);
    patcher_carry_out(patcher, changes, NULL);
}

static void a_profile_that_is_read_goes_off_whole_or_not_at_all(void **state G_GNUC_UNUSED)
{
    model_start(1);
    patch_all(SITE_VALUE);
    for (const struct slot *slot = model.slots; slot < model.slots + SLOTS; slot++)
        assert_int_equal(slot_sites_off(slot), slot->freezing == FREEZE_UNREAD ? SITES - 1 : 0);
    patch_all(SITE_ANY);
    for (const struct slot *slot = model.slots; slot < model.slots + SLOTS; slot++)
        assert_int_equal(slot_sites_off(slot), slot->freezing == FREEZE_NOT_YET ? 0 : SITES);
    model_end();
}

static void only_an_undo_takes_a_longer_stop(void **state G_GNUC_UNUSED)
{
    model_start(1);
    patch_all(SITE_VALUE);
    model.stop_takes = 700 * MILLISECOND;
    patch_all(SITE_ANY);
    assert_false(restore(false));
    assert_int_equal(model.longest_stop, DEFAULT_MAX_PAUSE);
    assert_true(restore(true));
    assert_int_equal(model.longest_stop, model.stop_takes);
    model_check_restored();
    model_end();
}

static void foreign_bytes_keep_their_whole_body_as_it_is(void **state G_GNUC_UNUSED)
{
    model_start(1);
    patch_all(SITE_ANY);
    struct slot *slot = &model.slots[FREEZE_UNREAD];
    slot->code[9] ^= 0xff;
    assert_false(restore(true));
    for (const struct slot *each = model.slots; each < model.slots + SLOTS; each++)
        assert_int_equal(slot_sites_off(each), each == slot ? SITES : 0);
    model_check_journal();
    model_end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_fails_the_journal_knows_every_write),
        cmocka_unit_test(a_profile_that_is_read_goes_off_whole_or_not_at_all),
        cmocka_unit_test(only_an_undo_takes_a_longer_stop),
        cmocka_unit_test(foreign_bytes_keep_their_whole_body_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
