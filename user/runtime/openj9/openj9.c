// SPDX-License-Identifier: MIT
#include "runtime/openj9/openj9.h"

enum {
    MAX_OPTIONS = 1024,
    MAX_TEXT = 4096
};

GPtrArray *openj9_options(const struct openj9 *vm, struct memory *memory)
{
    /* As JNI defines them. */
    enum {
        ARGUMENTS_COUNT = 4,
        ARGUMENTS_OPTIONS = 8,
        OPTION_SIZE = 16
    };
    taddr wrapper = memory_pointer(memory, vm->vm + vm->layout.vm.arguments);
    taddr arguments = memory_pointer(memory, wrapper + vm->layout.arguments.actual);
    taddr option = memory_pointer(memory, arguments + ARGUMENTS_OPTIONS);
    uint32_t count = memory_u32(memory, arguments + ARGUMENTS_COUNT);
    GPtrArray *options = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < MIN(count, MAX_OPTIONS); i++, option += OPTION_SIZE) {
        char *text = memory_string(memory, memory_pointer(memory, option), MAX_TEXT);
        if (text)
            g_ptr_array_add(options, text);
    }
    return options;
}
