// SPDX-License-Identifier: MIT
/* The coordinator and its choice of batches, on random histories of a model JVM. */
#include "unit.h"

#include "model.h"
#include "tune/coordinator.h"

/* This dispatcher has no threads, so that a seed fixes the whole history. */
struct batch {
    GError *error;
};

struct batch *dispatcher_submit(struct dispatcher *dispatcher G_GNUC_UNUSED,
                                struct patcher *patcher, GPtrArray *changes)
{
    g_autoptr(GHashTable) bodies = g_hash_table_new(body_hash, body_equal);
    unsigned requests = 0;
    for (guint i = 0; i < changes->len; i++) {
        struct change *change = changes->pdata[i];
        assert_true(g_hash_table_add(bodies, &change->body));
        requests += change->action == ACTION_PROMOTE;
    }
    assert_in_range(requests, 0, policy_request_room(0, 0));
    struct batch *batch = g_new0(struct batch, 1);
    patcher_carry_out(patcher, changes, &batch->error);
    return batch;
}

bool dispatcher_is_done(struct dispatcher *dispatcher G_GNUC_UNUSED,
                        const struct batch *batch G_GNUC_UNUSED)
{
    return true;
}

void dispatcher_cancel(struct dispatcher *dispatcher G_GNUC_UNUSED,
                       struct batch *batch G_GNUC_UNUSED)
{
}

bool dispatcher_collect(struct dispatcher *dispatcher G_GNUC_UNUSED, struct batch *batch,
                        GError **error)
{
    *error = batch->error;
    g_free(batch);
    return !*error;
}

/* Hot bodies count unless they are off, and the VM takes up a request when it has room. */
static void run(struct coordinator *coordinator, nanos time)
{
    for (nanos end = model.now + time; model.now < end; model.now += 4 * COORDINATOR_STEP) {
        for (struct slot *slot = model.slots; slot < model.slots + SLOTS; slot++) {
            if (!slot->hot || slot->state != BODY_CURRENT)
                continue;
            slot->profile.calls += slot->code[0] == PATCHED ? 0 : 3000;
            slot->optimised |= slot->profile.start < 0 && !model.no_room;
            struct observation seen = {.body = slot->body, .in_java = true};
            seen.sample = (struct sample){model.now, MILLISECOND, .in_counter_site = true};
            for (int i = 0; i < 5; i++)
                coordinator_observe(coordinator, &seen);
        }
        assert_true(coordinator_step(coordinator, NULL));
    }
    model_check_journal();
}

static void disturb(struct coordinator *coordinator)
{
    model.restless = true;
    for (unsigned step = 0; step < 10; step++) {
        model_any_slot()->hot = !one_in(3);
        struct slot *deoptimised = model_any_slot();
        if (slot_sites_off(deoptimised) == SITES && deoptimised->hot && one_in(2))
            deoptimised->freezing = FREEZE_NOT_YET;
        model.no_room ^= one_in(4);
        model.failing_read = one_in(3) ? g_rand_int_range(model.random, 1, 60) : 0;
        model_churn();
        run(coordinator, g_rand_int_range(model.random, 1, 6) * SECOND);
    }
    model.restless = false;
    model.failing_read = 0;
}

static void check_settled(const struct coordinator *coordinator)
{
    uint64_t sites = 0;
    for (const struct slot *slot = model.slots; slot < model.slots + SLOTS; slot++) {
        sites += slot_sites_off(slot);
        if (!slot->hot || slot->state != BODY_CURRENT)
            continue;
        bool off = model.no_room && slot->freezing != FREEZE_NOT_YET;
        assert_int_equal(slot_sites_off(slot), off ? SITES : 0);
        assert_true(model.no_room || slot->optimised);
    }
    assert_int_equal(coordinator_totals(coordinator).sites_off, sites);
}

static struct coordinator *open_coordinator(struct sweeper *sweeper)
{
    struct coordinator_options options = {
        default_policy, .patcher = {.max_pause = DEFAULT_MAX_PAUSE, .kinds = SITE_ANY}};
    return coordinator_open(&model.runtime, sweeper, NULL, &options, NULL);
}

/* The longest that it waits is for a body that has often gone off, after a JVM that did not stop.
 */
static void it_settles_on_the_policy_and_restores(void **state G_GNUC_UNUSED)
{
    for (unsigned seed = 52; seed < 64; seed++) {
        model_start(seed);
        g_autoptr(Sweeper) sweeper = sweeper_open();
        struct coordinator *coordinator = open_coordinator(sweeper);
        for (unsigned round = 0; round < 4; round++) {
            disturb(coordinator);
            if (one_in(3)) { /* it is killed, and another takes over */
                coordinator_close(coordinator);
                coordinator = open_coordinator(sweeper);
            }
            run(coordinator, 260 * SECOND);
            check_settled(coordinator);
        }
        assert_true(coordinator_finish(coordinator, NULL));
        coordinator_close(coordinator);
        model_check_restored();
        assert_true(model.writes > 10);
        model_end();
    }
}

static void cold_bodies_go_off_in_one_stop_unless_they_may_yet_teach(void **state G_GNUC_UNUSED)
{
    model_start(1);
    model.slots[0].hot = true;
    g_autoptr(Sweeper) sweeper = sweeper_open();
    struct coordinator *coordinator = open_coordinator(sweeper);
    run(coordinator, default_policy.age_cutoff);
    unsigned stops = model.stops;
    run(coordinator, 20 * SECOND);
    assert_int_equal(model.stops, stops + 1);
    for (const struct slot *slot = model.slots; slot < model.slots + SLOTS; slot++)
        assert_int_equal(slot_sites_off(slot), slot->freezing >= FREEZE_COMPLETE ? SITES : 0);
    coordinator_close(coordinator);
    model_end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_settles_on_the_policy_and_restores),
        cmocka_unit_test(cold_bodies_go_off_in_one_stop_unless_they_may_yet_teach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
