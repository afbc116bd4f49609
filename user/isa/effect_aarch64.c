// SPDX-License-Identifier: MIT
/*
 * Follows the few A64 instructions that build and drop frames. Of any other it need only know which
 * registers it may write. The encodings are those of the Arm Architecture Reference Manual, C4.1.
 */
#include "isa/effect.h"

#include <glib.h>

enum {
    INSTRUCTION = 4,
    WORD = 8,
    ZERO = 31, /* the zero register, wherever that number is not the stack pointer */
};

static unsigned field(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((1U << width) - 1);
}

static int32_t signed_field(uint32_t word, unsigned low, unsigned width)
{
    uint32_t sign = 1U << (width - 1);
    return (int32_t)(field(word, low, width) ^ sign) - (int32_t)sign;
}

#define IS(word, mask, value) (((word) & (mask)) == (value))
#define RD(word) field(word, 0, 5)
#define RN(word) field(word, 5, 5)
#define RT2(word) field(word, 10, 5)
#define RM(word) field(word, 16, 5)

static void add(struct effect *effect, enum move_kind kind, unsigned value, unsigned base,
                int32_t offset)
{
    effect->moves[effect->count++] = (struct move){kind, value, base, offset};
    effect->restores_fp |= kind == MOVE_LOAD && value == REGISTER_FP;
    effect->uses_sp |= value == REGISTER_SP || base == REGISTER_SP;
}

static void forget(struct effect *effect, unsigned number)
{
    add(effect, MOVE_FORGET, number, number, 0);
}

static void forget_unless_zero(struct effect *effect, unsigned number)
{
    if (number != ZERO)
        forget(effect, number);
}

/* The constant of a 64-bit logical instruction, if that is one run of ones; else 0. */
static int64_t logical_constant(uint32_t word)
{
    unsigned ones = field(word, 10, 6) + 1, rotation = field(word, 16, 6);
    if (!IS(word, 0x80400000, 0x80400000) || ones == 64)
        return 0;
    uint64_t run = (UINT64_C(1) << ones) - 1;
    return (int64_t)(run >> rotation | run << (-rotation & 63));
}

static void add_logical_immediate(struct effect *effect, uint32_t word)
{
    enum {
        AND,
        OR,
        AND_SETTING_FLAGS = 3
    };
    unsigned operation = field(word, 29, 2);
    int64_t constant = logical_constant(word);
    bool is_small = constant && constant == (int32_t)constant;
    if (operation == AND_SETTING_FLAGS)
        forget_unless_zero(effect, RD(word));
    else if (is_small && operation == AND && RN(word) != ZERO)
        add(effect, MOVE_MASK, RD(word), RN(word), (int32_t)constant);
    else if (is_small && operation == OR && RN(word) == ZERO)
        add(effect, MOVE_SET, RD(word), RD(word), (int32_t)constant);
    else
        forget(effect, RD(word));
}

static void add_with_immediate(struct effect *effect, uint32_t word)
{
    if (IS(word, 0xbf800000, 0x91000000)) { /* add, sub */
        int32_t amount = (int32_t)(field(word, 10, 12) << 12 * field(word, 22, 1));
        add(effect, MOVE_COPY, RD(word), RN(word), field(word, 30, 1) ? -amount : amount);
    } else if (IS(word, 0x1f800000, 0x12000000)) {
        add_logical_immediate(effect, word);
    } else if (RD(word) == ZERO) {
        effect->is_padding = IS(word, 0x7f800000, 0x72800000); /* movk, as after a Java call */
    } else if (IS(word, 0x7fe00000, 0x52800000)) {             /* movz */
        add(effect, MOVE_SET, RD(word), RD(word), (int32_t)field(word, 5, 16));
    } else {
        forget(effect, RD(word));
    }
}

