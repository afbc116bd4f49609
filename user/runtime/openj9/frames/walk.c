// SPDX-License-Identifier: MIT
/*
 * The stack grows down. A compiled frame is a fixed number of slots under its return address. Every
 * other frame ends in the caller's `literals`, `pc` and `arguments`, the last of which is its base.
 * Under them a frame that is not a method's has flags, which say if compiled code made it.
 *
 * In the interpreter and in helpers, the innermost frame has to be searched for. A stack fails if
 * its first three frames do not have the names that their callers call.
 */
#include "runtime/openj9/frames/walk.h"

enum {
    TAGS = 3,
    DOUBTS = 4, /* frames */
    MAX_FRAMES = 1 << 16,
    MAX_ENTRIES = 64, /* that are read from the target itself, in one walk */
};

enum frame_kind {
    KIND_END,
    KIND_SPECIAL,
    KIND_METHOD,
    KIND_NATIVE,
    KIND_RESOLVE = 5,
    KIND_COMPILED_JNI,
    KIND_JNI,
};

enum {
    FROM_RESOLVE = 0x80000,
    FROM_JNI_CALL = 0x20000000,
    FROM_NATIVE_CALL = 0x40000000,
    RESOLVE_REASON_SHIFT = 20,
    RESOLVE_REASONS = 32,
    REASON_STACK_OVERFLOW = 7,
};

/* The slots that lie between a resolve frame and the compiled frame, by its reason. */
static const uint8_t resolve_slots[RESOLVE_REASONS] = {
    [1] = 1,  /* a static method */
    [2] = 1,  /* a special method */
    [3] = 35, /* data */
    [4] = 6,  /* an interface's table */
    [5] = 6,  /* a virtual method */
    [6] = 6,  /* an interface's method */
    [9] = 13, /* recompilation */
};

struct walk {
    struct j9_sample *sample;
    taddr j2i;
    struct j9_entry entry;
    unsigned entries;

    enum {
        AT_INTERPRETED,
        AT_COMPILED,
        AT_END,
        AT_LOST
    } at;
    struct j9_registers registers; /* in compiled code, only `pc` and `sp` */
    bool unmade;

    /* A guessed start may be frames that have returned, or are half made. So the callers of the
     * first few must name them, and so must all that follow those in the interpreter. */
    unsigned doubts;
    const struct j9_location *unproven;
    bool is_refuted;
};

static taddr slot(struct walk *walk, taddr base, int64_t index)
{
    uint64_t word = 0;
    if (!stack_word(&walk->sample->java, base + (taddr)(index * SLOT), &word))
        walk->at = AT_LOST;
    return word;
}

static void add_frames(struct walk *walk, const struct j9_location *location)
{
    struct j9_sample *sample = walk->sample;
    const struct j9_location *callee = walk->unproven;
    bool in_doubt = walk->doubts > 0 || (callee && callee->key.method && location->key.method);
    if (in_doubt && callee && location->called && location->called != callee->name) {
        walk->at = AT_LOST;
        walk->is_refuted = true;
    }
    walk->unproven = in_doubt ? location : NULL;
    walk->doubts -= walk->doubts > 0;
    if (sample->innermost)
        sample->caller = sample->caller ?: location;
    else
        sample->innermost = location;
    for (size_t i = 0; i < location->count; i++)
        g_ptr_array_add(sample->frames, (void *)location->frames[i]);
}

static void go_to_compiled(struct walk *walk, taddr pc, taddr sp)
{
    walk->registers = (struct j9_registers){.pc = pc, .sp = sp};
    walk->at = walk->at == AT_LOST ? AT_LOST : AT_COMPILED;
}

static void go_to_caller(struct walk *walk, taddr base)
{
    struct j9_registers caller = {.sp = walk->registers.arguments + SLOT,
                                  .arguments = slot(walk, base, 0) & ~(taddr)TAGS,
                                  .literals = slot(walk, base, -2),
                                  .pc = slot(walk, base, -1)};
    if (caller.pc != KIND_END && caller.arguments <= base)
        walk->at = AT_LOST;
    walk->registers = caller;
}

static void leave_compiled(struct walk *walk, const struct j9_location *location, bool made)
{
    taddr base = walk->registers.sp + (made ? (taddr)location->frame_slots * SLOT : 0);
    add_frames(walk, location);
    go_to_compiled(walk, slot(walk, base, 0), base + SLOT);
}

