// SPDX-License-Identifier: MIT
/* Finding where calls leave a body. */
#include "../unit.h"

#include "isa/exits.h"

enum {
    BASE = 0x10000
};

static void exits_are_found_after_the_frame_is_dropped(void **state G_GNUC_UNUSED)
{
    // clang-format off
    const uint8_t code[] = {
        0x48, 0x83, 0xc4, 0x20, 0x5d,             /* add rsp, 0x20; pop rbp */
        0x49, 0x3b, 0x67, 0x28, 0x77, 0x20, 0xc3, /* 5: a poll, then ret */
        0x48, 0x83, 0xc4, 0x10, 0x5d, 0xc3,       /* of another size */
        0x48, 0x83, 0xc4, 0x20, 0x5d,
        0xe9, 0x00, 0xf0, 0xff, 0xff,             /* 23: jump out of the body */
        0x48, 0x83, 0xc4, 0x20, 0x5d,
        0x72, 0x0a, 0xe8, 0x00, 0xf0, 0xff, 0xff, /* 33: the check of the reserved stack */
        0xe9, 0x00, 0xf0, 0xff, 0xff, 0xc3,
        0x48, 0x81, 0xc4, 0x80, 0, 0, 0, 0x5d, 0xc3,
        0x48, 0x83, 0xc4, 0x20, 0x5d,             /* cut short */
    };
    // clang-format on
    const struct body_exit wanted[] = {{BASE + 5, false}, {BASE + 23, true}, {BASE + 33, false}};
    g_autoptr(GArray) exits = isa_find_exits(code, sizeof code, BASE, 0x30);
    assert_int_equal(exits->len, G_N_ELEMENTS(wanted));
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
        assert_int_equal(g_array_index(exits, struct body_exit, i).address, wanted[i].address);
        assert_int_equal(g_array_index(exits, struct body_exit, i).throws, wanted[i].throws);
    }

    g_autoptr(GArray) large = isa_find_exits(code, sizeof code, BASE, 0x90);
    assert_int_equal(large->len, 1);
    assert_int_equal(g_array_index(large, struct body_exit, 0).address, BASE + 54);
}

/* The end of a body that C2 of JDK 17 made for a method that takes a ReentrantLock. */
static void the_check_of_the_reserved_stack_is_passed(void **state G_GNUC_UNUSED)
{
    // clang-format off
    uint8_t code[] = {
        0x48, 0x83, 0xc4, 0x30, 0x5d,
        0x49, 0x3b, 0xa7, 0xb8, 0x03, 0, 0, 0x0f, 0x82, 0x3f, 0, 0, 0, /* cmp rsp; jb */
        0x49, 0x8b, 0xff, 0xf7, 0xc4, 0x0f, 0, 0, 0, 0x0f, 0x84, 0x12, 0, 0, 0,
        0x48, 0x83, 0xec, 0x08, 0xe8, 0, 0, 0, 0x18, 0x48, 0x83, 0xc4, 0x08,
        0xe9, 0x05, 0, 0, 0, 0xe8, 0, 0, 0, 0x18,
        0xe9, 0, 0, 0, 0xff,                                           /* to throw the error */
        0x48, 0xbf, 1, 2, 3, 4, 5, 6, 0, 0, 0x48, 0x83, 0xe4, 0xf0, 0xe8, 0, 0, 0, 0x18, 0xf4,
        0x49, 0x3b, 0x67, 0x28, 0x77, 0x20, 0xc3,                      /* a poll, then ret */
    };
    // clang-format on
    for (int throws = 0; throws <= 1; throws++) {
        g_autoptr(GArray) exits = isa_find_exits(code, sizeof code, BASE, 0x40);
        assert_int_equal(exits->len, 1);
        assert_int_equal(g_array_index(exits, struct body_exit, 0).address, BASE + 5);
        assert_int_equal(g_array_index(exits, struct body_exit, 0).throws, throws);
        code[sizeof code - 7] = 0xe9; /* the poll becomes a jump out of the body */
    }
}

static void a_call_begins_after_the_probes_of_the_stack(void **state G_GNUC_UNUSED)
{
    // clang-format off
    const uint8_t code[] = {
        0x89, 0x84, 0x24, 0x00, 0xc0, 0xfe, 0xff, /* mov [rsp - 0x14000], eax */
        0x89, 0x84, 0x24, 0x00, 0xb0, 0xfe, 0xff,
        0x55, 0x48, 0x83, 0xec, 0x20,             /* push rbp; sub rsp, 0x20 */
    };
    // clang-format on
    assert_int_equal(isa_skip_stack_probes(code, sizeof code), 14);
    assert_int_equal(isa_skip_stack_probes(code, 14), 0);
    assert_int_equal(isa_skip_stack_probes(code + 14, 5), 0);
}

static void the_last_call_may_be_near_or_far(void **state G_GNUC_UNUSED)
{
    // clang-format off
    const uint8_t code[] = {
        0x49, 0x8b, 0xff, 0xe8, 0x00, 0x10, 0x00, 0x00, /* mov rdi, r15; call */
        0x49, 0x8b, 0xff, 0x41, 0x8b, 0xf6,             /* mov rdi, r15; mov esi, r14d */
        0x49, 0xba, 6, 5, 4, 3, 2, 1, 0, 0,             /* mov r10, the function */
        0x41, 0xff, 0xd2, 0xc3,                         /* call r10; ret */
    };
    // clang-format on
    assert_int_equal(isa_last_vm_call(code, sizeof code, BASE), 0x010203040506);
    assert_int_equal(isa_last_vm_call(code, 8, BASE), BASE + 0x1008);
    assert_int_equal(isa_last_vm_call(code, 20, BASE), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exits_are_found_after_the_frame_is_dropped),
        cmocka_unit_test(the_check_of_the_reserved_stack_is_passed),
        cmocka_unit_test(a_call_begins_after_the_probes_of_the_stack),
        cmocka_unit_test(the_last_call_may_be_near_or_far),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
