// SPDX-License-Identifier: MIT
/* Findings about collections, and waits for memory. */
#include "diagnose/diagnosis.h"
#include "diagnose/rules.h"

static const double gc_notable = 0.2, gc_warning = 0.35, gc_critical = 0.65;
static const double stalls_notable = 0.3; /* of the censuses, or of the dumps */
static const double full_share = 0.6;     /* of the heap, at its emptiest */
static const double cramped_share = 0.1;  /* of the heap's room, allocated between collections */
static const double high_rate = 20 << 20; /* bytes a second */
static const double named_share = 0.05;   /* of the bytes */

enum {
    LEAST_SIGHTINGS = 3
};

const struct party *party_in(const struct evidence *evidence, enum party_role role)
{
    for (guint i = 0; i < evidence->parties->len; i++)
        if (g_array_index(evidence->parties, struct party, i).role == role)
            return &g_array_index(evidence->parties, struct party, i);
    return NULL;
}

static double share_in(const struct evidence *evidence, enum party_role role)
{
    const struct party *party = party_in(evidence, role);
    return party ? party->share : 0;
}

/* A thread that waits at `new` may be waiting for the class instead. */
static bool waits_for_class(const struct evidence *evidence)
{
    for (guint i = 0; i < evidence->waits->sites->len; i++)
        if (g_array_index(evidence->waits->sites, struct wait_site, i).reason == REASON_CLASS)
            return true;
    return evidence->waits->deadlocked->len > 0;
}

static double if_notable(double share, unsigned looks)
{
    return share >= stalls_notable && share * looks > LEAST_SIGHTINGS - 0.5 ? share : 0;
}

/* Where CPUs are short, a thread also waits for the VM's own to get one and start the pause. */
static double heap_stalls(const struct evidence *evidence)
{
    double share = evidence->stalled_allocating;
    return waits_for_class(evidence) || share < stalls_notable + evidence_waiting(evidence) / 2
               ? 0
               : if_notable(share, evidence->censuses);
}

static double direct_stalls(const struct evidence *evidence)
{
    return if_notable(share_in(evidence, PARTY_AWAITS_DIRECT), evidence->waits->dumps);
}

static double collecting_share(const struct evidence *evidence)
{
    return MAX(gc_cpu_share(evidence), gc_pause_share(evidence));
}

bool is_gc_bound(const struct evidence *evidence)
{
    return collecting_share(evidence) >= gc_warning || heap_stalls(evidence) > 0 ||
           direct_stalls(evidence) > 0;
}

bool gc_needs_allocators(const struct evidence *evidence)
{
    enum collection_cause cause = evidence->heap.cause_kind;
    return heap_stalls(evidence) > 0 || (collecting_share(evidence) >= 0.75 * gc_notable &&
                                         (cause == CAUSE_ALLOCATION || cause == CAUSE_OTHER));
}

void describe_party(const struct party *party, const char *does, struct finding *finding)
{
    g_autofree char *line = g_strdup_printf(", line %u", party->line);
    add_evidence(finding, "\"%s\" %s %s%s%s%s (%.0f%% of the thread dumps).", party->thread, does,
                 party->method, party->line ? line : "", party->call ? ", through " : "",
                 party->call ?: "", 100 * party->share);
    add_method(finding, party->method);
}

static void list_shares(const GArray *spots, const char *title, struct finding *finding)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < spots->len; i++) {
        const struct hot_spot *spot = &g_array_index(spots, struct hot_spot, i);
        if (i > 0 && spot->amount < named_share)
            break;
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", spot->method);
        if (spot->line)
            g_string_append_printf(text, ":%d", spot->line);
        g_string_append_printf(text, " %.0f%%", 100 * spot->amount);
    }
    if (text->len)
        add_evidence(finding, "%s: %s.", title, text->str);
}

static void name_allocators(const struct evidence *evidence, struct finding *finding)
{
    if (evidence->memory.allocation_rate > 0)
        add_evidence(finding, "It allocates %s a second.",
                     size_text((double)evidence->memory.allocation_rate).text);
    list_shares(evidence->allocators, "Bytes by method", finding);
    list_shares(evidence->allocated_classes, "By class", finding);
    for (guint i = 0; i < evidence->allocators->len; i++) {
        const struct hot_spot *spot = &g_array_index(evidence->allocators, struct hot_spot, i);
        if (i == 0 || spot->amount >= named_share)
            add_method(finding, spot->method);
    }
}

static void say_unknown(const struct evidence *evidence, struct finding *finding)
{
    add_advice(finding, "The cause is unknown. After a restart, %s describes each collection.",
               evidence->remedies.log_collections);
}

