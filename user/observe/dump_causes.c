// SPDX-License-Identifier: MIT
#include "observe/dump_causes.h"

enum {
    LIBRARY_FRAMES = 12 /* between such a method and the wait itself */
};

static bool waits_in(const struct dumped_thread *thread, const char *method)
{
    int index = dumped_stack_find(thread->stack, method);
    return index >= 0 && index < LIBRARY_FRAMES;
}

bool is_joining(const struct dumped_thread *thread)
{
    return waits_in(thread, "java.lang.Thread.join");
}

/* The leaf is the native method in which it waits. */
static enum pin pin_in_frames(const struct dumped_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        if (g_str_has_suffix(stack->frames[i]->name, ".<clinit>"))
            return PIN_CLASS;
        if (i > 0 && stack->frames[i]->native_method)
            return PIN_NATIVE_FRAME;
    }
    return PIN_NONE;
}

enum pin pin_of(const struct dumped_thread *thread, bool monitors_pin)
{
    if (thread->state == JAVA_IO)
        return PIN_SYSTEM_CALL;
    if (thread->wait.kind == WAIT_CLASS)
        return PIN_CLASS;
    bool on_monitor = thread->state == JAVA_BLOCKED || thread->state == JAVA_WAITING;
    if (thread->in_vm_wait || (!on_monitor && thread->state != JAVA_PARKED))
        return PIN_NONE;
    enum pin pin = pin_in_frames(thread->stack);
    if (pin != PIN_NONE)
        return pin;
    /* A thread that tried to yield, and had no native frame, was refused for a monitor. */
    bool was_refused =
        thread->stack->whole && waits_in(thread, "java.lang.VirtualThread.parkOnCarrierThread");
    return monitors_pin && (on_monitor || was_refused) ? PIN_MONITOR : PIN_UNKNOWN;
}

void refine_state(struct dumped_thread *thread)
{
    if (!thread->ref.is_virtual || thread->state != JAVA_PARKED || thread->wait.kind != WAIT_NONE)
        return;
    if (waits_in(thread, "java.lang.VirtualThread.sleepNanos"))
        thread->state = JAVA_SLEEPING;
    else if (waits_in(thread, "sun.nio.ch.Poller.poll"))
        thread->state = JAVA_IO;
}
