// SPDX-License-Identifier: MIT
#include "runtime/openj9/frames/calls.h"

#include "isa/dispatch.h"
#include "runtime/openj9/frames/maps.h"
#include "runtime/openj9/vm/bodies.h"
#include "runtime/openj9/vm/methods.h"

enum {
    LONGEST_TABLE_CALL = 8, /* bytes */
    DIRECT_CALL = 5,
};

struct reading {
    const struct openj9 *vm;
    struct memory *memory;
    const struct body *body;
    struct code_span code;
};

/* A native method may run without a sample in it, so that its absence would prove nothing. */
static void add_expected(const struct reading *reading, taddr target, struct j9_call *call)
{
    struct body body;
    if (openj9_body_at(&reading->vm->runtime, reading->memory, target, &body) && body.tier &&
        body.method != call->expected[0])
        call->expected[call->expected[0] != 0] = body.method;
}

static void describe(const struct reading *reading, const struct dispatch *dispatch,
                     struct j9_call *call)
{
    const struct openj9 *vm = reading->vm;
    const struct body *body = reading->body;
    struct j9_inlined holder;
    struct j9_method declared = {0};
    uint64_t offset = dispatch->first_call + DIRECT_CALL - 1 - body->code;
    call->position = j9_maps_at(vm, reading->memory, body->address, offset).last;
    j9_inlined_at(vm, reading->memory, body, call->position, &holder);
    j9_method_read(vm, reading->memory, holder.method, &declared);
    call->method = holder.method;
    call->bci = (uint32_t)MAX(j9_method_bci(reading->memory, &declared, call->position.bci), 0);

    call->inlines = j9_inlines_for(vm, reading->memory, body, call->position);
    for (unsigned i = 0; i < dispatch->profiled; i++)
        add_expected(reading, dispatch->targets[i], call);
}

/* A call through a table, without slots before it, is found only from its first byte. */
static bool dispatch_before(const struct reading *reading, taddr end, struct dispatch *dispatch)
{
    const struct dispatch_ops *ops = isa_dispatch_ops;
    if (ops->dispatch_at(reading->memory, reading->code, end - DIRECT_CALL, dispatch) &&
        dispatch->start < end - DIRECT_CALL)
        return true;
    for (taddr at = end - DIRECT_CALL - 1; at >= end - LONGEST_TABLE_CALL; at--)
        if (ops->dispatch_at(reading->memory, reading->code, at, dispatch) && dispatch->end == end)
            return true;
    return false;
}

static struct j9_call returning_at(const struct reading *reading, taddr pc)
{
    struct dispatch dispatch;
    struct j9_call call = {0};
    taddr end = isa_dispatch_ops->lookup_end(reading->memory, reading->code, pc);
    if (dispatch_before(reading, end ?: pc, &dispatch)) {
        describe(reading, &dispatch, &call);
        call.part = end ? CALL_LOOKUP : CALL_RETURN;
    }
    return call;
}

static struct j9_call running_at(const struct reading *reading, taddr pc)
{
    const struct body *body = reading->body;
    struct dispatch dispatch;
    /* Compiled callers skip the loads of the arguments, whose size stands before the code. */
    struct j9_call call = {
        .is_entry = pc == body->code + memory_u16(reading->memory, body->code - sizeof(uint16_t)),
        .is_brief = body->tier && !body->counted &&
                    isa_dispatch_ops->is_brief(reading->memory, reading->code, pc),
    };
    if (isa_dispatch_ops->dispatch_at(reading->memory, reading->code, pc, &dispatch)) {
        describe(reading, &dispatch, &call);
        call.part = CALL_DISPATCH;
    }
    return call;
}

struct j9_call j9_call_at(const struct openj9 *vm, struct memory *memory, const struct body *body,
                          taddr pc, bool running)
{
    const struct reading reading = {vm, memory, body, {body->code, body->code_size}};
    if (!isa_dispatch_ops)
        return (struct j9_call){0};
    return running ? running_at(&reading, pc) : returning_at(&reading, pc);
}

struct call_note j9_note_in_caller(const struct j9_call *call)
{
    bool dispatches = call->part == CALL_DISPATCH || call->part == CALL_LOOKUP;
    return (struct call_note){call->method, call->bci, dispatches ? SIGN_DISPATCHING : SIGN_NONE,
                              false};
}

struct call_note j9_note_in_callee(const struct j9_call *call, const struct j9_call *own,
                                   taddr callee)
{
    if (call->part != CALL_RETURN)
        return (struct call_note){0};
    bool is_for_another = call->expected[1] || (call->expected[0] && call->expected[0] != callee);
    enum call_sign sign = call->inlines    ? SIGN_PAST_GUARD
                          : is_for_another ? SIGN_UNFORESEEN
                                           : SIGN_FORESEEN;
    return (struct call_note){call->method, call->bci, own->is_brief ? sign : SIGN_NONE,
                              own->is_entry};
}
