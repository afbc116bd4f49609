// SPDX-License-Identifier: MIT
#include "runtime/hotspot/frames/bytecodes.h"
#include "runtime/hotspot/health/census.h"
#include "runtime/hotspot/health/codespace.h"
#include "runtime/hotspot/health/compilers.h"
#include "runtime/hotspot/health/heap.h"
#include "runtime/hotspot/health/safepoint.h"
#include "runtime/hotspot/vm/conventions.h"
#include "runtime/hotspot/vm/lines.h"
#include "runtime/hotspot/vm/metadata.h"
#include "runtime/hotspot/vm/methoddata.h"
#include "runtime/hotspot/vm/perfdata.h"

enum {
    CACHE_PAGES = 16,
    MAX_COLLECTORS = 4,
    HUGE_METHOD_LIMIT = 8000, /* a constant of product builds */
    TRIVIAL_SIZE = 6,         /* bytes of bytecode; the default of MaxTrivialSize */
    DEFAULT_CUTOFF = 400,
    ACC_INTERFACE = 0x200,
};

/* The VM's marks on a method. They were access flags until they got a word of their own in 21. */
static const struct marks {
    uint32_t no_c2, no_c1, no_c2_osr;
} access_marks = {1 << 25, 1 << 26, 1 << 27}, status_marks = {1 << 8, 1 << 9, 1 << 10};

struct reader {
    struct health_reader base;
    const struct hotspot *vm;
    struct memory *memory; /* a cache, flushed before each use */
    struct thread_layout threads;
    struct census_layout census;
    struct line_layout lines;
    bool has_threads, has_census, has_lines;
    struct compilers compilers;
    struct safepoint_watch safepoint;
    GHashTable *perfdata;
    struct interface_scan scan;
};

static struct reader *fresh(struct health_reader *base)
{
    struct reader *reader = (struct reader *)base;
    memory_cache_flush(reader->memory);
    return reader;
}

static int64_t flag(const struct reader *reader, const char *name, size_t size, int64_t otherwise)
{
    return hotspot_flag(reader->vm, reader->memory, name, size, otherwise);
}

static char *text_flag(const struct reader *reader, const char *name)
{
    return memory_string(reader->memory, (taddr)flag(reader, name, sizeof(taddr), 0), 32)
               ?: g_strdup("");
}

static struct remedies remedies_for(const struct reader *reader)
{
    bool unified_logging = !reader->vm->layout.heap.exists;
    /* JDK 9 has no strip mining, and with that of JDK 10 a loop was seen to stay without polls. */
    const char *poll_in_loops = hotspot_release(reader->vm) >= 11
                                    ? "-XX:+UseCountedLoopSafepoints -XX:LoopStripMiningIter=1000"
                                    : "-XX:+UseCountedLoopSafepoints";
    return (struct remedies){
        .code_cache_size = "-XX:ReservedCodeCacheSize=",
        .heap_size = "-Xmx",
        .code_cache_flushing = "-XX:+UseCodeCacheFlushing",
        .compile_huge_methods = "-XX:-DontCompileHugeMethods",
        .no_speculation = "-XX:PerMethodTrapLimit=0 -XX:PerBytecodeTrapLimit=0",
        .no_decompile_limit = "-XX:PerMethodRecompilationCutoff=-1",
        .exclude_method = "-XX:CompileCommand=exclude,",
        .fresh_archive = "Restart without -XX:SharedArchiveFile",
        .compiler_commands = "-XX:CompileCommand, -XX:CompileOnly or their files",
        .log_compilation = "-XX:+PrintCompilation",
        .log_safepoints = unified_logging
                              ? "-Xlog:safepoint:file=safepoints.log"
                              : "-XX:+PrintSafepointStatistics -XX:PrintSafepointStatisticsCount=1",
        .log_collections = unified_logging ? "-Xlog:gc:file=gc.log" : "-Xloggc:gc.log",
        .poll_in_loops = flag(reader, "UseCountedLoopSafepoints", 1, false) ? NULL : poll_in_loops,
        .uninitialised_trap = "uninitialized",
        .branch_trap = "unstable_if",
        .keeps_traces = flag(reader, "OmitStackTraceInFastThrow", 1, true)
                            ? NULL
                            : "-XX:-OmitStackTraceInFastThrow",
    };
}

