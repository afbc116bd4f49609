// SPDX-License-Identifier: MIT
/* What jitctl says that a z/Architecture instruction does, against what an emulator does with it.
 */
#include "unit.h"

#include <unicorn/unicorn.h>

#include "isa/s390x/instruction.h"

#include "emulated.h"

enum {
    INSTRUCTIONS = 30000,
    SLOT = 16,
    LANDING = 8,    /* in its slot, of each branch */
    CODE = 8 << 20, /* all below it is data */
    CODE_SIZE = 1 << 19,
    GPRS = 16,
    CONDITION_SHIFT = 44, /* in the program status word */
};

static const uint64_t addresses_of_64_bits = UINT64_C(3) << 31;

struct bench {
    uc_engine *cpu;
    GRand *random;
    struct state *running;
};

static uint64_t read_data(G_GNUC_UNUSED uc_engine *cpu, uint64_t address, unsigned size,
                          void *bench)
{
    state_note_access(((struct bench *)bench)->running, address, size);
    return data_at(address);
}

static void write_data(G_GNUC_UNUSED uc_engine *cpu, uint64_t address, unsigned size,
                       uint64_t value, void *bench)
{
    struct state *state = ((struct bench *)bench)->running;
    state_note_access(state, address, size);
    state_note_store(state, address, value);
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

/* The upper halves start as zeros, so that a result of 32 bits replaces its register too. */
static bool check(struct bench *bench, uint64_t bits, taddr pc, const struct instruction *said)
{
    struct trial trial = {bits, said, .start.pc = pc};
    trial_prepare(&trial, bench->random, 0x100000, 3);
    if (!run(bench, &trial.end, said->length) || !run(bench, &trial.other_end, said->length))
        return false;
    trial_check(&trial);
    uint64_t address;
    if (trial_accesses(&trial, &address)) {
        /* The emulator splits what is wide or unaligned. */
        bool is_unaligned = address % said->width;
        expect(&trial, trial.end.address / said->width == address / said->width || is_unaligned);
        expect(&trial, trial.end.size >= MIN(said->width, 4) || is_unaligned);
        expect(&trial, trial.end.size <= said->width);
    }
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
