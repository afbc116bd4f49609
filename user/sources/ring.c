#include "sources/ring.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/cleanup.h"

struct ring {
    struct ring_buffer *buffer;
    int epoll, timer;

    /* Of the drain in progress. */
    void (*handle)(const struct raw_sample *sample, void *context);
    void *context;
    nanos began;
};

static int take(void *context, void *record, size_t size)
{
    const struct ring *ring = context;
    struct raw_sample sample;
    raw_sample_view(&sample, record, size);
    ring->handle(&sample, ring->context);
    return sample.time > ring->began ? -EAGAIN : 0;
}

static bool watch(const struct ring *ring, int fd)
{
    /* By edge, since a ring buffer counts as readable as soon as it holds anything. */
    return epoll_ctl(ring->epoll, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN | EPOLLET}) == 0;
}

struct ring *ring_open(int map, nanos latency)
{
    struct timespec every = {latency / SECOND, latency % SECOND};
    struct ring *ring = g_new0(struct ring, 1);
    ring->epoll = epoll_create1(EPOLL_CLOEXEC);
    ring->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    ring->buffer = ring_buffer__new(map, take, ring, NULL);
    if (ring->buffer && watch(ring, map) && watch(ring, ring->timer) &&
        timerfd_settime(ring->timer, 0, &(struct itimerspec){every, every}, NULL) == 0)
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