bool j9_returns_to_interpreter(const struct j9_sample *sample, const struct j9_entry *entry,
                               taddr pc, taddr sp)
{
    /* The arguments lie between the return address and where the interpreter goes on. */
    for (size_t i = 0; pc && i < I2J_RETURNS; i++)
        if (pc == sample->i2j_returns[i])
            return entry->i2j.sp - sp <= (UINT8_MAX + 2) * (taddr)SLOT;
    return false;
}

static void step_compiled(struct walk *walk)
{
    taddr pc = walk->registers.pc;
    if (j9_returns_to_interpreter(walk->sample, &walk->entry, pc, walk->registers.sp)) {
        walk->at = AT_INTERPRETED;
        walk->registers = walk->entry.i2j;
        return;
    }
    const struct j9_location *location = j9_compiled_location(walk->sample->locations, pc, false);
    if (location)
        leave_compiled(walk, location, !walk->unmade);
    else
        walk->at = AT_LOST;
    walk->unmade = false;
}

static void leave_j2i(struct walk *walk, taddr base)
{
    const struct j9_layout *layout = &walk->sample->locations->vm->layout;
    taddr frame = base + SLOT - layout->j2i.size, i2j = frame + layout->j2i.i2j;
    walk->entry.i2j = (struct j9_registers){slot(walk, i2j, 0) & ~(taddr)TAGS, slot(walk, i2j, 1),
                                            slot(walk, i2j, 2), slot(walk, i2j, 3)};
    walk->j2i = slot(walk, frame + layout->j2i.previous, 0);
    taddr sp = slot(walk, frame + layout->j2i.return_sp, 0) & ~(taddr)TAGS;
    go_to_compiled(walk, slot(walk, frame + layout->j2i.return_address, 0), sp);
    if (sp <= base)
        walk->at = AT_LOST;
}

static taddr base_of(struct j9_registers registers, const struct j9_location *location)
{
    return registers.arguments - (taddr)location->method.local_slots * SLOT;
}

static void step_method(struct walk *walk)
{
    struct j9_registers *registers = &walk->registers;
    const struct j9_location *location =
        j9_interpreted_location(walk->sample->locations, registers->literals, registers->pc);
    if (!location && (registers->literals || registers->arguments != walk->j2i)) {
        walk->at = AT_LOST;
        return;
    }
    taddr base = location ? base_of(*registers, location) : registers->arguments;
    if (location)
        add_frames(walk, location);
    if (base == walk->j2i)
        leave_j2i(walk, base);
    else
        go_to_caller(walk, base);
}

/* An entry lies on the native stack, of which a sample in compiled code has no copy. An outer one
 * seldom changes, and step_compiled notices if it has. */
static taddr entry_word(struct walk *walk, taddr address)
{
    struct stack_copy native = *walk->sample->native;
    uint64_t word;
    return stack_word(&native, address, &word)
               ? word
               : memory_pointer(walk->sample->locations->memory, address);
}

static void step_call_in(struct walk *walk)
{
    const struct j9_layout *layout = &walk->sample->locations->vm->layout;
    taddr outer = walk->entry.outer, i2j = outer + layout->entry.i2j;
    walk->entry = (struct j9_entry){0};
    if (outer && walk->entries++ < MAX_ENTRIES)
        walk->entry = (struct j9_entry){
            entry_word(walk, outer + layout->entry.outer),
            {entry_word(walk, i2j) & ~(taddr)TAGS, entry_word(walk, i2j + SLOT),
             entry_word(walk, i2j + 2UL * SLOT), entry_word(walk, i2j + 3UL * SLOT)}};
    go_to_caller(walk, walk->registers.arguments);
}

static taddr special_base(struct j9_registers registers)
{
    return registers.sp + registers.literals + (registers.pc == KIND_SPECIAL ? 3UL : 4UL) * SLOT;
}

static void step_special(struct walk *walk)
{
    taddr kind = walk->registers.pc, base = special_base(walk->registers);
    uint64_t flags = slot(walk, base, -3);
    if (kind != KIND_SPECIAL && kind != KIND_RESOLVE) {
        const struct j9_location *location =
            j9_interpreted_location(walk->sample->locations, slot(walk, base, -4), 0);
        if (location)
            add_frames(walk, location);
    }

    if (flags & FROM_RESOLVE) {
        unsigned reason = flags >> RESOLVE_REASON_SHIFT & (RESOLVE_REASONS - 1);
        taddr sp = (slot(walk, base, 0) & ~(taddr)TAGS) + (taddr)resolve_slots[reason] * SLOT;
        walk->unmade = reason == REASON_STACK_OVERFLOW;
        go_to_compiled(walk, slot(walk, base, -1), sp);
    } else if (flags & FROM_JNI_CALL) {
        go_to_compiled(walk, slot(walk, base, -2), base + SLOT);
    } else if (flags & FROM_NATIVE_CALL) {
        go_to_compiled(walk, slot(walk, base, -2), slot(walk, base, 0) & ~(taddr)TAGS);
    } else {
        go_to_caller(walk, base);
    }
}

