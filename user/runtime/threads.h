// SPDX-License-Identifier: MIT
/*
 * What a VM's threads are doing, and who keeps them waiting. Nothing is stopped for this, and the
 * collector moves objects meanwhile, so a lock's owner is read twice and is unknown unless both
 * readings agree. A reader is for one thread at a time.
 */
#pragma once

#include "profile/state.h"
#include "runtime/runtime.h"

enum wait_kind {
    WAIT_NONE,
    WAIT_MONITOR,
    WAIT_LOCK,   /* of java.util.concurrent */
    WAIT_CLASS,  /* for its initialisation */
    WAIT_SIGNAL, /* on what is no lock: Object.wait, a condition, a latch, a future */
};

static inline bool wait_is_for_lock(enum wait_kind kind)
{
    return kind != WAIT_NONE && kind != WAIT_SIGNAL;
}

/* "monitor", "lock", "class" or "signal". */
const char *wait_kind_name(enum wait_kind kind);

/* A thread. A mounted virtual thread has its carrier's `address` and `inner_tid`. */
struct thread_ref {
    taddr address;   /* of the VM's record; 0 if it is unmounted or has ended */
    pid_t inner_tid; /* in the target's pid namespace; likewise */
    int64_t java_id; /* 0 if unknown */
    taddr object;    /* its java.lang.Thread, or 0. Use it at once: it may move */
    bool is_virtual;
};

static inline bool thread_is_known(const struct thread_ref *thread)
{
    return thread->address || thread->java_id;
}

struct wait {
    enum wait_kind kind;
    const char
        *class_name;      /* of the lock, or the class itself; or NULL. Holds until the next call */
    const char *mirrored; /* if the lock is a java.lang.Class, its name; likewise */
    taddr object;         /* the lock, to tell it from others; 0 if unknown */
    /* For WAIT_SIGNAL, the thread on whose object it waits, as Thread.join does. For a write lock
     * that readers hold, the first of them. */
    struct thread_ref owner;
    bool owner_reads;
};

struct thread_status {
    /* The VM cannot tell I/O from other native code, nor whether a thread has a CPU: it says
     * JAVA_RUNNING for all those. See thread_status_state. */
    enum java_state state;
    bool in_java, in_native;
    bool in_vm_wait;   /* it waits inside the VM, and Thread.getState() says RUNNABLE */
    bool timed;        /* the wait will end by itself */
    bool monitors_pin; /* in this VM, a virtual thread that uses one keeps its carrier */
    bool moved; /* the call failed because the collector has moved the thread: list it again */
    struct thread_ref self;    /* the platform thread, or an unmounted virtual one */
    struct thread_ref mounted; /* the virtual thread that it carries, whose state this then is */
    struct wait wait;
};

/* Its state, given whether the kernel has it asleep. */
enum java_state thread_status_state(const struct thread_status *status, bool asleep);

struct thread_details {
    char *name; /* or NULL; the caller's to free */
    bool daemon;
    int priority; /* 0 if unknown */
};

typedef struct thread_reader ThreadReader;

struct thread_ops {
    const char *lacks; /* a clause that names what is unknown in every such VM, or NULL */

    /* Fails with a clause that says what is missing. `live` must not be a cache. */
    struct thread_reader *(*open)(const struct runtime *runtime, struct memory *live,
                                  GError **error);
    void (*close)(struct thread_reader *reader);

    /* The platform threads (struct thread_ref) that may run Java. */
    GArray *(*list)(struct thread_reader *reader);

    /* Of a thread that was listed, or an owner. False if it has ended. It takes about ten small
     * reads, and thirty for a thread that waits for a lock. */
    bool (*status)(struct thread_reader *reader, const struct thread_ref *thread,
                   struct thread_status *status);

    /* Of a thread that one of the other calls has just given. */
    void (*details)(struct thread_reader *reader, const struct thread_ref *thread,
                    struct thread_details *details);

    /* These two are NULL if the VM's virtual threads are not read. */

    /* All virtual threads (struct thread_ref), as if none had a carrier; but no more than
     * `most`, unless that is 0. Sets *lacks if there may
     * be others. Only after this is an unmounted thread always found as a monitor's owner. */
    GArray *(*list_virtual)(struct thread_reader *reader, unsigned most, bool *lacks);

    /* Appends the frames in the heap of the virtual thread whose status was read last, for
     * frame_ops.side_stack. False if it has moved or run meanwhile. */
    bool (*frozen)(struct thread_reader *reader, const struct thread_ref *thread, GByteArray *copy);
};
