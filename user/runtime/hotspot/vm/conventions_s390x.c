// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/conventions.h"

enum {
    WORD = sizeof(taddr)
};

struct conventions conventions_of(G_GNUC_UNUSED const struct hotspot *vm)
{
    return (struct conventions){
        .interpreter_method = -13 * WORD,
        .interpreter_bcp = -8 * WORD,
        .entry_call_wrapper = -4 * WORD,
        .entry_saved_registers = 2 * WORD,
        .thread = 8,
        .bcp = 13,
        .throwing_pc = 3,
        .method = 9,
        .sender_sp = 10,
    };
}
