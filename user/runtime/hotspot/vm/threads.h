// SPDX-License-Identifier: MIT
/* The VM's threads. Any of them may end during a read, and its memory then be reused. */
#pragma once

#include "runtime/hotspot/vm/objects.h"

/* JavaThreadState, whose numbers changed in JDK 28. */
enum java_thread_state {
    THREAD_IN_NATIVE,
    THREAD_IN_VM,
    THREAD_IN_JAVA,
    THREAD_BLOCKED,
    THREAD_IN_BETWEEN, /* new, or on its way out of one of those */
    THREAD_INVALID
};

struct java_thread {
    taddr address;   /* of the JavaThread */
    pid_t inner_tid; /* in the target's pid namespace: see target_inner_tid */
    enum java_thread_state state;
    taddr stack_low, stack_end;
};

struct compile_task {
    taddr address, method;
    uint32_t id;
    int tier;
    bool osr;
};

struct thread_layout {
    struct field first, next, list, list_length, list_threads;
    struct field os_thread, os_tid, state, stack_base, stack_size, object, anchor, vm_name;
    struct field env, env_task, task_method, task_id, task_tier, task_osr_bci;
    struct field pending_monitor;
    int64_t state_numbers[THREAD_IN_BETWEEN];
    bool object_in_handle;
    struct object_layout objects;
    uint32_t name_offset, id_offset; /* in a java.lang.Thread; 0 until the VM has loaded it */
};

/* Fails with a clause that names what is missing. For a VM that was still starting, which leaves
 * name_offset 0, call it again later. */
bool thread_layout_resolve(struct thread_layout *layout, const struct hotspot *vm,
                           struct memory *memory, GError **error);

/* Every JavaThread (struct java_thread), the compilers' included. */
GArray *java_threads(const struct thread_layout *layout, struct memory *memory);

/* The same threads one by one, each while a cache still has its pages. */
typedef void java_thread_visitor(const struct java_thread *thread, void *context);
void java_threads_visit(const struct thread_layout *layout, struct memory *memory,
                        java_thread_visitor *visitor, void *context);

/* False if there is clearly no JavaThread at `address`. */
bool java_thread_read(const struct thread_layout *layout, struct memory *memory, taddr address,
                      struct java_thread *thread);

enum java_thread_state java_thread_state(const struct thread_layout *layout, struct memory *memory,
                                         taddr thread);

/* The kernel's id, in the target's pid namespace, of any of the VM's threads; 0 if unreadable. */
pid_t vm_thread_tid(const struct thread_layout *layout, struct memory *memory, taddr thread);

/* Its java.lang.Thread, or 0. */
taddr thread_object(const struct thread_layout *layout, struct memory *memory, taddr thread);

/* Thread.getName() as valid UTF-8, cut at 1,024 characters, or NULL. Free it with g_free. */
char *java_thread_name(const struct thread_layout *layout, struct memory *memory, taddr thread);

/* Thread.getId(), or 0. */
int64_t java_thread_id(const struct thread_layout *layout, struct memory *memory, taddr thread);

/* 1 or 2 for a thread of C1 or of the optimiser, by its name or the kernel's short form of that;
 * otherwise 0. */
int thread_name_compiler(const char *name);

/* What a compiler's thread is compiling. False if it is idle, or not a compiler's. */
bool java_thread_task(const struct thread_layout *layout, struct memory *memory,
                      const struct java_thread *thread, struct compile_task *task);

/* Finds the frame pointer in a JavaFrameAnchor. Where frames are chained through the stack pointer,
 * as on s390x, an anchor has only that and a pc, and `fp` then does not exist. */
bool anchor_fp_resolve(struct field *fp, const struct tables *tables, GError **error);
