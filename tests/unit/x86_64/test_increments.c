// SPDX-License-Identifier: MIT
/* The rules for JProfiling's sites, one at a time. The live tests judge them on real code. */
#include "../unit.h"

#include "../hex.h"
#include "isa/isa.h"
#include "runtime/openj9/openj9.h"
#include "target/memory.h"

enum {
    CODE = 0x100000,
    COUNTERS = 0x700000,
    TABLE = 0x800000,
    SWITCH = 0x900000,
    CASES = 0xa00000,
};

#define BUMP "ff042500007000 "              /* inc dword [COUNTERS] */
#define TO_COUNTERS "48be0000700000000000 " /* movabs rsi, COUNTERS */
#define TO_TABLE "48be0000800000000000 "    /* movabs rsi, TABLE */
#define HASH "0fb64e18 480fa3c8 0f92c1 "    /* movzx ecx, byte [rsi+24]; bt rax, rcx; setc cl */
#define COUNT_IT "488d748e40 ff06 "         /* lea rsi, [rsi+rcx*4+64]; inc dword [rsi] */
#define TEST_SWITCH "833c2500009000ff "     /* cmp dword [SWITCH], -1 */
#define READ "8b042500007000 "              /* mov eax, [COUNTERS] */
#define CALL "e800000100 "
#define RET "c3"

struct example {
    const char *hex;
    struct mark mark;
    unsigned refused;
    enum site_kind kinds;
};

/* A jump table whose only case is at offset 8. */
static bool read_cases(struct memory *memory G_GNUC_UNUSED, taddr address, void *buffer,
                       size_t size)
{
    memcpy(buffer, &(taddr){CODE + 8}, size);
    return address == CASES;
}

static struct code code_of(struct example example)
{
    static struct memory memory = {read_cases};
    static const struct profile_area areas[] = {{COUNTERS, COUNTERS, COUNTERS + 16, SITE_BLOCK},
                                                {TABLE, TABLE, TABLE + 80, SITE_VALUE},
                                                {SWITCH, SWITCH, SWITCH + 4096, SITE_GATE}};
    const struct mark marks[] = {{0, MARK_ENTRY}, example.mark};
    struct code code = {
        .memory = &memory,
        .address = CODE,
        .marks = g_array_new(FALSE, FALSE, sizeof(struct mark)),
        .areas = g_array_new(FALSE, FALSE, sizeof(struct profile_area)),
    };
    code.bytes = bytes_of_hex(example.hex, &code.size);
    g_array_append_vals(code.marks, marks, example.mark.kind ? 2 : 1);
    g_array_append_vals(code.areas, areas, G_N_ELEMENTS(areas));
    return code;
}

/* `expected` has "offset>offset" for each edit: where it is, and where control goes on. */
static void assert_skips(struct example example, const char *expected)
{
    auto_code struct code code = code_of(example);
    auto_sites struct sites sites = {0};
    assert_true(
        isa_x86_64.find_increments(openj9_idioms, &code, example.kinds ?: SITE_ANY, &sites));
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < sites.found->len; i++) {
        const struct site *site = &g_array_index(sites.found, struct site, i);
        const struct edit *edit = &site->edit;
        uint32_t next = edit->edited[0] == 0xeb ? edit->offset + 2 + edit->edited[1] : site->end;
        g_string_append_printf(found, "%s%u>%u", i ? " " : "", edit->offset, next);
    }
    assert_string_equal(found->str, expected);
    assert_int_equal(sites.refused, example.refused);
}

#define SKIPS(hex_, expected, ...)                                                                 \
    assert_skips((struct example){.hex = hex_, __VA_ARGS__}, expected)

static void a_store_to_a_counter_is_a_block_site(void **state)
{
    (void)state;
    SKIPS(BUMP RET, "0>7");
    SKIPS("ff05faff5f00" RET, "0>6"); /* relative to the next instruction */
    SKIPS(TO_COUNTERS "ff06" RET, "10>12");
    SKIPS(TO_COUNTERS "2906" RET, "10>12");           /* sub [rsi], eax */
    SKIPS(TO_COUNTERS "ff043500000000" RET, "10>17"); /* inc dword [rsi*1] */
    SKIPS(BUMP RET, "", .kinds = SITE_VALUE);
}

