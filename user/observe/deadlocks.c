// SPDX-License-Identifier: MIT
/*
 * A dump's waits are of different instants, so a cycle among them is only a suspicion. It is read
 * again while the kernel shows that none of its threads runs. Only a thread itself takes or gives
 * up a lock, so that reading is of one instant. The kernel knows nothing of an unmounted virtual
 * thread: a cycle with one must be found the same many times over.
 */
#include "observe/deadlocks.h"

#include "observe/tasks.h"

enum {
    READINGS = 2,
    VIRTUAL_READINGS = 10,
    SPARE_READINGS = 8 /* a monitor's waiter may wake now and then to try again */
};

static const nanos reading_pause = 2 * MILLISECOND;

struct suspect {
    GPtrArray *cycle;
    unsigned needed, spare;
};

/* A wait that will time out ends the cycle by itself. */
static struct dumped_thread *awaited(const struct dumped_thread *thread)
{
    return thread->timed ? NULL : thread->wait.owner;
}

static struct suspect suspect_at(struct dumped_thread *first)
{
    struct suspect suspect = {g_ptr_array_new(), READINGS, SPARE_READINGS};
    struct dumped_thread *thread = first;
    do {
        g_ptr_array_add(suspect.cycle, thread);
        if (!thread->tid)
            suspect.needed = VIRTUAL_READINGS;
    } while ((thread = awaited(thread)) != first);
    return suspect;
}

/* Each thread waits for at most one, so a walk that meets its own trail has found a cycle. */
static GArray *find_suspects(const struct dump *dump)
{
    GArray *suspects = g_array_new(FALSE, FALSE, sizeof(struct suspect));
    g_autoptr(GHashTable) trails = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < dump->threads->len; i++) {
        struct dumped_thread *start = dump->threads->pdata[i], *thread = start;
        for (; awaited(thread) && !g_hash_table_contains(trails, thread); thread = awaited(thread))
            g_hash_table_insert(trails, thread, start);
        if (g_hash_table_lookup(trails, thread) == start) {
            struct suspect suspect = suspect_at(thread);
            g_array_append_val(suspects, suspect);
        }
    }
    return suspects;
}

static bool still_waits(const struct dump *dump, struct thread_reader *reader,
                        const struct dumped_thread *thread)
{
    struct thread_status now;
    if (!dump->runtime->ops->threads->status(reader, &thread->ref, &now))
        return false;
    const struct thread_ref *self = now.mounted.java_id ? &now.mounted : &now.self;
    return self->java_id == thread->ref.java_id && self->inner_tid == thread->ref.inner_tid &&
           !now.timed && now.wait.kind == thread->wait.kind &&
           now.wait.owner.java_id == thread->wait.owner->ref.java_id;
}

static int64_t sleeps_of(const struct dump *dump, const GPtrArray *cycle)
{
    int64_t total = 0;
    for (guint i = 0; i < cycle->len; i++) {
        const struct dumped_thread *thread = cycle->pdata[i];
        int64_t sleeps = thread->tid ? task_sleeps(dump->runtime->target, thread->tid) : 0;
        if (sleeps < 0)
            return -1;
        total += sleeps;
    }
    return total;
}

/* False once it is refuted. */
static bool read_again(const struct dump *dump, struct thread_reader *reader,
                       struct suspect *suspect)
{
    int64_t sleeps = sleeps_of(dump, suspect->cycle);
    for (guint i = 0; i < suspect->cycle->len; i++)
        if (!still_waits(dump, reader, suspect->cycle->pdata[i]))
            return false;
    if (sleeps < 0 || sleeps_of(dump, suspect->cycle) != sleeps)
        return suspect->spare-- > 0;
    suspect->needed--;
    return true;
}

static void accept(struct dump *dump, GPtrArray *cycle)
{
    for (guint i = 0; i < cycle->len; i++)
        ((struct dumped_thread *)cycle->pdata[i])->deadlocked = true;
    g_ptr_array_add(dump->deadlocks, g_ptr_array_ref(cycle));
}

void deadlocks_find(struct dump *dump, struct thread_reader *reader)
{
    g_autoptr(GArray) suspects = find_suspects(dump);
    while (suspects->len > 0) {
        guint kept = 0;
        for (guint i = 0; i < suspects->len; i++) {
            struct suspect suspect = g_array_index(suspects, struct suspect, i);
            bool holds = read_again(dump, reader, &suspect);
            if (holds && suspect.needed == 0)
                accept(dump, suspect.cycle);
            if (holds && suspect.needed > 0)
                g_array_index(suspects, struct suspect, kept++) = suspect;
            else
                g_ptr_array_unref(suspect.cycle);
        }
        g_array_set_size(suspects, kept);
        if (kept > 0)
            clock_sleep(reading_pause);
    }
}
