// SPDX-License-Identifier: MIT
#include "runtime/hotspot/health/compilers.h"

#include "target/cgroup.h"

enum {
    QUEUE_AFTER_ENV = 24, /* in a CompilerThread; the tables do not say */
    MAX_QUEUE = 1 << 20,
};

/* The VM starts and retires compiler threads, and only a walk over all threads finds them. This
 * pause between walks, for each thread walked, keeps their cost under a thousandth of a CPU. */
static const nanos search_pause = 5 * MILLISECOND;

/* A CompileQueue from its list on. Before that come its name and, on JDK 8, its lock. */
struct queue_tail {
    taddr first, last, first_stale;
    int32_t size;
};

/* 1 or 2 as thread_name_compiler, or 0 if there is no CompileQueue at the address. */
static int queue_compiler(struct memory *memory, taddr queue)
{
    g_autofree char *name = memory_string(memory, memory_pointer(memory, queue), 32);
    if (!name || !(g_str_has_suffix(name, " compile queue") || strstr(name, " CompileQueue")))
        return 0;
    return g_str_has_prefix(name, "C1 ") ? 1 : 2;
}

static int queue_length(const struct hotspot *vm, struct memory *memory, taddr queue)
{
    bool has_lock = vm->layout.heap.exists;
    struct queue_tail tail;
    if (!queue || !memory_read(memory, queue + (has_lock ? 16 : 8), &tail, sizeof tail))
        return HEALTH_UNKNOWN;
    /* A read may fall between the change of the list and that of its size. */
    bool agrees = tail.size >= 0 && tail.size <= (tail.first ? MAX_QUEUE : 1);
    return agrees ? tail.size : HEALTH_UNKNOWN;
}

static pid_t outer_tid(const struct compilers *known, pid_t inner_tid)
{
    const struct target *target = known->vm->runtime.target;
    for (size_t i = 0; i < known->count; i++)
        if (known->threads[i].thread.inner_tid == inner_tid)
            return known->threads[i].tid;
    return sched_outer_tid(target, inner_tid);
}

static void add_thread(struct compilers *found, const struct compilers *known,
                       const struct java_thread *thread, int compiler, taddr queue)
{
    pid_t tid = compiler ? outer_tid(known, thread->inner_tid) : 0;
    if (tid && found->count < G_N_ELEMENTS(found->threads))
        found->threads[found->count++] =
            (struct known_compiler){*thread, tid, compiler == 2, queue};
}

/* Another thread may live in a retired one's memory, so all must have the first one's vtable. */
static void search_by_queue(struct compilers *found, const struct compilers *known,
                            struct memory *memory, const GArray *threads)
{
    taddr vtable = 0;
    for (guint i = 0; known->layout->env.exists && i < threads->len; i++) {
        const struct java_thread *thread = &g_array_index(threads, struct java_thread, i);
        if (vtable && memory_pointer(memory, thread->address) != vtable)
            continue;
        taddr slot = thread->address + known->layout->env.offset + QUEUE_AFTER_ENV;
        taddr queue = memory_pointer(memory, slot);
        int compiler = queue_compiler(memory, queue);
        if (compiler)
            vtable = memory_pointer(memory, thread->address);
        add_thread(found, known, thread, compiler, queue);
    }
}

static void search_by_name(struct compilers *found, const struct compilers *known,
                           struct memory *memory, const GArray *threads)
{
    for (guint i = 0; i < threads->len; i++) {
        const struct java_thread *thread = &g_array_index(threads, struct java_thread, i);
        g_autofree char *name = java_thread_name(known->layout, memory, thread->address);
        add_thread(found, known, thread, name ? thread_name_compiler(name) : 0, 0);
    }
}

static void search(struct compilers *compilers, struct memory *memory, nanos now)
{
    g_autoptr(GArray) threads = java_threads(compilers->layout, memory);
    struct compilers found = {compilers->vm, compilers->layout,
                              .next_search = now + threads->len * search_pause};
    search_by_queue(&found, compilers, memory, threads);
    if (found.count == 0)
        search_by_name(&found, compilers, memory, threads);
    *compilers = found;
}

static void read_thread(const struct compilers *compilers, struct memory *memory,
                        const struct known_compiler *known, struct compiler *compiler)
{
    struct compiler_thread thread = {.tid = known->tid};
    if (compiler->thread_count == MAX_COMPILER_THREADS ||
        !sched_read(compilers->vm->runtime.target, known->tid, &thread.sched))
        return;
    struct compile_task task;
    if (java_thread_task(compilers->layout, memory, &known->thread, &task)) {
        thread.task = task.id;
        thread.method = task.method;
        thread.osr = task.osr;
        /* A frozen thread looks asleep, and so in time stuck. */
        thread.sched.stopped |=
            !thread.sched.runnable && cgroup_frozen(compilers->vm->runtime.target);
    }
    if (compiler->thread_count == 0)
        compiler->queue = queue_length(compilers->vm, memory, known->queue);
    compiler->threads[compiler->thread_count++] = thread;
}

void compilers_read(struct compilers *compilers, struct memory *memory, struct health *health)
{
    if (health->time >= compilers->next_search)
        search(compilers, memory, health->time);
    for (size_t i = 0; i < compilers->count; i++) {
        const struct known_compiler *known = &compilers->threads[i];
        read_thread(compilers, memory, known,
                    known->optimiser ? &health->optimiser : &health->baseline);
    }
}
