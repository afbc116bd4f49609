// SPDX-License-Identifier: MIT
/* The rules of site recognition on AArch64. The live tests judge it on what C1 really makes. */
#include "unit.h"

#include "isa/isa.h"

enum {
    CODE = 0x100000,
    AREA = 0x700000,
    OVERFLOW = CODE + 0x1000,
    MAX_WORDS = 32
};

/* Places and distances count words. */
#define LOAD_BASE 0xd2800000, 0xf2a00e00, 0xf2c00000 /* x0 = AREA */
#define LOAD 0xf9408008                              /* ldr x8, [x0, #0x100] */
#define ADD 0x91000508                               /* add x8, x8, #1 */
#define STORE 0xf9008008                             /* str x8, [x0, #0x100] */
#define BUMP LOAD, ADD, STORE
#define COUNT 0xb9410001, 0x11000821, 0xb9010001 /* the same through w1 */
#define TEST_COUNT 0x121f2421, 0x7100003f        /* and w1, w1, #0x7fe; cmp w1, #0 */
#define MOVE 0xaa0303e2                          /* mov x2, x3 */
#define COMPARE 0xeb03005f                       /* cmp x2, x3 */
#define SET_X8(value) (0xd2800008 | (value) << 5)
#define SET_X9(value) (0xd2800009 | (value) << 5)
#define B(distance) (0x14000000 | ((distance)&0x3ffffff))
#define BL(distance) (0x94000000 | (distance))
#define B_EQ(distance) (0x54000000 | ((distance)&0x7ffff) << 5)
#define CBZ(gpr, distance) (0xb4000000 | (distance) << 5 | (gpr))
#define CALL BL(0x10000)
#define RET 0xd65f03c0

struct example {
    uint32_t words[MAX_WORDS];
    struct mark mark; /* besides the entry, and the first instruction's relocation */
    enum site_kind kind;
};

static struct code code_of(const struct example *example)
{
    static GArray *routines;
    if (!routines) {
        routines = g_array_new(FALSE, FALSE, sizeof(struct routine));
        g_array_append_vals(routines, &(struct routine){OVERFLOW, ROUTINE_OVERFLOW}, 1);
    }
    struct code code = {
        .address = CODE,
        .marks = g_array_new(FALSE, FALSE, sizeof(struct mark)),
        .areas = g_array_new(FALSE, FALSE, sizeof(struct profile_area)),
        .routines = routines,
        .class_offset = 8,
    };
    while (example->words[code.size / 4])
        code.size += 4;
    code.bytes = g_memdup2(example->words, code.size);
    const struct mark marks[] = {
        {0, MARK_ENTRY}, {0, MARK_CONSTANT}, {example->mark.offset * 4, example->mark.kind}};
    g_array_append_vals(code.marks, marks, example->mark.kind ? 3 : 2);
    struct profile_area area = {AREA, AREA + 0x90, AREA + 0x200, SITE_ANY};
    g_array_append_val(code.areas, area);
    return code;
}

static uint32_t target_of(const struct edit *edit)
{
    uint32_t word;
    assert_int_equal(edit->size, sizeof word);
    assert_int_equal(edit->offset % sizeof word, 0);
    memcpy(&word, edit->edited, sizeof word);
    assert_int_equal(word >> 26, B(0) >> 26);
    return (edit->offset / 4 + word) & 0x3ffffff;
}

/* `expected` has "from>to" for each edit. */
static void assert_edits(struct example example, const char *expected)
{
    auto_code struct code code = code_of(&example);
    auto_sites struct sites sites = {0};
    assert_true(isa_aarch64.find_sites(&code, SITE_ANY, &sites));
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < sites.found->len; i++) {
        const struct edit *edit = &g_array_index(sites.found, struct site, i).edit;
        assert_memory_equal(edit->original, code.bytes + edit->offset, edit->size);
        assert_true(!example.kind || edit->kind == example.kind);
        g_string_append_printf(found, "%s%u>%u", i ? " " : "", edit->offset / 4, target_of(edit));
    }
    assert_string_equal(found->str, expected);
    assert_int_equal(sites.refused, *expected ? 0 : 1);
}

#define EDITS(expected, ...) assert_edits((struct example){__VA_ARGS__}, expected)

static void a_site_becomes_a_branch(void **state)
{
    (void)state;
    EDITS("3>6", .words = {LOAD_BASE, BUMP, RET}, .kind = SITE_BLOCK);
    EDITS("3>12 9>12", .words = {LOAD_BASE, BUMP, LOAD_BASE, BUMP, RET});
    EDITS("3>0", .words = {LOAD_BASE, BUMP, B(-6)});
    /* csel x1, x8, x9, eq picks the word that x2 bumps. The flags outlive the site. */
    EDITS("3>9", .words = {LOAD_BASE, SET_X8(0x100), SET_X9(0x110), 0x9a890101, 0xf8616802,
                           0x91000442, 0xf8216802, B_EQ(1), RET});
}

