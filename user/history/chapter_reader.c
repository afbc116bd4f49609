// SPDX-License-Identifier: MIT
/* A query mostly wants one JVM of many, so a frame or a stack is made only when a sample needs it.
 */
#include <math.h>

#include "base/gzip.h"
#include "chapter.pb-c.h"
#include "history/chapter.h"

enum {
    MAX_BLOB = 256 << 20
};

/* So that no sum of them overflows. */
static const uint64_t largest_value = UINT64_C(1) << 52;

struct read_frame {
    struct frame model;
    const struct frame *interned;
};

struct read_stack {
    uint32_t caller, frame;
    const struct stack *interned;
};

/* Entry 0 of each array is for "none". */
struct chapter_reader {
    struct profile *profile;
    uint64_t stride, passed; /* the latter: samples since the last that was taken */
    GPtrArray *strings;
    GArray *frames, *stacks;
    GPtrArray *path;
};

static void release_frame(void *element)
{
    struct read_frame *frame = element;
    if (frame->interned)
        frame_unref((void *)frame->interned);
}

struct chapter_reader *chapter_reader_new(struct profile *profile, unsigned stride)
{
    struct chapter_reader *reader = g_new(struct chapter_reader, 1);
    *reader = (struct chapter_reader){
        .profile = profile,
        .stride = stride,
        .passed = stride / 2,
        .strings = g_ptr_array_new_with_free_func(g_free),
        .frames = g_array_new(FALSE, TRUE, sizeof(struct read_frame)),
        .stacks = g_array_new(FALSE, TRUE, sizeof(struct read_stack)),
        .path = g_ptr_array_new(),
    };
    g_array_set_clear_func(reader->frames, release_frame);
    g_ptr_array_add(reader->strings, NULL);
    g_array_set_size(reader->frames, 1);
    g_array_set_size(reader->stacks, 1);
    return reader;
}

void chapter_reader_free(struct chapter_reader *reader)
{
    if (!reader)
        return;
    g_ptr_array_unref(reader->strings);
    g_array_unref(reader->frames);
    g_array_unref(reader->stacks);
    g_ptr_array_unref(reader->path);
    g_free(reader);
}

static void free_message(ProtobufCMessage *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProtobufCMessage, free_message)

static ProtobufCMessage *unpack(const ProtobufCMessageDescriptor *type, GBytes *packed)
{
    g_autoptr(GBytes) bytes =
        gzip_unpack(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), MAX_BLOB);
    return bytes ? protobuf_c_message_unpack(type, NULL, g_bytes_get_size(bytes),
                                             g_bytes_get_data(bytes, NULL))
                 : NULL;
}

static bool add_frames(struct chapter_reader *reader, const Chapter__Dictionary *part)
{
    size_t count = part->n_frame_name;
    if (part->n_frame_file != count || part->n_frame_line != count || part->n_frame_kind != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t name = part->frame_name[i], file = part->frame_file[i], kind = part->frame_kind[i];
        if (!name || MAX(name, file) >= reader->strings->len || (kind & 7) > FRAME_MARK ||
            (kind >> 3 & 7) > CATEGORY_TIER4)
            return false;
        struct read_frame frame = {.model = {.name = reader->strings->pdata[name],
                                             .file = reader->strings->pdata[file],
                                             .line = part->frame_line[i],
                                             .kind = kind & 7,
                                             .tier = kind >> 3 & 7,
                                             .inlined = kind >> 6 & 1,
                                             .native_method = kind >> 7 & 1}};
        g_array_append_val(reader->frames, frame);
    }
    return true;
}

static bool add_stacks(struct chapter_reader *reader, const Chapter__Dictionary *part)
{
    if (part->n_stack_caller != part->n_stack_frame)
        return false;
    for (size_t i = 0; i < part->n_stack_frame; i++) {
        uint32_t distance = part->stack_caller[i], frame = part->stack_frame[i];
        if (distance >= reader->stacks->len || !frame || frame >= reader->frames->len)
            return false;
        struct read_stack stack = {distance ? reader->stacks->len - distance : 0, frame, NULL};
        g_array_append_val(reader->stacks, stack);
    }
    return true;
}

