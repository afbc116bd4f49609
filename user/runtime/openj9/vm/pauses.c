// SPDX-License-Identifier: MIT
#include "runtime/openj9/vm/pauses.h"

enum {
    STATE_NONE = 0,
    STATE_GRANTED = 2, /* in all others, a thread has asked and still waits */
    LAST_STATE = 5,
    POLICY_METRONOME = 5,
};

static taddr field(const struct openj9 *vm, taddr structure, const char *name)
{
    uint32_t offset;
    return structure && j9_blob_find(vm->blob, name, &offset) ? structure + offset : 0;
}

bool j9_pauses_find(const struct openj9 *vm, struct memory *memory, struct j9_pauses *pauses)
{
    taddr omr = memory_pointer(memory, field(vm, vm->vm, "J9JavaVM.omrVM"));
    taddr policy = field(vm, omr, "OMR_VM.gcPolicy");
    *pauses = (struct j9_pauses){
        .state = field(vm, vm->vm, "J9JavaVM.exclusiveAccessState"),
        .redefining_state = field(vm, vm->vm, "J9JavaVM.safePointState"),
        .started = field(vm, field(vm, omr, "OMR_VM.exclusiveVMAccessStats"),
                         "OMR_ExclusiveVMAccessStats.startTime"),
        .collector = field(vm, memory_pointer(memory, vm->vm + vm->layout.vm.gc),
                           "MM_GCExtensionsBase.gcExclusiveAccessThreadId"),
    };
    if (!pauses->state || !pauses->redefining_state || !pauses->started || !pauses->collector ||
        !policy || memory_u64(memory, policy) == POLICY_METRONOME)
        *pauses = (struct j9_pauses){0};
    return pauses->state != 0;
}

static bool read_state(struct memory *memory, taddr address, uint64_t *state)
{
    return address && memory_read(memory, address, state, sizeof *state) && *state <= LAST_STATE;
}

/* The collector is read on both sides, so that its pause is not taken for another as it ends. */
enum pause_phase j9_pause_phase(const struct j9_pauses *pauses, struct memory *memory)
{
    uint64_t state;
    bool collecting = memory_pointer(memory, pauses->collector);
    if (!read_state(memory, pauses->state, &state) ||
        (state == STATE_NONE && !read_state(memory, pauses->redefining_state, &state)))
        return PAUSE_UNKNOWN;
    if (state != STATE_GRANTED)
        return state == STATE_NONE ? PAUSE_NONE : PAUSE_REACHING;
    return collecting || memory_pointer(memory, pauses->collector) ? PAUSE_COLLECTING : PAUSE_OTHER;
}
