// SPDX-License-Identifier: MIT
/* The rules of site recognition, one at a time. The live tests judge it on what C1 really makes. */
#include "unit.h"

#include "hex.h"
#include "isa/isa.h"

enum {
    CODE = 0x100000,
    AREA = 0x700000,
    OVERFLOW = CODE + 0x1000
};

#define LOAD_BASE "48be0000700000000000"         /* movabs rsi, AREA */
#define BUMP "ff8600010000"                      /* inc dword [rsi+0x100] */
#define COUNT "8bbe00010000 83c702 89be00010000" /* the same through edi */
#define CALL "e800000100"
#define RET "c3"

struct example {
    const char *hex;
    struct mark mark; /* besides the entry, and the first instruction's relocation */
    uint32_t shift;   /* of the code from the start of a page */
};

static struct code code_of(struct example example)
{
    static GArray *routines;
    if (!routines) {
        routines = g_array_new(FALSE, FALSE, sizeof(struct routine));
        g_array_append_vals(routines, &(struct routine){OVERFLOW, ROUTINE_OVERFLOW}, 1);
    }
    struct code code = {
        .address = CODE + example.shift,
        .marks = g_array_new(FALSE, FALSE, sizeof(struct mark)),
        .areas = g_array_new(FALSE, FALSE, sizeof(struct profile_area)),
        .routines = routines,
        .class_offset = 8,
    };
    code.bytes = bytes_of_hex(example.hex, &code.size);
    const struct mark marks[] = {{0, MARK_ENTRY}, {0, MARK_CONSTANT}, example.mark};
    g_array_append_vals(code.marks, marks, example.mark.kind ? 3 : 2);
    g_array_append_vals(code.areas,
                        &(struct profile_area){AREA, AREA + 0x90, AREA + 0x200, SITE_ANY}, 1);
    return code;
}

/* `expected` has "offset:bytes" for each edit. */
static void assert_edits(struct example example, const char *expected)
{
    auto_code struct code code = code_of(example);
    auto_sites struct sites sites = {0};
    assert_true(isa_x86_64.find_sites(&code, SITE_ANY, &sites));
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < sites.found->len; i++) {
        const struct edit *edit = &g_array_index(sites.found, struct site, i).edit;
        assert_memory_equal(edit->original, code.bytes + edit->offset, edit->size);
        g_string_append_printf(found, "%s%u:", i ? " " : "", edit->offset);
        for (unsigned byte = 0; byte < edit->size; byte++)
            g_string_append_printf(found, "%02x", edit->edited[byte]);
    }
    assert_string_equal(found->str, expected);
    assert_int_equal(sites.refused, *expected ? 0 : 1);
}

#define EDITS(hex_, expected, ...)                                                                 \
    assert_edits((struct example){.hex = hex_, __VA_ARGS__}, expected)

static void a_site_becomes_a_no_op_or_a_jump(void **state)
{
    (void)state;
    EDITS(LOAD_BASE BUMP RET, "10:660f1f4400");
    EDITS(LOAD_BASE "4883860001000001" RET, "10:0f1f8420"); /* not HotSpot's post-call no-op */
    EDITS(LOAD_BASE COUNT CALL RET, "10:eb0d");
    EDITS(LOAD_BASE BUMP LOAD_BASE BUMP RET, "10:eb14 26:660f1f4400");
}

static void only_stores_into_the_area_qualify(void **state)
{
    (void)state;
    EDITS(LOAD_BASE "ff86fd010000" RET, ""); /* one byte past its end */
    EDITS(LOAD_BASE "ff8608000000" RET, ""); /* its header */
    /* A spill in the middle stays, and so does all before it. */
    EDITS(LOAD_BASE "8bbe00010000 48890424 89be00010000" RET, "20:660f1f4400");
}

static void what_is_live_is_kept(void **state)
{
    (void)state;
    EDITS(LOAD_BASE BUMP "0f94c0" RET, "");             /* sete reads the flags of inc */
    EDITS(LOAD_BASE COUNT "893a" RET, "19:660f1f4400"); /* mov [rdx], edi reads the count */
    /* shl rbx, 3 sets the flags for sete, and shl rbx, cl may not. */
    EDITS(LOAD_BASE BUMP "48c1e303 0f94c0" RET, "10:660f1f4400");
    EDITS(LOAD_BASE BUMP "48d3e3 0f94c0" RET, "");
    /* mov rdx, rax may set an argument, unless it is overwritten before the call. */
    EDITS(LOAD_BASE "488bd0" COUNT CALL RET, "13:eb0d");
    EDITS(LOAD_BASE "488bd0" COUNT "33d2" CALL RET, "10:eb10");
}