bool chapter_read_dictionary(struct chapter_reader *reader, GBytes *packed)
{
    g_autoptr(ProtobufCMessage) message = unpack(&chapter__dictionary__descriptor, packed);
    const Chapter__Dictionary *part = (const Chapter__Dictionary *)message;
    if (!part)
        return false;
    for (size_t i = 0; i < part->n_strings; i++)
        g_ptr_array_add(reader->strings, g_utf8_make_valid(part->strings[i], -1));
    return add_frames(reader, part) && add_stacks(reader, part);
}

static const struct stack *stack_at(struct chapter_reader *reader, uint32_t number)
{
    struct read_stack *stacks = (struct read_stack *)reader->stacks->data;
    for (; number && !stacks[number].interned; number = stacks[number].caller)
        g_ptr_array_add(reader->path, &stacks[number]);
    const struct stack *stack = stacks[number].interned;
    while (reader->path->len > 0) {
        struct read_stack *next = g_ptr_array_steal_index(reader->path, reader->path->len - 1);
        struct read_frame *frame = &g_array_index(reader->frames, struct read_frame, next->frame);
        frame->interned = frame->interned ?: frame_intern(&frame->model);
        stack = next->interned = profile_stack(reader->profile, stack, frame->interned);
    }
    return stack;
}

static bool are_sound(const struct chapter_reader *reader, const Chapter__Samples *samples)
{
    size_t count = samples->n_stack;
    if (samples->n_count != count || samples->n_value != count || samples->n_labels != count ||
        samples->n_class_name != count || samples->n_owner != count ||
        MAX(samples->lost, samples->lost_value) > largest_value)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!samples->stack[i] ||
            MAX(samples->stack[i], samples->owner[i]) >= reader->stacks->len ||
            samples->class_name[i] >= reader->strings->len ||
            MAX(samples->count[i], samples->value[i]) > largest_value ||
            (samples->labels[i] & 15) >= CATEGORY_COUNT ||
            (samples->labels[i] >> 4 & 15) >= JAVA_STATE_COUNT)
            return false;
    return true;
}

static uint64_t thin(struct chapter_reader *reader, uint64_t count)
{
    uint64_t all = reader->passed + count;
    reader->passed = all % reader->stride;
    return all - reader->passed;
}

bool chapter_read_samples(struct chapter_reader *reader, GBytes *packed,
                          const struct chapter_source *source)
{
    g_autoptr(ProtobufCMessage) message = unpack(&chapter__samples__descriptor, packed);
    const Chapter__Samples *samples = (const Chapter__Samples *)message;
    if (!samples || !are_sound(reader, samples))
        return false;
    for (size_t i = 0; i < samples->n_stack; i++) {
        uint64_t count = thin(reader, samples->count[i]);
        if (count == 0)
            continue;
        uint32_t labels = samples->labels[i];
        struct aggregate aggregate = {
            .stack = stack_at(reader, samples->stack[i]),
            .thread_name = source->root,
            .pid = source->pid,
            .category = labels & 15,
            .state = labels >> 4 & 15,
            .in_counter_site = labels >> 8 & 1,
            .sites_unknown = labels >> 9 & 1,
            .idle = labels >> 10 & 1,
            .failed = labels >> 11 & 1,
            .cut = labels >> 12 & 1,
            .class_name = reader->strings->pdata[samples->class_name[i]],
            .owner = stack_at(reader, samples->owner[i]),
            .count = count,
            .value = llround((double)samples->value[i] / (double)samples->count[i] * (double)count),
        };
        profile_add_aggregate(reader->profile, &aggregate, source->instant);
    }
    profile_add_loss(reader->profile, &(struct loss){.time = source->instant,
                                                     .value = (int64_t)samples->lost_value,
                                                     .count = samples->lost});
    return true;
}
