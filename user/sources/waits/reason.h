// SPDX-License-Identifier: MIT
/* Why a thread waits, as far as its sample shows. It knows the JDK's classes, but no VM. */
#pragma once

#include "unwind/observation.h"

/* Of a thread that sleeps. JAVA_UNKNOWN if the VM holds it, for a reason that only the VM knows. */
enum java_state reason_state(const struct observation *seen);

enum {
    REASON_NEAR_LEAF = 12 /* Java frames; a wait for work is this close to the method that sleeps */
};

/* Whether this is a method in which threads wait for work. */
bool reason_takes_work(const char *method);

/* Whether a sleeping thread waits for work, or is none of the application's. */
bool reason_is_idle(const struct sample *sample);

enum parked_on {
    PARKED_ON_OTHER,
    PARKED_ON_LOCK,
    PARKED_ON_SYNCHRONISER, /* built as the JDK's locks are, but it may be a latch or a semaphore */
};

enum parked_on reason_parked_on(const struct sample *sample);

/* The sample without the frames below its innermost Java one, if it has any. */
struct sample reason_java_part(const struct sample *whole);
