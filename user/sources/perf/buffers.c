// SPDX-License-Identifier: MIT
#include "sources/perf/buffers.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

struct buffer {
    int holder; /* an event that never fires, and outlasts those that do */
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    uint64_t tail, head;
    struct stamp next; /* of the record at the tail */
};

struct buffers {
    size_t size;
    int count;
    struct buffer *lent; /* whose first record the caller has */
    uint64_t unwrapped[(UINT16_MAX + 1) / sizeof(uint64_t)];
    struct buffer cpus[];
};

static int open_event(struct perf_event_attr attributes, int target, int cpu, unsigned long flags)
{
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.disabled = attributes.use_clockid = attributes.sample_id_all = true;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.sample_type |= RECORD_STAMP;
    return (int)syscall(SYS_perf_event_open, &attributes, target, cpu, -1,
                        flags | PERF_FLAG_FD_CLOEXEC);
}

int buffers_open_event(const struct buffers *buffers, struct perf_event_attr attributes, int target,
                       int cpu, unsigned long flags)
{
    int event = open_event(attributes, target, cpu, flags);
    if (event < 0 || ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, buffers->cpus[cpu].holder) == 0)
        return event;
    int code = errno;
    close(event);
    errno = code;
    return -1;
}

static bool map(struct buffers *buffers, const struct alarm *alarm)
{
    struct perf_event_attr idle = {.config = PERF_COUNT_SW_DUMMY, .exclude_kernel = true};
    int holder = open_event(idle, getpid(), buffers->count, 0);
    struct buffer *buffer = &buffers->cpus[buffers->count++];
    *buffer = (struct buffer){.holder = holder};
    size_t page = (size_t)getpagesize();
    uint8_t *start = holder < 0 ? MAP_FAILED
                                : mmap(NULL, page + buffers->size, PROT_READ | PROT_WRITE,
                                       MAP_SHARED, holder, 0);
    if (start == MAP_FAILED)
        return false;
    buffer->control = (void *)start;
    buffer->data = start + page;
    return alarm_watch(alarm, holder);
}

static struct buffers *open_with_size(int cpus, size_t size, const struct alarm *alarm)
{
    struct buffers *buffers = g_malloc0(sizeof *buffers + (size_t)cpus * sizeof *buffers->cpus);
    buffers->size = size;
    while (buffers->count < cpus) {
        if (!map(buffers, alarm)) {
            int code = errno;
            buffers_close(buffers);
            errno = code;
            return NULL;
        }
    }
    return buffers;
}

struct buffers *buffers_open(int cpus, size_t least, size_t most, const struct alarm *alarm)
{
    struct buffers *buffers = NULL;
    for (size_t size = most; !buffers && size >= least; size /= 2)
        buffers = open_with_size(cpus, size, alarm);
    return buffers;
}

void buffers_close(struct buffers *buffers)
{
    for (int cpu = 0; buffers && cpu < buffers->count; cpu++) {
        if (buffers->cpus[cpu].control)
            munmap(buffers->cpus[cpu].control, (size_t)getpagesize() + buffers->size);
        close_if_open(&buffers->cpus[cpu].holder);
    }
    g_free(buffers);
}

static void copy_out(const struct buffers *buffers, const struct buffer *buffer, size_t offset,
                     void *to, size_t size)
{
    size_t start = (buffer->tail + offset) % buffers->size;
    size_t first = MIN(size, buffers->size - start);
    memcpy(to, buffer->data + start, first);
    memcpy((uint8_t *)to + first, buffer->data, size - first);
}

/* Records are aligned, so a header never wraps. */
static const struct perf_event_header *first_record(const struct buffers *buffers,
                                                    const struct buffer *buffer)
{
    return (const void *)(buffer->data + buffer->tail % buffers->size);
}

static void peek(const struct buffers *buffers, struct buffer *buffer)
{
    if (buffer->tail == buffer->head)
        return;
    const struct perf_event_header *header = first_record(buffers, buffer);
    bool leads = header->type == PERF_RECORD_SAMPLE;
    copy_out(buffers, buffer, leads ? sizeof *header : header->size - sizeof buffer->next,
             &buffer->next, sizeof buffer->next);
}

void buffers_begin(struct buffers *buffers)
{
    for (struct buffer *buffer = buffers->cpus; buffer < buffers->cpus + buffers->count; buffer++) {
        buffer->head = __atomic_load_n(&buffer->control->data_head, __ATOMIC_ACQUIRE);
        peek(buffers, buffer);
    }
}

static void give_back(struct buffers *buffers)
{
    struct buffer *buffer = g_steal_pointer(&buffers->lent);
    if (!buffer)
        return;
    buffer->tail += first_record(buffers, buffer)->size;
    __atomic_store_n(&buffer->control->data_tail, buffer->tail, __ATOMIC_RELEASE);
    peek(buffers, buffer);
}

bool buffers_next(struct buffers *buffers, struct record *record)
{
    give_back(buffers);
    struct buffer *oldest = NULL;
    for (struct buffer *buffer = buffers->cpus; buffer < buffers->cpus + buffers->count; buffer++)
        if (buffer->tail != buffer->head && (!oldest || buffer->next.time < oldest->next.time))
            oldest = buffer;
    if (!oldest)
        return false;

    const struct perf_event_header *header = first_record(buffers, oldest);
    if (oldest->tail % buffers->size + header->size > buffers->size) {
        copy_out(buffers, oldest, 0, buffers->unwrapped, header->size);
        header = (const void *)buffers->unwrapped;
    }
    *record = (struct record){header, oldest->next, (int)(oldest - buffers->cpus)};
    buffers->lent = oldest;
    return true;
}
