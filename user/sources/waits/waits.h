// SPDX-License-Identifier: MIT
/*
 * The threads that have no CPU, with their stacks, and the ticks that their waits cover. A stack is
 * unwound once, and only if its wait covers a tick. The functions are those of struct source_ops.
 */
#pragma once

#include "runtime/threads.h"
#include "sources/source.h"

/* A thread of a target. */
struct waiter {
    struct thread_key key; /* first, as the key */
    pid_t tid;

    /* Of its present wait, if its stack has been copied. */
    struct wait_details wait;
    nanos counted;          /* its ticks up to here have been handed over */
    struct raw_sample *raw; /* until it is unwound */
    struct sample *sample;  /* from then on (sources/waits/kept.h), with its state and `idle` */
    unsigned retries;       /* of a doubtful stack */
    bool is_doubtful;

    /* For the source of locks; zero at the start of each wait. */
    struct {
        const char *class_name;
        taddr lock;
        nanos asked;
        enum {
            LOCK_UNSEEN,
            LOCK_MAYBE,
            LOCK_YES,
            LOCK_NO
        } is_lock;
    } note;
    guint stack_hash; /* of `sample` */
};

/* `sample` stands for some ticks of the waiter's wait, in which it was in one state. */
typedef void ticks_handler(struct waiter *waiter, const struct sample *sample, bool claimed,
                           void *context);

struct waits;

struct waits *waits_open(struct source_host *host, ticks_handler *handle, void *context,
                         GError **error);
void waits_close(struct waits *waits);
void waits_add(struct waits *waits, pid_t pid);
void waits_remove(struct waits *waits, pid_t pid);
void waits_take(struct waits *waits, const struct raw_sample *raw);

/* True if a tick has passed. The ticks of a long wait are handed over now and then. */
bool waits_advance(struct waits *waits, nanos now);
void waits_flush(struct waits *waits, nanos now);
void waits_finish(struct waits *waits, nanos end);

/* With the host's `tick_share`, it may change the period. Call it once a tick is dealt with. */
void waits_keep_pace(struct waits *waits, nanos now);

/* The waiters, but for LOCK_NO, that have a sample and ticks up to `now` that were not handed over.
 * They last until the next drain. Free the array. */
GPtrArray *waits_due(const struct waits *waits, nanos now);

/* Hands those ticks over as claimed, and returns them. */
struct sample waits_claim(const struct waits *waits, struct waiter *waiter, nanos now);

/* Asks the VM about a thread. False unless the thread was in that wait throughout. */
bool waits_status(struct waits *waits, struct thread_key thread, const struct wait_details *wait,
                  struct thread_status *status);

/* What a thread is doing at this instant, running or not, as a kept sample; or NULL. It drains. */
struct sample *waits_catch(struct waits *waits, struct thread_key thread);
