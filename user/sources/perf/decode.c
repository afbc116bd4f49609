// SPDX-License-Identifier: MIT
#include "sources/perf/decode.h"

#include <string.h>

#include "sources/ksyms.h"

enum {
    MOST_STACK = 65528, /* a record's size has 16 bits; the kernel takes off what else it holds */
    LARGEST_STACK = 1 << 30,
};

struct perf_event_attr decode_attributes(enum sampler_mode mode, nanos period, bool sees_kernel)
{
    bool stacks = mode == SAMPLER_STACKS;
    return (struct perf_event_attr){
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period,
        .sample_type =
            PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | (stacks ? PERF_SAMPLE_CALLCHAIN : 0),
        .sample_regs_user = registers_perf_mask,
        .sample_stack_user = stacks ? MOST_STACK : SAMPLE_STACK_TOP,
        .exclude_kernel = !sees_kernel,
        .exclude_callchain_kernel = !sees_kernel,
        .exclude_callchain_user = true,
        .task = true,
        .comm = true,
    };
}

/* Each of these takes the start of its part of the record, and returns that of the next. */
static const uint64_t *take_kernel_frames(struct decoded *decoded, const uint64_t *words)
{
    size_t *depth = &decoded->sample.kernel_depth;
    for (uint64_t i = 1; i <= words[0] && *depth < SAMPLE_KERNEL_FRAMES; i++) {
        if (words[i] >= PERF_CONTEXT_MAX)
            continue;
        decoded->kernel_frames[*depth] = ksyms_frame(words[i] - (*depth > 0));
        ++*depth;
    }
    return words + 1 + words[0];
}

static const uint64_t *take_registers(struct raw_sample *sample, const uint64_t *words)
{
    if (words[0] == PERF_SAMPLE_REGS_ABI_NONE)
        return words + 1;
    registers_from_perf(&sample->registers, words + 1);
    return words + 1 + __builtin_popcountll(registers_perf_mask);
}

/* The kernel copies from the stack pointer until it is out of room or meets an absent page. */
static void take_stack(struct raw_sample *sample, const uint64_t *words, taddr end)
{
    uint64_t room = words[0], copied = room ? words[1 + room / sizeof *words] : 0;
    uint64_t whole = end - sample->registers.sp;
    bool knows_end = end && whole < LARGEST_STACK;
    sample->stack_address = sample->registers.sp;
    sample->stack = (const uint8_t *)(words + 1);
    sample->stack_size = knows_end ? MIN(copied, whole) : copied;
    if (sample->flags & SAMPLE_HAS_STACKS && (knows_end ? copied < whole : copied == room))
        sample->flags |= SAMPLE_CUT;
    if (copied == 0)
        sample->flags |= SAMPLE_HOLES | SAMPLE_CUT;
}

void decode_sample(struct decoded *decoded, enum sampler_mode mode, const struct record *record,
                   const struct listed_thread *thread)
{
    struct raw_sample *sample = &decoded->sample;
    bool in_user = (record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    *sample = (struct raw_sample){
        .pid = thread->pid,
        .tid = (pid_t)record->stamp.tid,
        .inner_tid = thread->inner_tid,
        .time = (nanos)record->stamp.time,
        .flags = in_user ? 0 : SAMPLE_IN_KERNEL,
        .kernel_frames = decoded->kernel_frames,
    };
    memcpy(sample->thread_name, thread->name, sizeof sample->thread_name);
    const uint64_t *words = (const uint64_t *)(record->header + 1);
    words += sizeof record->stamp / sizeof *words;
    if (mode == SAMPLER_STACKS) {
        sample->flags |= SAMPLE_HAS_STACKS;
        words = take_kernel_frames(decoded, words);
    }
    take_stack(sample, take_registers(sample, words), thread->stack_end);
}

void decode_unseen(struct decoded *decoded, pid_t pid, nanos time)
{
    decoded->kernel_frames[0] = ksyms_unnamed();
    decoded->sample = (struct raw_sample){
        .pid = pid,
        .time = time,
        .flags = SAMPLE_IN_KERNEL,
        .thread_name = "unknown",
        .kernel_frames = decoded->kernel_frames,
        .kernel_depth = 1,
    };
}
