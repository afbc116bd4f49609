// SPDX-License-Identifier: MIT
/* Basic blocks of code that has padding, a jump table's case and a jump into an instruction. */
#include "../unit.h"

#include "isa/blocks.h"

enum {
    BASE = 0x10000
};

// clang-format off
static const uint8_t code[] = {
    0x50,                   /*  0: push rax */
    0xff, 0xc8, 0x75, 0xfc, /*  1: dec eax, jne 1 */
    0x58, 0x74, 0xf9,       /*  5: pop rax, je 1 */
    0xff, 0xe0,             /*  8: jmp rax */
    0x66, 0x90,             /* 10: padding */
    0x74, 0xf4,             /* 12: a case: je 2 */
    0x5d, 0xc3,             /* 14: pop rbp, ret */
};
// clang-format on

static bool read_code(struct memory *memory G_GNUC_UNUSED, taddr address, void *buffer, size_t size)
{
    memcpy(buffer, code + (address - BASE), size);
    return true;
}

static void blocks_are_found_and_linked_both_ways(void **state G_GNUC_UNUSED)
{
    static const uint32_t expected[] = {0, 1, 5, 8, 12, 14}, known[] = {UINT32_MAX, 0};
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(starts, known, G_N_ELEMENTS(known));
    g_autoptr(GArray) found =
        blocks_find(&(struct memory){.read = read_code}, BASE, BASE + sizeof code, starts);
    const struct block *blocks = (const void *)found->data;
    assert_int_equal(found->len, G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        assert_int_equal(blocks[i].start, expected[i]);
        assert_int_equal(blocks[i].pops, i == 2);
        assert_int_equal(blocks[i].falls_through, i != 3 && i != 5);
        assert_int_equal(blocks[i].target, i == 1 || i == 2 ? 1 : NO_BLOCK);
    }
    assert_true(blocks[1].jumper == 2 && blocks[2].co_jumper == 1);
    assert_int_equal(blocks[1].co_jumper, NO_BLOCK);
    assert_int_equal(blocks_at(found, 11), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_are_found_and_linked_both_ways)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