static struct health_reader *open_reader(const struct runtime *runtime)
{
    struct reader *reader = g_new0(struct reader, 1);
    const struct hotspot *vm = reader->vm = hotspot_of(runtime);
    reader->memory = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    reader->base = (struct health_reader){runtime, remedies_for(reader)};
    reader->has_threads = thread_layout_resolve(&reader->threads, vm, reader->memory, NULL);
    reader->has_census =
        reader->has_threads && census_layout_resolve(&reader->census, vm, &reader->threads);
    reader->has_lines = line_layout_resolve(&reader->lines, vm->tables, NULL);
    reader->compilers = (struct compilers){.vm = vm, .layout = &reader->threads};
    reader->safepoint.layout = &reader->threads;
    reader->perfdata = perfdata_index(vm, reader->memory);
    reader->scan = conventions_of(vm).interface_scan;
    return &reader->base;
}

static void close_reader(struct health_reader *base)
{
    struct reader *reader = (struct reader *)base;
    memory_cache_free(reader->memory);
    g_hash_table_unref(reader->perfdata);
    g_free(reader);
}

static void cap(struct health *health, int64_t tier, const char *option)
{
    health->top_tier = (uint8_t)tier;
    g_strlcpy(health->capped_by, option, sizeof health->capped_by);
}

static void read_cap(const struct reader *reader, struct health *health)
{
    int64_t stop = flag(reader, "TieredStopAtLevel", 4, TIER_C2);
    bool tiered = flag(reader, "TieredCompilation", 1, true);
    bool compiles = flag(reader, "UseCompiler", 1, true);
    g_autofree char *stop_option = g_strdup_printf("-XX:TieredStopAtLevel=%d", (int)stop);
    g_autofree char *mode = text_flag(reader, "CompilationMode");

    if (stop >= 0 && stop < TIER_C2 && (tiered || (stop == 0 && !compiles)))
        cap(health, stop, stop_option);
    else if (!compiles && !flag(reader, "UseLoopCounter", 1, true))
        cap(health, TIER_INTERPRETER, "-Xint");
    else if (!compiles && !health->code.has_filled && flag(reader, "UseCodeCacheFlushing", 1, true))
        cap(health, TIER_INTERPRETER, "-XX:-UseCompiler");
    else if (g_str_equal(mode, "quick-only"))
        cap(health, TIER_C1_PLAIN, "-XX:CompilationMode=quick-only");
    else if (flag(reader, "NeverActAsServerClassMachine", 1, false) &&
             health->baseline.thread_count && !health->optimiser.thread_count)
        cap(health, TIER_C1_PLAIN, "-XX:+NeverActAsServerClassMachine");
    else
        cap(health, TIER_C2, "");
    health->compiler_off =
        !compiles && health->top_tier > TIER_INTERPRETER &&
        (!health->capped_by[0] || health->code.has_filled || health->code.never_flushed);
}

static int64_t counter(const struct reader *reader, const char *name)
{
    int64_t value;
    taddr address = perfdata_find(reader->perfdata, name);
    return memory_read(reader->memory, address, &value, sizeof value) && value >= 0
               ? value
               : HEALTH_UNKNOWN;
}

static nanos timer(const struct reader *reader, const char *name)
{
    int64_t ticks = counter(reader, name), frequency = counter(reader, "sun.os.hrt.frequency");
    double time = (double)ticks / (double)MAX(frequency, 1) * (double)SECOND;
    return ticks < 0 || frequency <= 0 || time > 1e18 ? HEALTH_UNKNOWN : (nanos)time;
}