static void other_stores_are_no_sites(void **state)
{
    (void)state;
    SKIPS("ff042510007000" RET, "");                             /* past the counters */
    SKIPS("48ff04250c007000" RET, "");                           /* half past them */
    SKIPS(TO_COUNTERS "4889c6 ff06" RET, "");                    /* mov rsi, rax */
    SKIPS(TO_COUNTERS CALL "ff06" RET, "");                      /* the callee may change rsi */
    SKIPS(TO_COUNTERS "ff06" RET, "", .mark = {10, MARK_ENTRY}); /* reached with another rsi */
    SKIPS(TO_TABLE "ff0486" RET, "");                            /* an index of the program's */
    SKIPS(BUMP "7400" RET, "", .refused = 1);                    /* its flags are read */
}

static void a_value_site_is_skipped_whole(void **state)
{
    (void)state;
    SKIPS(TO_TABLE HASH COUNT_IT RET, "0>28");
    SKIPS(TO_TABLE "4883c618 8a4e01 ff06" RET, "0>19");           /* add rsi, 24; mov cl, [rsi+1] */
    SKIPS(TO_TABLE "4883c650 ff06" RET, "");                      /* past the table */
    SKIPS(TO_TABLE HASH "7208" COUNT_IT RET CALL "ebf8", "0>30"); /* with its helper */
}

static void a_value_site_keeps_what_the_program_needs(void **state)
{
    (void)state;
    SKIPS(TO_TABLE HASH "4889c3" COUNT_IT RET, "24>31");    /* mov rbx, rax: a reference? */
    SKIPS(TO_TABLE HASH "8b18" COUNT_IT RET, "23>30");      /* mov ebx, [rax] may fault */
    SKIPS(TO_TABLE HASH "48890424" COUNT_IT RET, "25>32");  /* a spill */
    SKIPS(TO_TABLE HASH "85c0 7407" COUNT_IT RET, "25>32"); /* a branch of the program's */
    SKIPS(TO_TABLE HASH COUNT_IT "4889f3" RET, "26>28");    /* rsi is read later */
    SKIPS(TO_TABLE HASH COUNT_IT RET, "21>28", .mark = {14, MARK_GUARD});
}

static void bytes_that_the_vm_rewrites_are_left(void **state)
{
    (void)state;
    SKIPS(BUMP RET, "", .mark = {4, MARK_RELOCATED}, .refused = 1);
    SKIPS("8b8308000000" BUMP RET, "", .refused = 1);   /* after a field's offset was filled in */
    SKIPS("f0830c2400" BUMP RET, "", .refused = 1);     /* after a barrier */
    SKIPS("8b0cd508000000" BUMP RET, "", .refused = 1); /* a field's, with a compressed reference */
    SKIPS("0faef0" BUMP RET, "", .refused = 1);         /* after a fence */
    SKIPS("0f1f00" BUMP RET, "", .refused = 1);         /* after what was one */
    SKIPS("90 0f1f00" BUMP RET, "4>11");                /* no fence lies there */
    SKIPS("0f1f440000" BUMP RET, "", .refused = 1);     /* after what was a barrier */
    SKIPS("e808000000" BUMP RET CALL, "", .refused = 1); /* after a call of any stub */
    SKIPS("eb0c cccccccccccc 8b8308000000" BUMP RET, "", .refused = 1); /* after unseen code */
    SKIPS("8b4308" BUMP RET, "3>10");
    SKIPS(BUMP RET, "", .mark = {3, MARK_ENTRY}, .refused = 1); /* two readings overlap */

    auto_code struct code code = code_of((struct example){.hex = "ebfe" BUMP RET});
    auto_sites struct sites sites = {0};
    assert_false(isa_x86_64.find_increments(openj9_idioms, &code, SITE_ANY, &sites));
}

static void only_a_block_site_yields_to_a_guard(void **state)
{
    (void)state;
    auto_code struct code code = code_of((struct example){BUMP BUMP RET, .mark = {0, MARK_GUARD}});
    auto_sites struct sites sites = {0};
    assert_true(isa_x86_64.find_increments(openj9_idioms, &code, SITE_ANY, &sites));
    assert_int_equal(sites.found->len, 2);
    assert_true(g_array_index(sites.found, struct site, 0).edit.yields);
    assert_false(g_array_index(sites.found, struct site, 1).edit.yields);

    SKIPS("8b442408" BUMP RET, "", .mark = {0, MARK_GUARD}, .refused = 1); /* its last byte */
    SKIPS("7507" BUMP RET, "2>9", .mark = {0, MARK_NEAR_GUARD});
    SKIPS("90" BUMP RET, "", .mark = {0, MARK_NEAR_GUARD}, .refused = 1);
    SKIPS("488b442408" BUMP RET, "5>12", .mark = {0, MARK_GUARD});
    SKIPS(TO_TABLE HASH COUNT_IT RET, "10>28", .mark = {0, MARK_GUARD});
    SKIPS(TEST_SWITCH "740c" READ CALL RET, "", .kinds = SITE_GATE, .mark = {8, MARK_GUARD});
}

