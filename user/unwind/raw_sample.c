#include "unwind/raw_sample.h"

#include <string.h>

void raw_sample_view(struct raw_sample *sample, const struct sample_head *record, size_t size)
{
    *sample = (struct raw_sample){
        .pid = (pid_t)record->pid,
        .tid = (pid_t)record->tid,
        .inner_tid = (pid_t)record->inner_tid,
        .time = (nanos)record->time,
        .value = (nanos)record->value,
        .call = record->call,
        .flags = record->flags,
    };
    memcpy(sample->thread_name, record->thread_name, sizeof sample->thread_name - 1);
    registers_from_kernel(&sample->registers, (const uint64_t *)record->registers);
    if (!(record->flags & SAMPLE_HAS_STACKS)) {
        const struct sample_top *top = (const void *)(record + 1);
        sample->stack_address = sample->registers.sp;
        sample->stack = top->bytes;
        sample->stack_size = top->size;
        return;
    }

    const struct sample_stacks *stacks = (const void *)(record + 1);
    sample->kernel_frames = (const uint64_t *)stacks->kernel_frames;
    sample->kernel_depth = stacks->kernel_depth;
    sample->stack_address = stacks->stack_address;
    sample->stack = (const uint8_t *)(stacks + 1);
    sample->stack_size = MIN(stacks->stack_size, size - sizeof *record - sizeof *stacks);
    size_t side_start = stacks->side_address == stacks->stack_address ? 0 : sample->stack_size;
    sample->side_address = stacks->side_address;
    sample->side = sample->stack + side_start;
    sample->side_size = MIN(stacks->side_size, size - sizeof *record - sizeof *stacks - side_start);
    sample->copies = record->flags & SAMPLE_DESCRIBED ? stacks->copies : NULL;
}