static struct vm_totals read_totals(const struct reader *reader)
{
    struct vm_totals totals = {
        .compilations = counter(reader, "sun.ci.totalCompiles"),
        .failed_compilations = counter(reader, "sun.ci.totalBailouts"),
        .safepoints = counter(reader, "sun.rt.safepoints"),
        .safepoint_time = timer(reader, "sun.rt.safepointTime"),
        .safepoint_sync_time = timer(reader, "sun.rt.safepointSyncTime"),
        .collections = HEALTH_UNKNOWN,
        .collection_time = HEALTH_UNKNOWN,
    };
    for (int i = 0; i < MAX_COLLECTORS; i++) {
        char name[48];
        g_snprintf(name, sizeof name, "sun.gc.collector.%d.invocations", i);
        int64_t count = counter(reader, name);
        g_snprintf(name, sizeof name, "sun.gc.collector.%d.time", i);
        nanos time = timer(reader, name);
        if (count < 0 || count > INT64_MAX / MAX_COLLECTORS || time < 0)
            continue;
        totals.collections = MAX(totals.collections, 0) + count;
        totals.collection_time = MAX(totals.collection_time, 0) + time;
    }
    return totals;
}

/* Each collector notes when it last began a pause, and when it last ended one. */
static bool collectors_rest(const struct reader *reader)
{
    bool known = false;
    for (int i = 0; i < MAX_COLLECTORS; i++) {
        char name[48];
        g_snprintf(name, sizeof name, "sun.gc.collector.%d.lastExitTime", i);
        int64_t ended = counter(reader, name);
        g_snprintf(name, sizeof name, "sun.gc.collector.%d.lastEntryTime", i);
        if (counter(reader, name) > ended)
            return false;
        known |= ended != HEALTH_UNKNOWN;
    }
    return known;
}

static int read_paused(struct reader *reader)
{
    return reader->has_threads
               ? safepoint_under_way(&reader->safepoint, reader->memory, clock_now())
               : HEALTH_UNKNOWN;
}

static void read_health(struct health_reader *base, struct health *health)
{
    struct reader *reader = fresh(base);
    *health = (struct health){
        .time = clock_now(),
        .baseline.queue = HEALTH_UNKNOWN,
        .optimiser.queue = HEALTH_UNKNOWN,
        .code = codespace_read(reader->vm, reader->memory),
        .trivial_tier = TIER_C1_PLAIN,
        .paused = read_paused(reader),
        .collectors_rest = collectors_rest(reader),
        .heap = heap_read(reader->vm, reader->memory, reader->perfdata),
        .totals = read_totals(reader),
        .shows_type_searches = reader->scan.code[0],
    };
    if (reader->has_threads)
        compilers_read(&reader->compilers, reader->memory, health);
    health->code.never_flushed = !flag(reader, "UseCodeCacheFlushing", 1, true);
    read_cap(reader, health);
}

static bool take_census(struct health_reader *base, struct census *census)
{
    struct reader *reader = fresh(base);
    if (!reader->has_census)
        return false;
    census_take(&reader->census, reader->memory, read_paused(reader) == 1, census);
    return true;
}

static void read_marks(const struct reader *reader, taddr method, struct method_limits *limits)
{
    const struct tables *tables = reader->vm->tables;
    bool in_access_flags = tables_constant(tables, "JVM_ACC_NOT_C2_OSR_COMPILABLE", 0);
    const struct marks *marks = in_access_flags ? &access_marks : &status_marks;
    uint64_t offset = in_access_flags
                          ? tables_field(tables, "Method::_access_flags").offset
                          : tables_field(tables, "Method::_intrinsic_id").offset - sizeof(uint32_t);
    uint32_t word = memory_u32(reader->memory, method + offset);
    limits->no_baseline = word & marks->no_c1;
    limits->no_optimiser = word & marks->no_c2;
    limits->no_optimised_loops = word & marks->no_c2_osr;
}

