// SPDX-License-Identifier: MIT
/* The threads that are attached to the VM. */
#pragma once

#include "runtime/openj9/openj9.h"

struct j9_thread {
    taddr address;
    pid_t inner_tid;
};

/* All of them (struct j9_thread). One that starts or ends meanwhile may hide others. */
GArray *j9_threads(const struct openj9 *vm, struct memory *memory);

pid_t j9_thread_id(const struct openj9 *vm, struct memory *memory, taddr thread);

/* NULL if it has none. Free it with g_free. */
char *j9_thread_name(const struct openj9 *vm, struct memory *memory, taddr thread);

static inline bool j9_is_compiler(const char *name)
{
    return g_str_has_prefix(name, "JIT Compilation");
}