static void what_the_vm_knows_of_is_kept(void **state)
{
    (void)state;
    EDITS(LOAD_BASE BUMP RET, "", .mark = {10, MARK_RELOCATED});
    EDITS(LOAD_BASE BUMP RET, "", .mark = {12, MARK_RELOCATED});
    /* cmp rax, [rdx] is a null check only if the VM says so. */
    EDITS(LOAD_BASE "483b02" BUMP RET, "10:eb07");
    EDITS(LOAD_BASE "483b02" BUMP RET, "13:660f1f4400", .mark = {10, MARK_MAY_FAULT});
    /* A jump is followed, unless the VM may take it away: one to the load of an object. */
    EDITS(LOAD_BASE BUMP "e900000000 48b80000800000000000" RET, "10:eb09");
    EDITS(LOAD_BASE BUMP "e900000000 48b80000800000000000" RET, "10:660f1f4400",
          .mark = {21, MARK_CONSTANT});
    /* movabs r10, Klass may be jumped over, but not edited. */
    EDITS(LOAD_BASE "49ba0000800000000000 4c899600010000" RET, "20:0f1f80",
          .mark = {10, MARK_CONSTANT});
}

static void no_edit_crosses_a_page(void **state)
{
    (void)state;
    EDITS(LOAD_BASE BUMP RET, "10:eb04", .shift = 4096 - 12);
    EDITS(LOAD_BASE BUMP RET, "", .shift = 4096 - 11);
}

static void a_count_goes_off_only_with_its_overflow_test(void **state)
{
    (void)state;
    /* and edi, 0x7fe; je stub; ret; stub: call; jmp back */
    EDITS(LOAD_BASE COUNT "81e7fe070000 7401" RET "e8d90f0000 ebf8", "10:eb15");
    EDITS(LOAD_BASE COUNT "81e7fe070000 7401" RET CALL "ebf8", "");
}

static void a_jump_into_a_site_splits_it(void **state)
{
    (void)state;
    /* The jump back to the second bump leaves its base unknown, so that bump is no site's. */
    EDITS(LOAD_BASE BUMP BUMP "85c0 75f6" RET, "10:660f1f4400");
}

static void code_that_disagrees_with_its_marks_is_refused(void **state)
{
    static const struct example examples[] = {
        {.hex = LOAD_BASE BUMP "ebf9"}, /* into an instruction */
        {.hex = LOAD_BASE BUMP "ebfe"}, /* the VM is rewriting it */
        {.hex = LOAD_BASE BUMP},        /* off the end */
        {.hex = LOAD_BASE BUMP RET, .mark = {10, MARK_JAVA_CALL}},
    };
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        auto_code struct code code = code_of(examples[i]);
        auto_sites struct sites sites = {0};
        assert_false(isa_x86_64.find_sites(&code, SITE_ANY, &sites));
        assert_int_equal(sites.found->len, 0);
        assert_int_equal(sites.refused, 1);
    }
}

static void damaged_code_gives_only_well_formed_edits(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    unsigned edits = 0;
    for (unsigned round = 0; round < 20000; round++) {
        auto_code struct code code = code_of((struct example){
            .hex = LOAD_BASE COUNT "81e7fe070000 7401" RET "e8d90f0000 eb00" LOAD_BASE
                                   "bf00010000 7405 bf08010000 488b1c3e 48891c3e" RET});
        for (unsigned flips = 0; flips <= round % 3; flips++)
            code.bytes[g_rand_int_range(random, 0, (int)code.size)] = (uint8_t)g_rand_int(random);
        auto_sites struct sites sites = {0};
        isa_x86_64.find_sites(&code, SITE_ANY, &sites);
        uint32_t free_from = 10;
        for (guint i = 0; i < sites.found->len; i++, edits++) {
            const struct edit *edit = &g_array_index(sites.found, struct site, i).edit;
            assert_in_range(edit->size, 2, MAX_EDIT_SIZE);
            assert_in_range(edit->offset, free_from, code.size - edit->size);
            free_from = edit->offset + edit->size;
        }
    }
    assert_true(edits > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_site_becomes_a_no_op_or_a_jump),
        cmocka_unit_test(only_stores_into_the_area_qualify),
        cmocka_unit_test(what_is_live_is_kept),
        cmocka_unit_test(what_the_vm_knows_of_is_kept),
        cmocka_unit_test(no_edit_crosses_a_page),
        cmocka_unit_test(a_count_goes_off_only_with_its_overflow_test),
        cmocka_unit_test(a_jump_into_a_site_splits_it),
        cmocka_unit_test(code_that_disagrees_with_its_marks_is_refused),
        cmocka_unit_test(damaged_code_gives_only_well_formed_edits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
