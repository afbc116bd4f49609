// SPDX-License-Identifier: MIT
#include "sources/calls/call_waits.h"

#include "sources/waits/kept.h"
#include "sources/waits/reason.h"

enum {
    MAX_WAITS = 64,       /* of one thread */
    MAX_BYTES = 64 << 20, /* of all */
};

/* A stack is unwound only when a slow call needs it. */
struct wait_copy {
    struct raw_sample *raw;
    nanos length; /* -1 while it lasts */
};

struct call_waits {
    GHashTable *by_tid; /* arrays of struct wait_copy, the oldest first */
    size_t bytes;
};

static size_t size_of(const struct raw_sample *raw)
{
    return sizeof *raw + raw->stack_size + raw->side_size;
}

static void clear_copy(void *copy)
{
    g_free(((struct wait_copy *)copy)->raw);
}

struct call_waits *call_waits_new(void)
{
    struct call_waits waits = {
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref), 0};
    return g_memdup2(&waits, sizeof waits);
}

void call_waits_free(struct call_waits *waits)
{
    g_hash_table_unref(waits->by_tid);
    g_free(waits);
}

static struct wait_copy *copy_at(const GArray *copies, guint index)
{
    return &g_array_index(copies, struct wait_copy, index);
}

static void drop(struct call_waits *waits, GArray *copies, guint index)
{
    waits->bytes -= size_of(copy_at(copies, index)->raw);
    g_array_remove_index(copies, index);
}

/* `value` is the start of the thread's outermost call, so no report can need an earlier wait. */
static void make_room(struct call_waits *waits, GArray *copies, const struct raw_sample *raw)
{
    for (guint i = copies->len; i-- > 0;)
        if (copy_at(copies, i)->length < 0 ||
            (nanos)copy_at(copies, i)->raw->wait.since < raw->value)
            drop(waits, copies, i);
    guint shortest = 0;
    for (guint i = 1; i < copies->len; i++)
        shortest = copy_at(copies, i)->length < copy_at(copies, shortest)->length ? i : shortest;
    if (copies->len >= MAX_WAITS)
        drop(waits, copies, shortest);
}

static void take_copy(struct call_waits *waits, const struct raw_sample *raw)
{
    /* Threads that have ended leave theirs behind. */
    if (waits->bytes > MAX_BYTES) {
        g_hash_table_remove_all(waits->by_tid);
        waits->bytes = 0;
    }
    GArray *copies = g_hash_table_lookup(waits->by_tid, GINT_TO_POINTER(raw->tid));
    if (!copies) {
        copies = g_array_new(FALSE, FALSE, sizeof(struct wait_copy));
        g_array_set_clear_func(copies, clear_copy);
        g_hash_table_insert(waits->by_tid, GINT_TO_POINTER(raw->tid), copies);
    }
    make_room(waits, copies, raw);
    g_array_append_vals(copies, &(struct wait_copy){raw_sample_copy(raw), -1}, 1);
    waits->bytes += size_of(raw);
}

void call_waits_take(struct call_waits *waits, const struct raw_sample *raw)
{
    if (!(raw->flags & SAMPLE_RESUMED)) {
        take_copy(waits, raw);
        return;
    }
    const GArray *copies = g_hash_table_lookup(waits->by_tid, GINT_TO_POINTER(raw->tid));
    struct wait_copy *last = copies && copies->len > 0 ? copy_at(copies, copies->len - 1) : NULL;
    if (last && last->raw->wait.since == raw->wait.since)
        last->length = (nanos)(raw->wait.woken - raw->wait.since);
}

static int longest_first(gconstpointer left, gconstpointer right)
{
    const struct aggregate *a = *(struct aggregate *const *)left,
                           *b = *(struct aggregate *const *)right;
    return (a->value < b->value) - (a->value > b->value);
}

struct profile *call_waits_of(struct call_waits *waits, const struct raw_sample *raw,
                              wait_observer *observe, void *context)
{
    const GArray *copies = g_hash_table_lookup(waits->by_tid, GINT_TO_POINTER(raw->tid));
    struct profile *profile = NULL;
    for (guint i = 0; copies && i < copies->len; i++) {
        const struct wait_copy *copy = copy_at(copies, i);
        if (copy->length <= 0 || copy->raw->wait.since < raw->call.start)
            continue;
        const struct observation *seen = observe(copy->raw, context);
        struct sample sample = reason_java_part(&seen->sample);
        sample.state = reason_state(seen);
        sample.value = copy->length;
        profile = profile ?: profile_new(MEASURE_WALL, (nanos)raw->call.start, false);
        profile_add(profile, &sample);
    }
    if (profile)
        g_ptr_array_sort(profile->aggregates, longest_first);
    return profile;
}
