// SPDX-License-Identifier: MIT
/* Basic blocks of code that has padding, a jump table's case and a jump into an instruction. */
#include "../unit.h"

#include "../own_memory.h"
#include "isa/blocks.h"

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

static GArray *find(const uint8_t *bytes, size_t size, const uint32_t *known, guint count)
{
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(starts, known, count);
    return blocks_find(&own, (taddr)bytes, (taddr)bytes + size, starts);
}

static void blocks_are_found_and_linked_both_ways(void **state G_GNUC_UNUSED)
{
    static const uint32_t expected[] = {0, 1, 5, 8, 12, 14}, known[] = {UINT32_MAX, 0};
    g_autoptr(GArray) found = find(code, sizeof code, known, G_N_ELEMENTS(known));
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

static void a_join_is_told_from_the_head_of_a_loop(void **state G_GNUC_UNUSED)
{
    // clang-format off
    static const uint8_t joins[] = {
        0x50,                   /*  0: push rax */
        0x74, 0x01,             /*  1: je 4 */
        0x50,                   /*  3: push rax */
        0x50,                   /*  4: push rax */
        0xff, 0xc8, 0x75, 0xfc, /*  5: dec eax, jne 5 */
        0x74, 0x02,             /*  9: je 13 */
        0x58,                   /* 11: pop rax */
        0xc3,                   /* 12: ret */
        0xeb, 0xfd,             /* 13: out of line: jmp 12 */
    };
    // clang-format on
    static const struct {
        uint32_t offset;
        enum arrival arrival;
    } expected[] = {{0, ARRIVAL_BY_JUMP}, {1, ARRIVAL_IN_ORDER}, {3, ARRIVAL_IN_ORDER},
                    {4, ARRIVAL_EITHER},  {5, ARRIVAL_BY_JUMP},  {12, ARRIVAL_EITHER},
                    {13, ARRIVAL_BY_JUMP}};
    g_autoptr(GArray) found = find(joins, sizeof joins, &(uint32_t){0}, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_int_equal(blocks_arrival(found, expected[i].offset), expected[i].arrival);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_are_found_and_linked_both_ways),
        cmocka_unit_test(a_join_is_told_from_the_head_of_a_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
