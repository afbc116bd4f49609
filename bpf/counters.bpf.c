// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Reads a list of words in a target and emits those that changed. It runs inside jitctl's read() of
 * a task iterator, so it may sleep, and can read the list from jitctl's memory.
 *
 * It remembers nothing: jitctl notes a word's new value when it takes the change. So a change for
 * which the ring had no room is found again by the next run, which starts at that span.
 */
#include "ids.h"
#include "sweep.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 256 * 1024);
} ring SEC(".maps");

/* jitctl runs one sweep at a time, so these are that sweep's. */
struct sweep_request request;
struct span spans[RUN_SPANS];
struct swept_word words[SPAN_WORDS];
__u8 page[SWEEP_PAGE + sizeof(__u64)];

struct run {
    struct task_struct *task;
    __u32 done;
};

/* Global, so that the verifier checks it once rather than for each turn of the loop. */
__noinline int compare_word(__u32 span, __u32 index, __u32 state)
{
    const struct swept_word *word = &words[index % SPAN_WORDS];
    const void *at = &page[word->offset % SWEEP_PAGE];
    __u64 value = 0;
    if (state == WORD_READ)
        value = word->size == sizeof(__u64) ? *(const __u64 *)at : *(const __u32 *)at;
    if (state == word->state && value == word->value)
        return 0;
    struct changed_word change = {value, span, index, state};
    return bpf_ringbuf_output(&ring, &change, sizeof change, BPF_RB_NO_WAKEUP);
}

static long sweep_span(__u32 index, struct run *run)
{
    const struct span *span = &spans[index % RUN_SPANS];
    __u64 count = span->count, size = span->size;
    if (count > SPAN_WORDS || size > SWEEP_PAGE ||
        bpf_copy_from_user(words, count * sizeof *words,
                           (struct swept_word *)request.words + span->first))
        return 1;

    bool failed = bpf_copy_from_user_task(page, size, (void *)span->address, run->task, 0);
    __u32 state = failed ? WORD_UNREADABLE : WORD_READ;
    barrier_var(state);
    for (__u32 i = 0; i < count; i++)
        if (compare_word(request.next + index, i, state))
            return 1;
    run->done++;
    return 0;
}

SEC("iter.s/task")
int jitctl_sweep(struct bpf_iter__task *context)
{
    /* Before Linux 6.1 the iterator visits every task. */
    struct run run = {context->task};
    if (!run.task || thread_ids(run.task).visible != request.pid)
        return 0;

    __u64 count = request.end - request.next;
    barrier_var(count);
    if (count > RUN_SPANS)
        count = RUN_SPANS;
    if (bpf_copy_from_user(spans, count * sizeof *spans,
                           (struct span *)request.spans + request.next))
        return 0;
    bpf_loop(count, sweep_span, &run, 0);
    request.next += run.done;
    return 0;
}
