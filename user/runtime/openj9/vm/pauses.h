// SPDX-License-Identifier: MIT
/* OpenJ9 pauses its threads by giving one of them "exclusive access". It keeps no totals of that.
 */
#pragma once

#include "runtime/health.h"
#include "runtime/openj9/openj9.h"

/* The addresses of the VM's variables. */
struct j9_pauses {
    taddr state, redefining_state;
    taddr started;   /* when the last pause was asked for */
    taddr collector; /* the thread that has, or wants, a pause to collect garbage */
};

/* False, with all of them 0, if the blob lacks one or the collector has pauses of its own kind. */
bool j9_pauses_find(const struct openj9 *vm, struct memory *memory, struct j9_pauses *pauses);

enum pause_phase j9_pause_phase(const struct j9_pauses *pauses, struct memory *memory);
