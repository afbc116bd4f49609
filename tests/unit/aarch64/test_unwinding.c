// SPDX-License-Identifier: MIT
/* Reading ahead in AArch64 code, and finding its exits. The assembler gives the encodings. */
#include "../unit.h"

#include "../own_memory.h"

#include <signal.h>

#include "isa/blocks.h"
#include "isa/exit.h"
#include "isa/exits.h"

enum {
    SP = 0x7000,
    FP = SP + 0x40,
    LINK = 0x123400,
    STACK_WORDS = 1024,
};

/* What the test's stack holds at an offset from SP. */
#define SLOT(offset) (0x500000 + (offset))

struct code {
    const uint8_t *start, *end;
};

#define CODE(text)                                                                                 \
    ({                                                                                             \
        struct code assembled;                                                                     \
        __asm__ volatile("adr %0, 98f; adr %1, 99f; b 99f\n98: " text "\n99:"                      \
                         : "=r"(assembled.start), "=r"(assembled.end));                            \
        assembled;                                                                                 \
    })

/* A pc of 0 stands for one that is unknown. */
static void assert_leaves(struct code code, enum exit_kind kind, taddr pc, taddr sp, taddr fp)
{
    uint64_t words[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = SLOT(i * sizeof *words);
    struct stack_copy stack = {SP, (const uint8_t *)words, sizeof words, false};
    struct registers registers = {(taddr)code.start, SP,          FP,
                                  REGISTER_LINK,     REGISTER_PC, .dwarf[REGISTER_LINK] = LINK};
    struct cursor cursor;
    cursor_start(&cursor, &registers);

    struct exit_path exit = exit_find(&(struct exit_query){&own, (taddr)code.start, (taddr)code.end,
                                                           (taddr)code.start, .stop = STOP_NEVER});
    g_autofree struct recipe *recipe = exit.recipe;
    struct replay replay;
    assert_int_equal(exit.kind, kind);
    assert_true(replay_run(&replay, recipe, &stack, &cursor));
    if (kind != EXIT_RETURN && kind != EXIT_JUMP)
        replay_return(&replay);
    assert_int_equal(cursor_knows(&replay.cursor, REGISTER_PC) ? cursor_pc(&replay.cursor) : 0, pc);
    assert_int_equal(cursor_sp(&replay.cursor), sp);
    assert_int_equal(cursor_fp(&replay.cursor), fp);
}

#define RETURNS(text, pc, sp, fp) assert_leaves(CODE(text), EXIT_RETURN, pc, sp, fp)

static void a_leaf_returns_by_the_link_register(void **state G_GNUC_UNUSED)
{
    RETURNS("add x0, x0, x1; cmp sp, x8; ccmp x0, x1, 14, eq; prfm 30, [x0]; ret", LINK, SP, FP);
    RETURNS("ldr q30, [x0]; fmov d30, x0; ldp d29, d30, [sp]; str x30, [x0, x1]; ret", LINK, SP,
            FP);
    RETURNS("mov x19, x30; bl 1f; 1: ret x19", LINK, SP, FP);
}

static void a_link_register_that_is_written_is_unknown(void **state G_GNUC_UNUSED)
{
    RETURNS("blr x8; ret", 0, SP, FP);
    RETURNS("ldr x30, [x0]; ret", 0, SP, FP);
    RETURNS("ldr w30, [sp]; ret", 0, SP, FP);
    RETURNS("ldr x30, [sp, x1]; ret", 0, SP, FP);
    RETURNS("ldaxp x0, x30, [x1]; ret", 0, SP, FP);
    RETURNS("stlxr w30, x0, [x1]; ret", 0, SP, FP);
    RETURNS("fmov x30, d0; ret", 0, SP, FP);
    RETURNS("umov w30, v0.b[0]; ret", 0, SP, FP);
    RETURNS("mul x30, x0, x1; ret", 0, SP, FP);
    RETURNS("adr x30, 1f; 1: ret", 0, SP, FP);
}

static void prologues_and_epilogues_are_replayed(void **state G_GNUC_UNUSED)
{
    RETURNS("sub sp, sp, 48; stp x29, x30, [sp, 32]; blr x8; ldp x29, x30, [sp, 32];"
            "add sp, sp, 48; ret",
            LINK, SP, FP);
    RETURNS("ldp x29, x30, [sp, 32]; add sp, sp, 48; ret", SLOT(40), SP + 48, SLOT(32));
    RETURNS("mov sp, x29; ldp x29, x30, [sp], 16; ret", SLOT(0x48), FP + 16, SLOT(0x40));
    RETURNS("mov x8, 5008; add sp, sp, x8; ldp x29, x30, [sp], 16; ret", SLOT(5016), SP + 5024,
            SLOT(5008));
    RETURNS("orr x8, xzr, 0x1000; sub sp, sp, x8; add sp, sp, 2, lsl 12; ret", LINK, SP + 4096, FP);
    RETURNS("sub x8, x29, 8; and sp, x8, -16; ret", LINK, FP - 16, FP);
    RETURNS("ldur x30, [x29, -8]; ldr x29, [sp], 32; ret", SLOT(0x38), SP + 32, SLOT(0));
    RETURNS("ld1 {v0.2d-v3.2d}, [sp], 64; ld1 {v0.1d, v1.1d}, [sp], 16; ldp q0, q1, [sp], 32; ret",
            LINK, SP + 112, FP);
}

static void paths_avoid_traps_and_tell_jumps_apart(void **state G_GNUC_UNUSED)
{
    RETURNS("cbz x0, 1f; brk 0; 1: tbz x0, 3, 2f; udf 0; 2: b.eq 3f; dcps1; 3: ret", LINK, SP, FP);
    RETURNS("adr x8, 1f; add x8, x8, x0, lsl 2; br x8; 1: add sp, sp, 16; ret", LINK, SP + 16, FP);
    assert_leaves(CODE("adrp x8, 1f; add x8, x8, 16; 1: br x8"), EXIT_TAIL, LINK, SP, FP);
    assert_leaves(CODE("ldr x8, 1f; br x8; 1: .quad 0"), EXIT_TAIL, LINK, SP, FP);
    assert_leaves(CODE("ldr x9, [x21, w9, uxtw 3]; br x9"), EXIT_DISPATCH, LINK, SP, FP);
    assert_leaves(CODE("ldr x8, [x12, 64]; br x8"), EXIT_DISPATCH, LINK, SP, FP);
    assert_leaves(CODE("mov x1, x30; br x1"), EXIT_JUMP, LINK, SP, FP);
}

static void a_signature_is_taken_off(void **state G_GNUC_UNUSED)
{
    for (taddr pc = LINK; pc < LINK + 64; pc += 4) {
        register taddr link __asm__("x30") = pc;
        __asm__("hint #24" : "+r"(link)); /* paciaz */
        assert_int_equal(without_signature(link), pc);
    }
}

static bool signal_frame_was_right;

static void on_signal(int number G_GNUC_UNUSED, siginfo_t *frame, void *context)
{
    const mcontext_t *saved = &((const ucontext_t *)context)->uc_mcontext;
    struct stack_copy stack = {(taddr)frame, (const uint8_t *)frame, 1024, false};
    struct cursor cursor = {0};
    struct replay replay;
    cursor_place(&cursor, (taddr)__builtin_return_address(0), (taddr)frame, 0);
    g_autofree struct recipe *recipe = signal_return_at(&own, cursor_pc(&cursor));
    signal_frame_was_right = recipe && replay_run(&replay, recipe, &stack, &cursor) &&
                             cursor_pc(&replay.cursor) == saved->pc &&
                             cursor_sp(&replay.cursor) == saved->sp &&
                             replay.cursor.registers[REGISTER_LINK] == saved->regs[REGISTER_LINK];
}

static void a_signal_frame_leads_to_the_interrupted_code(void **state G_GNUC_UNUSED)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO},
              NULL);
    assert_int_equal(raise(SIGUSR1), 0);
    assert_true(signal_frame_was_right);
    assert_null(signal_return_at(&own, (taddr)on_signal));
}

