// SPDX-License-Identifier: MIT
/* How each VM is opened, and why one cannot be, in the same words for all. */
#pragma once

#include "runtime/runtime.h"

/* `library` is where the VM's library starts. The runtime takes over the target if it opens. */
typedef struct runtime *vm_opener(struct target *target, struct memory *memory, taddr library,
                                  GError **error);
vm_opener hotspot_open, openj9_open;

#define OPENJ9_LIBRARY "/libj9vm29.so"

/* Whether the libjvm.so at `library` is one of OpenJ9's, which load the VM's own library later. */
bool openj9_is_launching(struct memory *memory, taddr library);

static inline bool still_starting(pid_t pid, GError **error)
{
    return fail_as(error, ERROR_BUSY, "JVM %d is still starting; try again in a moment", pid);
}

/* `known` names the VM and the releases of it that jitctl reads. */
static inline bool unknown_layout(pid_t pid, const char *why, const char *known, GError **error)
{
    return fail(error, "JVM %d has an unknown layout (%s); jitctl reads 64-bit %s", pid, why,
                known);
}
