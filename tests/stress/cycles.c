// SPDX-License-Identifier: MIT
/*
 * cycles PID SEED COUNT: switches a JVM's counters off and on COUNT times, with jitctl's own
 * patcher, and prints totals as JSON. Exits with 1 at the first thing that is wrong. A cycle takes
 * the newest bodies and a few of the others, or now and then all, or all if they are few.
 *
 * Unlike the command, it keeps a body's plan from cycle to cycle. That is cheaper, and harsher: it
 * offers plans for bodies that were freed long ago. The journal is read anew for every step.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "patch/patcher.h"
#include "runtime/health.h"
#include "runtime/sites.h"

enum {
    MAX_BUSY_TRIES = 100,
    NEWEST = 24, /* compilations */
    FEW_BODIES = 64,
    TAKE_ONE_OLD_BODY_IN = 16,
    TAKE_ALL_ONE_CYCLE_IN = 20,
    PROMOTE_ONE_CYCLE_IN = 8,
    PROMOTE_ONE_BODY_IN = 16,
    REPLAN_ONE_BODY_IN = 500,
    MAX_RUN_MICROSECONDS = 4000 /* of the JVM's CPU time, after each step */
};

struct run {
    struct runtime *runtime;
    int memory; /* /proc/PID/mem, which the patcher does not use */
    GRand *random;
    GHashTable *plans; /* a journal's shape, but of this program's own */
    GHashTable *seen;  /* address -> id of the last body there */
    uint32_t newest_id;
    unsigned long switched[ACTION_COUNT], sites, gone, reused, stops, abandoned;
};

#define require(condition, ...) ((condition) ? (void)0 : (g_printerr(__VA_ARGS__), exit(1)))

static bool one_in(struct run *run, int count)
{
    return g_rand_int_range(run->random, 0, count) == 0;
}

static struct health_reader *shared_reader;

static struct health_reader *lend_reader(const struct runtime *runtime)
{
    (void)runtime;
    return shared_reader;
}

static void keep_reader(struct health_reader *reader)
{
    (void)reader;
}

static enum freezing any_body(const struct runtime *runtime G_GNUC_UNUSED,
                              struct memory *memory G_GNUC_UNUSED,
                              const struct body *body G_GNUC_UNUSED)
{
    return FREEZE_UNREAD;
}

/* Opening a health reader costs more than a whole cycle, and each patcher opens one. And the JVM's
 * speed is of no account here, so every body is switched, however thin its profile. */
static void adapt_runtime(struct runtime *runtime)
{
    static struct runtime_ops ops;
    static struct health_ops health;
    static struct site_ops sites;
    sites = *runtime->ops->sites;
    sites.freezing = any_body;
    shared_reader = health_open(runtime);
    health = *runtime->ops->health;
    health.open = lend_reader;
    health.close = keep_reader;
    ops = *runtime->ops;
    ops.health = &health;
    ops.sites = &sites;
    runtime->ops = &ops;
}

static struct patcher *open_patcher(const struct run *run)
{
    g_autoptr(GError) error = NULL;
    struct patcher_options options = {.max_pause = SECOND, .kinds = SITE_ANY};
    struct patcher *patcher = patcher_open(run->runtime, &options, &error);
    require(patcher, "%s\n", error->message);
    return patcher;
}

static void let_run(struct run *run)
{
    const struct target *target = run->runtime->target;
    nanos goal = target_cpu_time(target) +
                 g_rand_int_range(run->random, 0, MAX_RUN_MICROSECONDS) * MICROSECOND;
    for (int naps = 0; target_cpu_time(target) < goal; naps++) {
        require(naps < 120 * 1000 && target_alive(target), "the JVM no longer runs\n");
        clock_sleep(MILLISECOND);
    }
}

static void check_bytes(const struct run *run, const struct change *change)
{
    const struct entry *entry = change->entry;
    const struct body *body = &entry->body;
    g_autofree uint8_t *code = g_malloc(body->code_size);
    require(pread(run->memory, code, body->code_size, (off_t)body->code) == body->code_size,
            "cannot read the JVM\n");
    for (const struct write *write = entry->writes; write < entry->writes + entry->count; write++) {
        if (!write_rules[write->kind].in_code)
            continue;
        const uint8_t *bytes = code + (write->address - body->code);
        bool in = change->action == ACTION_OFF && write_is_site(write);
        require(memcmp(bytes, in ? write->new : write->old, write->size) == 0 ||
                    write_check_copy(write, bytes, BODY_CURRENT) == WRITE_MOOT ||
                    runtime_body_state(run->runtime, runtime_memory(run->runtime), body) ==
                        BODY_GONE,
                "wrong bytes at %#lx after switching %s\n", write->address,
                action_name(change->action));
    }
}

static void judge(struct run *run, const struct change *change)
{
    /* Nothing else edits this JVM, so here the VM has rewritten bytes that were taken for fixed. */
    require(!change->foreign, "body %u at %#lx: %s\n", change->body.id, change->body.code,
            change->refusal);
    require(change->action != ACTION_ON || change->outcome != OUTCOME_REFUSED,
            "body %u was not restored: %s\n", change->body.id, change->refusal);
    if (change->outcome == OUTCOME_GONE && change->action != ACTION_PROMOTE)
        run->gone += g_hash_table_remove(run->plans, &change->body);
    if (change->outcome != OUTCOME_DONE)
        return;
    run->switched[change->action]++;
    run->sites += change->sites;
    if (change->action != ACTION_PROMOTE)
        check_bytes(run, change);
}

