// SPDX-License-Identifier: MIT
/* What differs between ISAs in how HotSpot's generated code lays out frames and uses registers. */
#pragma once

#include "isa/host.h"
#include "runtime/hotspot/hotspot.h"

/* A frame pointer leads to the caller's, and then to the return address. Those two words end the
 * frame, or with a back chain begin the caller's. */
enum {
    RETURN_ADDRESS = sizeof(taddr),
    CALLER_SP = HAS_BACK_CHAIN ? 0 : 2 * sizeof(taddr),
    RETURN_FROM_SP = RETURN_ADDRESS - CALLER_SP, /* from the caller's stack pointer */
    INTERPRETER_SENDER_SP = -(int)sizeof(taddr), /* from a frame pointer, without a back chain */
};

/* Where those two words are, for a whole frame of a known size. `chain` is the word at `sp`, and
 * matters only with a back chain. */
static inline taddr frame_link(taddr sp, uint64_t size, taddr chain)
{
    return HAS_BACK_CHAIN ? chain : sp + size - CALLER_SP;
}

struct conventions {
    /* From a frame pointer. */
    int32_t interpreter_method, interpreter_bcp, entry_call_wrapper;
    int32_t entry_saved_registers; /* of those that C keeps, and then the return address; or 0 */

    /* Registers. */
    uint8_t thread, bcp, throwing_pc;
    uint8_t method, sender_sp; /* on the way into the interpreter */

    /* The interpreter's operands have a pointer of their own. The stack pointer stays below the
     * most that they may need, and so below the start of a callee's frame. */
    bool has_operand_pointer;

    /* The instruction by which optimised code searches a class's interfaces; zeros if it has none.
     */
    struct interface_scan {
        uint8_t code[3];
        uint8_t class, wanted, cursor; /* registers; the last points past what it compared last */
    } interface_scan;

    bool eden_is_watched; /* bpf/ can read the registers of code that allocates from eden */
};

struct conventions conventions_of(const struct hotspot *vm);