static void an_edit_is_noticed_and_counted(void **state)
{
    (void)state;
    auto_code struct code code = code_of((struct example){.hex = "660f1f440071" BUMP RET});
    auto_sites struct sites sites = {0};
    assert_true(isa_x86_64.find_increments(openj9_idioms, &code, SITE_ANY, &sites));
    assert_true(sites.silenced == 1 && sites.references == 2);
}

static void decoding_keeps_in_step(void **state)
{
    (void)state;
    SKIPS(CALL "ffffffffff" BUMP RET, "10>17"); /* a cache for a class, still empty */
    SKIPS(CALL "0000000000" BUMP RET, "10>17");
    SKIPS("ff24c50000a000 cc" BUMP RET, "8>15"); /* through a jump table */
    /* It covers `mov qword [rbx+0], 0`, which ends as an empty cache does but is longer. */
    SKIPS("e80e000000 000000000000" BUMP RET CALL "000000000000000000000000 b3 48c7830000000000",
          "11>18");
    /* A call covers `mov eax, [rbx+0]` until its stub has resolved the field. */
    SKIPS("e80b000000 00 6690" BUMP RET CALL "000000000000000000000000 62 8b83000000006690",
          "8>15");
}

static void a_gate_is_opened(void **state)
{
    (void)state;
    SKIPS(TEST_SWITCH "740c" READ CALL RET, "8>10", .kinds = SITE_GATE);
    SKIPS(TEST_SWITCH "7501" RET READ CALL RET, "8>11", .kinds = SITE_GATE);
    SKIPS(TEST_SWITCH "740a" TO_COUNTERS RET, "8>10", .kinds = SITE_GATE);
    SKIPS(TEST_SWITCH "7405" CALL RET, "", .kinds = SITE_GATE); /* it tests no counter */
    SKIPS(TEST_SWITCH "7407" BUMP RET, "", .kinds = SITE_GATE); /* a block of the program's */
    SKIPS(TEST_SWITCH "7c0c" READ CALL RET, "", .kinds = SITE_GATE);
    SKIPS("833c250000a000ff 740c" READ CALL RET, "",
          .kinds = SITE_GATE); /* a field of the program's */
    SKIPS(TEST_SWITCH "740c" READ CALL RET, "");
}

static void any_bytes_give_edits_in_order(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned edits = 0;
    for (unsigned round = 0; round < 3000; round++) {
        auto_code struct code code = code_of((struct example){
            .hex = BUMP TO_TABLE HASH "7208" COUNT_IT BUMP TO_COUNTERS "ff06" CALL BUMP RET});
        for (unsigned i = 0; i < 3; i++)
            code.bytes[g_rand_int(random) % code.size] = (uint8_t)g_rand_int(random);
        auto_sites struct sites sites = {0};
        isa_x86_64.find_increments(openj9_idioms, &code, SITE_ANY, &sites);
        for (guint i = 0, end = 0; i < sites.found->len; i++, edits++) {
            const struct edit *edit = &g_array_index(sites.found, struct site, i).edit;
            assert_in_range(edit->offset, end, code.size - edit->size);
            end = edit->offset + edit->size;
        }
    }
    assert_true(edits > 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_store_to_a_counter_is_a_block_site),
        cmocka_unit_test(other_stores_are_no_sites),
        cmocka_unit_test(a_value_site_is_skipped_whole),
        cmocka_unit_test(a_value_site_keeps_what_the_program_needs),
        cmocka_unit_test(bytes_that_the_vm_rewrites_are_left),
        cmocka_unit_test(only_a_block_site_yields_to_a_guard),
        cmocka_unit_test(an_edit_is_noticed_and_counted),
        cmocka_unit_test(decoding_keeps_in_step),
        cmocka_unit_test(a_gate_is_opened),
        cmocka_unit_test(any_bytes_give_edits_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