static void add_with_registers(struct effect *effect, uint32_t word)
{
    if (IS(word, 0xffe0ffe0, 0xaa0003e0) && RD(word) != ZERO && RM(word) != ZERO) { /* mov */
        add(effect, MOVE_COPY, RD(word), RM(word), 0);
    } else if (IS(word, 0xbfe0ffff, 0x8b2063ff) && RM(word) != ZERO) { /* add, sub sp, sp, xM */
        add(effect, field(word, 30, 1) ? MOVE_SUBTRACT : MOVE_ADD, REGISTER_SP, RM(word), 0);
    } else if (IS(word, 0x3fe00000, 0x0b200000)) { /* add, sub (extended): may write sp */
        forget(effect, RD(word));
    } else if (!IS(word, 0x1fe00000, 0x1a400000)) { /* all but ccmp have a destination */
        forget_unless_zero(effect, RD(word));
    }
}

/* A load or store of one or two registers, with a constant offset. */
struct transfer {
    unsigned count;
    int32_t offset;
    bool loads, is_vector, is_whole;
    bool writes_base, afterwards;
};

static struct transfer pair_transfer(uint32_t word)
{
    unsigned size = field(word, 30, 2), mode = field(word, 23, 2);
    bool is_vector = field(word, 26, 1);
    return (struct transfer){
        .count = 2,
        .offset = signed_field(word, 15, 7) * (4 << (is_vector ? size : size / 2)),
        .loads = field(word, 22, 1),
        .is_vector = is_vector,
        .is_whole = size == 2,
        .writes_base = mode & 1,
        .afterwards = mode == 1,
    };
}

static struct transfer single_transfer(uint32_t word)
{
    unsigned size = field(word, 30, 2), operation = field(word, 22, 2), mode = field(word, 10, 2);
    bool is_scaled = field(word, 24, 1);
    return (struct transfer){
        .count = size == 3 && operation == 2 ? 0 : 1, /* a prefetch has no register */
        .offset = is_scaled ? (int32_t)(field(word, 10, 12) << size) : signed_field(word, 12, 9),
        .loads = operation != 0,
        .is_vector = field(word, 26, 1),
        .is_whole = size == 3,
        .writes_base = !is_scaled && mode & 1,
        .afterwards = !is_scaled && mode == 1,
    };
}

static void add_transfer(struct effect *effect, uint32_t word, struct transfer transfer)
{
    unsigned base = RN(word), numbers[] = {RD(word), RT2(word)};
    bool is_followed = transfer.is_whole && (base == REGISTER_SP || base == REGISTER_FP);
    int32_t start = transfer.afterwards ? 0 : transfer.offset;
    for (unsigned turn = 0; turn < transfer.count && !transfer.is_vector; turn++) {
        /* A load into the base comes last. */
        unsigned i = transfer.count == 2 && numbers[0] == base ? 1 - turn : turn;
        if (numbers[i] == ZERO)
            continue;
        if (is_followed)
            add(effect, transfer.loads ? MOVE_LOAD : MOVE_STORE, numbers[i], base,
                start + (int32_t)i * WORD);
        else if (transfer.loads)
            forget(effect, numbers[i]);
    }
    if (transfer.writes_base)
        add(effect, MOVE_COPY, base, base, transfer.offset);
}

