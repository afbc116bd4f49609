// SPDX-License-Identifier: MIT
/* Recognising the code of OpenJ9's virtual and interface calls. */
#include "../unit.h"

#include "isa/dispatch.h"

enum {
    BASE = 0x10000,
    SIZE = 256
};

#define LOAD_CLASS 0x48, 0xb9, 0, 0xf7, 0x22, 0, 0, 0, 0, 0
#define COMPARE 0x49, 0x3b, 0xc9
#define CALL(distance) 0xe8, distance, 0, 0, 0
#define TABLE_CALL 0xff, 0x91, 0xc0, 0xff, 0xff, 0xff

// clang-format off
static const uint8_t interface_call[] = {
    0x90,
    LOAD_CLASS, COMPARE, 0x75, 7, CALL(100), 0xeb, 75,            /* 1: the compiler's slot */
    0x66, 0x90,
    LOAD_CLASS, COMPARE, 0x75, 7, CALL(100), 0xeb, 51,            /* 25: one that the VM filled */
    CALL(100), 0, 0, 0, 0, 0, COMPARE, 0x75, 15, CALL(0), 0xeb, 29, /* 47: an empty one */
    0x4c, 0x2b, 0x47, 0x18, 0x43, 0xff, 0x24, 0x01,               /* 69: the stub */
    0x49, 0x8b, 0x79, 0x60, 0x81, 0x3f, 0, 0xe4, 0x22, 0,         /* 77: the last interface */
    0x0f, 0x85, 7, 0, 0, 0, 0xe8, 0xe3, 0xff, 0xff, 0xff,
    0x90, 0xc3,                                                   /* 98: the end */
    CALL(100), 0xe9, 0xf4, 0xff, 0xff, 0xff,                      /* 100: the look-up */
};
static const uint8_t virtual_call[] = {
    COMPARE, 0x75, 7, CALL(100), 0xeb, 6, TABLE_CALL, /* its load lies further back */
    0x90, TABLE_CALL,                                 /* 19: without a slot */
};
// clang-format on

static uint8_t code[SIZE];
static const struct code_span body = {BASE, SIZE / 2};

static bool read_code(struct memory *memory G_GNUC_UNUSED, taddr address, void *buffer, size_t size)
{
    if (address - BASE > sizeof code || size > sizeof code - (address - BASE))
        return false;
    memcpy(buffer, code + (address - BASE), size);
    return true;
}

static struct memory memory = {.read = read_code};

static void load(const uint8_t *bytes, size_t size)
{
    memset(code, 0xcc, sizeof code);
    memcpy(code, bytes, size);
}

static bool found_at(taddr offset, struct dispatch *dispatch)
{
    return isa_dispatch_ops->dispatch_at(&memory, body, BASE + offset, dispatch);
}

static void the_last_two_slots_of_an_interface_call_are_the_vms(void **state G_GNUC_UNUSED)
{
    static const taddr inside[] = {1, 14, 23, 47, 73, 93};
    struct dispatch dispatch;
    load(interface_call, sizeof interface_call);
    for (size_t i = 0; i < G_N_ELEMENTS(inside); i++) {
        assert_true(found_at(inside[i], &dispatch));
        assert_true(dispatch.start == BASE + 1 && dispatch.end == BASE + 98);
        assert_true(dispatch.profiled == 1 && dispatch.targets[0] == BASE + 121);
    }
    assert_false(found_at(0, &dispatch) || found_at(98, &dispatch));
    assert_int_equal(isa_dispatch_ops->lookup_end(&memory, body, BASE + 105), BASE + 98);
    assert_int_equal(isa_dispatch_ops->lookup_end(&memory, body, BASE + 21), 0);
}

static void a_virtual_call_ends_in_a_table(void **state G_GNUC_UNUSED)
{
    struct dispatch dispatch;
    load(virtual_call, sizeof virtual_call);
    assert_true(found_at(12, &dispatch) && dispatch.profiled == 1 && dispatch.end == BASE + 18);
    assert_false(found_at(18, &dispatch));
    assert_true(found_at(19, &dispatch) && dispatch.profiled == 0 && dispatch.end == BASE + 25);

    code[12] = 0xc3; /* what is left is any test before a call */
    assert_false(found_at(3, &dispatch));
}

static bool is_brief(const char *bytes, taddr offset)
{
    load((const uint8_t *)bytes, strlen(bytes));
    return isa_dispatch_ops->is_brief(&memory, body, BASE + offset);
}

static void a_brief_callee_has_no_loop_and_no_call(void **state G_GNUC_UNUSED)
{
    assert_true(is_brief("\x76\x02\x90\xc3\x90", 3));
    assert_false(is_brief("\x76\x02\x90\xc3\x90", 4));
    assert_false(is_brief("\x90\x7c\xfd\xc3", 0));
    assert_false(is_brief("\x90\xff\xd0\xc3", 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_two_slots_of_an_interface_call_are_the_vms),
        cmocka_unit_test(a_virtual_call_ends_in_a_table),
        cmocka_unit_test(a_brief_callee_has_no_loop_and_no_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