static void advise_on_rate(const struct evidence *evidence, struct finding *finding)
{
    const struct heap *heap = &evidence->heap;
    double allocated = (double)evidence->memory.allocation_rate * to_seconds(evidence->length);
    double between = allocated / (double)MAX(evidence->rise.collections, 1);
    add_advice(finding,
               "The heap is not full: the allocation rate keeps the collector busy. "
               "Allocate less%s.",
               evidence->allocators->len ? " in these methods" : "");
    if (heap->eden_limit > 0 &&
        (double)heap->eden_limit < cramped_share * (double)(heap->limit - heap->used) &&
        between < 2 * (double)heap->eden_limit)
        add_advice(finding,
                   "New objects have only %s of the heap: restart with a larger young "
                   "generation.",
                   size_text((double)heap->eden_limit).text);
    else
        add_advice(finding, "A larger heap would make collections rarer.");
    add_advice(finding, "`jitctl record -e alloc %d` shows the stacks.", evidence->pid);
}

static void advise_on_finalisers(const struct evidence *evidence, struct finding *finding)
{
    for (guint i = 0; i < evidence->allocated_classes->len; i++)
        if (g_str_equal(g_array_index(evidence->allocated_classes, struct hot_spot, i).method,
                        "java.lang.ref.Finalizer"))
            add_advice(finding, "Many new objects have a finalize() method, which keeps them "
                                "through a collection: remove it.");
}

static void advise_on_allocation(const struct evidence *evidence, struct finding *finding)
{
    const struct heap *heap = &evidence->heap;
    bool measured = heap->used != HEALTH_UNKNOWN && heap->limit > 0;
    name_allocators(evidence, finding);
    advise_on_finalisers(evidence, finding);
    if (measured && (double)heap->used >= full_share * (double)heap->limit)
        add_advice(finding,
                   "The heap stays nearly full: restart with a larger one, such as %s%.0fm. If it "
                   "fills again, the application leaks.",
                   evidence->remedies.heap_size, 4 * megabytes(heap->used));
    else if (measured && (double)evidence->memory.allocation_rate >= high_rate)
        advise_on_rate(evidence, finding);
    else
        say_unknown(evidence, finding);
}

static void advise_on_direct_memory(const struct evidence *evidence, struct finding *finding)
{
    add_evidence(finding, "Direct buffers are at their limit, where the JDK calls System.gc() and "
                          "waits for dropped ones to be freed.");
    describe_party(party_in(evidence, PARTY_AWAITS_DIRECT), "waits for one in", finding);
    add_advice(finding, "Reuse direct buffers instead of dropping them. A higher "
                        "MaxDirectMemorySize only makes it rarer.");
}

static void advise_on_calls(const struct evidence *evidence, struct finding *finding)
{
    const struct party *caller = party_in(evidence, PARTY_COLLECTS);
    if (caller)
        describe_party(caller, "calls System.gc() in", finding);
    add_advice(finding, "Stop the calls of System.gc().");
    if (!caller)
        add_advice(finding,
                   "No thread was seen to make one. `jitctl record -e wall %d` shows the callers "
                   "of Runtime.gc.",
                   evidence->pid);
}

/* Only some native methods pin an array, and the VM does not show which do. */
static const struct party *critical_holder(const struct evidence *evidence)
{
    const struct party *party = party_in(evidence, PARTY_IN_NATIVE);
    if (!party || party->share < MAX(heap_stalls(evidence) / 2, gc_notable))
        return NULL;
    return evidence->heap.cause_kind == CAUSE_CRITICAL ||
                   (collecting_share(evidence) < gc_notable &&
                    g_str_has_prefix(party->call ?: party->method, "java.util.zip."))
               ? party
               : NULL;
}

static void advise_on_critical(const struct evidence *evidence, struct finding *finding)
{
    const struct party *holder = critical_holder(evidence);
    add_evidence(finding, "No collection can start while native code holds an array in a JNI "
                          "critical region.");
    if (holder)
        describe_party(holder, "runs native code for", finding);
    add_advice(finding, "Give that native code smaller pieces at a time, or direct buffers. From "
                        "JDK 22 on, G1 does not wait for it.");
}

static void describe_stalls(const struct evidence *evidence, struct finding *finding)
{
    if (heap_stalls(evidence) == 0 || evidence->stalls->len == 0)
        return;
    const struct hot_spot *first = &g_array_index(evidence->stalls, struct hot_spot, 0);
    add_evidence(finding,
                 "Outside the pauses, allocation had to wait for %.0f%% of the time, most "
                 "often in %s.",
                 100 * heap_stalls(evidence), first->method);
    add_method(finding, first->method);
}