static void classes_and_flags_are_values(void **state)
{
    (void)state;
    /* ldr w2, [x2, #8]; eor x2, x2, #1 << 35; str x2, [x0, #0x108] */
    EDITS("3>6", .words = {LOAD_BASE, 0xb9400842, 0xd25d0042, 0xf9008402, CALL, RET},
          .kind = SITE_VALUE);
    /* orr x8, x8, #1 */
    EDITS("3>6", .words = {LOAD_BASE, LOAD, 0xb2400108, STORE, RET}, .kind = SITE_VALUE);
}

static void only_stores_into_the_area_qualify(void **state)
{
    (void)state;
    EDITS("3>4", .words = {LOAD_BASE, 0xf900fc08, MOVE, RET});              /* its last word */
    EDITS("", .words = {LOAD_BASE, 0xf9010008, RET});                       /* the one after */
    EDITS("", .words = {LOAD_BASE, 0xf9000408, RET});                       /* its header */
    EDITS("3>5", .words = {LOAD_BASE, 0x91040009, 0xf9000128, RET});        /* through x9 */
    EDITS("5>6", .words = {LOAD_BASE, LOAD, 0xf90003e1, STORE, MOVE, RET}); /* a spill stays */
    EDITS("", .words = {LOAD_BASE, SET_X8(0x100), SET_X9(0x200), 0x9a890101, 0xf8216802, RET});
}

static void what_is_live_is_kept(void **state)
{
    (void)state;
    EDITS("5>6", .words = {LOAD_BASE, COUNT, 0xb9000061, RET}); /* str w1, [x3] reads the count */
    EDITS("3>7", .words = {LOAD_BASE, COMPARE, BUMP, RET});
    EDITS("4>7", .words = {LOAD_BASE, COMPARE, BUMP, 0x1a9f17e2, RET}); /* cset reads the flags */
    /* mov x2, x3 may set an argument, unless it is overwritten before the call. cmp does not. */
    EDITS("4>7", .words = {LOAD_BASE, MOVE, BUMP, COMPARE, CALL, RET});
    EDITS("3>7", .words = {LOAD_BASE, MOVE, BUMP, 0xd2800002, CALL, RET});
}

static void what_is_not_understood_may_read_anything(void **state)
{
    (void)state;
    EDITS("3>6", .words = {LOAD_BASE, COUNT, 0xc8e2fc83, RET}); /* casal x2, x3, [x4] */
    EDITS("5>6", .words = {LOAD_BASE, COUNT, 0xc8e1fc83, RET}); /* casal x1, x3, [x4] */
    EDITS("5>6", .words = {LOAD_BASE, COUNT, 0x02000000, RET}); /* unallocated */
}

static void what_the_vm_knows_of_is_kept(void **state)
{
    (void)state;
    EDITS("", .words = {LOAD_BASE, BUMP, RET}, .mark = {5, MARK_RELOCATED});
    /* ldr x8, [x3] is a null check only if the VM says so. */
    EDITS("3>7", .words = {LOAD_BASE, 0xf9400068, BUMP, RET});
    EDITS("4>7", .words = {LOAD_BASE, 0xf9400068, BUMP, RET}, .mark = {3, MARK_MAY_FAULT});
    /* No word of a class's address is edited, nor the one after an adrp. */
    EDITS("6>7", .words = {LOAD_BASE, SET_X8(0), 0xf2a01008, 0xf2c00008, STORE, MOVE, RET},
          .mark = {3, MARK_CONSTANT});
    EDITS("5>7", .words = {LOAD_BASE, 0x90000009, BUMP, RET});
}

static void the_arguments_of_a_routine_are_kept(void **state)
{
    (void)state;
    /* The paths meet only at the call, and one of them sets x8 for it. */
    EDITS("", .words = {LOAD_BASE, LOAD, CBZ(8, 3), STORE, SET_X8(1), CALL, RET});
    EDITS("3>7", .words = {LOAD_BASE, LOAD, CBZ(8, 3), STORE, SET_X8(1), MOVE, CALL, RET});
}

static void only_a_fence_of_the_profile_is_skipped(void **state)
{
    const uint32_t dmb_ishld = 0xd50339bf, dmb_ish = 0xd5033bbf;
    (void)state;
    EDITS("3>7", .words = {LOAD_BASE, LOAD, CBZ(8, 3), dmb_ishld, STORE, RET});
    EDITS("", .words = {LOAD_BASE, LOAD, CBZ(8, 3), dmb_ish, STORE, RET});
    EDITS("6>7", .words = {LOAD_BASE, LOAD, CBZ(3, 3), dmb_ishld, STORE, RET});
    EDITS("4>7", .words = {LOAD_BASE, dmb_ishld, BUMP, RET});
}

