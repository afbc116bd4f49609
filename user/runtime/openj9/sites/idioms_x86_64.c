// SPDX-License-Identifier: MIT
/* How OpenJ9 rewrites its code on x86-64. */
#include "isa/idioms.h"
#include "runtime/openj9/openj9.h"

enum {
    CALL = 0xe8,
    CALL_SIZE = 5,
    LOAD_SIZE = 10, /* of a 64-bit constant */
    REWRITE_SIZE = 8,
    STUB_DATA_SIZE = 12,
};

static bool is_call(const struct code *code, uint64_t offset)
{
    return offset < code->size && code->bytes[offset] == CALL;
}

static uint64_t callee_of(const struct code *code, uint32_t call)
{
    int32_t distance;
    memcpy(&distance, code->bytes + call + 1, sizeof distance);
    return call + CALL_SIZE + (uint64_t)(int64_t)distance;
}

/* A stub lies in the body, and starts with a call of the VM. */
static bool calls_stub(const struct code *code, uint32_t offset)
{
    return offset + CALL_SIZE <= code->size && is_call(code, offset) &&
           is_call(code, callee_of(code, offset));
}

/* The stub for a field or class has a call, data, and then a copy of what is covered: either the
 * load of a constant, or an instruction after a byte with its length. 0 if it has not. */
static unsigned length_in_stub(const struct code *code, uint32_t call)
{
    uint64_t at = callee_of(code, call) + CALL_SIZE + STUB_DATA_SIZE;
    if (!calls_stub(code, call) || at + 2 > code->size)
        return 0;
    const uint8_t *copy = code->bytes + at;
    if ((copy[0] & 0xfe) == 0x48 && (copy[1] & 0xf8) == 0xb8)
        return LOAD_SIZE;
    unsigned length = copy[0] >> 4;
    bool agrees =
        at + 1 + REWRITE_SIZE <= code->size && length > CALL_SIZE &&
        memcmp(copy + 1 + CALL_SIZE, code->bytes + call + CALL_SIZE, REWRITE_SIZE - CALL_SIZE) == 0;
    return agrees ? length : 0;
}

/* Until a field, class or receiver is known, a call covers the start of the instruction that needs
 * it. */
static unsigned covered_length(const struct code *code, uint32_t call)
{
    if (call + LOAD_SIZE > code->size)
        return 0;
    const uint8_t *rest = code->bytes + call + CALL_SIZE;
    bool is_empty_cache =
        memcmp(rest, "\0\0\0\0\0", 5) == 0 || memcmp(rest, "\xff\xff\xff\xff\xff", 5) == 0;
    return length_in_stub(code, call) ?: is_empty_cache ? LOAD_SIZE : 0;
}

/* A barrier becomes a no-op if its field turns out not to be volatile. */
static const struct shape barriers[] = {
    {2, {0x0f, 0xae}, .alignment = 1},                   /* a fence */
    {3, {0x0f, 0x1f, 0x00}, .alignment = 4},             /* what was one */
    {5, {0x0f, 0x1f, 0x44, 0x00, 0x00}, .alignment = 8}, /* what was a locked store to the stack */
    {0},
};

const struct idioms *const openj9_idioms = &(const struct idioms){
    .rewrite_size = REWRITE_SIZE,
    .calls_stub = calls_stub,
    .covered_length = covered_length,
    .barriers = barriers,
    .gates_shut = -1,
};
