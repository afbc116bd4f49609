// SPDX-License-Identifier: MIT
/*
 * The frames of a VM's generated code, and its threads. A walker steps through a copy of a stack,
 * and reads from the target only what describes the code. It remembers that for each pc, within a
 * bound, and notices when bodies and methods are freed. For one thread at a time.
 */
#pragma once

#include <sample.h>

#include "isa/cursor.h"
#include "runtime/call_note.h"
#include "runtime/runtime.h"

/* The walker's user turns each frame into an object of its own, once. */
struct frame;

struct vm_frame {
    const char *name;
    const char *signature, *file; /* or NULL */
    bool is_stub;                 /* generated for no one method */
    bool is_compiled_now;         /* no frame, but the method that a compiler works on */
    bool is_inlined_code;         /* no frame, but whatever was inlined into that method */
    uint8_t tier;
    bool inlined, native_method;
    uint32_t line, bci;
};

struct walker_options {
    struct memory *memory;
    size_t cache_size; /* in pcs, methods and bodies */
    const struct frame *(*keep)(const struct vm_frame *frame);
    void (*release)(void *frame);
};

enum step_end {
    STEP_ON,    /* the cursor is at the caller */
    STEP_FIRST, /* that was the thread's first frame */
    STEP_CUT,   /* the callers are not on this stack */
    STEP_LOST,
};

/* One physical frame. Its pointers hold until the next `begin`. */
struct step {
    const struct frame *const *frames; /* the innermost first; there may be none */
    size_t count;
    size_t stubs;            /* how many of the first of them are stubs, if others follow */
    bool is_vague;           /* next is a mark: the pc may be in code that was inlined there */
    taddr method;            /* of the first after those, or 0 for a stub */
    const struct body *body; /* NULL unless they are compiled */
    bool interprets, dispatches, deoptimises;
    struct call_note call; /* only in the leaf's step */
    /* Where native code called Java: the Java frame that had left for that native code. */
    bool has_anchor;
    struct cursor anchor;
};

enum thread_kind {
    THREAD_APPLICATION, /* or any that is none of the others */
    THREAD_COMPILER,
    THREAD_GC,
    THREAD_OPERATIONS, /* runs the VM's pauses, for the collector and for others */
};

struct thread_query {
    pid_t inner_tid;
    const char *kernel_name;
    const struct cursor *leaf; /* with its stack; both NULL if there is no sample */
    struct stack_copy *stack;
};

struct vm_thread {
    char *name; /* in full, or NULL; the caller's to free */
    int64_t java_id;
    enum thread_kind kind;
    bool described;
    struct thread_description description;
};

/* What the copies that a description asked for say of a sample. */
struct thread_state {
    bool has_anchor;
    struct cursor anchor;          /* its last Java frame, while it is in native code */
    const struct frame *compiling; /* the method that it compiles, or NULL; as in a step */
    taddr compiling_in;            /* an address in the native frame that does so */
    bool collecting;
    int64_t virtual_id;       /* of the virtual thread that it carries, or 0 */
    const char *virtual_name; /* then never NULL; as in a step */
    bool knows_waits;         /* without it, the next two are false */
    bool enters_monitor, at_safepoint;
};

struct walker;

struct frame_ops {
    /* Fails with a clause that says what is wrong. */
    struct walker *(*open)(const struct runtime *runtime, const struct walker_options *options,
                           GError **error);
    void (*close)(struct walker *walker);

    /* Comes before all other calls for a sample that was taken at `time`. */
    void (*begin)(struct walker *walker, nanos time);

    /* After a walk that got lost: checks what it remembers anew. False if it had just done so, and
     * a second walk would be no different. */
    bool (*doubt)(struct walker *walker);

    /* Whether `pc` lies where the VM generates code. Reads nothing. */
    bool (*owns)(const struct walker *walker, taddr pc);

    /* The body that holds `pc`, if any. It may be far cheaper than a step. */
    bool (*body_at)(struct walker *walker, taddr pc, struct body *body);

    /* Describes the frame at a pc that it owns and moves the cursor to its caller. A lost step
     * leaves the cursor alone, and may still have frames. */
    enum step_end (*step)(struct walker *walker, struct stack_copy *stack, struct cursor *cursor,
                          struct step *step);

    /* The ids (pid_t) that the threads which may run Java have in the target's pid namespace. */
    GArray *(*thread_ids)(struct walker *walker);
    void (*find_thread)(struct walker *walker, const struct thread_query *query,
                        struct vm_thread *thread);
    /* Comes before thread_state if the sample has a side stack, or frames from the heap. */
    void (*side_stack)(struct walker *walker, const struct stack_copy *stack);
    /* Gives all those frames at once, for a virtual thread that has no carrier. False if they are
     * torn. NULL if the VM's virtual threads are not read. */
    bool (*step_frozen)(struct walker *walker, struct step *step);
    void (*thread_state)(struct walker *walker, struct stack_copy *stack,
                         const struct sample_copy *copies, struct thread_state *state);

    /* The rest stand in for the copies in a sample that has none, and may be NULL. */

    /* False if no collection can have begun, or been under way, around the sample's time. */
    bool (*may_collect)(const struct walker *walker);
    /* The native function that runs one compilation, and the mark for its method, as in a step.
     * `caller` is the frame that called that function, and reaches to `end`. NULL if unknown. */
    const char *compile_function;
    const struct frame *(*compiling)(struct walker *walker, pid_t inner_tid,
                                     struct stack_copy *stack, const struct cursor *caller,
                                     taddr end);
};
