// SPDX-License-Identifier: MIT
/*
 * A body has data among its code, so it cannot be decoded from its start. But the VM's own helpers
 * rewrite these sequences, which fixes their bytes:
 *
 *     movabs r, class; cmp r, receiver's; jne next; call method; jmp end      each slot
 *     call [receiver's + entry]                                               a virtual call's rest
 *     stub: ...; jmp [table]; test of the last interface; jne look-up; call stub    an interface's
 */
#include "isa/dispatch.h"

#include "isa/x86_64/instruction.h"

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    SHORT_JNE = 0x75,
    CALL_SIZE = 5,
    LOAD_SIZE = 10, /* of a 64-bit constant */
    COMPARE_SIZE = 3,
    SLOT_HEAD = LOAD_SIZE + COMPARE_SIZE,
    LONG_BRANCH_SIZE = 6,
    MAX_INSTRUCTION = 15,

    CACHE_SLOTS = 2, /* that the VM fills, at the end of an interface call's */
    MAX_PADDING = 8, /* instructions */
    LONGEST_DISPATCH = 512,
    LONGEST_BRIEF = 48, /* instructions */
};

/* An instruction with its bytes. */
struct decoded {
    struct instruction is;
    uint8_t bytes[MAX_INSTRUCTION];
    taddr next;
};

static bool decode(struct memory *memory, taddr pc, struct decoded *out)
{
    if (!memory_read(memory, pc, out->bytes, sizeof out->bytes) ||
        !instruction_decode(out->bytes, sizeof out->bytes, pc, &out->is))
        return false;
    out->next = pc + out->is.length;
    return true;
}

static bool decode_past_padding(struct memory *memory, taddr pc, struct decoded *out)
{
    for (unsigned i = 0; i < MAX_PADDING && decode(memory, pc, out); i++, pc = out->next)
        if (!is_no_op(&out->is))
            return true;
    return false;
}

static taddr start_of(const struct decoded *code)
{
    return code->next - code->is.length;
}

static const uint8_t *opcode_of(const struct decoded *code)
{
    return code->bytes + ((code->bytes[0] & 0xf0) == 0x40);
}

static bool is_jne(const struct decoded *code)
{
    return code->bytes[0] == SHORT_JNE || (code->bytes[0] == 0x0f && code->bytes[1] == 0x85);
}

/* The compiled entries lie under the class, and their displacement is always wide. */
static bool is_table_call(const struct decoded *code)
{
    const uint8_t *opcode = opcode_of(code);
    return opcode[0] == 0xff && (opcode[1] & 0xf8) == 0x90 &&
           code->bytes[code->is.length - 1] == 0xff;
}

static bool compares_registers(const uint8_t bytes[COMPARE_SIZE])
{
    return (bytes[0] & 0xfa) == 0x48 && (bytes[1] & 0xfd) == 0x39 && bytes[2] >= 0xc0;
}

/* The bytes before a slot's branch, or 0 if none starts here. Until it has a class, a call of the
 * VM covers half of its load. The receiver's class may be fetched between the first slot's load and
 * its comparison, and that slot then counts from the latter. */
static unsigned slot_head(const uint8_t bytes[SLOT_HEAD])
{
    const uint8_t *rest = bytes + CALL_SIZE;
    bool loads = (bytes[0] & 0xfe) == 0x48 && (bytes[1] & 0xf8) == 0xb8;
    bool is_empty = bytes[0] == CALL && (memcmp(rest, "\0\0\0\0\0", 5) == 0 ||
                                         memcmp(rest, "\xff\xff\xff\xff\xff", 5) == 0);
    if ((loads || is_empty) && compares_registers(bytes + LOAD_SIZE))
        return SLOT_HEAD;
    return compares_registers(bytes) && bytes[COMPARE_SIZE] == SHORT_JNE ? COMPARE_SIZE : 0;
}

struct slot {
    taddr call, target;
    taddr next, end; /* the next slot, or 0; and where its call goes on */
};

