// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/conventions.h"

#include "runtime/hotspot/vm/stream.h"

enum {
    WORD = sizeof(taddr)
};

struct conventions conventions_of(const struct hotspot *vm)
{
    bool is_jdk8 = vm->layout.heap.exists; /* its frames have no mirror, nor the word before it */
    bool from_jdk20 = stream_avoids_zero(vm->tables);
    return (struct conventions){
        .interpreter_method = -3 * WORD,
        .interpreter_bcp = (is_jdk8 ? -7 : -9) * WORD,
        .entry_call_wrapper = -8 * WORD,
        .thread = 28,
        .bcp = 22,
        .throwing_pc = REGISTER_LINK,
        .method = 12,
        .sender_sp = from_jdk20 ? 19 : 13,
        .has_operand_pointer = true,
    };
}