static void advise(const struct evidence *evidence, struct finding *finding)
{
    static const char *const others[] = {
        [CAUSE_TOOL] = "A tool or an agent asks for them, as for a heap histogram or dump: stop "
                       "it, or run it less often.",
        [CAUSE_METASPACE] = "Classes keep filling the metaspace: stop generating or reloading "
                            "them, or raise MetaspaceSize and any MaxMetaspaceSize.",
        [CAUSE_CODE] = "Compiled code keeps filling the code cache: restart with a larger one.",
        [CAUSE_TIMER] = "The JVM was told to collect at an interval: restart with a longer one.",
    };
    const struct heap *heap = &evidence->heap;
    enum collection_cause cause = heap->cause_kind;
    double calling = share_in(evidence, PARTY_COLLECTS),
           direct = share_in(evidence, PARTY_AWAITS_DIRECT);
    if (!heap->cause[0] && MAX(calling, direct) >= MAX(collecting_share(evidence), gc_notable) / 2)
        cause = CAUSE_EXPLICIT;

    if (direct > calling && (cause == CAUSE_EXPLICIT || direct_stalls(evidence) > 0))
        advise_on_direct_memory(evidence, finding);
    else if (heap_stalls(evidence) > 0 && (cause == CAUSE_CRITICAL || critical_holder(evidence)))
        advise_on_critical(evidence, finding);
    else if (cause == CAUSE_EXPLICIT)
        advise_on_calls(evidence, finding);
    else if (cause < G_N_ELEMENTS(others) && others[cause])
        add_advice(finding, "%s", others[cause]);
    else if (cause == CAUSE_ALLOCATION || cause == CAUSE_CRITICAL)
        advise_on_allocation(evidence, finding);
    else {
        name_allocators(evidence, finding);
        say_unknown(evidence, finding);
    }
}

static void describe_collections(const struct evidence *evidence, struct finding *finding)
{
    const struct heap *heap = &evidence->heap;
    if (evidence->rise.collections != HEALTH_UNKNOWN)
        add_evidence(finding,
                     "Collections during the watch: %ld. Those that ended paused the application "
                     "for %.0f%% of it.",
                     evidence->rise.collections, 100 * gc_pause_share(evidence));
    else
        add_evidence(finding, "%.0f%% of the samples fell in the collector's threads.",
                     100 * gc_cpu_share(evidence));
    if (heap->cause[0] && evidence->rise.collections != 0)
        add_evidence(finding, "The JVM's reason for most of that time: %s.", heap->cause);
    if (heap->used != HEALTH_UNKNOWN && heap->limit > 0)
        add_evidence(finding, "At its emptiest the heap held %.0f of at most %.0f MB.",
                     megabytes(heap->used), megabytes(heap->limit));
}

static void clear_gc(const struct evidence *evidence, struct finding *finding, double share)
{
    if (!evidence_idle(evidence) && lacks_samples(evidence, finding))
        return;
    if (evidence->rise.collections == HEALTH_UNKNOWN &&
        (evidence->samples.category_time[CATEGORY_GC] + evidence->open_pause > 0 ||
         evidence->glances.seen[PAUSE_COLLECTING] > 0))
        not_examined(finding, "the length of its pauses cannot be read");
    else if (gc_threads_share(evidence) >= gc_notable)
        not_examined(finding, "its threads are busy, but perhaps for the other pauses");
    else if (is_in_long_pause(evidence))
        not_examined(finding, "the JVM is in a long pause");
    else if (has_stalled_threads(evidence))
        not_examined(finding, "threads wait inside the JVM, perhaps for a collection");
    else
        ruled_out(finding, "%.0f%% of the time goes to collecting garbage", 100 * share);
}

void rule_gc_bound(const struct evidence *evidence, struct finding *finding)
{
    double stalled = MAX(heap_stalls(evidence), direct_stalls(evidence));
    if (evidence->rise.collections == HEALTH_UNKNOWN && stalled == 0 &&
        lacks_samples(evidence, finding))
        return;
    /* One collecting thread can keep many others paused. */
    double share = collecting_share(evidence), cpus = evidence_cpus(evidence, evidence->cpu);
    if (share >= gc_notable)
        found(finding, grade(MAX(share, stalled), gc_warning, gc_critical),
              MAX(share * cpus, heap_stalls(evidence)),
              "%.0f%% of the %s goes to collecting garbage.", 100 * share,
              gc_cpu_share(evidence) >= gc_pause_share(evidence) ? "CPU time" : "time");
    else if (stalled > 0)
        found(finding, grade(stalled, gc_warning, gc_critical), stalled,
              "Threads wait for memory for %.0f%% of the time.", 100 * stalled);
    else
        clear_gc(evidence, finding, share);
    if (finding->outcome != RULE_FOUND)
        return;
    describe_collections(evidence, finding);
    advise(evidence, finding);
    describe_stalls(evidence, finding);
}
