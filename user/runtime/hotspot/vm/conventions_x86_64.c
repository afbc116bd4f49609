// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/conventions.h"

enum {
    WORD = sizeof(taddr)
};

struct conventions conventions_of(const struct hotspot *vm)
{
    bool is_jdk8 = vm->layout.heap.exists; /* its frames have no mirror */
    return (struct conventions){
        .interpreter_method = -3 * WORD,
        .interpreter_bcp = (is_jdk8 ? -7 : -8) * WORD,
        .entry_call_wrapper = -6 * WORD,
        .thread = REGISTER_R15,
        .bcp = REGISTER_R13,
        .throwing_pc = REGISTER_RDX,
        .sender_sp = REGISTER_R13,
        .interface_scan = {{0xf2, 0x48, 0xaf}, 4, 0, 5}, /* repne scasq; rsi, rax, rdi */
        .eden_is_watched = true,
    };
}
