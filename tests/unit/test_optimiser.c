// SPDX-License-Identifier: MIT
#include "unit.h"

#include "observe/optimiser.h"

/* A JVM with one optimiser thread, and the judge that watches it. */
struct scene {
    struct health health;
    struct optimiser_history watch;
    nanos step;
    unsigned changes; /* of the verdict */
};

#define THREAD(scene) (&(scene)->health.optimiser.threads[0])

static struct scene start(nanos step)
{
    struct scene scene = {.step = step};
    scene.health.time = 1000 * SECOND;
    scene.health.code = (struct code_space){.capacity = 240 << 20, .free = 200 << 20};
    scene.health.optimiser.thread_count = 1;
    THREAD(&scene)->tid = 7;
    optimiser_judge(&scene.watch, &scene.health);
    return scene;
}

enum work {
    IDLE,
    SAME_TASK,
    NEW_TASKS,
    ASLEEP_IN_TASK
};

/* Lets time pass in which the thread gets `cpu` of a CPU and is seen to wait for `wait` of it. */
static enum optimiser_state pass(struct scene *scene, double seconds, enum work work, double cpu,
                                 double wait)
{
    struct compiler_thread *thread = THREAD(scene);
    for (nanos time = 0; to_seconds(time) < seconds; time += scene->step) {
        enum optimiser_state before = scene->watch.verdict.state;
        scene->health.time += scene->step;
        thread->task = work == IDLE ? 0 : MAX(thread->task + (work == NEW_TASKS), 1);
        thread->sched.runnable = work == SAME_TASK || work == NEW_TASKS;
        thread->sched.cpu += (nanos)(cpu * (double)scene->step);
        thread->sched.wait += (nanos)(wait * (double)scene->step);
        scene->changes += optimiser_judge(&scene->watch, &scene->health)->state != before;
    }
    return scene->watch.verdict.state;
}

static void busy_and_idle_both_have_room(void **state G_GNUC_UNUSED)
{
    struct scene scene = start(SECOND);
    assert_false(scene.watch.verdict.settled);
    pass(&scene, 30, NEW_TASKS, 0.3, 0.7);
    assert_int_equal(pass(&scene, 30, IDLE, 0, 0), OPTIMISER_HAS_ROOM);
    assert_true(scene.watch.verdict.settled);
    assert_int_equal(scene.changes, 0);
}

static void starved_though_the_kernel_shows_no_wait(void **state G_GNUC_UNUSED)
{
    static const nanos steps[] = {100 * MILLISECOND, 250 * MILLISECOND, SECOND};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        struct scene scene = start(steps[i]);
        assert_int_equal(pass(&scene, 2, SAME_TASK, 0, 0), OPTIMISER_STARVED);
        assert_int_equal(pass(&scene, 60, SAME_TASK, 0.003, 0.9), OPTIMISER_STARVED);
        assert_int_equal(pass(&scene, 2, NEW_TASKS, 0.6, 0.4), OPTIMISER_HAS_ROOM);
        assert_int_equal(scene.changes, 2);
    }
}

static void a_share_near_the_threshold_does_not_flap(void **state G_GNUC_UNUSED)
{
    struct scene scene = start(SECOND);
    for (int i = 0; i < 20; i++) {
        pass(&scene, 2, NEW_TASKS, 0.03, 0.97);
        pass(&scene, 2, NEW_TASKS, 0.06, 0.94);
    }
    assert_int_equal(scene.changes, 1);
}

static void an_outranked_thread_must_be_seen_to_get_a_cpu(void **state G_GNUC_UNUSED)
{
    struct scene scene = start(SECOND);
    THREAD(&scene)->sched.low_priority = true;
    pass(&scene, 3, SAME_TASK, 0.003, 0.9);
    pass(&scene, 10, IDLE, 0, 0);
    assert_int_equal(pass(&scene, 1, IDLE, 0.00002, 0.004), OPTIMISER_STARVED);
    assert_int_equal(pass(&scene, 1, IDLE, 0.00002, 0.00001), OPTIMISER_HAS_ROOM);
    assert_int_equal(scene.changes, 2);
}

static void an_idle_thread_has_room_once_its_priority_is_back(void **state G_GNUC_UNUSED)
{
    struct scene scene = start(SECOND);
    THREAD(&scene)->sched.low_priority = true;
    pass(&scene, 3, SAME_TASK, 0.003, 0.9);
    assert_int_equal(pass(&scene, 5, IDLE, 0, 0), OPTIMISER_STARVED);
    THREAD(&scene)->sched.low_priority = false;
    assert_int_equal(pass(&scene, 1, IDLE, 0, 0), OPTIMISER_HAS_ROOM);
}

