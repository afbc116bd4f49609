// SPDX-License-Identifier: MIT
#include "observe/parties.h"

#include "observe/wait_reason.h"

enum {
    MOST_PER_DUMP = 32,
    LEAST_DUMPS = 3, /* that are kept, however old */
};

static const char *const dumping[] = {
    "java.lang.Thread.dumpThreads",
    "sun.management.ThreadImpl.dumpThreads0",
    "sun.management.ThreadImpl.findDeadlockedThreads0",
    "sun.management.ThreadImpl.findMonitorDeadlockedThreads0",
    "sun.management.ThreadImpl.getThreadInfo1",
    NULL,
};

static void clear_party(void *pointer)
{
    struct party *party = pointer;
    g_free(party->thread);
    g_free(party->method);
    g_free(party->call);
}

GArray *parties_new(void)
{
    GArray *parties = g_array_new(FALSE, FALSE, sizeof(struct party));
    g_array_set_clear_func(parties, clear_party);
    return parties;
}

void party_log_clear(struct party_log *log)
{
    g_clear_pointer(&log->parties, g_array_unref);
    g_clear_pointer(&log->times, g_array_unref);
}

/* Sets *call to the index of the frame that tells most about it. */
static bool find_role(const struct dumped_thread *thread, enum party_role *role, size_t *call)
{
    const struct dumped_stack *stack = thread->stack;
    bool runs = thread->state == JAVA_RUNNING || thread->state == JAVA_RUNNABLE;
    bool collects = g_str_equal(stack->frames[0]->name, "java.lang.Runtime.gc");
    int reserving = dumped_stack_find(stack, "java.nio.Bits.reserveMemory");
    if (reserving >= 0 && (collects || !runs)) {
        *role = PARTY_AWAITS_DIRECT;
        *call = (size_t)reserving;
    } else if (collects) {
        *role = PARTY_COLLECTS;
        *call = MIN((size_t)MAX(dumped_stack_find(stack, "java.lang.System.gc"), 0) + 1,
                    stack->depth - 1);
    } else {
        *role = g_strv_contains(dumping, stack->frames[0]->name) ? PARTY_DUMPS : PARTY_IN_NATIVE;
        *call = 0;
    }
    return *role != PARTY_IN_NATIVE ||
           (runs && !thread->in_java && stack->frames[0]->native_method);
}

static struct party *find_party(GArray *parties, guint from, const struct party *wanted)
{
    for (guint i = from; i < parties->len; i++) {
        struct party *party = &g_array_index(parties, struct party, i);
        if (party->role == wanted->role && g_str_equal(party->method, wanted->method) &&
            !g_strcmp0(party->call, wanted->call))
            return party;
    }
    return NULL;
}

static void append_copy(GArray *parties, struct party party)
{
    party.thread = g_strdup(party.thread);
    party.method = g_strdup(party.method);
    party.call = g_strdup(party.call);
    g_array_append_val(parties, party);
}

static void forget_before(struct party_log *log, nanos time)
{
    while (log->times->len > LEAST_DUMPS && g_array_index(log->times, nanos, 0) < time)
        g_array_remove_index(log->times, 0);
    guint old = 0;
    while (old < log->parties->len && g_array_index(log->parties, struct party, old).time <
                                          g_array_index(log->times, nanos, 0))
        old++;
    g_array_remove_range(log->parties, 0, old);
}

void party_log_add(struct party_log *log, const struct dump *dump, nanos window)
{
    if (!log->parties)
        *log = (struct party_log){parties_new(), g_array_new(FALSE, FALSE, sizeof(nanos))};
    g_array_append_val(log->times, dump->time);
    forget_before(log, dump->time - window);
    guint first = log->parties->len;
    for (guint i = 0; i < dump->threads->len && log->parties->len - first < MOST_PER_DUMP; i++) {
        const struct dumped_thread *thread = dump->threads->pdata[i];
        struct party party = {.thread = (char *)thread->name, .time = dump->time};
        size_t call;
        if (thread->stack->depth == 0 || !find_role(thread, &party.role, &call))
            continue;
        size_t own = MAX(application_frame(thread->stack), call);
        party.method = (char *)thread->stack->frames[own]->name;
        party.line = thread->stack->frames[own]->line;
        party.call = own == call ? NULL : (char *)thread->stack->frames[call]->name;
        if (!find_party(log->parties, first, &party))
            append_copy(log->parties, party);
    }
}

static int by_share(gconstpointer left, gconstpointer right)
{
    const struct party *a = left, *b = right;
    return (a->share < b->share) - (a->share > b->share);
}

void party_log_sum(const struct party_log *log, GArray *sum)
{
    for (guint i = 0; log->parties && i < log->parties->len; i++) {
        struct party party = g_array_index(log->parties, struct party, i);
        struct party *known = find_party(sum, 0, &party);
        party.share = 1.0 / log->times->len;
        if (known)
            known->share += party.share;
        else
            append_copy(sum, party);
    }
    g_array_sort(sum, by_share);
}