/* Its one exit is at that instruction, or at none if that is 0. */
static void assert_exit(struct code code, uint32_t frame_size, unsigned instruction, bool throws)
{
    g_autoptr(GArray) exits =
        isa_find_exits(code.start, (uint32_t)(code.end - code.start), 0, frame_size);
    assert_int_equal(exits->len, instruction > 0);
    for (guint i = 0; i < exits->len; i++) {
        assert_int_equal(g_array_index(exits, struct body_exit, i).address, 4 * instruction);
        assert_int_equal(g_array_index(exits, struct body_exit, i).throws, throws);
    }
}

#define DROP "ldp x29, x30, [sp, 32]; add sp, sp, 48;"

static void exits_are_found_after_the_frame_is_dropped(void **state G_GNUC_UNUSED)
{
    assert_exit(CODE(DROP "ldr x8, [x28, 64]; cmp sp, x8; b.hi 1f; ret; 1:"), 48, 2, false);
    assert_exit(CODE(DROP "ret"), 64, 0, false);
    assert_exit(CODE(DROP), 48, 0, false);
    assert_exit(CODE("nop;" DROP "b .-4096"), 48, 3, true);
    assert_exit(CODE(DROP "adrp x8, 1f; add x8, x8, 16; 1: br x8"), 48, 2, true);
    assert_exit(CODE(DROP "b.lo 1f; blr x8; br x8; 1: ret"), 48, 2, false);
    assert_exit(CODE("add sp, sp, 512; ldp x29, x30, [sp], 16; ret"), 528, 2, false);
    assert_exit(CODE("mov x8, 5008; add sp, sp, x8; ldp x29, x30, [sp], 16; ret"), 5024, 3, false);
}

