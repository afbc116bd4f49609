// SPDX-License-Identifier: MIT
/* The dispatcher, with a patcher that only takes notes. `make unit-tsan` runs this too. */
#include "unit.h"

#include <semaphore.h>

#include "tune/dispatcher.h"

struct patcher {
    sem_t *gate; /* applying waits for it, if there is one */
    unsigned applied;
    bool fails;
};

void patcher_plan(struct patcher *patcher, struct change *change)
{
    (void)patcher;
    change->references++;
}

bool patcher_apply(struct patcher *patcher, GPtrArray *changes, GError **error)
{
    if (patcher->gate)
        sem_wait(patcher->gate);
    patcher->applied++;
    for (guint i = 0; i < changes->len; i++) {
        struct change *change = changes->pdata[i];
        change->outcome = change->references == 1 ? OUTCOME_DONE : OUTCOME_REFUSED;
    }
    return !patcher->fails || fail_as(error, ERROR_BUSY, "busy");
}

static GPtrArray *some_changes(unsigned count)
{
    GPtrArray *changes = change_list_new();
    for (unsigned i = 0; i < count; i++)
        g_ptr_array_add(changes, change_new(ACTION_OFF, &(struct body){.id = i}, "m", NULL));
    return changes;
}

static void assert_outcomes(const GPtrArray *changes, enum outcome outcome)
{
    for (guint i = 0; i < changes->len; i++)
        assert_int_equal(((struct change *)changes->pdata[i])->outcome, outcome);
}

static void each_change_is_planned_once_and_then_applied(void **state)
{
    enum {
        JVMS = 8
    };
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned workers = 1; workers <= 16; workers++) {
        g_autoptr(Dispatcher) dispatcher = dispatcher_new(workers, NULL);
        struct patcher patchers[JVMS] = {[3] = {.fails = true}};
        GPtrArray *changes[JVMS];
        struct batch *batches[JVMS];
        for (unsigned i = 0; i < JVMS; i++) {
            changes[i] = some_changes((unsigned)g_rand_int_range(random, 0, 500));
            batches[i] = dispatcher_submit(dispatcher, &patchers[i], changes[i]);
        }
        for (unsigned i = 0; i < JVMS; i++) {
            g_autoptr(GError) error = NULL;
            assert_int_equal(dispatcher_collect(dispatcher, batches[i], &error), i != 3);
            assert_int_equal(error_is(error, ERROR_BUSY), i == 3);
            assert_int_equal(patchers[i].applied, 1);
            assert_outcomes(changes[i], OUTCOME_DONE);
            g_ptr_array_unref(changes[i]);
        }
    }
}

/* A JVM that will not stop keeps a worker, but neither the caller nor the other workers. */
static void run_beside_a_stuck_batch(unsigned workers, bool cancel, enum outcome expected)
{
    sem_t gate;
    sem_init(&gate, 0, 0);
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(workers, NULL);
    struct patcher stuck = {.gate = &gate}, other = {0};
    g_autoptr(GPtrArray) first = some_changes(1), second = some_changes(100);
    struct batch *waiting = dispatcher_submit(dispatcher, &stuck, first);
    struct batch *behind = dispatcher_submit(dispatcher, &other, second);
    if (cancel)
        dispatcher_cancel(dispatcher, behind);
    else
        assert_true(dispatcher_collect(dispatcher, behind, NULL));

    assert_false(dispatcher_is_done(dispatcher, waiting));
    sem_post(&gate);
    assert_true(dispatcher_collect(dispatcher, waiting, NULL));
    if (cancel)
        assert_true(dispatcher_collect(dispatcher, behind, NULL));
    assert_outcomes(first, OUTCOME_DONE);
    assert_outcomes(second, expected);
}

static void a_stuck_batch_holds_up_no_other(void **state)
{
    (void)state;
    run_beside_a_stuck_batch(2, false, OUTCOME_DONE);
}

static void a_cancelled_batch_is_not_applied(void **state)
{
    (void)state;
    run_beside_a_stuck_batch(1, true, OUTCOME_PENDING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_change_is_planned_once_and_then_applied),
        cmocka_unit_test(a_stuck_batch_holds_up_no_other),
        cmocka_unit_test(a_cancelled_batch_is_not_applied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
