// SPDX-License-Identifier: MIT
#include "runtime/hotspot/frames/sampled.h"

#include "runtime/hotspot/frames/frozen.h"
#include "runtime/hotspot/frames/methods.h"
#include "runtime/hotspot/vm/codecache.h"

/* What is copied with each sample, because it would have changed by the time it was read. */
enum range {
    RANGE_ANCHOR,
    RANGE_ENV,
    RANGE_METHOD,
    RANGE_COLLECTING,
    RANGE_MONITOR,
    RANGE_SAFEPOINT
};

enum {
    KERNEL_NAME_LENGTH = 15,
    MAX_NAME = 128,
    MAX_CANDIDATES = 96,
    LISTING_SHARE = 50,    /* listing the threads takes at most one part in so many of the time */
    STRANGER_SHARE = 2000, /* and for threads that two listings have lacked, in so many */
    STRANGER_MISSES = 2,
    MAX_STRANGERS = 4096,
};

/* By the start of the name, as far as the kernel keeps it. */
static const struct {
    const char *prefix;
    enum thread_kind kind;
} kinds[] = {
    {"VM Thread", THREAD_OPERATIONS}, {"GC ", THREAD_GC},         {"G1 ", THREAD_GC},
    {"Gang worker#", THREAD_GC},      {"ParGC ", THREAD_GC},      {"CMS ", THREAD_GC},
    {"Concurrent Mark", THREAD_GC},   {"Shenandoah ", THREAD_GC}, {"ZWorker", THREAD_GC},
    {"ZDriver", THREAD_GC},           {"ZDirector", THREAD_GC},   {"ZStat", THREAD_GC},
    {"ZUncommitter", THREAD_GC},      {"ZUnmapper", THREAD_GC},   {"XWorker", THREAD_GC},
    {"XDriver", THREAD_GC},           {"XDirector", THREAD_GC},   {"XStat", THREAD_GC},
    {"XUncommitter", THREAD_GC},      {"XUnmapper", THREAD_GC},   {"RuntimeWorker#", THREAD_GC},
    {"Shenand..", THREAD_GC},
};

static bool list_threads(struct walker *walker, int share)
{
    if (clock_now() < walker->listed + walker->listing_cost * share)
        return false;
    nanos start = thread_cpu_time();
    g_autoptr(GArray) threads = java_threads(&walker->threads, walker->memory);
    g_hash_table_remove_all(walker->java_threads);
    for (guint i = 0; i < threads->len; i++) {
        const struct java_thread *thread = &g_array_index(threads, struct java_thread, i);
        g_hash_table_insert(walker->java_threads, GINT_TO_POINTER(thread->inner_tid),
                            GSIZE_TO_POINTER(thread->address));
    }
    walker->listings++;
    walker->listed = clock_now();
    walker->listing_cost = thread_cpu_time() - start;
    return true;
}

GArray *sampled_thread_ids(struct walker *walker)
{
    list_threads(walker, LISTING_SHARE);
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, walker->java_threads);
    for (void *id; g_hash_table_iter_next(&iterator, &id, NULL);)
        g_array_append_vals(ids, &(pid_t){GPOINTER_TO_INT(id)}, 1);
    return ids;
}

static bool is_thread(struct walker *walker, taddr address, pid_t inner_tid,
                      struct java_thread *thread)
{
    return address && java_thread_read(&walker->threads, walker->memory, address, thread) &&
           thread->inner_tid == inner_tid;
}

static bool is_listed(struct walker *walker, pid_t inner_tid, struct java_thread *thread)
{
    void *address = g_hash_table_lookup(walker->java_threads, GINT_TO_POINTER(inner_tid));
    return is_thread(walker, GPOINTER_TO_SIZE(address), inner_tid, thread);
}

static bool find_java_thread(struct walker *walker, const struct thread_query *query,
                             struct java_thread *thread)
{
    if (query->leaf && codecache_heap_at(walker->vm, cursor_pc(query->leaf)) &&
        is_thread(walker, walker_current_thread(walker, query->leaf), query->inner_tid, thread))
        return true;
    if (is_listed(walker, query->inner_tid, thread))
        return true;

