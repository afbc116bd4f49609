// SPDX-License-Identifier: MIT
/*
 * The flags that a repair may set. The VM reads each afresh for every decision that it governs.
 *
 * Why either value is safe at any time, in JDK 8, 11, 17, 21 and 25:
 *
 * - DontCompileHugeMethods: can_be_compiled only turns requests away by it, and marks nothing.
 * - PerMethodRecompilationCutoff: inc_decompile_count and too_many_recompiles only compare it with
 *   a count.
 * - TieredStopAtLevel, from 2 or 3 to 1: limit_level reads it, and heap_available, which only stops
 *   offering the heap for profiled code. C1's threads serve tiers 1 to 3, and tier 1's heap always
 *   exists. It is never raised: from JDK 11 the optimiser has no thread then, and the VM would
 *   crash or stop compiling.
 * - UseCodeCacheFlushing: handle_full_code_cache reads it, and so does the test for a cold body.
 *   Nothing is set up by it. The sweeper depends on MethodFlushing.
 * - DebugNonSafepoints: each compilation's DebugInformationRecorder reads it once. A body has more
 *   records, and the same code.
 * - OmitStackTraceInFastThrow: builtin_throw reads it for each throw that C2 compiles. Both ways of
 *   throwing are correct side by side.
 * - ExplicitGCInvokesConcurrent, on G1 and Shenandoah, during one collection: it chooses between
 *   two kinds that the collector always has.
 */
#include "runtime/hotspot/repair/repair.h"

#include "base/bytes.h"

enum {
    DEFAULT_CUTOFF = 400
};

static const struct flag {
    const char *name, *option;
    uint8_t size;
    int64_t value;
} flags[STEP_COUNT] = {
    [STEP_COMPILE_HUGE] = {"DontCompileHugeMethods", "-XX:-DontCompileHugeMethods", 1, false},
    [STEP_LOWER_CAP] = {"TieredStopAtLevel", "-XX:TieredStopAtLevel=1", 8, TIER_C1_PLAIN},
    [STEP_FLUSH_CODE] = {"UseCodeCacheFlushing", "-XX:+UseCodeCacheFlushing", 1, true},
    [STEP_RAISE_CUTOFF] = {"PerMethodRecompilationCutoff", "-XX:PerMethodRecompilationCutoff=400",
                           8, DEFAULT_CUTOFF},
    [STEP_EXACT_SCOPES] = {"DebugNonSafepoints",
                           "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints", 1, true},
    [STEP_KEEP_TRACES] = {"OmitStackTraceInFastThrow", "-XX:-OmitStackTraceInFastThrow", 1, false},
    [STEP_COLLECT_SOFTLY] = {"ExplicitGCInvokesConcurrent", "-XX:+ExplicitGCInvokesConcurrent", 1,
                             true},
    [STEP_RECLAIM] = {"MethodFlushing", "the code cache", 1, true}, /* it must be so already */
    [STEP_OWE_DISCARD] = {"StackTraceInThrowable", "code that throws", 1, true}, /* likewise */
};

taddr flag_address(const struct hotspot *vm, enum repair_step step)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(vm->flags, flags[step].name));
}

const char *flag_option(enum repair_step step)
{
    return flags[step].option;
}

static bool is_on(const struct hotspot *vm, struct memory *memory, const char *name)
{
    return hotspot_flag(vm, memory, name, 1, false);
}

/* Without ProfileInterpreter, JDK 17 and 21 lay a profile out by the cap, and a task that is queued
 * for tier 3 would meet one that has no records. */
static bool may_lower_cap(const struct hotspot *vm, struct memory *memory, int64_t cap,
                          GError **error)
{
    if (!is_on(vm, memory, "TieredCompilation") || cap < TIER_C1_PLAIN || cap > TIER_C1_PROFILED)
        return fail(error, "-XX:TieredStopAtLevel does not hold it in a tier with counters");
    return cap == TIER_C1_PLAIN || is_on(vm, memory, "ProfileInterpreter") ||
           fail(error, "with -XX:-ProfileInterpreter the cap decides how profiles are laid out");
}

static bool may_set(const struct hotspot *vm, struct memory *memory, enum repair_step step,
                    int64_t now, GError **error)
{
    if (flags[step].size == 1 && now != true && now != false)
        return fail(error, "the flag %s is not as expected", flags[step].name);
    if (!is_on(vm, memory, "UseCompiler"))
        return fail(error, "its compilers are off for good, and their threads cannot be restarted");
    if (step == STEP_LOWER_CAP)
        return may_lower_cap(vm, memory, now, error);
    if ((step == STEP_FLUSH_CODE || step == STEP_RECLAIM) && !is_on(vm, memory, "MethodFlushing"))
        return fail(error, "with -XX:-MethodFlushing it never frees code");
    if ((step == STEP_KEEP_TRACES || step == STEP_OWE_DISCARD) &&
        !is_on(vm, memory, "StackTraceInThrowable"))
        return fail(error, "with -XX:-StackTraceInThrowable no exception has a stack trace");
    return true;
}

bool flag_plan(const struct hotspot *vm, struct memory *memory, enum repair_step step,
               struct step_plan *plan, GError **error)
{
    const struct flag *flag = &flags[step];
    uint8_t bytes[sizeof(int64_t)];
    plan->address = flag_address(vm, step);
    plan->id = step;
    if (!plan->address || !memory_read(memory, plan->address, bytes, flag->size))
        return fail(error, "it has no flag %s", flag->name);
    int64_t now = (int64_t)bytes_load(bytes, flag->size);
    if (!may_set(vm, memory, step, now, error))
        return false;
    if (step == STEP_COLLECT_SOFTLY && !is_on(vm, memory, "UseG1GC") &&
        !is_on(vm, memory, "UseShenandoahGC"))
        return true;
    if (step == STEP_RAISE_CUTOFF ? now >= 0 && now < flag->value : now != flag->value)
        plan_word(plan, plan->address, flag->size, (uint64_t)flag->value);
    return true;
}
