// SPDX-License-Identifier: MIT
#include "sources/counters/sweep_reader.h"

#include <pthread.h>
#include <sweep.h>
#include <sys/uio.h>

#include "base/bytes.h"
#include "counters.skel.h"
#include "sources/kernel.h"

enum {
    BATCH_SPANS = 64
};

struct sweeper {
    const char *why_no_bpf;
    struct counters_bpf *bpf;
    struct ring_buffer *ring;
    _Atomic uint64_t fallbacks;

    pthread_mutex_t lock; /* over the program's variables, its ring and this */
    const struct sweep_job *job;
};

static int take_change(void *context, void *changed, size_t size G_GNUC_UNUSED)
{
    const struct sweep_job *job = ((const struct sweeper *)context)->job;
    job->changed(changed, job->context);
    return 0;
}

/* Returns why it cannot. */
static const char *load(struct sweeper *sweeper)
{
    if (g_strcmp0(g_getenv("JITCTL_SWEEP"), "syscall") == 0)
        return "JITCTL_SWEEP=syscall is set";

    kernel_quiet_libbpf();
    sweeper->bpf = counters_bpf__open();
    if (sweeper->bpf) {
        sweeper->bpf->rodata->own_pid_namespace = kernel_pid_namespace();
        if (counters_bpf__load(sweeper->bpf) == 0)
            sweeper->ring =
                ring_buffer__new(bpf_map__fd(sweeper->bpf->maps.ring), take_change, sweeper, NULL);
    }
    if (sweeper->ring)
        return NULL;
    return kernel_bpf_obstacle() ? "BPF is not available"
                                 : "the kernel refused the iterator, which needs Linux 5.18";
}

struct sweeper *sweeper_open(void)
{
    struct sweeper *sweeper = g_new0(struct sweeper, 1);
    pthread_mutex_init(&sweeper->lock, NULL);
    sweeper->why_no_bpf = load(sweeper);
    return sweeper;
}

void sweeper_close(struct sweeper *sweeper)
{
    if (!sweeper)
        return;
    ring_buffer__free(sweeper->ring);
    counters_bpf__destroy(sweeper->bpf);
    pthread_mutex_destroy(&sweeper->lock);
    g_free(sweeper);
}

const char *sweeper_why_no_bpf(const struct sweeper *sweeper)
{
    return sweeper->why_no_bpf;
}

uint64_t sweeper_fallbacks(const struct sweeper *sweeper)
{
    return sweeper->fallbacks;
}

/* Returns the number of spans done. */
static uint32_t read_by_bpf(struct sweeper *sweeper, const struct sweep_job *job)
{
    if (*job->iterator < 0)
        *job->iterator =
            kernel_iterate(bpf_program__fd(sweeper->bpf->progs.jitctl_sweep), 0, job->target->pid);

    struct sweep_request *request = &sweeper->bpf->bss->request;
    *request = (struct sweep_request){(uintptr_t)job->spans, (uintptr_t)job->words,
                                      .end = job->span_count, .pid = (uint32_t)job->target->pid};
    sweeper->job = job;
    while (request->next < request->end) {
        uint32_t before = request->next;
        kernel_run_iterator(*job->iterator);
        ring_buffer__consume(sweeper->ring);
        if (request->next == before)
            break;
    }
    return request->next;
}

/* `bytes` is NULL if the span could not be read. */
static void compare_span(const struct sweep_job *job, uint32_t index, const uint8_t *bytes)
{
    const struct span *span = &job->spans[index];
    for (uint16_t i = 0; i < span->count; i++) {
        const struct swept_word *word = &job->words[span->first + i];
        struct changed_word change = {0, index, i, bytes ? WORD_READ : WORD_UNREADABLE};
        if (bytes)
            change.value = bytes_load(bytes + word->offset, word->size);
        if (change.state != word->state || change.value != word->value)
            job->changed(&change, job->context);
    }
}

static void read_by_syscall(const struct sweep_job *job, uint32_t next)
{
    g_autofree uint8_t *buffer = g_malloc((size_t)BATCH_SPANS * SWEEP_PAGE);
    while (next < job->span_count) {
        struct iovec local = {buffer, 0}, remote[BATCH_SPANS];
        uint32_t count = MIN(job->span_count - next, BATCH_SPANS);
        for (uint32_t i = 0; i < count; i++) {
            const struct span *span = &job->spans[next + i];
            remote[i] = (struct iovec){GSIZE_TO_POINTER(span->address), span->size};
            local.iov_len += span->size;
        }

        /* It stops at the first span that it cannot read. */
        ssize_t got = process_vm_readv(job->target->pid, &local, 1, remote, count, 0);
        for (ssize_t at = 0; count > 0 && at <= MAX(got, 0); count--, next++) {
            ssize_t size = job->spans[next].size;
            compare_span(job, next, at + size <= got ? buffer + at : NULL);
            at += size;
        }
    }
}

void sweeper_read(struct sweeper *sweeper, const struct sweep_job *job)
{
    /* Reading a target can wait on its disk or its locks. Another target's sweep takes the other
     * way rather than wait with it. */
    uint32_t done = 0;
    if (!sweeper->why_no_bpf && pthread_mutex_trylock(&sweeper->lock) == 0) {
        done = read_by_bpf(sweeper, job);
        pthread_mutex_unlock(&sweeper->lock);
    }
    if (done < job->span_count) {
        sweeper->fallbacks++;
        read_by_syscall(job, done);
    }
}
