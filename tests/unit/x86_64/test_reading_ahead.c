// SPDX-License-Identifier: MIT
/* Telling from the code ahead what a thread has on its stack. */
#include "../unit.h"

#include "isa/exit.h"

enum {
    BASE = 0x10000
};

// clang-format off
static const uint8_t code[] = {
    0x74, 0x16,                               /* je 24 */
    0xe8, 0x00, 0xf0, 0xff, 0xff,             /* 2: as C1's exception handler, a call ... */
    0x48, 0x81, 0xec, 0x80, 0, 0, 0,          /* 7: ... and then "should not reach here" */
    0x48, 0x83, 0xe4, 0xf0,
    0xe8, 0x00, 0xf0, 0xff, 0xff, 0xf4,
    0x48, 0x83, 0xc4, 0x20, 0x5d, 0xc3,       /* 24: add rsp, 0x20; pop rbp; ret */
};
// clang-format on

static bool read_code(struct memory *memory G_GNUC_UNUSED, taddr address, void *buffer, size_t size)
{
    return memcpy(buffer, code + (address - BASE), size);
}

static bool never(const void *context G_GNUC_UNUSED, taddr return_address G_GNUC_UNUSED)
{
    return false;
}

static struct exit_path path_from(taddr offset)
{
    return exit_find(&(struct exit_query){.memory = &(struct memory){.read = read_code},
                                          .start = BASE,
                                          .end = BASE + sizeof code,
                                          .pc = BASE + offset,
                                          .stop = STOP_WHEN_QUIET,
                                          .is_settled = never});
}

static void a_fatal_error_is_no_way_out(void **state G_GNUC_UNUSED)
{
    assert_int_equal(path_from(2).kind, EXIT_NONE);
    assert_int_equal(path_from(7).kind, EXIT_NONE);

    struct exit_path around = path_from(0);
    assert_int_equal(around.kind, EXIT_RETURN);
    assert_int_equal(exit_frees(&around), 0x30);
    g_free(around.recipe);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_fatal_error_is_no_way_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
