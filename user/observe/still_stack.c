// SPDX-License-Identifier: MIT
#include "observe/still_stack.h"

#include "profile/frame.h"
#include "runtime/frames.h"

enum {
    CACHE_SIZE = 1 << 13,
    MAX_COPY = 8 << 20,
    MAX_FRAMES = 8192,
    BLIND_COPY = 4096,    /* of a stack whose end is unknown */
    COMPARED_BYTES = 4096 /* older frames cannot change unless the youngest do */
};

struct still_stack {
    const struct runtime *runtime;
    const struct frame_ops *ops;
    struct memory *live;
    struct walker *walker;
    GPtrArray *frames;

    /* Of the last copy. */
    struct thread_description description;
    struct sample_copy copies[SAMPLE_RANGES];
    struct stack_copy stack, side; /* their bytes are owned */
    struct cursor leaf;            /* all zero unless it was stopped in Java code */
    bool has_frames;
};

/* Tiers and bytecodes are left out, so that threads at the same lines have the same stack. */
static const struct frame *keep_frame(const struct vm_frame *frame)
{
    bool is_java = !frame->is_stub && !frame->is_compiled_now && !frame->is_inlined_code;
    return frame_intern(&(struct frame){
        .name = frame->name,
        .file = frame->file,
        .kind = is_java ? FRAME_JAVA : FRAME_MARK,
        .native_method = frame->native_method,
        .line = frame->line,
    });
}

struct still_stack *still_stack_open(const struct runtime *runtime, GError **error)
{
    struct still_stack reader = {runtime, runtime->ops->frames, .live = runtime_memory(runtime)};
    struct walker_options options = {reader.live, CACHE_SIZE, keep_frame, frame_unref};
    if (!(reader.walker = reader.ops->open(runtime, &options, error)))
        return NULL;
    reader.frames = g_ptr_array_new();
    return g_memdup2(&reader, sizeof reader);
}

static void forget(struct stack_copy *copy)
{
    g_free((void *)copy->bytes);
    *copy = (struct stack_copy){0};
}

void still_stack_close(struct still_stack *reader)
{
    if (!reader)
        return;
    forget(&reader->stack);
    forget(&reader->side);
    g_ptr_array_unref(reader->frames);
    reader->ops->close(reader->walker);
    g_free(reader);
}

void still_stack_begin(struct still_stack *reader)
{
    reader->ops->begin(reader->walker, clock_now());
    g_array_unref(reader->ops->thread_ids(reader->walker));
}

static void copy_ranges(const struct still_stack *reader, struct sample_copy *copies)
{
    for (size_t i = 0; i < SAMPLE_RANGES; i++) {
        const struct sample_range *range = &reader->description.ranges[i];
        struct sample_copy *copy = &copies[i];
        *copy = (struct sample_copy){.address = range->address};
        for (size_t hop = 0; hop < range->hops; hop++)
            copy->address = memory_pointer(reader->live, copy->address) + range->offsets[hop];
        if (range->size && memory_read(reader->live, copy->address, copy->bytes, range->size))
            copy->size = range->size;
    }
}

static bool copy_between(struct still_stack *reader, struct stack_copy *copy, taddr from, taddr end)
{
    size_t size = from < end ? MIN(end - from, MAX_COPY) : 0;
    const uint8_t *bytes = size ? memory_copy(reader->live, from, size) : NULL;
    *copy = (struct stack_copy){from, bytes, bytes ? size : 0, false};
    return bytes;
}

static void copy_side(struct still_stack *reader)
{
    const struct side_stack *side = &reader->description.side;
    taddr start = side->start ? memory_pointer(reader->live, side->start) : 0;
    if (start)
        copy_between(reader, &reader->side, start,
                     memory_pointer(reader->live, start + side->end_offset));
}

static struct thread_state state_of(struct still_stack *reader)
{
    struct thread_state state = {0};
    reader->ops->thread_state(reader->walker, &reader->stack, reader->copies, &state);
    return state;
}

