// SPDX-License-Identifier: MIT
#include "emulated.h"

#include "unit.h"

static regset set_of(unsigned number)
{
    return number == FLAGS ? ALL_FLAGS : regset_of(number);
}

static void randomise(struct state *state, regset kept, GRand *random, uint64_t data,
                      uint64_t flag_bits)
{
    for (unsigned i = 0; i <= FLAGS; i++) {
        uint64_t bits = g_rand_int(random);
        if (!(kept & set_of(i)))
            state->values[i] = i == FLAGS ? bits & flag_bits : data + (bits & 0xfff0);
    }
}

void trial_prepare(struct trial *trial, GRand *random, uint64_t data, uint64_t flag_bits)
{
    randomise(&trial->start, 0, random, data, flag_bits);
    trial->end = trial->other_end = trial->start;
    randomise(&trial->other_end, trial->said->reads, random, data, flag_bits);
}

static void check_registers(const struct trial *trial)
{
    const struct instruction *said = trial->said;
    const struct state *end = &trial->end, *other_end = &trial->other_end;
    for (unsigned i = 0; i <= FLAGS; i++) {
        expect(trial, said->writes & set_of(i) || end->values[i] == trial->start.values[i]);
        if ((said->kills | said->reads) & set_of(i))
            expect(trial, end->values[i] == other_end->values[i]);
    }
    expect(trial, end->pc == other_end->pc && end->stored == other_end->stored);
    expect(trial, end->address == other_end->address);
}

static void check_control(const struct trial *trial)
{
    const struct instruction *said = trial->said;
    taddr next = trial->start.pc + said->length, to = trial->end.pc;
    bool falls = said->control == CONTROL_NEXT || said->control == CONTROL_BRANCH;
    bool jumps = said->control == CONTROL_JUMP || said->control == CONTROL_BRANCH ||
                 said->control == CONTROL_CALL;
    if (falls || (jumps && said->has_immediate))
        expect(trial, (falls && to == next) || (jumps && to == (taddr)said->immediate));
}

static uint64_t value_before(const struct trial *trial, uint8_t gpr)
{
    return gpr == GPR_NONE ? 0 : trial->start.values[gpr];
}

static uint64_t address_of(const struct trial *trial)
{
    const struct instruction *said = trial->said;
    return value_before(trial, said->base) + value_before(trial, said->index) * said->scale +
           (uint64_t)said->displacement;
}

static void check_operation(const struct trial *trial)
{
    const struct instruction *said = trial->said;
    expect(trial, said->stores == (trial->end.stored != 0));
    if (said->loads || said->stores)
        return;
    expect(trial, trial->end.size == 0);
    if (said->destination == GPR_NONE)
        return;
    uint64_t result = trial->end.values[said->destination];
    uint64_t source = value_before(trial, said->source);
    uint64_t constant = said->width == 4 ? (uint32_t)said->immediate : (uint64_t)said->immediate;
    if (said->operation == OP_ADDRESS)
        expect(trial, result == address_of(trial));
    if (said->operation == OP_MOVE)
        expect(trial, result == (said->has_immediate ? constant : source));
    if (said->operation == OP_SELECT)
        expect(trial, result == source || result == value_before(trial, said->alternative));
}

void trial_check(const struct trial *trial)
{
    check_registers(trial);
    check_control(trial);
    if (trial->said->operation != OP_OTHER)
        check_operation(trial);
}

bool trial_accesses(const struct trial *trial, uint64_t *address)
{
    *address = address_of(trial);
    return trial->said->operation != OP_OTHER && (trial->said->loads || trial->said->stores);
}

void state_note_access(struct state *state, uint64_t address, uint64_t size)
{
    if (!state->size) {
        state->address = address;
        state->size = size;
    }
}

void state_note_store(struct state *state, uint64_t address, uint64_t value)
{
    state->stored = (state->stored * 31 + address * 7 + value) | 1UL << 63;
}

uint64_t data_at(uint64_t address)
{
    return (address + 1) * 0x9e3779b97f4a7c15 >> 32;
}