static void step_interpreted(struct walk *walk)
{
    taddr pc = walk->registers.pc, call_in = walk->sample->call_in_pc;
    bool is_call_in = pc == call_in || pc == call_in + 3;
    if (pc <= KIND_JNI || is_call_in)
        walk->unproven = NULL;
    if (pc == KIND_END)
        walk->at = AT_END;
    else if (pc <= KIND_JNI)
        step_special(walk);
    else if (pc <= LAST_FRAME_KIND)
        walk->at = AT_LOST;
    else if (is_call_in)
        step_call_in(walk);
    else
        step_method(walk);
}

/* A walk that got lost keeps its frames, for a failed stack. They are no callees of the next. */
static struct walk start_walk(struct j9_sample *sample, struct j9_registers registers,
                              unsigned doubts)
{
    j9_take_back(sample);
    return (struct walk){sample, sample->j2i, sample->entry, .registers = registers,
                         .doubts = doubts};
}

/* A null pc ends the stack only at its top: elsewhere it is a slot that was misread. */
static bool finish(struct walk *walk)
{
    const struct stack_copy *java = &walk->sample->java;
    for (unsigned steps = 0; steps < MAX_FRAMES && walk->at < AT_END; steps++)
        (walk->at == AT_COMPILED ? step_compiled : step_interpreted)(walk);
    if (walk->at == AT_END && java->address + java->size - walk->registers.sp <= 16UL * SLOT)
        return true;
    if (walk->is_refuted || walk->doubts)
        j9_take_back(walk->sample);
    return false;
}

bool j9_walk_compiled(struct j9_sample *sample, const struct j9_location *location, taddr sp,
                      bool made)
{
    bool is_sure = location->key.running && made == location->frame_made;
    struct walk walk = start_walk(sample, (struct j9_registers){.sp = sp}, is_sure ? 0 : DOUBTS);
    leave_compiled(&walk, location, made);
    return finish(&walk);
}

bool j9_walk_interpreted(struct j9_sample *sample, struct j9_registers registers)
{
    struct walk walk = start_walk(sample, registers, DOUBTS);
    return finish(&walk);
}

/* Where other frames have their caller's method, one that compiled code called has a helper. */
bool j9_walk_returning(struct j9_sample *sample, struct j9_registers registers)
{
    const struct openj9 *vm = sample->locations->vm;
    const struct j9_location *location =
        j9_interpreted_location(sample->locations, registers.literals, registers.pc);
    struct walk walk = start_walk(sample, registers, DOUBTS);
    taddr base = location ? base_of(registers, location) : 0;
    uint64_t helper;
    if (stack_word(&sample->java, base + SLOT - vm->layout.j2i.size + vm->layout.j2i.exit_helper,
                   &helper) &&
        j9_within(vm->jit_library, helper))
        walk.j2i = base;
    return finish(&walk);
}

/*
 * The address under `sp` is no proof, since earlier returns leave theirs all over the free stack.
 * A return also ends every frame that was made during the call. So the other registers are those
 * with which the interpreter called, or of a frame that now lies under `sp`.
 */
bool j9_has_returned(const struct j9_sample *sample, struct j9_registers registers)
{
    const struct j9_registers *i2j = &sample->entry.i2j;
    struct stack_copy java = sample->java;
    uint64_t word;
    if (!stack_word(&java, registers.sp - SLOT, &word) ||
        !j9_returns_to_interpreter(sample, &sample->entry, word, registers.sp) ||
        (sample->j2i && sample->j2i < i2j->sp))
        return false;
    return registers.arguments < registers.sp ||
           (registers.arguments == i2j->arguments && registers.literals == i2j->literals &&
            registers.pc == i2j->pc);
}

/* The registers keep their values when such a frame is popped, but then no longer agree. */
bool j9_has_transition(struct j9_sample *sample, struct j9_registers registers)
{
    uint64_t flags = 0;
    taddr base = special_base(registers);
    return (registers.pc == KIND_RESOLVE || registers.pc == KIND_COMPILED_JNI) &&
           base == registers.arguments && stack_word(&sample->java, base - 3UL * SLOT, &flags) &&
           flags & (registers.pc == KIND_RESOLVE ? FROM_RESOLVE : FROM_JNI_CALL);
}
