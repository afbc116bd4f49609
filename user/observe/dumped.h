// SPDX-License-Identifier: MIT
/* What a thread dump holds. Read its members freely; they all last until dump_free. */
#pragma once

#include "profile/frame.h"
#include "runtime/threads.h"

/* Java frames only, without tiers or bytecode indexes. Within a dump, equal stacks are one object.
 */
struct dumped_stack {
    bool whole; /* it reaches the thread's first frame */
    size_t depth;
    const struct frame *frames[]; /* the leaf first */
};

/* Why a virtual thread that waits keeps its carrier. */
enum pin {
    PIN_NONE,
    PIN_MONITOR, /* it holds one or waits for one, up to JDK 23 */
    PIN_NATIVE_FRAME,
    PIN_CLASS,       /* it runs a class's initialiser, or waits for one */
    PIN_SYSTEM_CALL, /* it sleeps in native code, as for a file */
    PIN_UNKNOWN,
};

struct dumped_wait {
    enum wait_kind kind;
    const char *class_name, *mirrored; /* as in struct wait */
    taddr object;
    /* NULL if it is unknown. For WAIT_SIGNAL, the thread that is being joined. */
    struct dumped_thread *owner;
    bool owner_reads;
};

struct dumped_thread {
    const char *name; /* never NULL or empty */
    pid_t tid;        /* in jitctl's pid namespace; 0 for an unmounted virtual thread */
    struct thread_ref ref;
    bool name_is_unread, daemon;
    int priority;
    bool ended; /* such a thread is on no list, and only known as a lock's owner */

    enum java_state state;
    bool timed, in_java, in_vm_wait; /* as in struct thread_status */
    struct dumped_wait wait;
    bool deadlocked;                  /* it is in one of the cycles */
    const struct dumped_stack *stack; /* never NULL; empty and not whole if it is unknown */

    /* Used in all, and during the dump's window; -1 if unknown, as for a virtual thread. */
    nanos cpu, recent_cpu;

    /* Of a mounted virtual thread, and of its carrier. The carrier has the same state, but only its
     * own frames, and waits for nothing. */
    struct dumped_thread *carrier, *mounted;
    enum pin pin;
};

typedef struct dump {
    const struct runtime *runtime;
    nanos time, window;
    bool stopped;         /* by a signal or a debugger */
    bool knows_locks;     /* otherwise no state, wait or deadlock could be read */
    bool lacks_virtual;   /* there may be unmounted virtual threads that are not listed */
    GPtrArray *threads;   /* struct dumped_thread *, the platform threads first */
    GPtrArray *deadlocks; /* a GPtrArray for each cycle: each thread waits for the next */

    GPtrArray *ended;
    GHashTable *stacks;
    GStringChunk *strings;
} Dump;

struct dump *dump_new(const struct runtime *runtime);
void dump_free(struct dump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dump, dump_free)

/* The dump's stack of these frames, the leaf first. It takes references of its own. */
const struct dumped_stack *dump_stack(struct dump *dump, const struct frame *const *frames,
                                      size_t depth, bool whole);

/* Gives a thread its stack. That of a carrier is shared out between it and its virtual thread. */
void dump_set_stack(struct dump *dump, struct dumped_thread *thread, const GPtrArray *frames,
                    bool whole);

/* The index of the innermost frame of a method, or -1. */
int dumped_stack_find(const struct dumped_stack *stack, const char *name);

/* "monitor", "native-frame", "class", "system-call" or "unknown"; NULL for PIN_NONE. */
const char *pin_name(enum pin pin);