static void apply(struct run *run, struct patcher *patcher, GPtrArray *changes)
{
    for (int tries = 1;; tries++) {
        g_autoptr(GError) error = NULL;
        if (patcher_apply(patcher, changes, &error))
            break;
        require(error_is(error, ERROR_BUSY) && tries < MAX_BUSY_TRIES, "%s\n", error->message);
    }
    run->stops += patcher_pauses(patcher).stops;
    run->abandoned += patcher_pauses(patcher).abandoned;
    for (guint i = 0; i < changes->len; i++)
        judge(run, changes->pdata[i]);
    let_run(run);
}

static void plan_new_bodies(struct run *run, struct patcher *patcher)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(run->runtime), 64);
    g_autoptr(GArray) bodies = runtime_bodies(run->runtime, cache);
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        void *address = GSIZE_TO_POINTER(body->address);
        guint earlier = GPOINTER_TO_UINT(g_hash_table_lookup(run->seen, address));
        g_hash_table_insert(run->seen, address, GUINT_TO_POINTER(body->id));
        run->newest_id = MAX(run->newest_id, body->id);
        run->reused += earlier && earlier != body->id;
        if (!body->counted || !body->entrant ||
            (g_hash_table_contains(run->plans, body) && !one_in(run, REPLAN_ONE_BODY_IN)))
            continue;

        g_autoptr(Change) change = change_new(ACTION_OFF, body, NULL, NULL);
        patcher_plan(patcher, change);
        require(!change->foreign, "body %u at %#lx was left edited\n", body->id, body->code);
        if (change->entry)
            g_hash_table_add(run->plans, entry_ref(change->entry));
    }
}

static void switch_off(struct run *run)
{
    g_autoptr(Patcher) patcher = open_patcher(run);
    plan_new_bodies(run, patcher);
    g_autoptr(GPtrArray) changes = change_list_new();
    g_autoptr(GList) plans = g_hash_table_get_keys(run->plans);
    bool all = one_in(run, TAKE_ALL_ONE_CYCLE_IN) || g_hash_table_size(run->plans) <= FEW_BODIES;
    for (const GList *at = plans; at; at = at->next) {
        struct entry *entry = at->data;
        if (!all && entry->body.id + NEWEST < run->newest_id && !one_in(run, TAKE_ONE_OLD_BODY_IN))
            continue;
        struct change *change = change_new(ACTION_OFF, &entry->body, NULL, NULL);
        change->entry = entry_ref(entry);
        g_ptr_array_add(changes, change);
    }
    apply(run, patcher, changes);
}

static void switch_on(struct run *run)
{
    g_autoptr(Patcher) patcher = open_patcher(run);
    g_autoptr(GPtrArray) changes = patcher_restorations(patcher, NULL);
    for (guint i = 0; i < changes->len; i++)
        patcher_plan(patcher, changes->pdata[i]);
    apply(run, patcher, changes);
}

static void promote_some(struct run *run)
{
    g_autoptr(Patcher) patcher = open_patcher(run);
    g_autoptr(GPtrArray) changes = change_list_new();
    g_autoptr(GList) plans = g_hash_table_get_keys(run->plans);
    for (const GList *at = plans; at; at = at->next) {
        if (!one_in(run, PROMOTE_ONE_BODY_IN))
            continue;
        struct change *change = change_new(ACTION_PROMOTE, at->data, NULL, NULL);
        patcher_plan(patcher, change);
        g_ptr_array_add(changes, change);
    }
    apply(run, patcher, changes);
}

int main(int argc, char **argv)
{
    require(argc == 4, "usage: cycles PID SEED COUNT\n");
    g_autoptr(GError) error = NULL;
    g_autoptr(Runtime) runtime = runtime_open((pid_t)strtol(argv[1], NULL, 10), &error);
    require(runtime, "%s\n", error->message);
    adapt_runtime(runtime);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)strtoul(argv[2], NULL, 10));
    g_autoptr(GHashTable) plans = journal_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    int memory = openat(runtime->target->proc, "mem", O_RDONLY | O_CLOEXEC);
    struct run run = {runtime, memory, random, plans, .seen = seen};

    unsigned long cycles = 0;
    for (unsigned long count = strtoul(argv[3], NULL, 10); cycles < count;) {
        unsigned long before = run.switched[ACTION_OFF];
        switch_off(&run);
        switch_on(&run);
        /* Redefinition can leave no compiled code for a moment, and that is no cycle. */
        cycles += run.switched[ACTION_OFF] > before;
        if (one_in(&run, PROMOTE_ONE_CYCLE_IN)) {
            promote_some(&run);
            switch_on(&run); /* takes the requests back */
        }
    }
    printf("{\"cycles\": %lu, \"bodies off\": %lu, \"bodies on\": %lu, \"sites switched\": %lu, "
           "\"recompilation requests\": %lu, \"stale plans turned down\": %lu, "
           "\"addresses reused\": %lu, \"stops\": %lu, \"abandoned stops\": %lu}\n",
           cycles, run.switched[ACTION_OFF], run.switched[ACTION_ON], run.sites,
           run.switched[ACTION_PROMOTE], run.gone, run.reused, run.stops, run.abandoned);
    return 0;
}
