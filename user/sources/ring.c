// SPDX-License-Identifier: MIT
#include "sources/ring.h"

#include <bpf/libbpf.h>
#include <errno.h>

#include "sources/ksyms.h"

struct ring {
    struct ring_buffer *buffer;
    struct alarm alarm;

    /* Of the drain in progress. */
    void (*handle)(const struct raw_sample *sample, void *context);
    void *context;
    nanos began;
    const struct frame *kernel_frames[SAMPLE_KERNEL_FRAMES];
};

static void view(struct ring *ring, struct raw_sample *sample, const struct sample_head *head,
                 size_t size)
{
    *sample = (struct raw_sample){
        .pid = (pid_t)head->pid,
        .tid = (pid_t)head->tid,
        .inner_tid = (pid_t)head->inner_tid,
        .time = (nanos)head->time,
        .value = (nanos)head->value,
        .call = head->call,
        .wait = head->wait,
        .allocation = head->allocation,
        .flags = head->flags,
    };
    if (head->flags & SAMPLE_NEWS)
        return;
    memcpy(sample->thread_name, head->thread_name, sizeof sample->thread_name - 1);
    registers_from_kernel(&sample->registers, (const uint64_t *)head->registers);
    if (!(head->flags & SAMPLE_HAS_STACKS)) {
        const struct sample_top *top = (const void *)(head + 1);
        sample->stack_address = sample->registers.sp;
        sample->stack = top->bytes;
        sample->stack_size = top->size;
        return;
    }

    const struct sample_stacks *stacks = (const void *)(head + 1);
    sample->kernel_frames = ring->kernel_frames;
    sample->kernel_depth = MIN(stacks->kernel_depth, SAMPLE_KERNEL_FRAMES);
    for (size_t i = 0; i < sample->kernel_depth; i++)
        ring->kernel_frames[i] = ksyms_frame(stacks->kernel_frames[i] - (i > 0));
    sample->stack_address = stacks->stack_address;
    sample->stack = (const uint8_t *)(stacks + 1);
    sample->stack_size = MIN(stacks->stack_size, size - sizeof *head - sizeof *stacks);
    size_t side_start = stacks->side_address == stacks->stack_address ? 0 : sample->stack_size;
    sample->side_address = stacks->side_address;
    sample->side = sample->stack + side_start;
    sample->side_size = MIN(stacks->side_size, size - sizeof *head - sizeof *stacks - side_start);
    sample->copies = head->flags & SAMPLE_DESCRIBED ? stacks->copies : NULL;
}

static int take(void *context, void *entry, size_t size)
{
    struct ring *ring = context;
    struct raw_sample sample;
    view(ring, &sample, entry, size);
    ring->handle(&sample, ring->context);
    return sample.time > ring->began ? -EAGAIN : 0;
}

struct ring *ring_open(int map, nanos latency)
{
    struct ring *ring = g_new0(struct ring, 1);
    if (alarm_open(&ring->alarm, latency) && alarm_watch(&ring->alarm, map) &&
        (ring->buffer = ring_buffer__new(map, take, ring, NULL)))
        return ring;

    int code = errno;
    ring_close(ring);
    errno = code;
    return NULL;
}

void ring_close(struct ring *ring)
{
    if (!ring)
        return;
    ring_buffer__free(ring->buffer);
    alarm_close(&ring->alarm);
    g_free(ring);
}

const struct alarm *ring_alarm(const struct ring *ring)
{
    return &ring->alarm;
}

void ring_drain(struct ring *ring, void (*handle)(const struct raw_sample *sample, void *context),
                void *context)
{
    alarm_reset(&ring->alarm);
    ring->handle = handle;
    ring->context = context;
    ring->began = clock_now();
    ring_buffer__consume(ring->buffer);
}
