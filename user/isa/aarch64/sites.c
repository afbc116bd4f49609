// SPDX-License-Identifier: MIT
/*
 * Sites on AArch64.
 *
 * x8 and x9 are the assembler's own, and no oop map names them. They do pass arguments to the VM's
 * routines and to inline caches, so a move into either just before a call is never skipped.
 */
#include "isa/aarch64/sequence.h"
#include "isa/aarch64/word.h"
#include "isa/analysis/cover.h"
#include "isa/isa.h"

enum {
    MAX_ADDRESSING = 3 /* instructions between an add and the store of its sum */
};

/*
 * Every edit is one `b`, which reaches across any body and, being aligned, lies in one page.
 * To relocate an adrp, the VM decodes the instruction after it too.
 */
static bool encode_branch(const struct code *code, const struct node *node, uint32_t target,
                          struct edit *edit)
{
    uint32_t branch = 0x14000000 | ((target - node->offset) / WORD_SIZE & 0x3ffffff);
    *edit = (struct edit){.offset = node->offset, .size = WORD_SIZE};
    memcpy(edit->original, code->bytes + node->offset, WORD_SIZE);
    memcpy(edit->edited, &branch, WORD_SIZE);
    return !is_adrp(word_at(code, (uint64_t)node->offset - WORD_SIZE)) &&
           memcmp(edit->original, edit->edited, WORD_SIZE) != 0;
}

/* Counting stores only sums. Whatever else is stored in the profile records a value. */
static bool records_value(const struct node *nodes, int32_t at)
{
    const struct instruction *store = &nodes[at].instruction;
    for (int32_t before = at - 1; before >= MAX(at - 1 - MAX_ADDRESSING, 0); before--)
        if (nodes[before].instruction.writes & regset_of(store->source))
            return store->stores && nodes[before].instruction.operation != OP_ADDRESS;
    return store->stores;
}

static const struct machine machine = {
    .decode = sequence_decode,
    .encode_skip = encode_branch,
    .constant_at = sequence_constant,
    .records_value = records_value,
    .stack = GPR_SP,
    .thread = GPR_X28,
    .heap_base = GPR_X27,
    .temporaries = 1U << GPR_X8 | 1U << GPR_X9,
};

static bool find_sites(const struct code *code, enum site_kind kinds, struct sites *sites)
{
    return cover_sites(&machine, code, kinds, sites);
}

const struct isa isa_aarch64 = {
    .constant_at = sequence_constant,
    .find_sites = find_sites,
    .needs_flush = true,
};
