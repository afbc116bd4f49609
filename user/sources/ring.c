// SPDX-License-Identifier: MIT
#include "sources/ring.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/cleanup.h"
#include "sources/ksyms.h"

struct ring {
    struct ring_buffer *buffer;
    int epoll, timer;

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

static bool wake_on(const struct ring *ring, int fd)
{
    /* By edge, since a ring buffer counts as readable as soon as it holds anything. */
    return epoll_ctl(ring->epoll, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN | EPOLLET}) == 0;
}

bool ring_set_latency(struct ring *ring, nanos latency)
{
    nanos first = (clock_now() / latency + 1) * latency;
    struct itimerspec times = {{latency / SECOND, latency % SECOND},
                               {first / SECOND, first % SECOND}};
    return timerfd_settime(ring->timer, TFD_TIMER_ABSTIME, &times, NULL) == 0;
}

struct ring *ring_open(int map, nanos latency)
{
    struct ring *ring = g_new0(struct ring, 1);
    ring->epoll = epoll_create1(EPOLL_CLOEXEC);
    ring->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    ring->buffer = ring_buffer__new(map, take, ring, NULL);
    if (ring->buffer && wake_on(ring, map) && wake_on(ring, ring->timer) &&
        ring_set_latency(ring, latency))
        return ring;

    int code = ring->epoll < 0 || ring->timer < 0 ? EMFILE : errno;
    ring_close(ring);
    errno = code;
    return NULL;
}

void ring_close(struct ring *ring)
{
    if (!ring)
        return;
    ring_buffer__free(ring->buffer);
    close_if_open(&ring->epoll);
    close_if_open(&ring->timer);
    g_free(ring);
}

int ring_fd(const struct ring *ring)
{
    return ring->epoll;
}

void ring_drain(struct ring *ring, void (*handle)(const struct raw_sample *sample, void *context),
                void *context)
{
    struct epoll_event edges[2];
    uint64_t expirations;
    if (epoll_wait(ring->epoll, edges, G_N_ELEMENTS(edges), 0) > 0)
        (void)!read(ring->timer, &expirations, sizeof expirations);

    ring->handle = handle;
    ring->context = context;
    ring->began = clock_now();
    ring_buffer__consume(ring->buffer);
}
