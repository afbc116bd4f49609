// SPDX-License-Identifier: MIT
/*
 * ## Frames
 *
 * | Frame | Is |
 * |---|---|
 * | `vtable/itable stub` and the like | Code that the VM generated for no one method |
 * | `[libc.so.6]`, `[vdso]`, `[kernel]` | Code there that has no symbol |
 * | `[compiling] METHOD` | In a compiler's thread, the method that it works on |
 * | `[inlined in] METHOD` | That method, or one that was inlined into it |
 * | `[native frames]` | Native frames that could not be unwound. The Java frames are right |
 * | `[failed]`, `[cut]` | The root of a stack that is not whole |
 * | `[com.shop.Main (pid 4242)]` | With a COMMAND of several processes, the root of a JVM |
 * | `[java (pid 4242)]`, `[sh]` | That of a JVM that ended unread; of all programs of one name |
 * | `[main]` | With `--threads`, the root of all threads of that name |
 *
 * A thread that is running Java starts at its first Java frame. A sample's time goes to the tier of
 * its leaf, and a stub's to the tier that called it. A native method has tier 0. All time of the
 * collector's and the compilers' threads counts as `gc` and `compiler`. `top`, `diagnose` and
 * `diff` count `[inlined in] METHOD` for that method.
 */
#include "profile/frame.h"

#include <glib.h>

#include "base/lock.h"
#include "base/stable.h"
#include "base/text.h"

struct shared_frame {
    struct frame frame;
    size_t references;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *frames; /* a set of struct shared_frame */

static guint frame_hash(gconstpointer key)
{
    const struct frame *frame = key;
    return (g_direct_hash(frame->name) * 31 + frame->line) * 961 + frame->bci * 8 + frame->tier;
}

static gboolean frame_equal(gconstpointer left, gconstpointer right)
{
    const struct frame *a = left, *b = right;
    return a->name == b->name && a->signature == b->signature && a->file == b->file &&
           a->kind == b->kind && a->tier == b->tier && a->inlined == b->inlined &&
           a->native_method == b->native_method && a->line == b->line && a->bci == b->bci &&
           a->lacks_bci == b->lacks_bci;
}

static const char *hold_text(const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return text_intern(valid);
}

static void release_texts(const struct frame *frame)
{
    const char *texts[] = {frame->name, frame->signature, frame->file};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i])
            text_release((char *)texts[i]);
}

const struct frame *frame_intern(const struct frame *model)
{
    bool names_class = model->kind == FRAME_JAVA || model->kind == FRAME_MARK;
    g_autofree char *name = names_class ? stable_name(model->name) : g_strdup(model->name);

    HOLD(&lock);
    if (!frames)
        frames = g_hash_table_new(frame_hash, frame_equal);
    struct shared_frame wanted = {.frame = *model};
    wanted.frame.name = hold_text(name);
    wanted.frame.signature = hold_text(model->signature);
    wanted.frame.file = hold_text(model->file);

    struct shared_frame *shared = g_hash_table_lookup(frames, &wanted);
    if (shared) {
        release_texts(&wanted.frame);
    } else {
        shared = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(frames, shared);
    }
    shared->references++;
    return &shared->frame;
}

const struct frame *frame_ref(const struct frame *frame)
{
    HOLD(&lock);
    ((struct shared_frame *)frame)->references++;
    return frame;
}

void frame_unref(void *frame)
{
    struct shared_frame *shared = frame;
    if (!shared)
        return;
    HOLD(&lock);
    if (--shared->references == 0) {
        g_hash_table_remove(frames, shared);
        release_texts(&shared->frame);
        g_free(shared);
    }
}

const char *frame_kind_name(const struct frame *frame)
{
    static const char *const names[] = {
        [FRAME_STUB] = "stub",
        [FRAME_NATIVE] = "native",
        [FRAME_KERNEL] = "kernel",
        [FRAME_MARK] = "mark",
    };
    if (frame->kind != FRAME_JAVA)
        return names[frame->kind];
    if (frame->inlined)
        return "inlined";
    if (frame->tier == FRAME_TIER_UNKNOWN)
        return "java";
    return frame->tier == 0 ? "interpreted" : "compiled";
}

bool frame_is_inlined_code(const struct frame *frame)
{
    return frame->kind == FRAME_MARK && g_str_has_prefix(frame->name, "[inlined in] ");
}