static bool read_slot(struct memory *memory, taddr at, struct slot *slot)
{
    uint8_t bytes[SLOT_HEAD];
    struct decoded branch, call, jump, next;
    if (!memory_read(memory, at, bytes, sizeof bytes) || !slot_head(bytes) ||
        !decode_past_padding(memory, at + slot_head(bytes), &branch) || !is_jne(&branch) ||
        !decode_past_padding(memory, branch.next, &call) || call.bytes[0] != CALL)
        return false;
    *slot = (struct slot){start_of(&call), (taddr)call.is.immediate, .end = call.next};
    taddr missed = (taddr)branch.is.immediate;
    if (decode(memory, call.next, &jump) && jump.is.control == CONTROL_JUMP &&
        missed < (taddr)jump.is.immediate && (taddr)jump.is.immediate - at < LONGEST_DISPATCH &&
        decode_past_padding(memory, missed, &next)) {
        slot->end = (taddr)jump.is.immediate;
        slot->next = start_of(&next);
    }
    return true;
}

static bool read_dispatch(struct memory *memory, taddr start, struct dispatch *dispatch)
{
    struct slot slot;
    struct decoded rest;
    unsigned count = 0;
    taddr at = start;
    *dispatch = (struct dispatch){.start = start, .first_call = start};
    for (; at && count < MAX_SLOTS && read_slot(memory, at, &slot); at = slot.next) {
        dispatch->first_call = count ? dispatch->first_call : slot.call;
        dispatch->end = slot.end;
        dispatch->targets[count++] = slot.target;
    }
    if (at && decode(memory, at, &rest) && is_table_call(&rest)) {
        dispatch->end = rest.next;
        dispatch->profiled = count;
        return true;
    }
    /* One slot alone may be any test before a call. */
    dispatch->profiled = count - CACHE_SLOTS;
    return count >= CACHE_SLOTS;
}

static bool dispatch_at(struct memory *memory, struct code_span body, taddr pc,
                        struct dispatch *dispatch)
{
    uint8_t bytes[LONGEST_DISPATCH + SLOT_HEAD];
    if (pc - body.start >= body.size)
        return false;
    size_t before = MIN(pc - body.start, LONGEST_DISPATCH);
    if (!memory_read(memory, pc - before, bytes, before + SLOT_HEAD))
        return false;
    for (size_t i = 0; i <= before; i++)
        if (slot_head(bytes + i) && read_dispatch(memory, pc - before + i, dispatch) &&
            pc < dispatch->end)
            return true;
    return read_dispatch(memory, pc, dispatch);
}

/* The branch to the look-up is long, and only the call that it skips may follow it. */
static taddr lookup_end(struct memory *memory, struct code_span body, taddr pc)
{
    struct decoded jump, branch;
    if (memory_u8(memory, pc - CALL_SIZE) != CALL || memory_u8(memory, pc) != JUMP ||
        !decode(memory, pc, &jump))
        return 0;
    taddr end = (taddr)jump.is.immediate;
    return end - body.start < body.size &&
                   decode(memory, end - CALL_SIZE - LONG_BRANCH_SIZE, &branch) && is_jne(&branch) &&
                   (taddr)branch.is.immediate == pc - CALL_SIZE
               ? end
               : 0;
}

static bool is_brief(struct memory *memory, struct code_span body, taddr pc)
{
    struct decoded code;
    taddr at = body.start;
    for (unsigned i = 0; i < LONGEST_BRIEF && decode(memory, at, &code); i++, at = code.next) {
        if (code.is.control == CONTROL_RETURN)
            return pc <= at;
        bool goes_on = code.is.control == CONTROL_BRANCH || code.is.control == CONTROL_JUMP;
        if (goes_on ? (taddr)code.is.immediate <= at : code.is.control != CONTROL_NEXT)
            return false;
    }
    return false;
}

const struct dispatch_ops *const isa_dispatch_ops = &(const struct dispatch_ops){
    .dispatch_at = dispatch_at,
    .lookup_end = lookup_end,
    .is_brief = is_brief,
};
