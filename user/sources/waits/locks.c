// SPDX-License-Identifier: MIT
#include "sources/waits/locks.h"

#include "sources/waits/kept.h"
#include "sources/waits/reason.h"

/* Waiters are grouped by their lock's address, which a collection may give to another. */
static const nanos address_life = SECOND;

struct locks {
    struct source_host *host;
    struct waits *waits;
    GStringChunk *class_names;
};

/* A lock that has waiters at this tick. */
struct contention {
    struct thread_key waiter; /* one of them, and its wait */
    struct wait_details wait;
    struct thread_ref owner;
    const char *class_name;
    GArray *samples; /* of them all */
    GPtrArray *kept; /* which those borrow from */
};

static void free_contention(void *pointer)
{
    struct contention *contention = pointer;
    g_array_unref(contention->samples);
    g_ptr_array_unref(contention->kept);
    g_free(contention);
}

static void emit(const struct locks *locks, const struct sample *waiting, const char *class_name,
                 const struct sample *owner)
{
    struct observation observation = {.sample = reason_java_part(waiting)};
    struct sample owning = owner ? reason_java_part(owner) : (struct sample){0};
    observation.sample.measure = MEASURE_LOCK;
    observation.sample.idle = false;
    observation.sample.class_name = class_name;
    observation.sample.owner = owner ? &owning : NULL;
    locks->host->handlers->sample(&observation, locks->host->handlers->context);
}

/* Idle workers queue for their pool's own lock, which keeps no work waiting. */
static void classify(struct waiter *waiter)
{
    const struct sample *sample = waiter->sample;
    if (waiter->note.is_lock != LOCK_UNSEEN)
        return;
    enum parked_on on =
        sample->state == JAVA_PARKED && !sample->idle ? reason_parked_on(sample) : PARKED_ON_OTHER;
    if (sample->state == JAVA_BLOCKED || on == PARKED_ON_LOCK)
        waiter->note.is_lock = LOCK_YES;
    else
        waiter->note.is_lock = on == PARKED_ON_SYNCHRONISER ? LOCK_MAYBE : LOCK_NO;
}

void locks_count(struct locks *locks, struct waiter *waiter, const struct sample *ticks)
{
    classify(waiter);
    struct sample sample = *ticks;
    sample.state = waiter->sample->state;
    if (waiter->note.is_lock == LOCK_YES)
        emit(locks, &sample, waiter->note.class_name, NULL);
}

/* Notes what the VM says of the waiter's lock, and returns its owner. */
static struct thread_ref ask(struct locks *locks, struct waiter *waiter, nanos now)
{
    struct thread_status status;
    waiter->note.lock = 0;
    if (!waits_status(locks->waits, waiter->key, &waiter->wait, &status))
        return (struct thread_ref){0};
    if (!wait_is_for_lock(status.wait.kind)) {
        if (waiter->note.is_lock == LOCK_MAYBE)
            waiter->note.is_lock = LOCK_NO;
        return (struct thread_ref){0};
    }
    waiter->note.is_lock = LOCK_YES;
    waiter->note.lock = status.wait.object;
    waiter->note.asked = now;
    if (status.wait.class_name)
        waiter->note.class_name =
            g_string_chunk_insert_const(locks->class_names, status.wait.class_name);
    return status.wait.owner;
}

static struct contention *known_contention(GHashTable *by_lock, const struct waiter *waiter)
{
    struct contention *found = g_hash_table_lookup(by_lock, GSIZE_TO_POINTER(waiter->note.lock));
    bool fits = found && waiter->note.lock && found->waiter.pid == waiter->key.pid &&
                found->class_name == waiter->note.class_name;
    return fits ? found : NULL;
}

/* NULL if the waiter turns out to want no lock. */
static struct contention *contention_of(struct locks *locks, GPtrArray *all, GHashTable *by_lock,
                                        struct waiter *waiter, nanos now)
{
    struct contention *found = known_contention(by_lock, waiter);
    if (found && now < waiter->note.asked + address_life)
        return found;
    struct thread_ref owner = ask(locks, waiter, now);
    if (waiter->note.is_lock != LOCK_YES)
        return NULL;
    if ((found = known_contention(by_lock, waiter)))
        return found;
    found = g_new(struct contention, 1);
    *found = (struct contention){waiter->key,
                                 waiter->wait,
                                 owner,
                                 waiter->note.class_name,
                                 g_array_new(FALSE, FALSE, sizeof(struct sample)),
                                 g_ptr_array_new_with_free_func((GDestroyNotify)sample_release)};
    g_ptr_array_add(all, found);
    g_hash_table_insert(by_lock, GSIZE_TO_POINTER(waiter->note.lock), found);
    return found;
}

static GPtrArray *find_contentions(struct locks *locks, nanos now)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(free_contention);
    g_autoptr(GHashTable) by_lock = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) due = waits_due(locks->waits, now);
    for (guint i = 0; i < due->len; i++) {
        struct waiter *waiter = due->pdata[i];
        classify(waiter);
        struct contention *contention = waiter->note.is_lock == LOCK_NO
                                            ? NULL
                                            : contention_of(locks, all, by_lock, waiter, now);
        if (!contention)
            continue;
        struct sample sample = waits_claim(locks->waits, waiter, now);
        g_array_append_val(contention->samples, sample);
        g_ptr_array_add(contention->kept, g_rc_box_acquire(waiter->sample));
    }
    return all;
}

static bool still_owns(struct locks *locks, const struct contention *contention)
{
    struct thread_status status;
    return waits_status(locks->waits, contention->waiter, &contention->wait, &status) &&
           status.wait.owner.inner_tid == contention->owner.inner_tid &&
           status.wait.owner.java_id == contention->owner.java_id;
}

static struct sample *catch_owner(struct locks *locks, const struct contention *contention)
{
    struct thread_key thread = {contention->waiter.pid, (uint32_t)contention->owner.inner_tid};
    if (!thread.inner_tid || !still_owns(locks, contention))
        return NULL;
    struct sample *owner = waits_catch(locks->waits, thread);
    if (owner && !owner->failed && still_owns(locks, contention))
        return owner;
    sample_release(owner);
    return NULL;
}

void locks_look(struct locks *locks, nanos now)
{
    g_autoptr(GPtrArray) contentions = find_contentions(locks, now);
    for (guint i = 0; i < contentions->len; i++) {
        const struct contention *contention = contentions->pdata[i];
        struct sample *owner = catch_owner(locks, contention);
        for (guint j = 0; j < contention->samples->len; j++)
            emit(locks, &g_array_index(contention->samples, struct sample, j),
                 contention->class_name, owner);
        sample_release(owner);
    }
}

struct locks *locks_new(struct source_host *host, struct waits *waits)
{
    struct locks locks = {host, waits, g_string_chunk_new(256)};
    return g_memdup2(&locks, sizeof locks);
}

void locks_free(struct locks *locks)
{
    if (locks)
        g_string_chunk_free(locks->class_names);
    g_free(locks);
}
