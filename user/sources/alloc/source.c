// SPDX-License-Identifier: MIT
/* Allocated bytes by stack and class, from a probe on the VM's slow path: see bpf/alloc.bpf.c. */
#include <alloc.h>
#include <bpf/bpf.h>
#include <errno.h>

#include "alloc.skel.h"
#include "sources/alloc/ledger.h"
#include "sources/alloc/pace.h"
#include "sources/alloc/watch.h"
#include "sources/kernel.h"

enum {
    WAKE_AT = 1 << 20
};

struct probed_jvm {
    const struct runtime *runtime;
    struct allocation_reader *reader; /* with the next three, set when it is first watched */
    struct alloc_jvm *shared;
    struct slow_path path;
    struct alloc_probe probe;

    struct alloc_watch *watch; /* with the next, NULL while it is not watched */
    struct alloc_ledger *ledger;
    nanos until;
};

struct allocations {
    struct source_host *host;
    struct alloc_bpf *bpf;
    int refusal;      /* the errno of loading it, or 0 */
    GHashTable *jvms; /* by pid */
};

static void stop_watching(struct probed_jvm *jvm)
{
    g_clear_pointer(&jvm->watch, alloc_watch_stop);
    g_clear_pointer(&jvm->ledger, alloc_ledger_free);
}

static void free_jvm(void *pointer)
{
    struct probed_jvm *jvm = pointer;
    stop_watching(jvm);
    uprobe_close(&jvm->probe.uprobe);
    if (jvm->shared)
        *jvm->shared = (struct alloc_jvm){0};
    allocation_close(jvm->reader);
    g_free(jvm);
}

static void close_source(void *source)
{
    struct allocations *all = source;
    g_hash_table_unref(all->jvms);
    alloc_bpf__destroy(all->bpf);
    g_free(all);
}

static bool load(struct allocations *all)
{
    struct alloc_bpf *bpf = all->bpf = alloc_bpf__open();
    if (!bpf)
        return false;
    bpf->rodata->wake_at = WAKE_AT;
    bpf->rodata->own_pid_namespace = kernel_pid_namespace();
    uprobe_prepare(bpf->progs.jitctl_allocate);
    return sampler_share(all->host->sampler, bpf->obj) && alloc_bpf__load(bpf) == 0;
}

static void *open_source(struct source_host *host, GError **error)
{
    struct allocations *all = g_new0(struct allocations, 1);
    all->host = host;
    all->jvms = g_hash_table_new_full(NULL, NULL, NULL, free_jvm);
    all->refusal = load(all) ? 0 : errno ?: EINVAL;
    if (!all->refusal || host->options.alloc_on_demand)
        return all;
    uprobe_refused(all->refusal, error);
    close_source(all);
    return NULL;
}

static bool prepare(struct allocations *all, struct probed_jvm *jvm, GError **error)
{
    struct alloc_jvm *slots = all->bpf->bss->jvms;
    uint32_t slot = 0;
    while (slot < ALLOC_MAX_JVMS && slots[slot].layout.top)
        slot++;
    if (slot == ALLOC_MAX_JVMS)
        return fail(error, "%d JVMs are sampled already", ALLOC_MAX_JVMS);
    g_autoptr(AllocationReader) reader = allocation_open(jvm->runtime, error);
    if (!reader || !allocation_ops(reader)->slow_path(reader, &jvm->path, error) ||
        !uprobe_open(&jvm->probe.uprobe, jvm->runtime->target, &jvm->path, error))
        return false;
    if (bpf_map_update_elem(bpf_map__fd(all->bpf->maps.slots), &jvm->runtime->target->pid, &slot,
                            BPF_ANY))
        return fail(error, "the kernel has no room for it: %s", g_strerror(errno));
    jvm->probe.uprobe.program = bpf_program__fd(all->bpf->progs.jitctl_allocate);
    jvm->shared = &slots[slot];
    jvm->shared->layout = jvm->path.layout;
    jvm->reader = g_steal_pointer(&reader);
    return true;
}

