// SPDX-License-Identifier: MIT
/* The finding about a cgroup's limit on memory. */
#include "diagnose/rules.h"

static const double paging_notable = 0.3, paging_critical = 0.65; /* of the CPU time */
static const double limit_notable = 0.85, limit_warning = 0.9, limit_critical = 0.96;
static const double refaults_notable = 250; /* pages a second */

static void advise_on_limit(const struct evidence *evidence, struct finding *finding)
{
    const struct memory_limit *process = &evidence->memory.process;
    const struct heap *heap = &evidence->memory.heap;
    int64_t room = process->limit - process->held;
    add_advice(finding, "Raise the cgroup's memory limit.");
    if (process->resident < process->held / 2) {
        add_advice(finding, "Most of the memory is not this JVM's: look at the cgroup's other "
                            "processes, and at files in tmpfs.");
        return;
    }
    if (heap->capacity < 0 || heap->limit < 0)
        return;
    add_evidence(finding, "Its heap has taken %s of at most %s.",
                 size_text((double)heap->capacity).text, size_text((double)heap->limit).text);
    if (heap->capacity < process->resident / 2)
        add_advice(finding, "Most of the JVM's memory is outside the heap: in direct buffers, "
                            "threads, classes or native libraries.");
    else if (heap->limit - heap->capacity > room || heap->limit >= process->limit / 10 * 7)
        add_advice(finding, "Or restart with a smaller heap, if its objects fit: the JVM needs "
                            "room beside it.");
}

bool pages_much(const struct evidence *evidence)
{
    return has_samples(evidence) &&
           evidence_share(evidence, evidence->work[WORK_PAGING].time) >= paging_notable;
}

/* Any cgroup that reads files fills up in the end, so alone this is no fault. */
static bool is_full(const struct memory_limit *process)
{
    return process->limit > 0 && (double)process->used >= limit_warning * (double)process->limit;
}

static bool reads_again(const struct memory_use *memory)
{
    return (double)memory->recent_refaults > refaults_notable * to_seconds(memory->span);
}

bool is_cramped(const struct evidence *evidence)
{
    const struct memory_use *memory = &evidence->memory;
    return pages_much(evidence) && is_full(&memory->process) && reads_again(memory);
}

static void clear_limit(const struct evidence *evidence, struct finding *finding, double share)
{
    const struct memory_use *memory = &evidence->memory;
    if (is_full(&memory->process) && memory->recent_refaults == HEALTH_UNKNOWN)
        not_examined(finding,
                     "its cgroup is full, and the kernel does not say if it reads pages again");
    else if (is_full(&memory->process) && reads_again(memory))
        not_examined(finding, "its cgroup is full and reads pages again, at an unknown cost");
    else if (is_full(&memory->process) && pages_much(evidence))
        not_examined(finding, "its cgroup is full and pages much, but perhaps for new files");
    else
        ruled_out(finding, "its cgroup holds %.0f%% of its memory limit", 100 * share);
}

static void report_paging(const struct evidence *evidence, struct finding *finding)
{
    const struct memory_limit *process = &evidence->memory.process;
    nanos time = evidence->work[WORK_PAGING].time;
    found(finding, grade(evidence_share(evidence, time), paging_notable, paging_critical),
          evidence_cpus(evidence, time),
          "Its cgroup is at its memory limit, so the kernel keeps dropping pages and reading them "
          "again.");
    add_evidence(finding,
                 "That takes %.0f%% of the CPU time. Of %s, only %s are left for files' pages.",
                 percent(evidence, time), size_text((double)process->limit).text,
                 size_text((double)(process->limit - process->held)).text);
    add_method(finding, costliest_place(evidence, WORK_PAGING)->method);
    add_advice(finding, "Raise the cgroup's memory limit, or restart with a smaller heap.");
}

void rule_memory_limit(const struct evidence *evidence, struct finding *finding)
{
    const struct memory_limit *process = &evidence->memory.process;
    double share = process->limit > 0 ? (double)process->held / (double)process->limit : 0;
    if (!process->known) {
        not_examined(finding, "its cgroup cannot be seen");
    } else if (process->limit <= 0) {
        ruled_out(finding, "no cgroup that jitctl sees limits its memory");
    } else if (is_cramped(evidence)) {
        report_paging(evidence, finding);
    } else if (share < limit_notable) {
        clear_limit(evidence, finding, share);
    } else {
        /* All its work is at stake. */
        found(finding, grade(share, limit_warning, limit_critical),
              share >= limit_warning ? evidence_cpus(evidence, evidence->cpu) : 0,
              "Its cgroup holds %.0f%% of its memory limit, at which the kernel swaps or kills.",
              100 * share);
        add_evidence(finding,
                     "The cgroup holds %s of %s, without files' pages that can be dropped. The JVM "
                     "has %s resident.",
                     size_text((double)process->held).text, size_text((double)process->limit).text,
                     size_text((double)process->resident).text);
        advise_on_limit(evidence, finding);
    }
}
