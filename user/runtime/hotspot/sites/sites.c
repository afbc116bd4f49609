// SPDX-License-Identifier: MIT
/*
 * HotSpot's counters: whether they may be touched, where they are, and recompilation requests.
 *
 * A request lowers the count from which the VM measures a method's heat. It leaves the count itself
 * alone, so that inlining decisions are not skewed.
 *
 * Patching needs a few facts that the tables lack. A body that fails a check of one is left alone:
 *
 * - The bit layout of a relocation follows from which other types exist. Every constant and call
 *   must be marked at the start of such an instruction.
 * - From JDK 11 to 21, the two words after _data_end bound the relocations. The first must be the
 *   end of the header.
 * - MethodData's counters lie between neighbours that the tables have. The body's own code must
 *   bump that word.
 * - Which states of an nmethod are alive follows from whether CompiledMethod exists. The heap
 *   block, the compile id, the method and the bytes must agree too.
 */
#include "runtime/hotspot/sites/sites.h"

#include "isa/isa.h"
#include "runtime/hotspot/sites/maturity.h"
#include "runtime/hotspot/vm/codecache.h"

/* MethodData has these 32-bit words in a row. */
enum {
    INVOCATIONS = 0,
    LOOPS = 4,
    INVOCATIONS_AT_START = 8,
    LOOPS_AT_START = 12,
    WORDS_END = 16
};

/* The VM optimises when a count is far enough above its value at the start of profiling. This start
 * passes the thresholds even when a long queue has raised them 25-fold, and cannot overflow. */
enum {
    EARLY_START = -1000000
};

/* The tables say where things are, but not which bytes of its code the VM rewrites, or what reads a
 * profile. Only the stress tests show that, so a release is written to once it has passed them. */
enum {
    OLDEST_WRITTEN = 8,
    NEWEST_WRITTEN = 25
};

static const struct wanted_field wanted[] = {
    REQUIRED(site_layout, data_method, "MethodData::_method"),
    REQUIRED(site_layout, data_size, "MethodData::_size"),
    REQUIRED(site_layout, invocations, "MethodCounters::_invocation_counter"),
    REQUIRED(site_layout, loops, "MethodCounters::_backedge_counter"),
    REQUIRED(site_layout, class_word, "oopDesc::_metadata._klass|oopDesc::_compressed_klass"),
    REQUIRED(site_layout, heap_base,
             "CompressedOops::_base|CompressedOops::_narrow_oop._base|"
             "Universe::_narrow_oop._base"),
    REQUIRED(site_layout, klass_methods, "InstanceKlass::_methods"),
};

/* The tables lack it, but not its neighbours. Before a request, a body's code has to confirm it. */
static uint64_t data_counter_offset(const struct tables *tables)
{
    struct field after = tables_field(tables, "MethodData::_tenure_traps");
    struct field before = tables_field(tables, "MethodData::_arg_returned");
    return after.exists ? after.offset - WORDS_END : before.offset + before.size + sizeof(int32_t);
}

struct site_layout *site_layout_new(const struct tables *tables)
{
    struct site_layout *layout = g_new0(struct site_layout, 1);
    pthread_mutex_init(&layout->lock, NULL);
    if (tables_resolve(tables, wanted, G_N_ELEMENTS(wanted), layout, &layout->unknown))
        marks_layout_resolve(&layout->marks, tables, &layout->unknown);
    layout->data_counter = data_counter_offset(tables);
    layout->count_shift = CLAMP(tables_constant(tables, "InvocationCounter::count_shift", 3), 1, 8);
    return layout;
}

void site_layout_free(struct site_layout *layout)
{
    if (!layout)
        return;
    g_clear_error(&layout->unknown);
    g_clear_pointer(&layout->routines, g_array_unref);
    pthread_mutex_destroy(&layout->lock);
    g_free(layout);
}

static bool may_undo(const struct runtime *runtime, struct memory *memory, GError **error)
{
    const struct hotspot *vm = hotspot_of(runtime);
    if (vm->sites->unknown)
        return fail(error, "JVM %d has an unknown layout (%s), so jitctl will not write to it",
                    runtime->target->pid, vm->sites->unknown->message);
    if (hotspot_flag(vm, memory, "NMethodRelocation", 1, false))
        return fail(error,
                    "JVM %d may move compiled code (-XX:+NMethodRelocation), so jitctl "
                    "will not write to it",
                    runtime->target->pid);
    return true;
}