static void a_count_goes_off_only_with_its_overflow_test(void **state)
{
    const uint32_t adrp_x8 = 0xb0000008, add_x8 = 0x91000108, blr_x8 = 0xd63f0100;
    const uint32_t nop = 0xd503201f, movk_xzr = 0xf280001f;
    (void)state;
    EDITS("3>9", .words = {LOAD_BASE, COUNT, TEST_COUNT, B_EQ(2), RET, BL(0x400 - 10), B(-2)});
    EDITS("3>9", .words = {LOAD_BASE, COUNT, TEST_COUNT, B_EQ(2), RET, adrp_x8, add_x8, blr_x8, nop,
                           movk_xzr, movk_xzr, B(-7)});
    EDITS("", .words = {LOAD_BASE, COUNT, TEST_COUNT, B_EQ(2), RET, CALL, B(-2)});
}

static void a_routine_may_return_into_a_site(void **state)
{
    (void)state;
    /* adr lr, the second bump. Its base is unknown from there, so that bump is no site's. */
    EDITS("3>6", .words = {LOAD_BASE, BUMP, BUMP, B_EQ(2), RET, 0x10ffff7e, B(0x10000)});
}

static void the_jump_into_an_unrolled_loop_is_followed(void **state)
{
    const uint32_t zero = 0xf81f827f; /* stur xzr, [x19, #-8] */
    (void)state;
    /* adr x9, end; sub x9, x9, x8, lsl #2; br x9; sub x4, x4, #8 */
    EDITS("16>19", .words = {LOAD_BASE, SET_X8(3), 0x10000189, 0xcb080929, 0xd61f0120, 0xd1002084,
                             zero, zero, zero, zero, zero, zero, zero, zero, BUMP, RET});
}

static void code_that_disagrees_with_its_marks_is_refused(void **state)
{
    static const struct example examples[] = {
        {.words = {LOAD_BASE, BUMP, B(-5)}},           /* into a constant */
        {.words = {LOAD_BASE, BUMP, 0xd61f0060}},      /* br x3 */
        {.words = {LOAD_BASE, BUMP}},                  /* off the end */
        {.words = {LOAD_BASE, BUMP, 0x10ffffbe, RET}}, /* adr lr, and no jump */
        {.words = {LOAD_BASE, BUMP, RET}, .mark = {3, MARK_JAVA_CALL}},
        {.words = {LOAD_BASE, BUMP, RET}, .mark = {1, MARK_CONSTANT}},
    };
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        auto_code struct code code = code_of(&examples[i]);
        auto_sites struct sites sites = {0};
        assert_false(isa_aarch64.find_sites(&code, SITE_ANY, &sites));
        assert_int_equal(sites.found->len, 0);
        assert_int_equal(sites.refused, 1);
    }
}

static void damaged_code_gives_only_well_formed_edits(void **state)
{
    static const struct example sound = {
        .words = {LOAD_BASE, COUNT, TEST_COUNT, B_EQ(11), LOAD_BASE, SET_X8(0x100), SET_X9(0x110),
                  0x9a890101, 0xf8616802, 0x91000442, 0xf8216802, RET, BL(0x400 - 19), B(-11)}};
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    unsigned edits = 0;
    for (unsigned round = 0; round < 20000; round++) {
        auto_code struct code code = code_of(&sound);
        for (unsigned flips = 0; flips <= round % 3; flips++)
            code.bytes[g_rand_int_range(random, 0, (int)code.size)] = (uint8_t)g_rand_int(random);
        code.size -= round % 16 ? 0 : round % 7;
        auto_sites struct sites sites = {0};
        isa_aarch64.find_sites(&code, SITE_ANY, &sites);
        uint32_t free_from = 4;
        for (guint i = 0; i < sites.found->len; i++, edits++) {
            const struct edit *edit = &g_array_index(sites.found, struct site, i).edit;
            assert_in_range(edit->offset, free_from, code.size - edit->size);
            assert_in_range(target_of(edit), 0, code.size / 4 - 1);
            free_from = edit->offset + edit->size;
        }
    }
    assert_true(edits > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_site_becomes_a_branch),
        cmocka_unit_test(classes_and_flags_are_values),
        cmocka_unit_test(only_stores_into_the_area_qualify),
        cmocka_unit_test(what_is_live_is_kept),
        cmocka_unit_test(what_is_not_understood_may_read_anything),
        cmocka_unit_test(what_the_vm_knows_of_is_kept),
        cmocka_unit_test(the_arguments_of_a_routine_are_kept),
        cmocka_unit_test(only_a_fence_of_the_profile_is_skipped),
        cmocka_unit_test(a_count_goes_off_only_with_its_overflow_test),
        cmocka_unit_test(a_routine_may_return_into_a_site),
        cmocka_unit_test(the_jump_into_an_unrolled_loop_is_followed),
        cmocka_unit_test(code_that_disagrees_with_its_marks_is_refused),
        cmocka_unit_test(damaged_code_gives_only_well_formed_edits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
