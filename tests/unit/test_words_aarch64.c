// SPDX-License-Identifier: MIT
/* What jitctl says that an A64 instruction does, against what an emulator does with it. */
#include "unit.h"

#include <unicorn/unicorn.h>

#include "isa/aarch64/word.h"

#include "emulated.h"

enum {
    WORDS = 120000,
    DATA_SIZE = 4 << 20, /* on either side of the code */
    CODE = DATA_SIZE,
    CODE_SIZE = 1 << 19,
};

struct bench {
    uc_engine *cpu;
    GRand *random;
    struct state *running;
};

static int register_id(unsigned number)
{
    static const int last[] = {UC_ARM64_REG_X29, UC_ARM64_REG_X30, UC_ARM64_REG_SP,
                               UC_ARM64_REG_NZCV};
    return number < 29 ? UC_ARM64_REG_X0 + (int)number : last[number - 29];
}

static void on_access(uc_engine *cpu, uc_mem_type type, uint64_t address, int size, int64_t value,
                      void *context)
{
    (void)cpu;
    struct state *state = ((struct bench *)context)->running;
    state_note_access(state, address, (uint64_t)size);
    if (type == UC_MEM_WRITE)
        state_note_store(state, address, (uint64_t)value);
}

/* False if the instruction faults or is undefined. */
static bool run(struct bench *bench, struct state *state)
{
    for (unsigned i = 0; i <= FLAGS; i++)
        uc_reg_write(bench->cpu, register_id(i), &state->values[i]);
    bench->running = state;
    uc_err error = uc_emu_start(bench->cpu, state->pc, 0, 0, 1);
    for (unsigned i = 0; i <= FLAGS; i++)
        uc_reg_read(bench->cpu, register_id(i), &state->values[i]);
    uc_reg_read(bench->cpu, UC_ARM64_REG_PC, &state->pc);
    return error == UC_ERR_OK || error == UC_ERR_FETCH_UNMAPPED;
}

static bool check_word(struct bench *bench, uint32_t word, taddr pc, const struct instruction *said)
{
    struct trial trial = {word, said, .start.pc = pc};
    trial_prepare(&trial, bench->random, 0x10000, 0xf0000000);
    if (!run(bench, &trial.end) || !run(bench, &trial.other_end))
        return false;
    trial_check(&trial);
    uint64_t address;
    if (trial_accesses(&trial, &address))
        expect(&trial, trial.end.address == address && trial.end.size == said->width);
    if ((is_adr(word) || is_adrp(word)) && (word & 31) != 31)
        expect(&trial, said->destination != GPR_NONE &&
                           trial.end.values[said->destination] == (taddr)said->immediate);
    return true;
}

/* Aliases such as cmp and mov have a field that is all ones or all zeros. */
static uint32_t random_word(GRand *random)
{
    static const uint32_t fields[] = {0x1f, 0x3e0, 0xfc00, 0x1f0000, 0xc00000};
    uint32_t word = g_rand_int(random);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        int dice = g_rand_int_range(random, 0, 6);
        word = dice == 0 ? word | fields[i] : dice == 1 ? word & ~fields[i] : word;
    }
    if ((word & 0x3b000000) == 0x18000000) /* a literal, which must be far enough to be data */
        word = (word & ~(1U << 22)) | (~word >> 1 & 1U << 22);
    /* Vectors would crowd out the rest. System instructions, and some unallocated vector ones,
     * upset the emulator. */
    bool is_vector = word & 1 << 26 && (word & 0x1c000000) != 0x14000000;
    bool is_unknown = word_decode(word, 0).reads == (ALL_GPRS | ALL_FLAGS);
    bool is_dull =
        (word & 0x18000000) == 0 || (is_vector && (is_unknown || g_rand_boolean(random)));
    return is_dull || word >> 24 == 0xd5 || word >> 24 == 0xd4 ? random_word(random) : word;
}

static uint64_t read_data(uc_engine *cpu, uint64_t address, unsigned size, void *context)
{
    (void)cpu, (void)size, (void)context;
    return data_at(address);
}

static void ignore_write(uc_engine *cpu, uint64_t address, unsigned size, uint64_t value,
                         void *context)
{
    (void)cpu, (void)address, (void)size, (void)value, (void)context;
}

/* The data is a device, since on an Arm host the emulator calls no hook for most reads of RAM. */
static void open_bench(struct bench *bench, const uint32_t *words)
{
    uc_hook hook;
    uint64_t vectors_on = 3 << 20;
    assert_int_equal(uc_open(UC_ARCH_ARM64, UC_MODE_ARM, &bench->cpu), UC_ERR_OK);
    uc_ctl_set_cpu_model(bench->cpu, UC_CPU_ARM64_MAX);
    uc_reg_write(bench->cpu, UC_ARM64_REG_CPACR_EL1, &vectors_on);
    uc_mmio_map(bench->cpu, 0, DATA_SIZE, read_data, NULL, ignore_write, NULL);
    uc_mmio_map(bench->cpu, CODE + CODE_SIZE, DATA_SIZE, read_data, NULL, ignore_write, NULL);
    uc_mem_map(bench->cpu, CODE, CODE_SIZE, UC_PROT_READ | UC_PROT_EXEC);
    uc_mem_write(bench->cpu, CODE, words, WORDS * sizeof *words);
    uc_hook_add(bench->cpu, &hook, UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE, on_access, bench, 1, 0);
}

static void random_instructions_do_what_is_said_of_them(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autofree uint32_t *words = g_new(uint32_t, WORDS);
    for (size_t i = 0; i < WORDS; i++)
        words[i] = random_word(random);
    struct bench bench = {.random = random};
    open_bench(&bench, words);

    unsigned checked[OP_FENCE + 1] = {0};
    for (size_t i = 0; i < WORDS; i++) {
        taddr pc = CODE + i * WORD_SIZE;
        struct instruction said = word_decode(words[i], pc);
        checked[said.operation] += check_word(&bench, words[i], pc, &said);
    }
    uc_close(bench.cpu);
    for (unsigned operation = 0; operation < OP_FENCE; operation++)
        assert_in_range(checked[operation], 20, WORDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_instructions_do_what_is_said_of_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