static bool may_have(const struct compiler *compiler, taddr method)
{
    bool has = compiler->thread_count > 0 && compiler->queue != 0;
    for (unsigned i = 0; i < compiler->thread_count; i++)
        has |= compiler->threads[i].task && compiler->threads[i].method == method;
    return has;
}

/* Before JDK 21, a method that waits for a compiler when a dynamic archive is written keeps its
 * mark there. Each JVM that loads it takes it for queued, and so never queues it. */
static bool is_request_lost(struct reader *reader, taddr method)
{
    const struct tables *tables = reader->vm->tables;
    uint32_t queued = (uint32_t)tables_constant(tables, "JVM_ACC_QUEUED", 0);
    taddr word = method + tables_field(tables, "Method::_access_flags").offset;
    if (!reader->has_threads || !(memory_u32(reader->memory, word) & queued) ||
        !memory_u8(reader->memory, (taddr)flag(reader, "SharedArchiveFile", sizeof(taddr), 0)))
        return false;

    struct health now = {.time = clock_now()};
    compilers_read(&reader->compilers, reader->memory, &now);
    return now.baseline.thread_count + now.optimiser.thread_count > 0 &&
           !may_have(&now.baseline, method) && !may_have(&now.optimiser, method) &&
           memory_u32(runtime_memory(reader->base.runtime), word) & queued;
}

static bool has_compiler_commands(const struct reader *reader)
{
    static const char *const names[] = {"CompileCommand", "CompileCommandFile", "CompileOnly",
                                        "CompilerDirectivesFile"};
    bool given = false;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        given |= memory_u8(reader->memory, (taddr)flag(reader, names[i], sizeof(taddr), 0)) != 0;
    return given;
}

static uint32_t profile_count(const struct reader *reader, taddr method, const char *name)
{
    taddr data = field_pointer(reader->memory, method, reader->vm->layout.method_data);
    return data ? (uint32_t)field_int(reader->memory, data, tables_field(reader->vm->tables, name))
                : 0;
}

/* As MethodData and Compile::too_many_recompiles count. */
static void read_cutoffs(const struct reader *reader, taddr method, struct method_limits *limits)
{
    uint32_t decompiles =
        profile_count(reader, method,
                      "MethodData::_compiler_counters._nof_decompiles|MethodData::_nof_decompiles");
    uint32_t recompiles = profile_count(reader, method,
                                        "MethodData::_compiler_counters._nof_overflow_recompiles|"
                                        "MethodData::_nof_overflow_recompiles");
    uint32_t of_method = (uint32_t)flag(reader, "PerMethodRecompilationCutoff", 4, -1);
    uint32_t of_trap = (uint32_t)flag(reader, "PerBytecodeRecompilationCutoff", 4, -1);
    limits->past_cutoff = decompiles > of_method || recompiles > of_trap;
    limits->recompiles_spent =
        decompiles > of_method / 2 || (recompiles && recompiles >= of_trap / 8);
}

static bool is_of_one_class(const struct reader *reader, taddr method)
{
    struct field subclass = tables_field(reader->vm->tables, "Klass::_subklass");
    struct field access =
        tables_field(reader->vm->tables, "Klass::_access_flags|InstanceKlass::_access_flags");
    taddr holder = method_holder(reader->vm, reader->memory, method);
    return holder && subclass.exists && access.exists &&
           !field_pointer(reader->memory, holder, subclass) &&
           !(field_u16(reader->memory, holder, access) & ACC_INTERFACE);
}

static bool is_in_initialiser(const struct reader *reader, taddr method)
{
    const struct tables *tables = reader->vm->tables;
    struct field state = tables_field(tables, "InstanceKlass::_init_state");
    taddr holder = method_holder(reader->vm, reader->memory, method);
    return holder && state.exists &&
           memory_u8(reader->memory, holder + state.offset) ==
               tables_constant(tables, "InstanceKlass::being_initialized", -1);
}

