// SPDX-License-Identifier: MIT
/* What a thread is doing. */
#pragma once

enum java_state {
    JAVA_UNKNOWN,
    JAVA_RUNNING,
    JAVA_RUNNABLE, /* waiting for a CPU, or a virtual thread for a carrier */
    JAVA_BLOCKED,  /* on a monitor, or on a class that another thread initialises */
    JAVA_PARKED,
    JAVA_WAITING, /* in Object.wait, or inside the VM */
    JAVA_SLEEPING,
    JAVA_IO,
    JAVA_SAFEPOINT,
    JAVA_STATE_COUNT
};

/* "running" and so on; "unknown". */
const char *java_state_name(enum java_state state);