static void stuck_running_or_asleep(void **state G_GNUC_UNUSED)
{
    for (int running = 0; running <= 1; running++) {
        struct scene scene = start(SECOND);
        enum work work = running ? SAME_TASK : ASLEEP_IN_TASK;
        assert_int_equal(pass(&scene, 3, work, running, 0), OPTIMISER_HAS_ROOM);
        assert_int_equal(pass(&scene, 3, work, running, 0), OPTIMISER_STUCK);
        assert_int_equal(pass(&scene, 1, NEW_TASKS, 1, 0), OPTIMISER_HAS_ROOM);
    }
}

static void one_long_task_beside_spare_threads_is_not_stuck(void **state G_GNUC_UNUSED)
{
    struct scene scene = start(SECOND);
    scene.health.optimiser.has_spares = true;
    assert_int_equal(pass(&scene, 6, SAME_TASK, 1, 0), OPTIMISER_HAS_ROOM);
    scene.health.optimiser.queue = 1;
    assert_int_equal(pass(&scene, 1, SAME_TASK, 1, 0), OPTIMISER_STUCK);
}

static void a_paused_vm_has_no_stuck_compiler(void **state G_GNUC_UNUSED)
{
    struct scene scene = start(SECOND);
    scene.health.paused = 1;
    assert_int_equal(pass(&scene, 10, ASLEEP_IN_TASK, 0, 0), OPTIMISER_HAS_ROOM);
}

static void one_free_thread_is_room(void **state G_GNUC_UNUSED)
{
    struct scene scene = start(SECOND);
    scene.health.optimiser.threads[scene.health.optimiser.thread_count++].tid = 8;
    assert_int_equal(pass(&scene, 20, SAME_TASK, 1, 0), OPTIMISER_HAS_ROOM);
}

static void backlog_lasts_until_the_queue_is_short(void **state G_GNUC_UNUSED)
{
    struct scene scene = start(SECOND);
    scene.health.optimiser.queue = 400;
    assert_int_equal(pass(&scene, 118, NEW_TASKS, 1, 0), OPTIMISER_HAS_ROOM);
    assert_int_equal(pass(&scene, 4, NEW_TASKS, 1, 0), OPTIMISER_BACKLOG);
    scene.health.optimiser.queue = 50;
    assert_int_equal(pass(&scene, 20, NEW_TASKS, 1, 0), OPTIMISER_BACKLOG);
    scene.health.optimiser.queue = 3;
    assert_int_equal(pass(&scene, 3, NEW_TASKS, 1, 0), OPTIMISER_HAS_ROOM);
}

static void a_cache_that_keeps_filling_stays_full(void **state G_GNUC_UNUSED)
{
    struct scene scene = start(SECOND);
    scene.health.code.has_filled = true;
    for (int i = 0; i < 10; i++) {
        scene.health.code.times_full++;
        assert_int_equal(pass(&scene, 5, IDLE, 0, 0), OPTIMISER_NO_SPACE);
    }
    assert_int_equal(pass(&scene, 10, IDLE, 0, 0), OPTIMISER_HAS_ROOM);
    assert_int_equal(scene.changes, 2);
    scene.health.code.free = 1 << 20;
    assert_int_equal(pass(&scene, 30, IDLE, 0, 0), OPTIMISER_NO_SPACE);
}

static void a_cap_is_named_at_once(void **state G_GNUC_UNUSED)
{
    struct optimiser_history watch = {0};
    struct health health = {.time = SECOND, .capped_by = "-Xint"};
    const struct optimiser_verdict *verdict = optimiser_judge(&watch, &health);
    assert_true(verdict->settled);
    assert_int_equal(verdict->state, OPTIMISER_CAPPED);
    assert_string_equal(verdict->reason, "-Xint keeps the optimiser from running");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(busy_and_idle_both_have_room),
        cmocka_unit_test(starved_though_the_kernel_shows_no_wait),
        cmocka_unit_test(a_share_near_the_threshold_does_not_flap),
        cmocka_unit_test(an_outranked_thread_must_be_seen_to_get_a_cpu),
        cmocka_unit_test(an_idle_thread_has_room_once_its_priority_is_back),
        cmocka_unit_test(stuck_running_or_asleep),
        cmocka_unit_test(one_long_task_beside_spare_threads_is_not_stuck),
        cmocka_unit_test(a_paused_vm_has_no_stuck_compiler),
        cmocka_unit_test(one_free_thread_is_room),
        cmocka_unit_test(backlog_lasts_until_the_queue_is_short),
        cmocka_unit_test(a_cache_that_keeps_filling_stays_full),
        cmocka_unit_test(a_cap_is_named_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
