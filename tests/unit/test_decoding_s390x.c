// SPDX-License-Identifier: MIT
/* What jitctl says that a z/Architecture instruction does, against what an emulator does with it.
 */
#include "unit.h"

#include <unicorn/unicorn.h>

#include "isa/s390x/instruction.h"

enum {
    INSTRUCTIONS = 30000,
    SLOT = 16,
    LANDING = 8,    /* in its slot, of each branch */
    CODE = 8 << 20, /* all below it is data */
    CODE_SIZE = 1 << 19,
    GPRS = 16,
    FLAGS = GPRS,
    CONDITION_SHIFT = 44, /* in the program status word */
};

static const uint64_t addresses_of_64_bits = UINT64_C(3) << 31;

struct state {
    uint64_t values[GPRS + 1];
    uint64_t pc;
    uint64_t address, size; /* of the first access */
    uint64_t stored;        /* a hash of the stores, or 0 */
};

struct bench {
    uc_engine *cpu;
    GRand *random;
    struct state *running;
};

static regset set_of(unsigned number)
{
    return number == FLAGS ? ALL_FLAGS : regset_of(number);
}

static void note_access(struct state *state, uint64_t address, unsigned size)
{
    if (!state->size) {
        state->address = address;
        state->size = size;
    }
}

static uint64_t read_data(G_GNUC_UNUSED uc_engine *cpu, uint64_t address, unsigned size,
                          void *bench)
{
    note_access(((struct bench *)bench)->running, address, size);
    return (address + 1) * 0x9e3779b97f4a7c15 >> 32;
}

static void write_data(G_GNUC_UNUSED uc_engine *cpu, uint64_t address, unsigned size,
                       uint64_t value, void *bench)
{
    struct state *state = ((struct bench *)bench)->running;
    note_access(state, address, size);
    state->stored = (state->stored * 31 + address * 7 + value) | 1UL << 63;
}

/* False if the instruction faults or is undefined. */
static bool run(struct bench *bench, struct state *state, unsigned length)
{
    uint64_t exits[] = {state->pc + length, state->pc + LANDING};
    uc_ctl_set_exits(bench->cpu, exits, G_N_ELEMENTS(exits));
    uint64_t status = addresses_of_64_bits | state->values[FLAGS] << CONDITION_SHIFT;
    uc_reg_write(bench->cpu, UC_S390X_REG_PSWM, &status);
    for (int i = 0; i < GPRS; i++)
        uc_reg_write(bench->cpu, UC_S390X_REG_R0 + i, &state->values[i]);
    bench->running = state;
    uc_err error = uc_emu_start(bench->cpu, state->pc, 0, 0, 0);
    for (int i = 0; i < GPRS; i++)
        uc_reg_read(bench->cpu, UC_S390X_REG_R0 + i, &state->values[i]);
    uc_reg_read(bench->cpu, UC_S390X_REG_PSWM, &status);
    uc_reg_read(bench->cpu, UC_S390X_REG_PC, &state->pc);
    state->values[FLAGS] = status >> CONDITION_SHIFT & 3;
    return error == UC_ERR_OK;
}

static void randomise(struct bench *bench, struct state *state, regset kept)
{
    for (unsigned i = 0; i <= FLAGS; i++) {
        uint64_t bits = g_rand_int(bench->random);
        if (!(kept & set_of(i)))
            state->values[i] = i == FLAGS ? bits & 3 : 0x100000 + (bits & 0xfff0);
    }
}

#define expect(condition) ((condition) ? (void)0 : fail_msg("%012lx: %s", bits, #condition))

/* The upper halves start as zeros, so that a result of 32 bits replaces its register too. */
static void check_registers(uint64_t bits, const struct instruction *said,
                            const struct state *start, const struct state *end,
                            const struct state *other_end)
{
    for (unsigned i = 0; i <= FLAGS; i++) {
        expect(said->writes & set_of(i) || end->values[i] == start->values[i]);
        if ((said->kills | said->reads) & set_of(i))
            expect(end->values[i] == other_end->values[i]);
    }
    expect(end->pc == other_end->pc && end->stored == other_end->stored);
    expect(end->address == other_end->address);
}

static void check_control(uint64_t bits, const struct instruction *said, taddr from, taddr to)
{
    bool falls = said->control == CONTROL_NEXT || said->control == CONTROL_BRANCH;
    bool jumps = said->control == CONTROL_JUMP || said->control == CONTROL_BRANCH ||
                 said->control == CONTROL_CALL;
    if (falls || (jumps && said->has_immediate))
        expect((falls && to == from + said->length) || (jumps && to == (taddr)said->immediate));
}

static uint64_t value_in(const struct state *state, uint8_t gpr)
{
    return gpr == GPR_NONE ? 0 : state->values[gpr];
}

