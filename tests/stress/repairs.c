// SPDX-License-Identifier: MIT
/*
 * repairs PID SEED COUNT: makes that many repairs of random compiled methods, with jitctl's own
 * code, and prints the totals as JSON. Each is the heaviest there is: the method's counts are
 * forgiven, its profile is emptied, and its code and that of those which inline it are discarded.
 */
#include <stdio.h>
#include <stdlib.h>

#include "fix/repairer.h"
#include "patch/step.h"

enum {
    LEAST_BATCH = 20,
    MOST_BATCHES = 50, /* each waits for the optimiser, which may take seconds */
    MAX_FRUITLESS = 30 /* batches in a row */
};

static void require(bool holds, const GError *error)
{
    if (holds)
        return;
    fprintf(stderr, "repairs: %s\n", error ? error->message : "no repair succeeds");
    exit(EXIT_FAILURE);
}

static GArray *choose(const struct runtime *runtime, GRand *random, unsigned batch, GArray *code)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 512);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    g_autoptr(GHashTable) set = g_hash_table_new(NULL, NULL);
    GArray *methods = methods_new();
    for (unsigned i = 0; bodies->len && i < 4 * batch && methods->len < batch; i++) {
        const struct body *body =
            &g_array_index(bodies, struct body, g_rand_int_range(random, 0, (int)bodies->len));
        if (!body->entrant || body->tier == TIER_INTERPRETER)
            continue;
        methods_add(methods, body->method);
        methods_add(code, body->method);
        g_hash_table_add(set, GSIZE_TO_POINTER(body->method));
    }
    g_autoptr(GArray) inliners = runtime_inliners(runtime, cache, bodies, set);
    for (guint i = 0; i < MIN(inliners->len, batch * 3 / 5); i++)
        methods_add(code, g_array_index(inliners, struct body, i).method);
    return methods;
}

/* A step may be refused, as when its class has just gone. Nothing else may fail. */
static void repair_some(struct repairer *repairer, GRand *random, unsigned batch)
{
    g_autoptr(GArray) code = methods_new();
    g_autoptr(GArray) methods = choose(repairer->runtime, random, batch, code);
    g_autoptr(GError) error = NULL;
    bool done = repairer_forgive(repairer, code, &error) &&
                repairer_change(repairer, STEPS(STEP_REPROFILE), code, &error) &&
                repairer_change(repairer, STEPS(STEP_RESET), methods, &error) &&
                repairer_discard(repairer, code, &error);
    require(done || strstr(error->message, "left alone") || strstr(error->message, "in the way"),
            error);
    if (!done)
        fprintf(stderr, "repairs: %s\n", error->message);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    g_autoptr(GError) error = NULL;
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)strtoul(argv[2], NULL, 10));
    g_autoptr(Runtime) runtime = runtime_open((pid_t)strtol(argv[1], NULL, 10), &error);
    require(runtime, error);
    g_autoptr(Patcher) patcher =
        patcher_open(runtime, &(struct patcher_options){.max_pause = 10 * SECOND}, &error);
    require(patcher, error);
    g_autoptr(Repairer) repairer = repairer_new(runtime, patcher, false);

    unsigned long made[STEP_COUNT] = {0}, goal = strtoul(argv[3], NULL, 10);
    for (unsigned fruitless = 0; made[STEP_RESET] < goal;) {
        unsigned long before = made[STEP_RESET];
        repair_some(repairer, random, (unsigned)MAX(LEAST_BATCH, goal / MOST_BATCHES));
        for (guint i = 0; i < repairer->made->len; i++)
            made[((struct change *)repairer->made->pdata[i])->step]++;
        bool forgotten = repairer_take_back(repairer, 0, repairer->made->len, &error);
        require(forgotten, error);
        g_ptr_array_set_size(repairer->made, 0);
        fruitless = made[STEP_RESET] > before ? 0 : fruitless + 1;
        require(fruitless < MAX_FRUITLESS, NULL);
    }
    printf(
        "{\"profiles emptied\": %lu, \"methods discarded\": %lu, \"discards not counted\": %lu}\n",
        made[STEP_RESET], made[STEP_DISCARD], made[STEP_RECOUNT]);
    return EXIT_SUCCESS;
}