bool still_stack_copy(struct still_stack *reader, const struct task *task, bool in_java)
{
    struct vm_thread thread = {0};
    reader->ops->begin(reader->walker, clock_now());
    reader->ops->find_thread(reader->walker,
                             &(struct thread_query){task->inner_tid, .kernel_name = ""}, &thread);
    g_free(thread.name);
    forget(&reader->stack);
    forget(&reader->side);
    reader->description = thread.description;
    reader->leaf = (struct cursor){0};
    if (!thread.described)
        return false;
    copy_ranges(reader, reader->copies);

    struct thread_state state = state_of(reader);
    taddr sp = cursor_sp(&state.anchor), pc, end = thread.description.stack_end;
    reader->has_frames = state.has_anchor || in_java || thread.description.side.start;
    if (!reader->has_frames)
        return true;
    if (!state.has_anchor && !task_position(reader->runtime->target, task->tid, &sp, &pc))
        return false;
    if (!state.has_anchor && in_java) {
        cursor_place(&reader->leaf, pc, sp, 0);
        reader->leaf.known &= ~REGISTER_BIT(REGISTER_FP);
        reader->leaf.running = true;
    }
    copy_side(reader);
    for (size_t size = SAMPLE_MAX_STACK; !end && size >= BLIND_COPY; size /= 2)
        if (copy_between(reader, &reader->stack, sp - RED_ZONE, sp + size))
            return true;
    return copy_between(reader, &reader->stack, sp - RED_ZONE, end);
}

bool still_stack_holds(struct still_stack *reader)
{
    /* What lies below the last Java frame belongs to native code, which may be running. */
    const struct stack_copy *stack = &reader->stack;
    size_t skipped = MIN(stack->size, (size_t)MAX(RED_ZONE - (int)sizeof(taddr), 0));
    size_t size = MIN(stack->size - skipped, COMPARED_BYTES);
    uint8_t bytes[COMPARED_BYTES];
    if (size && (!memory_read(reader->live, stack->address + skipped, bytes, size) ||
                 memcmp(bytes, stack->bytes + skipped, size) != 0))
        return false;
    struct sample_copy copies[SAMPLE_RANGES];
    copy_ranges(reader, copies);
    return memcmp(copies, reader->copies, sizeof copies) == 0;
}

static void add_frames(struct still_stack *reader, const struct step *step)
{
    for (size_t i = 0; i < step->count; i++)
        if (step->frames[i]->kind == FRAME_JAVA)
            g_ptr_array_add(reader->frames, (void *)step->frames[i]);
}

static bool walk_from(struct still_stack *reader, struct cursor cursor)
{
    for (unsigned i = 0; i < 2 * MAX_FRAMES && reader->frames->len < MAX_FRAMES; i++) {
        struct step step;
        enum step_end end = reader->ops->step(reader->walker, &reader->stack, &cursor, &step);
        add_frames(reader, &step);
        if (step.has_anchor)
            cursor = step.anchor;
        else if (end != STEP_ON)
            return end == STEP_FIRST;
    }
    return false;
}

static void give_frozen(struct still_stack *reader, const GByteArray *frozen)
{
    struct stack_copy copy = {.bytes = frozen->data, .size = frozen->len};
    reader->ops->side_stack(reader->walker, reader->side.size ? &reader->side : &copy);
}

static bool walk_copy(struct still_stack *reader, const GByteArray *frozen)
{
    g_ptr_array_set_size(reader->frames, 0);
    reader->ops->begin(reader->walker, clock_now());
    give_frozen(reader, frozen);
    struct thread_state state = state_of(reader);
    if (reader->leaf.running)
        return walk_from(reader, reader->leaf);
    return state.has_anchor ? walk_from(reader, state.anchor) : !reader->has_frames;
}

const GPtrArray *still_stack_walk(struct still_stack *reader, const GByteArray *frozen, bool *whole)
{
    *whole = walk_copy(reader, frozen);
    if (!*whole && reader->ops->doubt(reader->walker))
        *whole = walk_copy(reader, frozen);
    return reader->frames;
}

const GPtrArray *still_stack_walk_frozen(struct still_stack *reader, const GByteArray *frozen,
                                         bool *whole)
{
    struct step step = {0};
    g_ptr_array_set_size(reader->frames, 0);
    forget(&reader->side);
    reader->ops->begin(reader->walker, clock_now());
    give_frozen(reader, frozen);
    *whole = reader->ops->step_frozen(reader->walker, &step);
    add_frames(reader, &step);
    return reader->frames;
}
