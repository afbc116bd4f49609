// SPDX-License-Identifier: MIT
#include "runtime/openj9/vm/threads.h"

enum {
    MAX_THREADS = 1 << 16,
    MAX_NAME = 1024
};

pid_t j9_thread_id(const struct openj9 *vm, struct memory *memory, taddr thread)
{
    taddr os = memory_pointer(memory, thread + vm->layout.thread.os);
    return memory_i32(memory, os + vm->layout.os_thread.tid);
}

GArray *j9_threads(const struct openj9 *vm, struct memory *memory)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct j9_thread));
    taddr first = memory_pointer(memory, vm->vm + vm->layout.vm.main_thread);
    for (taddr at = first; at && threads->len < MAX_THREADS;) {
        struct j9_thread thread = {at, j9_thread_id(vm, memory, at)};
        g_array_append_val(threads, thread);
        at = memory_pointer(memory, at + vm->layout.thread.next);
        if (at == first)
            break;
    }
    return threads;
}

char *j9_thread_name(const struct openj9 *vm, struct memory *memory, taddr thread)
{
    taddr omr = memory_pointer(memory, thread + vm->layout.thread.omr);
    return memory_string(memory, memory_pointer(memory, omr + vm->layout.omr_thread.name),
                         MAX_NAME);
}
