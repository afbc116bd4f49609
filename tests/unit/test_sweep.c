// SPDX-License-Identifier: MIT
/* Both ways of sweeping, against a naive model. The target is a child that shares the words. */
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sources/counters/sweep.h"
#include "sources/kernel.h"

#include "fork.h"
#include "unit.h"

#define PAGE ((size_t)getpagesize())

enum {
    SLOTS = 300 * 1024, /* of 4 bytes */
    BYTES = SLOTS * 4,
};

struct slot {
    unsigned users, size;
    bool fresh;
    uint64_t value;
};

struct world {
    uint32_t *memory;
    int file;
    struct slot *model;
    struct target *target;
    struct sweeper *sweeper;
    struct sweep *sweep;
};

static int set_up(void **state)
{
    g_setenv("JITCTL_SWEEP", *state, TRUE);
    struct world *world = *state = g_new0(struct world, 1);
    world->file = memfd_create("words", 0);
    if (ftruncate(world->file, BYTES) < 0)
        return -1;
    world->memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, world->file, 0);
    world->model = g_new0(struct slot, SLOTS);

    pid_t pid = fork_into(geteuid() ? 0 : CLONE_NEWPID);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;)
            pause();
    }
    world->target = target_open(pid, NULL);
    world->sweeper = sweeper_open();
    world->sweep = sweep_new(world->sweeper, world->target);
    return world->target ? 0 : -1;
}

static void end_target(const struct world *world)
{
    if (target_alive(world->target) && kill(world->target->pid, SIGKILL) == 0)
        waitpid(world->target->pid, NULL, 0);
}

static int tear_down(void **state)
{
    struct world *world = *state;
    end_target(world);
    sweep_free(world->sweep);
    sweeper_close(world->sweeper);
    target_close(world->target);
    munmap(world->memory, BYTES);
    close(world->file);
    g_free(world->model);
    g_free(world);
    return 0;
}

static void add(struct world *world, size_t index, unsigned size)
{
    struct slot *slot = &world->model[index];
    bool allowed = index * 4 % size == 0 && (slot->users == 0 || slot->size == size);
    assert_int_equal(sweep_add(world->sweep, (taddr)&world->memory[index], size), allowed);
    if (allowed)
        *slot = (struct slot){slot->users + 1, size, .fresh = true};
}

static void assert_as_model(struct world *world)
{
    const GArray *changes = sweep_run(world->sweep, NULL);
    assert_non_null(changes);
    guint seen = 0;
    for (size_t i = 0; i < SLOTS; i++) {
        struct slot *slot = &world->model[i];
        if (slot->users == 0)
            continue;
        uint64_t value = world->memory[i];
        if (slot->size == sizeof value)
            memcpy(&value, &world->memory[i], sizeof value);
        if (!slot->fresh && value == slot->value)
            continue;
        assert_true(seen < changes->len);
        const struct word_change *change = &g_array_index(changes, struct word_change, seen++);
        assert_int_equal(change->address, (taddr)&world->memory[i]);
        assert_int_equal(change->value, value);
        assert_true(change->readable);
        *slot = (struct slot){slot->users, slot->size, .value = value};
    }
    assert_int_equal(changes->len, seen);
}

static void random_operations_match_the_model(void **state)
{
    struct world *world = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 40; round++) {
        /* Dense rounds fill spans, and sparse ones make many. */
        int range = round % 2 ? SLOTS : 3000;
        for (int i = 0; i < 2000; i++) {
            size_t index = (size_t)g_rand_int_range(random, 0, range);
            int operation = g_rand_int_range(random, 0, 5);
            if (operation < 2) {
                add(world, index, operation ? 8 : 4);
            } else if (operation == 2) {
                sweep_remove(world->sweep, (taddr)&world->memory[index]);
                world->model[index].users -= world->model[index].users > 0;
            } else {
                world->memory[index] = g_rand_int(random);
            }
        }
        assert_as_model(world);
    }
}

static void more_changes_than_the_ring_holds_all_arrive(void **state)
{
    struct world *world = *state;
    for (size_t i = 0; i < SLOTS; i++)
        add(world, i, 4);
    assert_as_model(world);
    memset(world->memory, 1, BYTES);
    assert_as_model(world);
    assert_as_model(world);
}

static void lost_memory_is_reported_once(void **state)
{
    struct world *world = *state;
    const size_t last = SLOTS - 1;
    assert_true(sweep_add(world->sweep, PAGE, 4));
    assert_false(g_array_index(sweep_run(world->sweep, NULL), struct word_change, 0).readable);
    add(world, 0, 4);
    add(world, last, 4);
    assert_as_model(world);

    assert_int_equal(ftruncate(world->file, PAGE), 0);
    const GArray *changes = sweep_run(world->sweep, NULL);
    assert_int_equal(changes->len, 1);
    assert_int_equal(g_array_index(changes, struct word_change, 0).address,
                     (taddr)&world->memory[last]);
    assert_false(g_array_index(changes, struct word_change, 0).readable);
    assert_int_equal(sweep_run(world->sweep, NULL)->len, 0);

    g_autoptr(GError) error = NULL;
    end_target(world);
    assert_null(sweep_run(world->sweep, &error));
    assert_true(error_is(error, ERROR_GONE));
}

/* Without this, the other tests could pass on the fallback alone. */
static void the_iterator_does_the_reading(void **state)
{
    struct world *world = *state;
    if (kernel_bpf_obstacle())
        skip();
    assert_null(sweeper_why_no_bpf(world->sweeper));
    for (size_t i = 0; i < SLOTS; i += 4)
        add(world, i, 4);
    assert_as_model(world);
    assert_int_equal(sweeper_fallbacks(world->sweeper), 0);
}

#define WITH(way, test)                                                                            \
    {                                                                                              \
#test " (" way ")", test, set_up, tear_down, way                                           \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH("bpf", the_iterator_does_the_reading),
        WITH("bpf", random_operations_match_the_model),
        WITH("syscall", random_operations_match_the_model),
        WITH("bpf", more_changes_than_the_ring_holds_all_arrive),
        WITH("syscall", more_changes_than_the_ring_holds_all_arrive),
        WITH("bpf", lost_memory_is_reported_once),
        WITH("syscall", lost_memory_is_reported_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