    /* The VM's own threads are never found, and are asked for again and again. */
    void *key = GINT_TO_POINTER(query->inner_tid), *first = GUINT_TO_POINTER(walker->listings);
    if (g_hash_table_size(walker->strangers) >= MAX_STRANGERS)
        g_hash_table_remove_all(walker->strangers);
    if (!g_hash_table_lookup_extended(walker->strangers, key, NULL, &first))
        g_hash_table_insert(walker->strangers, key, first);
    bool is_stranger = walker->listings - GPOINTER_TO_UINT(first) >= STRANGER_MISSES;
    if (!list_threads(walker, is_stranger ? STRANGER_SHARE : LISTING_SHARE) ||
        !is_listed(walker, query->inner_tid, thread))
        return false;
    g_hash_table_remove(walker->strangers, key);
    return true;
}

static void describe_waits(struct walker *walker, taddr thread, struct sample_range *ranges)
{
    struct field monitor = walker->threads.pending_monitor;
    walker->safepoint.layout = &walker->threads;
    taddr mark = safepoint_mark(&walker->safepoint, walker->memory, clock_now());
    ranges[RANGE_MONITOR].address = thread + monitor.offset;
    ranges[RANGE_MONITOR].size = monitor.exists ? sizeof(taddr) : 0;
    ranges[RANGE_SAFEPOINT].address = mark;
    ranges[RANGE_SAFEPOINT].size = mark != 0;
}

static void describe_java_thread(struct walker *walker, const struct java_thread *found,
                                 const char *kernel_name, struct vm_thread *thread)
{
    const struct thread_layout *layout = &walker->threads;
    struct sample_range *ranges = thread->description.ranges;
    thread->name = java_thread_name(layout, walker->memory, found->address);
    thread->java_id = java_thread_id(layout, walker->memory, found->address);
    thread->described = true;
    thread->description.stack_start = found->stack_low;
    thread->description.stack_end = found->stack_end;
    ranges[RANGE_ANCHOR].address = found->address + layout->anchor.offset;
    ranges[RANGE_ANCHOR].size = 3 * sizeof(taddr);
    frozen_describe(walker, found->address, &thread->description);
    if (!thread_name_compiler(thread->name ?: kernel_name)) {
        describe_waits(walker, found->address, ranges);
        return;
    }

    thread->kind = THREAD_COMPILER;
    if (!layout->env.exists)
        return;
    ranges[RANGE_ENV].address = found->address + layout->env.offset;
    ranges[RANGE_ENV].size = sizeof(taddr);
    ranges[RANGE_METHOD] = ranges[RANGE_ENV];
    ranges[RANGE_METHOD].hops = 2;
    ranges[RANGE_METHOD].offsets[0] = (uint32_t)layout->env_task.offset;
    ranges[RANGE_METHOD].offsets[1] = (uint32_t)layout->task_method.offset;
}

/* The VM's other threads are on no list that its tables show. But each one's first frames hold a
 * pointer to it, as the argument that it was started with. */
static taddr find_vm_thread(struct walker *walker, const struct thread_query *query)
{
    struct stack_copy stack = query->stack ? *query->stack : (struct stack_copy){0};
    taddr word, at = (stack.address + stack.size) & ~(taddr)(sizeof word - 1);
    for (unsigned tried = 0;
         tried < MAX_CANDIDATES && stack_word(&stack, at -= sizeof word, &word);) {
        if (word <= UINT16_MAX || word % sizeof word || word - stack.address < stack.size)
            continue;
        if (vm_thread_tid(&walker->threads, walker->memory, word) == query->inner_tid)
            return word;
        tried++;
    }
    return 0;
}

/* The kernel has the start of a long name, and from JDK 26 its two ends. */
static bool is_short_for(const char *kernel_name, const char *name)
{
    size_t length = strlen(name);
    g_autofree char *ends =
        length > KERNEL_NAME_LENGTH ? g_strdup_printf("%.7s..%s", name, name + length - 6) : NULL;
    return strncmp(name, kernel_name, KERNEL_NAME_LENGTH) == 0 || g_strcmp0(ends, kernel_name) == 0;
}

/* Not every such thread has a name of its own, and then the field is beyond its end. */
static char *vm_thread_name(struct walker *walker, taddr thread, const char *kernel_name)
{
    static const char watcher[] = "VM Periodic Task Thread";
    if (is_short_for(kernel_name, watcher))
        return g_strdup(watcher);
    taddr text = thread ? field_pointer(walker->memory, thread, walker->threads.vm_name) : 0;
    g_autofree char *name = text ? memory_string(walker->memory, text, MAX_NAME) : NULL;
    if (name && is_short_for(kernel_name, name))
        return g_steal_pointer(&name);
    /* Old releases do not tell the kernel their threads' names. */
    for (size_t i = 0; name && i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(name, kinds[i].prefix))
            return g_steal_pointer(&name);
    return NULL;
}

