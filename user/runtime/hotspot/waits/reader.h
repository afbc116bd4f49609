// SPDX-License-Identifier: MIT
/* What the files of this directory share: the reader, and the threads that it knows of. */
#pragma once

#include "runtime/hotspot/health/safepoint.h"
#include "runtime/hotspot/vm/continuations.h"
#include "runtime/hotspot/waits/fields.h"
#include "runtime/threads.h"

struct wait_layout {
    struct field pending, waiting, mounted, owner_id, lock_stack, lock_top, lock_base;
    struct field monitor_object, monitor_owner, stack_locker;
    struct field init_state, init_thread, mirror_klass, mirror_size, anchor_sp;
    struct field heap, collections;
};

enum {
    VIRTUAL_STATES = 11
};

struct listed_thread {
    struct java_thread thread;
    int64_t java_id;
    bool is_carrier;
};

struct thread_reader {
    const struct hotspot *vm;
    struct memory *live;
    struct thread_layout threads;
    struct wait_layout layout;
    struct heap_reader heap;
    struct safepoint_watch safepoint;

    GArray *listed; /* struct listed_thread */
    nanos next_listing;
    GHashTable *hints; /* a monitor -> what the last search for its owner or its class found */
    nanos hints_expire;

    /* For virtual threads, which are too many to read a field at a time. */
    struct memory *cache;
    taddr cached_for; /* the thread that it was last flushed for */
    int32_t cached_state;
    struct continuation_layout continuations;
    int32_t state_values[VIRTUAL_STATES];
    taddr containers;         /* the Klass of ThreadContainers */
    GHashTable *frozen_locks; /* a locked object -> the unmounted thread that had locked it */
};

/* Whether the VM has virtual threads. If so, `continuations` is then filled in. */
bool reader_has_virtual(struct thread_reader *reader);

/* Has `heap` read through the cache, which is flushed. */
void reader_use_cache(struct thread_reader *reader, taddr thread);

/* Lists the threads again, unless that would take too large a share of the time. */
bool reader_relist(struct thread_reader *reader, bool forced);

/* The platform thread whose JavaThread is at `address`. False if there is none. */
bool reader_platform_thread(struct thread_reader *reader, taddr address, struct thread_ref *thread);

/* The virtual thread that a platform thread carries, if any. */
bool reader_mounted(struct thread_reader *reader, const struct thread_ref *carrier,
                    struct thread_ref *thread);

/* The thread whose code a JavaThread runs now: the one that it carries, or else itself. */
struct thread_ref reader_current_thread(struct thread_reader *reader, taddr address);

/* The thread of a java.lang.Thread. It is unknown if there is none at `object`. */
struct thread_ref reader_thread_of(struct thread_reader *reader, taddr object);

/* What a costly search found for a monitor a moment ago, which may be 0. False if there was none.
 */
bool reader_hint(struct thread_reader *reader, taddr monitor, taddr *found);
void reader_keep_hint(struct thread_reader *reader, taddr monitor, taddr found);

/* Whether a java.lang.Thread is one of the scheduler's. */
bool is_carrier(struct heap_reader *heap, taddr thread);
