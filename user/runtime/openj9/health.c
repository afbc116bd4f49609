// SPDX-License-Identifier: MIT
/* OpenJ9 has one compiler for all its levels. Its totals are not in the blob. */
#include "runtime/health.h"

#include "runtime/openj9/vm/methods.h"
#include "runtime/openj9/vm/pauses.h"
#include "runtime/openj9/vm/queue.h"
#include "runtime/openj9/vm/threads.h"

enum {
    COMPILES = 0x800000, /* flags of the JIT */
    CODE_CACHE_FULL = 0x40000000,

    MAX_MISSES = 2,
};

/* For each entry. It keeps the counting of a long queue near 1% of a CPU. */
static const nanos count_pause = 200 * MICROSECOND;

struct reader {
    struct health_reader base;
    struct j9_pauses pauses;
    bool has_filters;
    taddr queue;
    int queued;
    unsigned misses; /* counts in a row that failed */
    nanos next_count;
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

/* They are among the options of -Xjit, or in a file that one of those names. */
static bool has_filters(const struct openj9 *vm)
{
    g_autoptr(GPtrArray) options = openj9_options(vm, runtime_memory(&vm->runtime));
    for (guint i = 0; i < options->len; i++)
        if (g_regex_match_simple("^-Xjit:(.*,)?(exclude|limit|limitfile)=", options->pdata[i],
                                 G_REGEX_CASELESS, 0))
            return true;
    return false;
}

static struct health_reader *open_reader(const struct runtime *runtime)
{
    struct reader *reader = g_new0(struct reader, 1);
    reader->base = (struct health_reader){
        .runtime = runtime,
        .remedies = {.code_cache_size = "-Xcodecachetotal",
                     .heap_size = "-Xmx",
                     .log_collections = "-verbose:gc",
                     .compile_huge_methods = "no bcLimit among its -Xjit options",
                     .compiler_commands = "exclude, limit or limitfile in -Xjit",
                     .log_safepoints =
                         "-Xtrace:print=tpnid{j9vm.361},trigger=tpnid{j9vm.361,jstacktrace}",
                     .log_compilation = "-Xjit:verbose={compileStart|compileEnd}"},
    };
    const struct openj9 *vm = openj9_of(runtime);
    reader->queued = HEALTH_UNKNOWN;
    reader->has_filters = has_filters(vm);
    j9_pauses_find(vm, runtime_memory(runtime), &reader->pauses);
    find_compilers(reader, vm);
    return &reader->base;
}

static void close_reader(struct health_reader *reader)
{
    g_free(reader);
}

/* It says so in the thread's name. */
static bool is_suspended(const struct openj9 *vm, taddr thread)
{
    g_autofree char *name = j9_thread_name(vm, runtime_memory(&vm->runtime), thread);
    return name && g_str_has_suffix(name, "Suspended");
}

static void read_compilers(const struct reader *reader, struct compiler *compiler)
{
    const struct openj9 *vm = openj9_of(reader->base.runtime);
    for (unsigned i = 0; i < reader->count; i++) {
        bool last_chance = i + 1 == reader->count && compiler->thread_count == 0;
        if (!last_chance && is_suspended(vm, reader->compilers[i].address)) {
            compiler->has_spares = true;
            continue;
        }
        struct compiler_thread *thread = &compiler->threads[compiler->thread_count];
        thread->tid = reader->compilers[i].tid;
        thread->method = memory_pointer(runtime_memory(&vm->runtime),
                                        reader->compilers[i].address + vm->layout.thread.compiling);
        thread->task = (uint32_t)(thread->method >> 3);
        compiler->thread_count += sched_read(vm->runtime.target, thread->tid, &thread->sched);
    }
}

/* A walk fails now and then on a busy queue. An unknown length would break off the timing of a
 * backlog, so the last one stands in for a while. */
static int read_queue(struct reader *reader, nanos now)
{
    struct memory *memory = runtime_memory(reader->base.runtime);
    if (now < reader->next_count)
        return reader->queued;
    reader->queue = reader->queue ?: j9_queue_find(openj9_of(reader->base.runtime), memory);
    int length = reader->queue ? j9_queue_length(memory, reader->queue) : -1;
    reader->misses = length < 0 ? MIN(reader->misses + 1, MAX_MISSES + 1) : 0;
    if (length >= 0 || reader->misses > MAX_MISSES)
        reader->queued = length < 0 ? HEALTH_UNKNOWN : length;
    reader->next_count = now + MAX(reader->queued * count_pause, 10 * (clock_now() - now));
    return reader->queued;
}

static enum pause_phase glance(const struct health_reader *base)
{
    return j9_pause_phase(&((const struct reader *)base)->pauses, runtime_memory(base->runtime));
}

/* A pause for redefining classes has no time of its own, so it cannot be told from the next. */
static void read_pause(const struct reader *reader, struct health *health)
{
    struct memory *memory = runtime_memory(reader->base.runtime);
    health->phase = glance(&reader->base);
    if (health->phase == PAUSE_UNKNOWN) {
        health->unseen[SIGHT_PAUSES] = "this OpenJ9's pauses cannot be read";
        return;
    }
    health->paused = health->phase != PAUSE_NONE && memory_u64(memory, reader->pauses.state);
    health->pause_id = memory_u64(memory, reader->pauses.started);
}

static void read_health(struct health_reader *base, struct health *health)
{
    const struct openj9 *vm = openj9_of(base->runtime);
    struct memory *memory = runtime_memory(base->runtime);
    *health = (struct health){
        .time = clock_now(),
        .picks_by_samples = true,
        .notes_calls = true,
        .unseen = {[SIGHT_WAITS] = "OpenJ9's thread states and locks are not read",
                   [SIGHT_DISCARDS] = "OpenJ9's discards of compiled code are not counted"},
        .paused = HEALTH_UNKNOWN,
        .heap = UNKNOWN_HEAP,
        .baseline.queue = HEALTH_UNKNOWN,
        .optimiser.queue = HEALTH_UNKNOWN,
        .code = {.free = HEALTH_UNKNOWN, .times_full = HEALTH_UNKNOWN},
        .totals = {HEALTH_UNKNOWN, HEALTH_UNKNOWN, HEALTH_UNKNOWN, HEALTH_UNKNOWN, HEALTH_UNKNOWN,
                   HEALTH_UNKNOWN, HEALTH_UNKNOWN},
    };
    read_pause((struct reader *)base, health);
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
    health->optimiser.queue = read_queue((struct reader *)base, health->time);
}

static bool census(struct health_reader *reader G_GNUC_UNUSED, struct census *census G_GNUC_UNUSED)
{
    return false;
}

static void limits(struct health_reader *reader, taddr address, struct method_limits *limits)
{
    const struct openj9 *vm = openj9_of(reader->runtime);
    struct memory *memory = runtime_memory(reader->runtime);
    struct j9_method method = {0};
    j9_method_read(vm, memory, address, &method);
    *limits =
        (struct method_limits){.bytecode_size = method.length, .decompile_limit = HEALTH_UNKNOWN};
    uint64_t flags = vm->jit ? memory_u64(memory, vm->jit + vm->layout.jit.flags) : 0;
    if (!(flags & COMPILES) || method.is_native)
        return;
    limits->size_limit = memory_u32(memory, vm->jit + vm->layout.jit.bytecode_limit);
    /* Once the cache is full, that is why compilations fail. */
    limits->no_baseline = limits->no_optimiser =
        !(flags & CODE_CACHE_FULL) && j9_method_is_barred(vm, memory, address);
    limits->may_be_excluded = ((struct reader *)reader)->has_filters;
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
    .glance = glance,
};
