// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Copying the frames that a running virtual thread has left in the heap; see struct frozen_stack.
 * Linux 6.1's verifier checks all that follows a branch again for each value that differs after it,
 * so what is found here reaches the caller only through memory that the verifier does not track.
 */
#pragma once

#include "sample.h"
#include "user_memory.h"

enum {
    FROZEN_CHUNKS = 4, /* more would not fit in a program's stack on Linux 6.1 */
    FROZEN_LIMIT = SAMPLE_MAX_STACK / 4,
    WORD = 8,
    FORWARDED = 3,
    FIRST_COLOUR = 12,
    GRANULE_SHIFT = 21,
};

struct chunks {
    struct frozen_head head;
    __u64 starts[FROZEN_CHUNKS];
    __u16 words[FROZEN_CHUNKS];
    __u32 total;   /* of the copy; 0 if no virtual thread is mounted */
    __u32 mounted; /* 0 or 1 */
};

static __always_inline __u32 number_at(struct reader reader, __u64 address)
{
    __u32 number = 0;
    read_user(reader, &number, sizeof number, (void *)address);
    return number;
}

/* One of the four bits is set, or on some ISAs one is clear. */
static __always_inline __u64 without_colour(__u64 reference)
{
    __u64 bits = reference >> FIRST_COLOUR & 0xf;
    return reference >> FIRST_COLOUR >> (bits & (bits - 1) ? 4 : 1 + (bits >> 1) - (bits >> 3));
}

static __always_inline bool may_have_moved(struct reader reader,
                                           const struct reference_format *format, __u64 object)
{
    __u64 slot = ((object & format->offset_mask) >> GRANULE_SHIFT) * WORD;
    /* A missing array is no memory, and so reads as null. */
    return pointer_at(reader, format->moving[0] + slot) |
           pointer_at(reader, format->moving[1] + slot);
}

/* 0 if it is null, or its object is being moved to an unknown place. */
static __always_inline __u64 object_at(struct reader reader, const struct reference_format *format,
                                       __u64 slot, bool narrow)
{
    __u64 reference = narrow ? number_at(reader, slot) : pointer_at(reader, slot);
    __u64 object = narrow ? format->base + (reference << format->shift) : reference;
    if (format->coloured)
        object = without_colour(reference);
    if (!reference || !object)
        return 0;
    if (format->bad_colours && reference & pointer_at(reader, format->bad_colours))
        return may_have_moved(reader, format, object) ? 0 : object;
    __u64 header = format->forwards ? pointer_at(reader, object) : 0;
    return (header & FORWARDED) == FORWARDED && header != FORWARDED ? header - FORWARDED : object;
}

/* A list that is cut short lacks the continuation's first frame, which its reader will notice. */
static __always_inline int read_chunks(struct reader reader,
                                       const struct thread_description *thread,
                                       volatile struct chunks *found)
{
    if (!found)
        return 0;
    found->total = found->mounted = 0;
    if (!thread || !thread->frozen.current)
        return 0;
    const struct frozen_stack *frozen = &thread->frozen;
    const struct reference_format *format = &frozen->references;
    const struct chunk_fields *fields = &frozen->fields;
    found->head.object = object_at(reader, format, frozen->current, false);
    found->head.id = pointer_at(reader, found->head.object + frozen->id);
    if (!found->head.id || found->head.id == frozen->carrier_id)
        return 0;
    found->mounted = 1;
    found->total = sizeof found->head + FROZEN_CHUNKS * WORD;
    for (int i = 0; i < FROZEN_CHUNKS; i++)
        found->words[i] = 0;
    found->starts[0] =
        object_at(reader, format, found->head.object + fields->continuation, format->narrow);
    __u64 slot = found->starts[0] + fields->tail;
    for (int i = 0; i < FROZEN_CHUNKS; i++) {
        found->starts[i] = object_at(reader, format, slot, format->narrow);
        __u64 chunk = found->starts[i];
        if (!chunk)
            break;
        __u64 sp = number_at(reader, chunk + fields->sp);
        __u64 bottom = number_at(reader, chunk + fields->bottom);
        if (fields->arguments)
            bottom -= number_at(reader, chunk + fields->arguments);
        slot = chunk + fields->parent;
        if (sp >= bottom)
            continue;
        __u64 words = bottom - sp + 2;
        if (words > FROZEN_LIMIT || found->total + words * WORD > FROZEN_LIMIT)
            break;
        found->starts[i] = chunk + fields->frames + (sp - 2) * WORD;
        found->words[i] = words;
        found->total += words * WORD;
    }
    return 0;
}

/* Global, so that the verifier checks it once. */
__noinline int find_chunks(const struct thread_description *thread, struct chunks *found)
{
    return read_chunks((struct reader){0}, thread, found);
}

/* After the `offset` bytes at `to`. The verifier cannot see that an offset and a size together fit,
 * so the whole must end within the first `half` of the room. The masks then change nothing. */
static __always_inline void copy_chunks(struct reader reader, __u8 *to, __u64 offset,
                                        const struct chunks *chunks, __u64 half)
{
    barrier_var(offset);
    *(struct frozen_head *)(to + (offset & (half - 1))) = chunks->head;
    offset += sizeof chunks->head;
    for (int i = 0; i < FROZEN_CHUNKS; i++) {
        __u64 size = (__u64)chunks->words[i] * WORD & (half - 1);
        __u8 *at = to + (offset & (half - 1));
        *(__u64 *)at = size;
        read_user(reader, at + WORD, size, (void *)chunks->starts[i]);
        offset += WORD + size;
    }
}
