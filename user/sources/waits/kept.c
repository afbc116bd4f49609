// SPDX-License-Identifier: MIT
#include "sources/waits/kept.h"

#include <string.h>

static void *append(uint8_t **end, const void *bytes, size_t size)
{
    void *start = *end;
    *end += size;
    return bytes ? memcpy(start, bytes, size) : NULL;
}

struct raw_sample *raw_sample_copy(const struct raw_sample *raw)
{
    size_t frames = raw->kernel_depth * sizeof(void *),
           copies = SAMPLE_RANGES * sizeof *raw->copies;
    struct raw_sample *copy =
        g_malloc(sizeof *raw + frames + copies + raw->stack_size + raw->side_size);
    uint8_t *end = (uint8_t *)(copy + 1);
    *copy = *raw;
    copy->kernel_frames = append(&end, raw->kernel_frames, frames);
    copy->copies = append(&end, raw->copies, copies);
    copy->stack = append(&end, raw->stack, raw->stack_size);
    copy->side = append(&end, raw->side, raw->side_size);
    return copy;
}

struct sample *sample_keep(const struct sample *sample)
{
    struct sample *kept = g_rc_box_alloc(sizeof *kept + sample->depth * sizeof(void *));
    const struct frame **frames = (const struct frame **)(kept + 1);
    for (size_t i = 0; i < sample->depth; i++)
        frames[i] = frame_ref(sample->frames[i]);
    *kept = *sample;
    kept->frames = frames;
    kept->thread_name = g_strdup(sample->thread_name);
    return kept;
}

static void clear(void *pointer)
{
    struct sample *sample = pointer;
    for (size_t i = 0; i < sample->depth; i++)
        frame_unref((void *)sample->frames[i]);
    g_free((char *)sample->thread_name);
}

void sample_release(struct sample *sample)
{
    if (sample)
        g_rc_box_release_full(sample, clear);
}