static void probes_of_the_stack_and_calls_into_the_vm_are_found(void **state G_GNUC_UNUSED)
{
    struct code code = CODE("nop; sub x9, sp, 0x14000; str xzr, [x9]; sub sp, sp, 48; blr x8;"
                            "movz x8, 0x506; movk x8, 0x304, lsl 16; movk x8, 0x102, lsl 32;"
                            "blr x8; ret");
    uint32_t size = (uint32_t)(code.end - code.start);
    assert_int_equal(isa_skip_stack_probes(code.start, size), 12);
    assert_int_equal(isa_skip_stack_probes(code.start + 12, size - 12), 0);
    assert_int_equal(isa_last_vm_call(code.start, size, 0), 0x010203040506);
    assert_int_equal(isa_last_vm_call(code.start, 20, 0), 0);
}

static void blocks_end_at_branches_and_know_what_they_pop(void **state G_GNUC_UNUSED)
{
    struct code code = CODE("sub sp, sp, 256; 1: subs x0, x0, 1; b.ne 1b; add sp, sp, 256;"
                            "cbz x1, 2f; ldp x29, x30, [sp, 16]; add sp, sp, 32; ret; 2: bl 1b");
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) found = blocks_find(&own, (taddr)code.start, (taddr)code.end, starts);
    const struct block *blocks = (const void *)found->data;
    assert_int_equal(found->len, 5);
    assert_true(blocks[1].start == 4 && blocks[1].target == 1 && blocks[1].jumper == 1);
    assert_true(blocks[2].pops && blocks[2].target == 4 && blocks[2].falls_through);
    assert_true(!blocks[3].pops && !blocks[3].falls_through && blocks[4].control == CONTROL_CALL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_end_at_branches_and_know_what_they_pop),
        cmocka_unit_test(a_leaf_returns_by_the_link_register),
        cmocka_unit_test(a_link_register_that_is_written_is_unknown),
        cmocka_unit_test(prologues_and_epilogues_are_replayed),
        cmocka_unit_test(paths_avoid_traps_and_tell_jumps_apart),
        cmocka_unit_test(a_signature_is_taken_off),
        cmocka_unit_test(a_signal_frame_leads_to_the_interrupted_code),
        cmocka_unit_test(exits_are_found_after_the_frame_is_dropped),
        cmocka_unit_test(probes_of_the_stack_and_calls_into_the_vm_are_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
