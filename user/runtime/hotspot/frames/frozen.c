// SPDX-License-Identifier: MIT
/*
 * Frames in a chunk are as on the stack, but that an interpreted one's pointers are distances in
 * words. The copy may be torn, so it counts only if it ends in the method that every continuation
 * starts with.
 */
#include "runtime/hotspot/frames/frozen.h"

#include "runtime/hotspot/frames/locations.h"
#include "runtime/hotspot/frames/methods.h"
#include "runtime/hotspot/vm/metadata.h"

enum {
    WORD = sizeof(taddr),
    MAX_FRAMES = 8192,
    MAX_ENTRY = 300 * WORD, /* a method's arguments, and the VM's record of the entry */
    MAX_NAME = 1024,
    MAX_NAMES = 4096,
};

#define CONTINUATION "jdk.internal.vm.Continuation"

void frozen_describe(struct walker *walker, taddr thread, struct thread_description *description)
{
    const struct object_layout *objects = &walker->threads.objects;
    const struct zgc *zgc = &objects->zgc;
    struct memory *memory = walker->memory;
    struct field current = tables_field(walker->vm->tables, "JavaThread::_vthread");
    taddr object = current.exists ? thread_object(&walker->threads, memory, thread) : 0;
    g_autofree char *class =
        object ? klass_name(walker->vm, memory, object_klass(objects, memory, object)) : NULL;
    if (g_strcmp0(class, "jdk.internal.misc.CarrierThread") != 0 ||
        (!walker->continuations.chunks.frames &&
         !continuation_layout_read(&walker->continuations, walker->vm, memory)))
        return;
    description->frozen = (struct frozen_stack){
        .current = field_pointer(memory, thread, current),
        .carrier_id = memory_u64(memory, object + walker->threads.id_offset),
        .id = walker->threads.id_offset,
        .fields = walker->continuations.chunks,
        .references = {objects->narrow_base,
                       objects->narrow,
                       objects->narrow_shift,
                       objects->forwards,
                       zgc->generational,
                       zgc->bad_colours,
                       {zgc->forwardings[ZGC_YOUNG], zgc->forwardings[ZGC_OLD]},
                       zgc->offset_mask},
    };
}

void frozen_take(struct walker *walker, const struct stack_copy *copy)
{
    walker->frozen = (struct stack_copy){0, copy->bytes, copy->size, false};
}

static char *read_name(struct walker *walker, taddr object, uint64_t id)
{
    const struct thread_layout *layout = &walker->threads;
    struct memory *memory = walker->memory;
    if (memory_u64(memory, object + layout->id_offset) != id)
        return NULL;
    taddr string = object_field(&layout->objects, memory, object + layout->name_offset);
    return object_string(&layout->objects, memory, string, MAX_NAME);
}

void frozen_identify(struct walker *walker, struct thread_state *state)
{
    struct frozen_head head;
    if (walker->frozen.size < sizeof head)
        return;
    memcpy(&head, walker->frozen.bytes, sizeof head);
    if (g_hash_table_size(walker->virtual_names) > MAX_NAMES)
        g_hash_table_remove_all(walker->virtual_names);
    /* The collector may have moved the thread since the sample. */
    char *name = read_name(walker, head.object, head.id);
    if (name && *name) {
        g_hash_table_insert(walker->virtual_names, GSIZE_TO_POINTER(head.id), name);
    } else if (name || !g_hash_table_contains(walker->virtual_names, GSIZE_TO_POINTER(head.id))) {
        g_free(name);
        g_hash_table_insert(walker->virtual_names, GSIZE_TO_POINTER(head.id),
                            g_strdup_printf("VirtualThread[#%llu]", head.id));
    }
    state->virtual_id = (int64_t)head.id;
    state->virtual_name = g_hash_table_lookup(walker->virtual_names, GSIZE_TO_POINTER(head.id));
}

/* A position in one chunk. Addresses are offsets into the whole copy. */
struct chunk_walk {
    struct walker *walker;
    struct stack_copy chunk;
    taddr sp, own_sp; /* an interpreted callee moves the first, to make room for its locals */
    taddr method;     /* of the last frame */
};

static taddr word_at(struct chunk_walk *walk, taddr address)
{
    taddr word = 0;
    stack_word(&walk->chunk, address, &word);
    return word;
}

static bool pass_interpreted(struct chunk_walk *walk)
{
    struct walker *walker = walk->walker;
    taddr fp = walk->sp - CALLER_SP + word_at(walk, walk->sp - CALLER_SP) * WORD;
    taddr bcp_slot = fp + walker->conventions.interpreter_bcp;
    walk->method = word_at(walk, fp + walker->conventions.interpreter_method);
    struct known_method *method = fp >= walk->sp ? method_at(walker, walk->method) : NULL;
    uint64_t bci = method && !method->is_native ? word_at(walk, bcp_slot) - method->bytecodes : 0;
    if (!method || (bci >= method->size && !method->is_native))
        return false;
    g_ptr_array_add(walker->thawed, (void *)*method_interpreted(walker, method, (uint32_t)bci));

    taddr end = walk->chunk.address + walk->chunk.size;
    taddr locals = fp + word_at(walk, bcp_slot + WORD) * WORD;
    walk->sp = locals + WORD >= end ? end : fp + CALLER_SP;
    walk->own_sp = fp + word_at(walk, fp + INTERPRETER_SENDER_SP) * WORD;
    return true;
}