static bool may_patch(const struct runtime *runtime, struct memory *memory, GError **error)
{
    int release = hotspot_release(hotspot_of(runtime));
    if (release < OLDEST_WRITTEN || release > NEWEST_WRITTEN)
        return fail(error, "JVM %d is %s, and this jitctl writes only to JDK %d to %d",
                    runtime->target->pid, runtime->version, OLDEST_WRITTEN, NEWEST_WRITTEN);
    return may_undo(runtime, memory, error);
}

static const char *why_no_counters(const struct runtime *runtime, struct memory *memory)
{
    const struct hotspot *vm = hotspot_of(runtime);
    bool compiles = hotspot_flag(vm, memory, "UseCompiler", 1, true);
    if (!compiles)
        return "its compiler is off (-Xint, or a full code cache)";
    if (!hotspot_flag(vm, memory, "TieredCompilation", 1, true))
        return "it runs with -XX:-TieredCompilation";
    if (hotspot_flag(vm, memory, "TieredStopAtLevel", 4, TIER_C2) < TIER_C1_COUNTED)
        return "-XX:TieredStopAtLevel keeps it below the tiers that count";
    return NULL;
}

static bool find_sites(const struct code *code, enum site_kind kinds, struct sites *sites)
{
    return isa_host->find_sites(code, kinds, sites);
}

static taddr method_data_of(const struct hotspot *vm, struct memory *memory, taddr method)
{
    taddr data = field_pointer(memory, method, vm->layout.method_data);
    return data && field_pointer(memory, data, vm->sites->data_method) == method ? data : 0;
}

static bool counters(const struct runtime *runtime, struct memory *memory, const struct body *body,
                     struct counter_words *words)
{
    const struct hotspot *vm = hotspot_of(runtime);
    const struct site_layout *layout = vm->sites;
    if (layout->unknown || !body->counted)
        return false;

    bool full = body->tier == TIER_C1_PROFILED;
    taddr base = full ? method_data_of(vm, memory, body->method)
                      : field_pointer(memory, body->method, vm->layout.method_counters);
    *words = (struct counter_words){
        .invocations =
            base + (full ? layout->data_counter + INVOCATIONS : layout->invocations.offset),
        .loops = base + (full ? layout->data_counter + LOOPS : layout->loops.offset),
        .shift = layout->count_shift,
        .promotable = full,
    };
    return base != 0;
}

static bool never_optimises(const struct runtime *runtime, struct memory *memory)
{
    const struct hotspot *vm = hotspot_of(runtime);
    return hotspot_flag(vm, memory, "TieredStopAtLevel", 4, TIER_C2) < TIER_C2 ||
           !hotspot_flag(vm, memory, "UseCompiler", 1, true);
}

/* The bit below a count says that it has overflowed. */
static bool has_overflowed(struct memory *memory, const struct counter_words *words)
{
    return (memory_u32(memory, words->invocations) | memory_u32(memory, words->loops)) &
           1U << (words->shift - 1);
}

static struct profile_counts counts_of(struct memory *memory, const struct counter_words *words)
{
    return (struct profile_counts){memory_u32(memory, words->invocations) >> words->shift,
                                   memory_u32(memory, words->loops) >> words->shift};
}

static bool is_complete(const struct hotspot *vm, struct memory *memory, const struct body *body,
                        struct profile_counts counts)
{
    return maturity_complete(vm, memory, body->method, method_data_of(vm, memory, body->method),
                             counts);
}

/* After a deoptimisation the VM profiles anew, and goes by the counts since then. */
static struct profile_counts counts_since_start(struct memory *memory,
                                                const struct counter_words *words)
{
    struct profile_counts counts = counts_of(memory, words);
    int32_t calls_before = memory_i32(memory, words->invocations + INVOCATIONS_AT_START);
    int32_t loops_before = memory_i32(memory, words->invocations + LOOPS_AT_START);
    return (struct profile_counts){counts.calls - MAX(calls_before, 0),
                                   counts.loops - MAX(loops_before, 0)};
}

