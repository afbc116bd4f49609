// SPDX-License-Identifier: MIT
#include "runtime/hotspot/repair/repair.h"

#include "runtime/hotspot/vm/threads.h"

static bool may_repair(const struct runtime *runtime, GError **error)
{
    const struct hotspot *vm = hotspot_of(runtime);
    int release = hotspot_release(vm);
    if (release != 8 && release != 11 && release != 17 && release != 21 && release != 25)
        return fail(error, "JVM %d is %s, and repairs are proved only for JDK 8, 11, 17, 21 and 25",
                    runtime->target->pid, runtime->version);
    if (hotspot_flag(vm, runtime_memory(runtime), "UseJVMCICompiler", 1, false))
        return fail(error, "JVM %d optimises through JVMCI, and repairs are proved only for C2",
                    runtime->target->pid);
    return runtime_knows(runtime, PART_COUNTS, error) &&
           runtime_knows(runtime, PART_COMPILERS, error) &&
           runtime_knows(runtime, PART_REPAIRS, error);
}

static bool plan_step(const struct runtime *runtime, struct memory *memory, enum repair_step step,
                      taddr method, struct step_plan *plan, GError **error)
{
    const struct hotspot *vm = hotspot_of(runtime);
    return step_is_flag(step) ? flag_plan(vm, memory, step, plan, error)
                              : method_plan(vm, memory, step, method, plan, error);
}

static bool is_there(const struct runtime *runtime, struct memory *memory, enum repair_step step,
                     taddr address, uint32_t id)
{
    const struct hotspot *vm = hotspot_of(runtime);
    return step_is_flag(step) ? address && address == flag_address(vm, step)
                              : id && id == method_identity(vm, memory, step, address);
}

/* A compiler copies a profile, and then reads each class in it once more. JDK 8 crashes if one has
 * gone in between. It does both within the VM, and everything else in native code. */
static bool is_clear_of_compilers(const struct runtime *runtime, struct memory *memory,
                                  enum repair_step step, taddr method)
{
    struct thread_layout layout;
    if (step != STEP_RESET && step != STEP_UNQUEUE)
        return true;
    if (!thread_layout_resolve(&layout, hotspot_of(runtime), memory, NULL))
        return false;
    g_autoptr(GArray) threads = java_threads(&layout, memory);
    for (guint i = 0; i < threads->len; i++) {
        const struct java_thread *thread = &g_array_index(threads, struct java_thread, i);
        struct compile_task task;
        if (java_thread_task(&layout, memory, thread, &task) &&
            (step == STEP_RESET ? thread->state != THREAD_IN_NATIVE : task.method == method))
            return false;
    }
    return threads->len > 0;
}

static enum step_moment moment(const struct runtime *runtime, struct memory *cache,
                               enum repair_step step, taddr method)
{
    if (!step_is_flag(step) && !method_is_loaded(hotspot_of(runtime), cache, method))
        return MOMENT_NEVER;
    return is_clear_of_compilers(runtime, cache, step, method) ? MOMENT_NOW : MOMENT_LATER;
}

static bool collects_code(const struct runtime *runtime)
{
    return hotspot_collects_code(hotspot_of(runtime));
}

const struct repair_ops hotspot_repair_ops = {
    .may_repair = may_repair,
    .plan = plan_step,
    .is_there = is_there,
    .moment = moment,
    .option = flag_option,
    .may_discard = hotspot_may_discard,
    .discard = hotspot_discard,
    .collects_code = collects_code,
    .reclaim = hotspot_reclaim,
    .inliners = hotspot_inliners,
    .dependents = hotspot_dependents,
    .risk = hotspot_risk,
    .traceless = hotspot_traceless,
    .throwers = hotspot_throwers,
};
