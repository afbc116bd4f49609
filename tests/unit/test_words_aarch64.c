// SPDX-License-Identifier: MIT
/* What jitctl says that an A64 instruction does, against what an emulator does with it. */
#include "unit.h"

#include <unicorn/unicorn.h>

#include "isa/aarch64/word.h"

enum {
    WORDS = 120000,
    DATA_SIZE = 4 << 20, /* on either side of the code */
    CODE = DATA_SIZE,
    CODE_SIZE = 1 << 19,
    FLAGS = GPR_COUNT,
};

struct state {
    uint64_t values[GPR_COUNT + 1];
    uint64_t pc;
    uint64_t address, size; /* of the first access */
    uint64_t stored;        /* a hash of the stores, or 0 */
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

static regset set_of(unsigned number)
{
    return number == FLAGS ? ALL_FLAGS : regset_of(number);
}

static void on_access(uc_engine *cpu, uc_mem_type type, uint64_t address, int size, int64_t value,
                      void *context)
{
    (void)cpu;
    struct state *state = ((struct bench *)context)->running;
    if (!state->size) {
        state->address = address;
        state->size = (uint64_t)size;
    }
    if (type == UC_MEM_WRITE)
        state->stored = (state->stored * 31 + address * 7 + (uint64_t)value) | 1UL << 63;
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

static void randomise(struct bench *bench, struct state *state, regset kept)
{
    for (unsigned i = 0; i <= FLAGS; i++) {
        uint64_t bits = g_rand_int(bench->random);
        if (!(kept & set_of(i)))
            state->values[i] = i == FLAGS ? bits & 0xf0000000 : 0x10000 + (bits & 0xfff0);
    }
}

#define expect(condition) ((condition) ? (void)0 : fail_msg("%08x: %s", word, #condition))

static void check_registers(uint32_t word, const struct instruction *said,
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

static void check_control(uint32_t word, const struct instruction *said, taddr from, taddr to)
{
    bool falls = said->control == CONTROL_NEXT || said->control == CONTROL_BRANCH;
    bool jumps = said->control == CONTROL_JUMP || said->control == CONTROL_BRANCH ||
                 said->control == CONTROL_CALL;
    if (falls || (jumps && said->has_immediate))
        expect((falls && to == from + WORD_SIZE) || (jumps && to == (taddr)said->immediate));
}

static uint64_t value_in(const struct state *state, uint8_t gpr)
{
    return gpr == GPR_NONE ? 0 : state->values[gpr];
}

static void check_operation(uint32_t word, const struct instruction *said,
                            const struct state *start, const struct state *end)
{
    uint64_t address = value_in(start, said->base) + value_in(start, said->index) * said->scale +
                       (uint64_t)said->displacement;
    expect(said->stores == (end->stored != 0));
    if (said->loads || said->stores) {
        expect(end->address == address && end->size == said->width);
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

static bool check_word(struct bench *bench, uint32_t word, taddr pc, const struct instruction *said)
{
    struct state start = {.pc = pc};
    randomise(bench, &start, 0);
    struct state end = start, other = start;
    randomise(bench, &other, said->reads);
    if (!run(bench, &end) || !run(bench, &other))
        return false;
    check_registers(word, said, &start, &end, &other);
    check_control(word, said, pc, end.pc);
    if (said->operation != OP_OTHER)
        check_operation(word, said, &start, &end);
    if (is_adr(word) || is_adrp(word))
        expect(value_in(&end, said->destination) == (taddr)said->immediate || (word & 31) == 31);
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
    return (address + 1) * 0x9e3779b97f4a7c15 >> 32;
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