static bool watch_until(struct allocations *all, struct probed_jvm *jvm, nanos until,
                        GError **error)
{
    const struct target *target = jvm->runtime->target;
    g_autoptr(GError) cause = NULL;
    jvm->until = MAX(jvm->until, until);
    if (jvm->watch)
        return true;
    if (all->refusal)
        return uprobe_refused(all->refusal, error);
    if (!jvm->reader && !prepare(all, jvm, &cause))
        return target_check_alive(target, error) &&
               fail(error, "cannot sample the allocations of JVM %d: %s", target->pid,
                    cause->message);
    int eden = bpf_program__fd(all->bpf->progs.jitctl_take);
    jvm->probe.eden_program =
        jvm->path.layout.eden_top && breakpoint_probe(eden, &jvm->probe.traits, NULL) ? eden : -1;
    jvm->ledger = alloc_ledger_new(all->host, jvm->reader, jvm->shared, jvm->path.bypass);
    jvm->watch =
        alloc_watch_start(target, &jvm->probe, jvm->shared,
                          all->host->options.alloc_interval ?: ALLOC_DEFAULT_INTERVAL, error);
    if (!jvm->watch)
        stop_watching(jvm);
    return jvm->watch;
}

static bool add(void *source, const struct runtime *runtime, GError **error)
{
    struct allocations *all = source;
    struct probed_jvm *jvm = g_new(struct probed_jvm, 1);
    *jvm = (struct probed_jvm){.runtime = runtime, .probe.uprobe.file = -1};
    g_hash_table_insert(all->jvms, GINT_TO_POINTER(runtime->target->pid), jvm);
    return all->host->options.alloc_on_demand || watch_until(all, jvm, INT64_MAX, error);
}

static struct probed_jvm *jvm_of(void *source, pid_t pid)
{
    return g_hash_table_lookup(((struct allocations *)source)->jvms, GINT_TO_POINTER(pid));
}

static void forget(void *source, pid_t pid)
{
    const struct probed_jvm *jvm = jvm_of(source, pid);
    if (jvm && jvm->ledger)
        alloc_ledger_settle(jvm->ledger, clock_now());
    const struct allocations *all = source;
    if (jvm && jvm->shared)
        bpf_map_delete_elem(bpf_map__fd(all->bpf->maps.slots), &pid);
    g_hash_table_remove(all->jvms, GINT_TO_POINTER(pid));
}

static bool demand(void *source, pid_t pid, nanos until, GError **error)
{
    struct probed_jvm *jvm = jvm_of(source, pid);
    return jvm ? watch_until(source, jvm, until, error)
               : fail_as(error, ERROR_GONE, "JVM %d is not sampled", pid);
}

static void take(void *source, const struct raw_sample *raw)
{
    const struct probed_jvm *jvm = jvm_of(source, raw->pid);
    if (jvm && jvm->ledger)
        alloc_ledger_take(jvm->ledger, raw);
}

/* Ends the watches that are due. All are told first, since each probe takes a while to go. */
static void turn(struct allocations *all, nanos now, nanos due, bool settles)
{
    g_autoptr(GList) jvms = g_hash_table_get_values(all->jvms);
    for (const GList *item = jvms; item; item = item->next) {
        const struct probed_jvm *jvm = item->data;
        if (!jvm->watch)
            continue;
        if (jvm->until <= due)
            alloc_watch_end(jvm->watch);
        if (jvm->until <= due || settles)
            alloc_ledger_settle(jvm->ledger, MIN(now, jvm->until - 1));
        else
            alloc_ledger_advance(jvm->ledger, now);
    }
    for (const GList *item = jvms; item; item = item->next)
        if (((const struct probed_jvm *)item->data)->until <= due)
            stop_watching(item->data);
}

static void advance(void *source, nanos now)
{
    turn(source, now, now, false);
}

static void flush(void *source, nanos now)
{
    turn(source, now, now, true);
}

static void finish(void *source, nanos end)
{
    turn(source, end, INT64_MAX, true);
}

const struct source_ops alloc_source = {
    .marks = SAMPLE_ALLOCATES,
    .open = open_source,
    .close = close_source,
    .add = add,
    .remove = forget,
    .demand = demand,
    .take = take,
    .advance = advance,
    .flush = flush,
    .finish = finish,
};
