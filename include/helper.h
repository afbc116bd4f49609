// SPDX-License-Identifier: MIT
/*
 * What jitctl and the helper library share. The helper's one argument is text: the task, the
 * address of the VM's function for it, the address of its note that it has an agent, and
 * then for each method its address and its class's key. All are hexadecimal, and each is followed
 * by one space.
 */
#pragma once

#include <stdint.h>

enum {
    HELPER_MAX_METHODS = 32 /* the VM takes an argument of 1,024 bytes at most */
};

enum helper_task {
    HELPER_DISCARD = 1,       /* the code of those methods; with none, it does nothing */
    HELPER_DISCARD_PERMANENT, /* likewise, where their classes are never unloaded */
    HELPER_SWEEP,             /* the function takes no method */
};

enum helper_result {
    HELPER_DONE,
    HELPER_NO_INTERFACE,
    HELPER_NO_CLASSES,
};

/* It only narrows the search. The VM spells one class's name in several ways, which differ in
 * punctuation and in what follows a `$`. */
static inline uint32_t helper_class_key(const char *name)
{
    uint32_t key = 0;
    for (; *name && *name != '$'; name++)
        if ((*name | ' ') >= 'a' && (*name | ' ') <= 'z')
            key = key * 31 + (uint32_t)*name;
    return key;
}
