// SPDX-License-Identifier: MIT
/*
 * dumps PID COUNT: takes COUNT thread dumps of Handovers.java, and prints totals as JSON. A cycle
 * is what a dump's waits seem to show, and a deadlock what it believes. That workload's threads
 * share a lock only with those of the same initial, so any other owner is a stranger. So is one
 * that waits for the same lock.
 */
#include <stdio.h>
#include <stdlib.h>

#include "observe/dump.h"

struct totals {
    unsigned long waits, owners, strangers, cycles, deadlocks;
};

static bool is_in_cycle(const struct dump *dump, const struct dumped_thread *thread)
{
    const struct dumped_thread *at = thread->wait.owner;
    for (guint steps = 0; at && at != thread && steps < dump->threads->len; steps++)
        at = at->wait.owner;
    return at == thread;
}

static void add(struct totals *totals, const struct dump *dump)
{
    bool has_cycle = false;
    for (guint i = 0; i < dump->threads->len; i++) {
        const struct dumped_thread *thread = dump->threads->pdata[i], *owner = thread->wait.owner;
        const char *class = thread->wait.class_name;
        if (!wait_is_for_lock(thread->wait.kind) || !class || !g_str_has_prefix(class, "Handovers"))
            continue;
        totals->waits++;
        totals->owners += owner != NULL;
        bool named = owner && !strstr(owner->name, "[#") && !strstr(thread->name, "[#");
        if (named && owner->name[0] != thread->name[0]) {
            totals->strangers++;
            fprintf(stderr, "%s waits for a %s of %s\n", thread->name, class, owner->name);
        }
        if (owner && owner->wait.object == thread->wait.object) {
            totals->strangers++;
            fprintf(stderr, "%s waits for the %s that it owns\n", owner->name, class);
        }
        has_cycle |= is_in_cycle(dump, thread);
    }
    totals->cycles += has_cycle;
    totals->deadlocks += dump->deadlocks->len;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        g_error("usage: dumps PID COUNT");
    g_autoptr(GError) error = NULL;
    g_autoptr(Runtime) runtime = runtime_open((pid_t)strtol(argv[1], NULL, 10), &error);
    g_autoptr(Dumper) dumper = runtime ? dumper_open(runtime, &error) : NULL;
    struct totals totals = {0};
    unsigned long count = strtoul(argv[2], NULL, 10);
    for (unsigned long i = 0; !error && i < count; i++) {
        g_autoptr(Dump) dump = dumper_take(dumper, &(struct dump_options){0}, &error);
        if (dump)
            add(&totals, dump);
    }
    if (error)
        g_error("%s", error->message);
    printf("{\"dumps\": %lu, \"waits\": %lu, \"owners\": %lu, \"strangers\": %lu, "
           "\"dumps with a cycle\": %lu, \"deadlocks\": %lu}\n",
           count, totals.waits, totals.owners, totals.strangers, totals.cycles, totals.deadlocks);
    return 0;
}
