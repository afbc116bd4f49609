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

struct search {
    const struct compilers *known;
    struct memory *memory;
    struct compilers found;
    taddr vtable;
    nanos pause;
};

/* Another thread may live in a retired one's memory, so all must have the first one's vtable. */
static void try_queue(const struct java_thread *thread, void *context)
{
    struct search *search = context;
    struct field env = search->known->layout->env;
    taddr vtable = memory_pointer(search->memory, thread->address);
    search->pause += search_pause;
    if (!env.exists || (search->vtable && vtable != search->vtable))
        return;
    taddr queue = memory_pointer(search->memory, thread->address + env.offset + QUEUE_AFTER_ENV);
    int compiler = queue_compiler(search->memory, queue);
    if (compiler)
        search->vtable = vtable;
    add_thread(&search->found, search->known, thread, compiler, queue);
}

static void try_name(const struct java_thread *thread, void *context)
{
    struct search *search = context;
    g_autofree char *name =
        java_thread_name(search->known->layout, search->memory, thread->address);
    add_thread(&search->found, search->known, thread, name ? thread_name_compiler(name) : 0, 0);
}

static void search_threads(struct compilers *compilers, struct memory *memory, nanos now)
{
    struct search search = {compilers, memory, .found = {compilers->vm, compilers->layout}};
    java_threads_visit(compilers->layout, memory, try_queue, &search);
    if (search.found.count == 0)
        java_threads_visit(compilers->layout, memory, try_name, &search);
    *compilers = search.found;
    compilers->next_search = now + search.pause;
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
        search_threads(compilers, memory, health->time);
    for (size_t i = 0; i < compilers->count; i++) {
        const struct known_compiler *known = &compilers->threads[i];
        read_thread(compilers, memory, known,
                    known->optimiser ? &health->optimiser : &health->baseline);
    }
}