static bool has_breakpoint(const struct reader *reader, taddr method)
{
    struct field count = tables_field(reader->vm->tables, "MethodCounters::_number_of_breakpoints");
    taddr counters = field_pointer(reader->memory, method, reader->vm->layout.method_counters);
    return counters && count.exists && field_u16(reader->memory, counters, count) > 0;
}

static bool is_trivial(const struct reader *reader, taddr start, uint32_t size)
{
    uint8_t code[TRIVIAL_SIZE], stops[TRIVIAL_SIZE + 1] = {0};
    if (size == 0 || size > TRIVIAL_SIZE || !memory_read(reader->memory, start, code, size))
        return false;
    struct route_query query = {code, size, stops, .has_values = has_value_objects(reader->vm)};
    auto_routes struct routes routes;
    return routes_find(&query, &routes) && routes_to(&routes, BCI_RETURN) == ROUTE_PLAIN;
}

static void read_limits(struct health_reader *base, taddr method, struct method_limits *limits)
{
    struct reader *reader = fresh(base);
    *limits = (struct method_limits){
        .size_limit = flag(reader, "DontCompileHugeMethods", 1, true) ? HUGE_METHOD_LIMIT : 0,
        .may_be_excluded = has_compiler_commands(reader),
        .decompile_limit = MAX(flag(reader, "PerMethodRecompilationCutoff", 4, -1), HEALTH_UNKNOWN),
    };
    limits->limit_lowered = limits->decompile_limit < DEFAULT_CUTOFF;
    taddr start = 0;
    if (!reader->has_lines ||
        !method_bytecodes(&reader->lines, reader->memory, method, &start, &limits->bytecode_size))
        limits->bytecode_size = 0;
    read_marks(reader, method, limits);
    read_cutoffs(reader, method, limits);
    limits->of_one_class = is_of_one_class(reader, method);
    limits->is_trivial = is_trivial(reader, start, limits->bytecode_size);
    limits->in_initialiser = is_in_initialiser(reader, method);
    limits->has_breakpoint = has_breakpoint(reader, method);
    limits->request_lost = is_request_lost(reader, method);
}

static int read_line(struct health_reader *base, taddr method, int bci)
{
    struct reader *reader = fresh(base);
    return reader->has_lines && bci >= 0 ? method_line(&reader->lines, reader->memory, method, bci)
                                         : 0;
}

static bool read_type_search(struct health_reader *base, const struct registers *registers,
                             struct type_search *search)
{
    const struct reader *reader = (struct reader *)base;
    const struct interface_scan *scan = &reader->scan;
    struct memory *memory = runtime_memory(base->runtime);
    taddr class = registers->dwarf[scan->class], wanted = registers->dwarf[scan->wanted];
    taddr cursor = registers->dwarf[scan->cursor];
    uint8_t code[sizeof scan->code];
    /* Most samples fail the first tests, which read nothing. */
    if (!scan->code[0] || (class | wanted | cursor) % sizeof(taddr) || !class || !wanted ||
        !memory_read(memory, registers->pc - sizeof code, code, sizeof code) ||
        memcmp(code, scan->code, sizeof code) != 0)
        return false;
    g_autofree char *class_name = klass_name(reader->vm, memory, class);
    char *wanted_name = class_name ? klass_name(reader->vm, memory, wanted) : NULL;
    if (wanted_name)
        *search = (struct type_search){g_steal_pointer(&class_name), wanted_name,
                                       memory_pointer(memory, cursor - sizeof(taddr)) == wanted};
    return wanted_name;
}

const struct health_ops hotspot_health_ops = {
    .open = open_reader,
    .close = close_reader,
    .read = read_health,
    .census = take_census,
    .limits = read_limits,
    .line = read_line,
    .type_search = read_type_search,
};
