// SPDX-License-Identifier: MIT
/* The rules of site recognition on IBM Z. The live tests judge it on what C1 really makes. */
#include "unit.h"

#include "hex.h"
#include "isa/isa.h"

enum {
    CODE = 0x100000,
    AREA = 0x700000,
    OVERFLOW = CODE + 0x1000,
};

#define LOAD_BASE "c438fffffffc"               /* lgrl r3, the last constant */
#define BUMP "eb013108007a"                    /* agsi 264(r3), 1 */
#define COUNT "584030d4 c24800000002 504030d4" /* l, agfi and st of r4 */
#define TEST_COUNT "c04b000007fe c24d00000000" /* nilf r4, 0x7fe; cfi r4, 0 */
#define PASS_BCI "e548f010ffff"                /* mvghi 16(r15), -1 */
#define RETURN "07fe"

/* The edits as "offset:bytes", or "refused" or "undecoded". */
static void assert_edits(taddr address, const char *hex, const char *expected)
{
    g_autoptr(GArray) routines = g_array_new(FALSE, FALSE, sizeof(struct routine));
    g_array_append_vals(routines, &(struct routine){OVERFLOW, ROUTINE_OVERFLOW}, 1);
    auto_code struct code code = {
        .address = address,
        .marks = g_array_new(FALSE, FALSE, sizeof(struct mark)),
        .areas = g_array_new(FALSE, FALSE, sizeof(struct profile_area)),
        .routines = routines,
        .class_offset = 8,
    };
    code.bytes = bytes_of_hex(hex, &code.size);
    code.pool = bytes_of_hex("0000000000700000", &code.pool_size);
    g_array_append_vals(code.marks, (struct mark[]){{0, MARK_ENTRY}, {0, MARK_CONSTANT}}, 2);
    struct profile_area area = {AREA, AREA + 0x90, AREA + 0x200, SITE_ANY};
    g_array_append_val(code.areas, area);

    auto_sites struct sites sites = {0};
    bool decoded = isa_s390x.find_sites(&code, SITE_ANY, &sites);
    g_autoptr(GString) found = g_string_new(!decoded        ? "undecoded"
                                            : sites.refused ? "refused"
                                                            : "");
    for (guint i = 0; i < sites.found->len; i++) {
        const struct edit *edit = &g_array_index(sites.found, struct site, i).edit;
        assert_memory_equal(edit->original, code.bytes + edit->offset, edit->size);
        g_string_append_printf(found, "%s%u:", i ? " " : "", edit->offset);
        for (unsigned at = 0; at < edit->size; at++)
            g_string_append_printf(found, "%02x", edit->edited[at]);
    }
    assert_string_equal(found->str, expected);
}

static void a_site_becomes_a_no_op_or_a_jump(G_GNUC_UNUSED void **state)
{
    assert_edits(CODE, LOAD_BASE BUMP RETURN, "6:c004");
    assert_edits(CODE, LOAD_BASE COUNT RETURN, "6:a7f40007");
    assert_edits(CODE, LOAD_BASE BUMP "a7f4fffa", "6:a7f4fffd"); /* and on, to the loop's head */
}

static void only_stores_into_the_area_qualify(G_GNUC_UNUSED void **state)
{
    assert_edits(CODE, LOAD_BASE "eb0131f8007a" RETURN, "6:c004");
    assert_edits(CODE, LOAD_BASE "eb0131fc007a" RETURN, "refused");
    assert_edits(CODE, LOAD_BASE "eb013008007a" RETURN, "refused");
}

static void what_is_live_is_kept(G_GNUC_UNUSED void **state)
{
    assert_edits(CODE, LOAD_BASE BUMP "a7840003" RETURN RETURN, "refused"); /* je reads its flags */
    assert_edits(CODE, LOAD_BASE COUNT "50402000" RETURN, "16:a7f40002");   /* st r4, 0(r2) */
}

static void an_overflow_test_goes_with_its_count(G_GNUC_UNUSED void **state)
{
#define BODY(callee)                                                                               \
    LOAD_BASE COUNT TEST_COUNT "c08400000004" RETURN PASS_BCI "0700 0700 c0e5" callee "a7f4fff7"
    assert_edits(CODE, BODY("000007e7"), "6:a7f40010");
    assert_edits(CODE, BODY("00000900"), "refused");
}

static void an_edit_stays_in_one_page(G_GNUC_UNUSED void **state)
{
    assert_edits(CODE - 8, LOAD_BASE COUNT RETURN, "10:a7f40005");
}

static void a_computed_jump_rules_the_body_out(G_GNUC_UNUSED void **state)
{
    assert_edits(CODE, LOAD_BASE BUMP "07f5", "undecoded");
    assert_edits(CODE, LOAD_BASE BUMP "a55d03ff c05912345678 07f5", "6:c004"); /* to a constant */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_site_becomes_a_no_op_or_a_jump),
        cmocka_unit_test(only_stores_into_the_area_qualify),
        cmocka_unit_test(what_is_live_is_kept),
        cmocka_unit_test(an_overflow_test_goes_with_its_count),
        cmocka_unit_test(an_edit_stays_in_one_page),
        cmocka_unit_test(a_computed_jump_rules_the_body_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
