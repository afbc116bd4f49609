// SPDX-License-Identifier: MIT
#include "formats/read/jfr_stacks.h"

#include <string.h>

#include "base/signature.h"
#include "base/stable.h"

enum {
    ACCESS_NATIVE = 0x100
};

struct jfr_stacks {
    struct reader *reader;
    struct jfr_chunk *chunk;
    GHashTable *traces, *classes; /* by their addresses in the chunk */
    GHashTable *frames;           /* by their bytes */
};

struct jfr_stacks *jfr_stacks_new(struct reader *reader, struct jfr_chunk *chunk)
{
    struct jfr_stacks stacks = {
        .reader = reader,
        .chunk = chunk,
        .traces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .classes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .frames =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
    };
    return g_memdup2(&stacks, sizeof stacks);
}

void jfr_stacks_free(struct jfr_stacks *stacks)
{
    g_hash_table_unref(stacks->traces);
    g_hash_table_unref(stacks->classes);
    g_hash_table_unref(stacks->frames);
    g_free(stacks);
}

/* Other code has its library as its class, or from jitctl, its kind. */
static const struct frame *other_frame(struct jfr_stacks *stacks, struct frame model,
                                       const char *holder, const char *type)
{
    model.kind = g_str_equal(type, "Kernel") ? FRAME_KERNEL : FRAME_NATIVE;
    if (g_str_equal(holder, "stub") || g_str_equal(holder, "mark"))
        model.kind = *holder == 's' ? FRAME_STUB : FRAME_MARK;
    bool is_library = *holder && !g_str_equal(holder, frame_kind_name(&model));
    return reader_frame(
        stacks->reader,
        (struct frame){.name = model.name, .file = is_library ? holder : NULL, .kind = model.kind});
}

/* The type "Native" is for the JDK a Java method, for async-profiler a C function, and for jitctl
 * 0.1.0 either. A function has a descriptor that stands for none, and no class's name. */
static bool is_native_method(const char *holder, const char *descriptor)
{
    bool is_class = strchr(holder, '/') || (g_ascii_isupper(*holder) && !strchr(holder, '.'));
    return !g_str_equal(descriptor, "()L;") && (is_class || !g_str_equal(descriptor, "()V"));
}

static const struct frame *frame_of(struct jfr_stacks *stacks, struct jfr_value method,
                                    const char *type, struct frame model)
{
    struct jfr_chunk *chunk = stacks->chunk;
    const char *holder = jfr_text(chunk, jfr_field(chunk, method, "type"), "name") ?: "";
    model.name = jfr_text(chunk, method, "name") ?: "[unknown]";
    model.signature = jfr_text(chunk, method, "descriptor");
    if (!*holder || g_str_equal(type, "Kernel") || g_str_equal(type, "C++") ||
        (g_str_equal(type, "Native") && !is_native_method(holder, model.signature ?: "")))
        return other_frame(stacks, model, holder, type);

    g_autofree char *name = g_strconcat(holder, ".", model.name, NULL);
    model.name = name;
    model.native_method = jfr_number(chunk, method, "modifiers") & ACCESS_NATIVE;
    model.inlined = g_str_equal(type, "Inlined");
    if (model.inlined || g_str_has_suffix(type, " compiled"))
        model.tier = FRAME_TIER_COMPILED;
    else
        model.tier = g_str_equal(type, "Interpreted") ? 0 : FRAME_TIER_UNKNOWN;
    return reader_guess_frame(stacks->reader, model, true);
}

const struct frame *jfr_stacks_method(struct jfr_stacks *stacks, struct jfr_value method)
{
    return frame_of(stacks, method, "", (struct frame){.lacks_bci = true});
}

static const struct frame *next_frame(struct jfr_stacks *stacks, struct jfr_list *list)
{
    struct jfr_chunk *chunk = stacks->chunk;
    struct jfr_value item = jfr_next_item(chunk, list);
    g_autoptr(GBytes) key = g_bytes_new_static(item.at, (size_t)(list->next.at - item.at));
    const struct frame *frame = g_hash_table_lookup(stacks->frames, key);
    if (frame)
        return frame;
    int64_t line = jfr_number(chunk, item, "lineNumber"),
            bci = jfr_number(chunk, item, "bytecodeIndex");
    struct frame model = {.line = (uint32_t)MAX(line, 0), .bci = (uint32_t)MAX(bci, 0)};
    frame = frame_of(stacks, jfr_field(chunk, item, "method"), jfr_text(chunk, item, "type") ?: "",
                     model);
    g_hash_table_insert(stacks->frames, g_steal_pointer(&key), (void *)frame);
    return frame;
}

/* The leaf first. jitctl repeats a method after the mark that ends its stack. */
static GPtrArray *frames_of(struct jfr_stacks *stacks, struct jfr_value trace)
{
    GPtrArray *frames = g_ptr_array_new();
    struct jfr_list list = jfr_array(stacks->chunk, trace, "frames");
    while (list.left > 0 && frames->len <= MAX_FRAMES && reader_has_room(stacks->reader))
        g_ptr_array_add(frames, (void *)next_frame(stacks, &list));
    if (frames->len > 2 && frames->pdata[0] == frames->pdata[2] &&
        frame_is_inlined_code(frames->pdata[1]))
        g_ptr_array_remove_index(frames, 0);
    return frames;
}

bool jfr_stacks_push(struct jfr_stacks *stacks, struct jfr_value trace, GPtrArray *path)
{
    if (!trace.class)
        return false;
    GPtrArray *frames = g_hash_table_lookup(stacks->traces, trace.at);
    if (!frames) {
        frames = frames_of(stacks, trace);
        g_hash_table_insert(stacks->traces, (void *)trace.at, frames);
    }
    for (guint i = frames->len; i-- > 0;)
        g_ptr_array_add(path, frames->pdata[i]);
    return jfr_number(stacks->chunk, trace, "truncated");
}

/* An array's name is a descriptor. */
static char *class_text(const char *name)
{
    g_autofree char *type = signature_class_type(name);
    return stable_name(type ?: name);
}

const char *jfr_stacks_class(struct jfr_stacks *stacks, struct jfr_value class)
{
    const char *name = jfr_text(stacks->chunk, class, "name");
    if (!name || g_str_equal(name, "unknown"))
        return NULL;
    char *text = g_hash_table_lookup(stacks->classes, class.at);
    if (!text) {
        text = class_text(name);
        g_hash_table_insert(stacks->classes, (void *)class.at, text);
    }
    return text;
}