static void describe_vm_thread(struct walker *walker, const struct thread_query *query,
                               struct vm_thread *thread)
{
    const struct frame_layout *layout = &walker->layout;
    taddr address = find_vm_thread(walker, query);
    thread->name = vm_thread_name(walker, address, query->kernel_name);
    const char *name = thread->name ?: query->kernel_name;
    thread->kind = thread_name_compiler(name) ? THREAD_COMPILER : THREAD_APPLICATION;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_prefix(name, kinds[i].prefix))
            thread->kind = kinds[i].kind;
    if (thread->kind != THREAD_OPERATIONS || !address)
        return;

    struct thread_description *description = &thread->description;
    thread->described = true;
    description->stack_end = field_pointer(walker->memory, address, walker->threads.stack_base);
    description->stack_start =
        description->stack_end - field_pointer(walker->memory, address, walker->threads.stack_size);
    description->ranges[RANGE_COLLECTING].address =
        field_pointer(walker->memory, 0, layout->heap) + layout->collecting.offset;
    description->ranges[RANGE_COLLECTING].size = 1;
}

void sampled_thread(struct walker *walker, const struct thread_query *query,
                    struct vm_thread *thread)
{
    *thread = (struct vm_thread){0};
    if (!walker->threads.name_offset) {
        struct thread_layout later;
        if (thread_layout_resolve(&later, walker->vm, walker->memory, NULL))
            walker->threads = later;
    }
    struct java_thread found;
    if (find_java_thread(walker, query, &found))
        describe_java_thread(walker, &found, query->kernel_name, thread);
    else
        describe_vm_thread(walker, query, thread);
}

static taddr copied_pointer(const struct sample_copy *copy)
{
    taddr pointer = 0;
    if (copy->size == sizeof pointer)
        memcpy(&pointer, copy->bytes, sizeof pointer);
    return pointer;
}

void sampled_thread_state(struct walker *walker, struct stack_copy *stack,
                          const struct sample_copy *copies, struct thread_state *state)
{
    const struct sample_copy *anchor = &copies[RANGE_ANCHOR], *flag = &copies[RANGE_COLLECTING];
    struct stack_copy copy = {0, anchor->bytes, MIN(anchor->size, SAMPLE_RANGE_SIZE), false};
    state->has_anchor = walker_anchor(walker, &copy, 0, stack, &state->anchor);
    frozen_identify(walker, state);
    state->collecting = flag->size == 0 || flag->bytes[0];
    state->knows_waits = copies[RANGE_MONITOR].size > 0;
    state->enters_monitor = copied_pointer(&copies[RANGE_MONITOR]) != 0;
    state->at_safepoint = copies[RANGE_SAFEPOINT].size > 0 && copies[RANGE_SAFEPOINT].bytes[0];

    /* The ciEnv is a local variable of the function that runs a compilation. */
    taddr address = copied_pointer(&copies[RANGE_METHOD]);
    struct known_method *method = address ? method_at(walker, address) : NULL;
    state->compiling = method ? method_compiling(walker, method) : NULL;
    state->compiling_in = copied_pointer(&copies[RANGE_ENV]);
}

/* False if that makes two. */
static bool note_method(struct walker *walker, taddr word, struct known_method **found)
{
    struct known_method *method =
        word > UINT16_MAX && word % sizeof word == 0 ? method_at(walker, word) : NULL;
    if (method && *found && method != *found)
        return false;
    *found = method ?: *found;
    return true;
}

/* A compiler's loop holds its method in a handle: that pointer, and then one to the thread. JDK 8
 * keeps the handle in registers. */
const struct frame *sampled_compilation(struct walker *walker, pid_t inner_tid,
                                        struct stack_copy *stack, const struct cursor *caller,
                                        taddr end)
{
    taddr thread =
        GPOINTER_TO_SIZE(g_hash_table_lookup(walker->java_threads, GINT_TO_POINTER(inner_tid)));
    if (!thread)
        return NULL;
    struct known_method *found = NULL;
    for (taddr at = cursor_sp(caller), word, owner;
         at + sizeof word < end && stack_word(stack, at, &word) &&
         stack_word(stack, at + sizeof word, &owner);
         at += sizeof word)
        if (owner == thread && !note_method(walker, word, &found))
            return NULL;
    for (unsigned number = 0, count = found ? 0 : CURSOR_REGISTERS; number < count; number++)
        if (cursor_knows(caller, number) && !note_method(walker, caller->registers[number], &found))
            return NULL;
    return found ? method_compiling(walker, found) : NULL;
}