static bool pass_compiled(struct chunk_walk *walk, const struct location *location)
{
    const struct known_blob *blob = location->blob;
    if (location->is_deopt_handler)
        location = location_at(walk->walker,
                               word_at(walk, walk->own_sp + (uint64_t)(int64_t)blob->original_pc),
                               PC_RETURN);
    if (!location || location->blob != blob || !location->resumable || !blob->frame_size)
        return false;
    for (size_t i = 0; blob->role == ROLE_BODY && i < location->count; i++)
        g_ptr_array_add(walk->walker->thawed, (void *)location->frames[i]);
    walk->method = blob->role == ROLE_BODY ? blob->body.method : 0;
    walk->sp = walk->own_sp = walk->own_sp + blob->frame_size;
    return true;
}

static bool pass_chunk(struct chunk_walk *walk)
{
    taddr end = walk->chunk.address + walk->chunk.size;
    walk->sp = walk->own_sp = walk->chunk.address + CALLER_SP;
    while (walk->sp < end - CALLER_SP) {
        taddr sp = walk->sp, pc = without_signature(word_at(walk, sp + RETURN_FROM_SP));
        const struct location *location = location_at(walk->walker, pc, PC_RETURN);
        if (!location || walk->walker->thawed->len > MAX_FRAMES ||
            !(location->blob->role == ROLE_INTERPRETER ? pass_interpreted(walk)
                                                       : pass_compiled(walk, location)) ||
            walk->sp <= sp)
            return false;
    }
    return true;
}

static bool is_method(struct walker *walker, taddr address, const char *name)
{
    const struct known_method *method = address ? method_at(walker, address) : NULL;
    return method && g_str_equal(method->name, name);
}

static bool pass_chunks(struct walker *walker)
{
    struct stack_copy *copy = &walker->frozen;
    struct chunk_walk walk = {.walker = walker};
    uint64_t at = sizeof(struct frozen_head), size;
    for (; stack_word(copy, at, &size); at += WORD + size) {
        if (size == 0)
            continue;
        if (size <= CALLER_SP || size > copy->size - at - WORD)
            return false;
        walk.chunk = (struct stack_copy){at + WORD, copy->bytes + at + WORD, size, false};
        if (!pass_chunk(&walk))
            return false;
    }
    return is_method(walker, walk.method, CONTINUATION ".enter");
}

static void take_thawed(const struct walker *walker, struct step *step)
{
    step->frames = (const struct frame *const *)walker->thawed->pdata;
    step->count = walker->thawed->len;
}

bool frozen_step(struct walker *walker, struct step *step)
{
    g_ptr_array_set_size(walker->thawed, 0);
    if (!pass_chunks(walker))
        return false;
    take_thawed(walker, step);
    return true;
}

/* Between the barrier and the frame of Continuation.run lie only arguments and the VM's record of
 * the entry. A return address that run left there earlier leads to the same frame. */
static bool find_carrier(struct walker *walker, struct stack_copy *stack, struct cursor *cursor)
{
    taddr start = cursor_sp(cursor) + CALLER_SP, pc, fp, method;
    for (taddr sp = start; sp < start + MAX_ENTRY && stack_word(stack, sp + RETURN_FROM_SP, &pc) &&
                           stack_word(stack, sp - CALLER_SP, &fp);
         sp += WORD) {
        const struct location *location = location_at(walker, without_signature(pc), PC_RETURN);
        if (!location || !location->resumable)
            continue;
        if (location->blob->role != ROLE_INTERPRETER)
            method = location->is_deopt_handler ? location->blob->body.method : location->method;
        else if (fp < sp ||
                 !stack_word(stack, fp + walker->conventions.interpreter_method, &method))
            continue;
        if (is_method(walker, method, CONTINUATION ".run")) {
            cursor_place(cursor, pc, sp, fp);
            return true;
        }
    }
    return false;
}

/* A thread that yields copies its frames to the heap before it takes them off the stack. */
static bool may_be_freezing(struct walker *walker)
{
    taddr top, at = sizeof(struct frozen_head), size;
    while (stack_word(&walker->frozen, at, &size) && size == 0)
        at += WORD;
    return is_method(walker, walker->first_method, CONTINUATION ".doYield") ||
           (stack_word(&walker->frozen, at + CALLER_SP, &top) && top == walker->first_pc);
}

enum step_end frozen_cross(struct walker *walker, struct stack_copy *stack, struct cursor *cursor,
                           struct step *step)
{
    if (may_be_freezing(walker) || !frozen_step(walker, step))
        return STEP_CUT;
    walker->frozen.size = 0;
    if (!find_carrier(walker, stack, cursor))
        return STEP_CUT;
    if (!walker->entry_frame)
        walker->entry_frame = walker->options.keep(&(struct vm_frame){
            .name = CONTINUATION ".enterSpecial",
            .signature = "(Ljdk/internal/vm/Continuation;ZZ)V",
            .file = "Continuation.java",
            .native_method = true,
        });
    g_ptr_array_add(walker->thawed, (void *)walker->entry_frame);
    take_thawed(walker, step);
    return STEP_ON;
}