/* ld1 to ld4 and st1 to st4, which move their base afterwards. */
static void add_structures(struct effect *effect, uint32_t word)
{
    static const uint8_t registers_by_opcode[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    unsigned base = RN(word), registers = registers_by_opcode[field(word, 12, 4)];
    if (RM(word) != ZERO)
        add(effect, MOVE_ADD, base, RM(word), 0);
    else if (!field(word, 24, 1))
        add(effect, MOVE_COPY, base, base, (int32_t)(registers * WORD << field(word, 30, 1)));
    else
        forget(effect, base);
}

static void add_exclusive(struct effect *effect, uint32_t word)
{
    forget_unless_zero(effect, RM(word)); /* a store's status, or what cas found */
    if (field(word, 22, 1)) {
        forget_unless_zero(effect, RD(word));
        forget_unless_zero(effect, RT2(word));
    }
}

static void add_with_memory(struct effect *effect, uint32_t word)
{
    bool is_literal = IS(word, 0x3b000000, 0x18000000), is_vector = field(word, 26, 1);
    bool stores_by_index = IS(word, 0x3be00c00, 0x38200800);
    effect->uses_sp = !is_literal && RN(word) == REGISTER_SP;
    if (IS(word, 0x3a000000, 0x28000000))
        add_transfer(effect, word, pair_transfer(word));
    else if (IS(word, 0x3b000000, 0x39000000) || IS(word, 0x3b200000, 0x38000000))
        add_transfer(effect, word, single_transfer(word));
    else if (IS(word, 0xbe800000, 0x0c800000))
        add_structures(effect, word);
    else if (IS(word, 0x3f000000, 0x08000000))
        add_exclusive(effect, word);
    else if (!is_vector && !stores_by_index)
        forget_unless_zero(effect, RD(word));
}

/* Moves and conversions into a general register. */
static void add_with_vectors(struct effect *effect, uint32_t word)
{
    bool converts = IS(word, 0x5f20fc00, 0x1e200000) && (field(word, 16, 3) & 6) != 2 &&
                    field(word, 16, 3) != 7;
    if (converts || IS(word, 0xbfe0ec00, 0x0e002c00)) /* or smov, umov */
        forget_unless_zero(effect, RD(word));
}

static void add_call(struct effect *effect)
{
    effect->control = CONTROL_CALL;
    for (unsigned number = 0; number < REGISTER_SP; number++)
        if (!(CALLEE_SAVED >> number & 1))
            forget(effect, number);
}

/*
 * One jump of other ISAs takes several instructions here, so those before it tell which it is: to a
 * constant that is out of a branch's reach, into a table that follows, or through memory.
 */
static void add_indirect_jump(struct effect *effect, unsigned number, const uint32_t before[2])
{
    uint32_t last = before[1];
    bool sets_it = RD(last) == number, adjusts_it = sets_it && RN(last) == number;
    bool is_literal = IS(last, 0xff000000, 0x58000000), is_movk = IS(last, 0xff800000, 0xf2800000);
    bool is_in_page = IS(last, 0xffc00000, 0x91000000) && IS(before[0], 0x9f000000, 0x90000000);
    if ((sets_it && (is_literal || is_movk)) || (adjusts_it && is_in_page)) {
        effect->control = CONTROL_JUMP;
    } else if (adjusts_it && IS(last, 0xbf000000, 0x8b000000)) { /* add, sub a register */
        effect->control = CONTROL_NEXT;
    } else {
        effect->control = CONTROL_UNKNOWN;
        effect->sets_pc = !(sets_it && IS(last, 0xfec00000, 0xf8400000)); /* ldr */
        if (effect->sets_pc)
            add(effect, MOVE_COPY, REGISTER_PC, number, 0);
    }
}

static void add_direct(struct effect *effect, enum control control, int32_t distance)
{
    effect->control = control;
    effect->target = effect->next + (uint64_t)((int64_t)(distance - 1) * INSTRUCTION);
}

static void add_with_control(struct effect *effect, uint32_t word, struct memory *memory)
{
    bool authenticates = IS(word, 0xfffffbff, 0xd65f0bff);                      /* retaa, retab */
    if (IS(word, 0xfc000000, 0x94000000) || IS(word, 0xfeff0000, 0xd63f0000)) { /* bl, blr */
        add_call(effect);
    } else if (IS(word, 0xfc000000, 0x14000000)) {
        add_direct(effect, CONTROL_JUMP, signed_field(word, 0, 26));
    } else if (IS(word, 0xff00000e, 0x5400000e)) { /* b.al */
        add_direct(effect, CONTROL_JUMP, signed_field(word, 5, 19));
    } else if (IS(word, 0xff000000, 0x54000000) || IS(word, 0x7e000000, 0x34000000)) {
        add_direct(effect, CONTROL_BRANCH, signed_field(word, 5, 19)); /* b.cond, cbz, cbnz */
    } else if (IS(word, 0x7e000000, 0x36000000)) {
        add_direct(effect, CONTROL_BRANCH, signed_field(word, 5, 14)); /* tbz, tbnz */
    } else if (IS(word, 0xfffffc1f, 0xd65f0000) || authenticates) {
        effect->control = CONTROL_RETURN;
        effect->sets_pc = true;
        add(effect, MOVE_COPY, REGISTER_PC, authenticates ? REGISTER_LINK : RN(word), 0);
    } else if (IS(word, 0xfeff0000, 0xd61f0000)) { /* br */
        uint32_t before[2];
        if (!memory_read(memory, effect->next - INSTRUCTION - sizeof before, before, sizeof before))
            before[0] = before[1] = 0;
        add_indirect_jump(effect, RN(word), before);
    } else if (IS(word, 0xffe0001f, 0xd4000001)) { /* svc */
        forget(effect, 0);
    } else if (IS(word, 0xff000000, 0xd4000000)) { /* brk, hlt, dcps */
        effect->control = CONTROL_TRAP;
    } else if (IS(word, 0xffe00000, 0xd5200000)) { /* mrs */
        forget_unless_zero(effect, RD(word));
    } else {
        /* The hints that sign the link register change no more than without_signature undoes. */
        effect->is_padding = IS(word, 0xfffff01f, 0xd503201f);
    }
}

bool effect_at(struct memory *memory, taddr pc, taddr end, struct effect *effect)
{
    uint32_t word;
    if (pc % INSTRUCTION || end - pc < INSTRUCTION || !memory_read(memory, pc, &word, sizeof word))
        return false;
    *effect = (struct effect){.control = CONTROL_NEXT, .next = pc + INSTRUCTION};
    if (IS(word, 0x1c000000, 0x10000000))
        add_with_immediate(effect, word);
    else if (IS(word, 0x1c000000, 0x14000000))
        add_with_control(effect, word, memory);
    else if (IS(word, 0x0a000000, 0x08000000))
        add_with_memory(effect, word);
    else if (IS(word, 0x0e000000, 0x0a000000))
        add_with_registers(effect, word);
    else if (IS(word, 0x0e000000, 0x0e000000))
        add_with_vectors(effect, word);
    else if (IS(word, 0xffa0f800, 0x04205000)) /* addvl, addpl: by the length of an SVE vector */
        forget(effect, RD(word));
    else if (!IS(word, 0x1e000000, 0x04000000)) /* udf, and what is not allocated */
        effect->control = CONTROL_TRAP;
    return true;
}

static bool raises_sp(const struct effect *effect)
{
    const struct move *last = effect->count ? &effect->moves[effect->count - 1] : NULL;
    return last && last->kind == MOVE_COPY && last->value == REGISTER_SP && last->offset > 0;
}

bool outline_at(struct memory *memory, taddr pc, taddr end, struct outline *outline)
{
    struct effect effect, before;
    if (!effect_at(memory, pc, end, &effect))
        return false;
    bool pops = raises_sp(&effect) && !effect.restores_fp &&
                !(effect_at(memory, pc - INSTRUCTION, end, &before) && before.restores_fp);
    *outline =
        (struct outline){effect.control, effect.next, effect.target, effect.is_padding, pops};
    return true;
}

bool replay_return(struct replay *replay)
{
    cursor_pc(&replay->cursor) = without_signature(replay->cursor.registers[REGISTER_LINK]);
    replay->cursor.known &= ~REGISTER_BIT(REGISTER_PC);
    if (cursor_knows(&replay->cursor, REGISTER_LINK))
        replay->cursor.known |= REGISTER_BIT(REGISTER_PC);
    return cursor_knows(&replay->cursor, REGISTER_PC);
}
