// SPDX-License-Identifier: MIT
/* Finding the poll of the loop that a thread is in. */
#include "../unit.h"

#include "isa/frame.h"

enum {
    BASE = 0x10000
};

// clang-format off
static const uint8_t code[96] = {
    0x90,
    0x48, 0x83, 0x7d, 0x50, 0xff, 0x74, 0x38, /* 1: a poll, to 64 */
    0x90, 0x7c, 0xf6,                         /* 8: back to 1 */
    0x90, 0x90, 0x7c, 0xfc,                   /* 11: a loop without one */
    0x90,                                     /* 15: a loop that ends with one, to 72 */
    0x48, 0x83, 0x7d, 0x50, 0xff, 0x0f, 0x84, 0x2d, 0, 0, 0,
    0x7c, 0xf2,
    0x90, 0x7c, 0xe0,                         /* 29: a loop around them all */
    0xc3,
};
// clang-format on

static bool read_code(struct memory *memory G_GNUC_UNUSED, taddr address, void *buffer, size_t size)
{
    if (address - BASE > sizeof code || size > sizeof code - (address - BASE))
        return false;
    memcpy(buffer, code + (address - BASE), size);
    return true;
}

static taddr poll_at(taddr start, taddr pc)
{
    return frame_loop_poll(&(struct memory){.read = read_code}, BASE + start, BASE + pc, BASE + 33);
}

static void only_a_loops_own_poll_counts(void **state G_GNUC_UNUSED)
{
    assert_int_equal(poll_at(0, 1), BASE + 64);
    assert_int_equal(poll_at(0, 9), BASE + 64);
    assert_int_equal(poll_at(0, 15), BASE + 72);
    assert_int_equal(poll_at(0, 12), 0);
    assert_int_equal(poll_at(0, 29), 0);
    assert_int_equal(poll_at(0, 32), 0);
    assert_int_equal(poll_at(8, 9), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_loops_own_poll_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