/* The body feeds the profiles of the methods that it inlines too. */
static bool drowns_change(const struct runtime *runtime, struct memory *memory,
                          const struct body *body)
{
    const struct hotspot *vm = hotspot_of(runtime);
    auto_code struct code code = {0};
    if (!maturity_goes_by_share(vm))
        return false;
    if (!hotspot_describe(runtime, runtime_memory(runtime), body, &code))
        return true;
    for (guint i = 0; i < code.areas->len; i++) {
        taddr data = g_array_index(code.areas, struct profile_area, i).base;
        uint32_t word = memory_u32(memory, data + vm->sites->data_counter + INVOCATIONS);
        unsigned shift = vm->sites->count_shift;
        int64_t calls = word & 1U << (shift - 1) ? INT32_MAX : word >> shift;
        taddr method = field_pointer(memory, data, vm->sites->data_method);
        if (maturity_drowns_change(vm, memory, method, data, calls))
            return true;
    }
    return false;
}

/* Tier 2 has no profile, and with its counters off would never get one. */
static enum freezing freezing(const struct runtime *runtime, struct memory *memory,
                              const struct body *body)
{
    const struct hotspot *vm = hotspot_of(runtime);
    struct counter_words words;
    if (never_optimises(runtime, memory) || maturity_unreachable(vm, memory))
        return FREEZE_UNREAD;
    if (!counters(runtime, memory, body, &words) || !words.promotable)
        return FREEZE_NOT_YET;

    if (is_complete(vm, memory, body, counts_of(memory, &words)))
        return FREEZE_COMPLETE;
    bool ripe = has_overflowed(memory, &words) ||
                maturity_ripe(vm, memory, counts_since_start(memory, &words));
    return ripe && !drowns_change(runtime, memory, body) ? FREEZE_RIPE : FREEZE_NOT_YET;
}

static void add_word(struct request *request, taddr address)
{
    request->words[request->count].address = address;
    request->words[request->count++].value = EARLY_START;
}

static bool request(const struct runtime *runtime, struct memory *memory, const struct body *body,
                    struct request *request, GError **error)
{
    const struct hotspot *vm = hotspot_of(runtime);
    struct counter_words words;
    if (hotspot_flag(vm, memory, "TieredStopAtLevel", 4, TIER_C2) < TIER_C2)
        return fail(error, "-XX:TieredStopAtLevel keeps the JVM from optimising");
    if (!counters(runtime, memory, body, &words) || !words.promotable)
        return fail(error, "the JVM is not collecting its full profile yet");

    struct profile_counts counts = counts_of(memory, &words);
    if (has_overflowed(memory, &words))
        return fail(error, "its counts are far past the JVM's thresholds already");
    struct profile_counts since = counts_since_start(memory, &words);
    if (since.calls + since.loops < counts.calls + counts.loops &&
        !maturity_ripe(vm, memory, since))
        return fail(error, "the JVM is profiling it anew, after a deoptimisation");
    bool usable = maturity_believed(vm, memory, counts) || maturity_unreachable(vm, memory) ||
                  is_complete(vm, memory, body, counts);
    if (counts.calls + counts.loops < MATURE_COUNT || !usable)
        return fail(error, "its profile is too thin to optimise from: %ld calls, %ld loop turns",
                    counts.calls, counts.loops);

    *request = (struct request){0};
    if (!body->osr)
        add_word(request, words.invocations + INVOCATIONS_AT_START);
    if (body->osr || counts.calls < MATURE_COUNT)
        add_word(request, words.invocations + LOOPS_AT_START);
    return true;
}

static bool is_optimised_body_of(const struct hotspot *vm, struct memory *memory, taddr blob,
                                 const struct body *old)
{
    struct body body;
    return blob_as_body(vm, memory, blob, &body) && body.method == old->method &&
           body.tier == TIER_C2;
}

static bool optimised(const struct runtime *runtime, struct memory *memory, const struct body *body)
{
    const struct hotspot *vm = hotspot_of(runtime);
    if (is_optimised_body_of(vm, memory,
                             field_pointer(memory, body->method, vm->layout.method_code), body))
        return true;
    g_autoptr(GArray) loops = codecache_osr_bodies(vm, memory, body->method);
    for (guint i = 0; i < loops->len; i++)
        if (is_optimised_body_of(vm, memory, g_array_index(loops, taddr, i), body))
            return true;
    return false;
}

const struct site_ops hotspot_site_ops = {
    .may_patch = may_patch,
    .may_undo = may_undo,
    .why_no_counters = why_no_counters,
    .never_optimises = never_optimises,
    .freezing = freezing,
    .describe = hotspot_describe,
    .find_sites = find_sites,
    .counters = counters,
    .request = request,
    .optimised = optimised,
};
