// SPDX-License-Identifier: MIT
/* What a thread's stack says of why it waits. These are functions of their arguments. */
#pragma once

#include "observe/dumped.h"
#include "profile/code_owner.h"

enum wait_reason {
    REASON_NONE, /* it runs, or waits for work */
    REASON_MONITOR,
    REASON_LOCK,
    REASON_CLASS,

    REASON_POOL,
    REASON_FULL_QUEUE,
    REASON_EMPTY_QUEUE,
    REASON_PERMIT,
    REASON_RESULT,
    REASON_LOOKUP,
    REASON_SOCKET,
    REASON_FILE,
    REASON_SLEEP,
    REASON_OTHER,

    REASON_PINNED, /* of a carrier */
};

static inline bool reason_is_lock(enum wait_reason reason)
{
    return reason >= REASON_MONITOR && reason <= REASON_CLASS;
}

/* REASON_RESULT stands for Thread.join. */
static inline enum wait_reason lock_reason(enum wait_kind kind)
{
    return kind == WAIT_MONITOR ? REASON_MONITOR
           : kind == WAIT_LOCK  ? REASON_LOCK
           : kind == WAIT_CLASS ? REASON_CLASS
                                : REASON_RESULT;
}

/* Whether a method belongs neither to the JDK nor to a well-known library. */
static inline bool is_application(const char *method)
{
    return code_owner_of(method) == CODE_APPLICATION;
}

/* The index of the innermost of the frames that are most worth naming. */
size_t application_frame(const struct dumped_stack *stack);

/* Whether the thread serves many connections by turns, and so must never wait. */
bool is_event_loop(const struct dumped_stack *stack);

/* Sets *at_work if the wait holds up a task. If not, the thread may as well be waiting for one. */
enum wait_reason wait_reason_of(const struct dumped_thread *thread, bool *at_work);