static void check_operation(uint64_t bits, const struct instruction *said,
                            const struct state *start, const struct state *end)
{
    uint64_t address =
        value_in(start, said->base) + value_in(start, said->index) + (uint64_t)said->displacement;
    expect(said->stores == (end->stored != 0));
    if (said->loads || said->stores) {
        /* The emulator splits what is wide or unaligned. */
        expect(end->address / said->width == address / said->width || address % said->width);
        expect(end->size >= MIN(said->width, 4) || address % said->width);
        expect(end->size <= said->width);
        return;
    }
    expect(end->size == 0);
    if (said->destination == GPR_NONE)
        return;
    uint64_t result = end->values[said->destination];
    uint64_t constant = said->width == 4 ? (uint32_t)said->immediate : (uint64_t)said->immediate;
    if (said->operation == OP_ADDRESS)
        expect(result == address);
    if (said->operation == OP_MOVE)
        expect(result == (said->has_immediate ? constant : value_in(start, said->source)));
    if (said->operation == OP_SELECT)
        expect(result == value_in(start, said->source) ||
               result == value_in(start, said->alternative));
}

static bool check(struct bench *bench, uint64_t bits, taddr pc, const struct instruction *said)
{
    struct state start = {.pc = pc};
    randomise(bench, &start, 0);
    struct state end = start, other = start;
    randomise(bench, &other, said->reads);
    if (!run(bench, &end, said->length) || !run(bench, &other, said->length))
        return false;
    check_registers(bits, said, &start, &end, &other);
    check_control(bits, said, pc, end.pc);
    if (said->operation != OP_OTHER)
        check_operation(bits, said, &start, &end);
    return true;
}

/* Of the families that compiled code has. Others, such as the privileged, upset the emulator. */
static uint64_t random_instruction(GRand *random)
{
    static const uint8_t families[] = {0x07, 0x10, 0x18, 0x40, 0x48, 0x50, 0x58, 0x88, 0x90, 0xa5,
                                       0xa7, 0xb9, 0xc0, 0xc2, 0xe3, 0xe3, 0xe5, 0xeb, 0xec};
    uint8_t bytes[LONGEST_INSTRUCTION];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = g_rand_int_range(random, 0, 4) ? (uint8_t)g_rand_int(random) : 0;
    bytes[0] = families[g_rand_int_range(random, 0, G_N_ELEMENTS(families))];
    bytes[0] |= bytes[0] % 8 == 0 && bytes[0] < 0xa0 ? g_rand_int_range(random, 0, 8) : 0;
    uint64_t bits = z_bits(bytes, sizeof bytes);
    struct instruction said = z_decode(bits, 0);
    if (said.control != CONTROL_NEXT && !said.relative)
        return random_instruction(random);
    if (said.control != CONTROL_NEXT) {
        bool is_long = said.length == LONGEST_INSTRUCTION && bytes[0] != 0xec;
        memcpy(bytes + 2, is_long ? "\0\0\0\4" : "\0\4", is_long ? 4 : 2);
        bits = z_bits(bytes, sizeof bytes);
    }
    bool is_known = said.operation != OP_OTHER || said.kills || said.control == CONTROL_BRANCH;
    bool is_vague = (said.reads & ALL_GPRS) == ALL_GPRS || bytes[0] == 0xb9 || bytes[0] == 0xeb ||
                    bytes[0] == 0xe5 || bytes[0] == 0xec;
    return is_known || !is_vague ? bits : random_instruction(random);
}

static void random_instructions_do_what_is_said_of_them(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autofree uint64_t *slots = g_new0(uint64_t, 2UL * INSTRUCTIONS);
    for (size_t i = 0; i < INSTRUCTIONS; i++)
        slots[2 * i] = GUINT64_TO_BE(random_instruction(random) << 16);
    struct bench bench = {.random = random};
    assert_int_equal(uc_open(UC_ARCH_S390X, UC_MODE_BIG_ENDIAN, &bench.cpu), UC_ERR_OK);
    uc_mmio_map(bench.cpu, 0, CODE, read_data, &bench, write_data, &bench);
    uc_mem_map(bench.cpu, CODE, CODE_SIZE, UC_PROT_ALL);
    uc_ctl_exits_enable(bench.cpu);
    uc_mem_write(bench.cpu, CODE, slots, (size_t)INSTRUCTIONS * SLOT);

    unsigned checked[OP_FENCE] = {0};
    for (size_t i = 0; i < INSTRUCTIONS; i++) {
        uint64_t bits = GUINT64_FROM_BE(slots[2 * i]) >> 16;
        struct instruction said = z_decode(bits, CODE + i * SLOT);
        checked[said.operation] += check(&bench, bits, CODE + i * SLOT, &said);
    }
    uc_close(bench.cpu);
    for (unsigned operation = 0; operation < OP_FENCE; operation++)
        assert_in_range(checked[operation], 10, INSTRUCTIONS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_instructions_do_what_is_said_of_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
