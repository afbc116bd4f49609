// SPDX-License-Identifier: MIT
/* OpenJ9 has one compiler for all its levels. Its queue and its totals are not in the blob. */
#include "runtime/health.h"

#include "runtime/openj9/vm/methods.h"
#include "runtime/openj9/vm/threads.h"

enum {
    CODE_CACHE_FULL = 0x40000000,
};

struct reader {
    struct health_reader base;
    unsigned count;
    struct {
        taddr address;
        pid_t tid;
    } compilers[MAX_COMPILER_THREADS];
};

/* The VM starts all its compiler threads with itself, and suspends those that it does not need. */
static void find_compilers(struct reader *reader, const struct openj9 *vm)
{
    g_autoptr(MemoryCache) memory = memory_cache_new(runtime_memory(&vm->runtime), 16);
    g_autoptr(GArray) threads = j9_threads(vm, memory);
    for (guint i = 0; i < threads->len && reader->count < MAX_COMPILER_THREADS; i++) {
        const struct j9_thread *thread = &g_array_index(threads, struct j9_thread, i);
        g_autofree char *name = j9_thread_name(vm, memory, thread->address);
        pid_t tid = name && j9_is_compiler(name)
                        ? sched_outer_tid(vm->runtime.target, thread->inner_tid)
                        : 0;
        reader->compilers[reader->count].address = thread->address;
        reader->compilers[reader->count].tid = tid;
        reader->count += tid != 0;
    }
}

static struct health_reader *open_reader(const struct runtime *runtime)
{
    struct reader *reader = g_new0(struct reader, 1);
    reader->base = (struct health_reader){
        .runtime = runtime,
        .remedies = {.code_cache_size = "-Xcodecachetotal",
                     .heap_size = "-Xmx",
                     .log_collections = "-verbose:gc",
                     .log_compilation = "-Xjit:verbose={compileStart|compileEnd}"},
    };
    find_compilers(reader, openj9_of(runtime));
    return &reader->base;
}

static void close_reader(struct health_reader *reader)
{
    g_free(reader);
}

static void read_compilers(const struct reader *reader, struct compiler *compiler)
{
    const struct openj9 *vm = openj9_of(reader->base.runtime);
    for (unsigned i = 0; i < reader->count; i++) {
        struct compiler_thread *thread = &compiler->threads[compiler->thread_count];
        thread->tid = reader->compilers[i].tid;
        thread->method = memory_pointer(runtime_memory(&vm->runtime),
                                        reader->compilers[i].address + vm->layout.thread.compiling);
        thread->task = (uint32_t)(thread->method >> 3);
        compiler->thread_count += sched_read(vm->runtime.target, thread->tid, &thread->sched);
    }
}

static void read_health(struct health_reader *base, struct health *health)
{
    const struct openj9 *vm = openj9_of(base->runtime);
    struct memory *memory = runtime_memory(base->runtime);
    *health = (struct health){
        .time = clock_now(),
        .sparse = true,
        .paused = HEALTH_UNKNOWN,
        .heap = UNKNOWN_HEAP,
        .baseline.queue = HEALTH_UNKNOWN,
        .optimiser.queue = HEALTH_UNKNOWN,
        .code = {.free = HEALTH_UNKNOWN, .times_full = HEALTH_UNKNOWN},
        .totals = {HEALTH_UNKNOWN, HEALTH_UNKNOWN, HEALTH_UNKNOWN, HEALTH_UNKNOWN, HEALTH_UNKNOWN,
                   HEALTH_UNKNOWN, HEALTH_UNKNOWN},
    };
    if (!vm->jit) {
        g_strlcpy(health->capped_by, "-Xint", sizeof health->capped_by);
        return;
    }
    health->top_tier = TIER_TOP;
    health->code.capacity = (int64_t)memory_u32(memory, vm->jit + vm->layout.jit.capacity_kb) << 10;
    health->code.has_filled = memory_u64(memory, vm->jit + vm->layout.jit.flags) & CODE_CACHE_FULL;
    if (health->code.has_filled)
        health->code.free = 0;
    read_compilers((struct reader *)base, &health->optimiser);
}

static bool census(struct health_reader *reader G_GNUC_UNUSED, struct census *census G_GNUC_UNUSED)
{
    return false;
}

static void limits(struct health_reader *reader, taddr address, struct method_limits *limits)
{
    struct j9_method method = {0};
    j9_method_read(openj9_of(reader->runtime), runtime_memory(reader->runtime), address, &method);
    *limits =
        (struct method_limits){.bytecode_size = method.length, .decompile_limit = HEALTH_UNKNOWN};
}

static int line(struct health_reader *reader, taddr address, int bci)
{
    g_autoptr(MemoryCache) memory = memory_cache_new(runtime_memory(reader->runtime), 4);
    struct j9_method method;
    return j9_method_read(openj9_of(reader->runtime), memory, address, &method)
               ? j9_method_line(memory, &method, (uint32_t)bci)
               : 0;
}

const struct health_ops openj9_health_ops = {
    .open = open_reader,
    .close = close_reader,
    .read = read_health,
    .census = census,
    .limits = limits,
    .line = line,
};
