// SPDX-License-Identifier: MIT
/*
 * A value is found by its own encoding. Readers carry values over from one chunk to the next, so a
 * key never stands for two. One that the last chunk had too keeps its key, so that a thread or a
 * method stays one object to them.
 */
#include "formats/jfr_pools.h"

#include <string.h>

#include "base/signature.h"

enum {
    ACCESS_NATIVE = 0x100
};

/* async-profiler's converter goes by these keys, and the other readers by the descriptions. */
enum frame_type {
    TYPE_INTERPRETED,
    TYPE_COMPILED,
    TYPE_INLINED,
    TYPE_NATIVE,
    TYPE_CPP,
    TYPE_KERNEL,
    TYPE_COUNT
};

static const char *const type_descriptions[TYPE_COUNT] = {
    "Interpreted", "JIT compiled", "Inlined", "Native", "C++", "Kernel",
};

struct jfr_pools {
    GHashTable *values[JFR_LAST_POOLED + 1], *earlier[JFR_LAST_POOLED + 1]; /* GString -> key */
    uint64_t last_key[JFR_LAST_POOLED + 1];
    GHashTable *frames;  /* a frame, with a reference -> its encoding */
    GHashTable *threads; /* tid -> key */
    size_t size;
    GRegex *descriptor;
};

static void free_string(void *string)
{
    g_string_free(string, TRUE);
}

static GHashTable *pool_new(void)
{
    return g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, free_string,
                                 NULL);
}

struct jfr_pools *jfr_pools_new(void)
{
    struct jfr_pools *pools = g_new0(struct jfr_pools, 1);
    for (enum jfr_type type = JFR_FIRST_POOLED; type <= JFR_LAST_POOLED; type++) {
        pools->values[type] = pool_new();
        pools->earlier[type] = pool_new();
    }
    pools->frames = g_hash_table_new_full(NULL, NULL, frame_unref, free_string);
    pools->threads = g_hash_table_new(NULL, NULL);
    pools->descriptor = g_regex_new("^\\((\\[*([BCDFIJSZ]|L[^;()]+;))*\\)(V|(?1))$", 0, 0, NULL);
    return pools;
}

void jfr_pools_free(struct jfr_pools *pools)
{
    for (enum jfr_type type = JFR_FIRST_POOLED; type <= JFR_LAST_POOLED; type++) {
        g_hash_table_unref(pools->values[type]);
        g_hash_table_unref(pools->earlier[type]);
    }
    g_hash_table_unref(pools->frames);
    g_hash_table_unref(pools->threads);
    g_regex_unref(pools->descriptor);
    g_free(pools);
}

static uint64_t key_of(struct jfr_pools *pools, enum jfr_type type, const GString *value)
{
    uint64_t key = GPOINTER_TO_SIZE(g_hash_table_lookup(pools->values[type], value));
    if (key)
        return key;
    key = GPOINTER_TO_SIZE(g_hash_table_lookup(pools->earlier[type], value))
              ?: ++pools->last_key[type];
    g_hash_table_insert(pools->values[type], g_string_new_len(value->str, (gssize)value->len),
                        GSIZE_TO_POINTER(key));
    pools->size += value->len;
    return key;
}

static uint64_t text_key(struct jfr_pools *pools, enum jfr_type type, const char *text)
{
    g_autoptr(GString) value = g_string_new(NULL);
    jfr_put_text(value, text);
    return key_of(pools, type, value);
}

uint64_t jfr_state_key(struct jfr_pools *pools, const char *state)
{
    return text_key(pools, JFR_THREAD_STATE, state);
}

void jfr_pools_add_states(struct jfr_pools *pools)
{
    const size_t first_key = 256; /* above those of any recording that this one is joined to */
    for (enum java_state state = 0; state < JAVA_STATE_COUNT; state++) {
        GString *value = g_string_new(NULL);
        jfr_put_text(value, jfr_state_names[state]);
        g_hash_table_insert(pools->values[JFR_THREAD_STATE], value,
                            GSIZE_TO_POINTER(first_key + state));
    }
}

uint64_t jfr_thread_key(struct jfr_pools *pools, const struct sample *sample)
{
    /* A virtual thread has no name or id in the OS, so it is one thread on whichever carrier. */
    bool is_virtual = sample->on_virtual_thread;
    g_autoptr(GString) value = g_string_new(NULL);
    jfr_put_text(value, is_virtual ? NULL : sample->thread_name);
    jfr_put(value, is_virtual ? 0 : (uint64_t)(sample->inner_tid ?: sample->tid));
    jfr_put_text(value, sample->thread_name); /* viewers show this one, even for the VM's threads */
    jfr_put(value, (uint64_t)sample->java_thread_id);
    jfr_put(value, 0); /* group */
    jfr_put(value, is_virtual);
    uint64_t key = key_of(pools, JFR_THREAD, value);
    g_hash_table_insert(pools->threads, GINT_TO_POINTER(sample->tid), GSIZE_TO_POINTER(key));
    return key;
}

uint64_t jfr_known_thread_key(const struct jfr_pools *pools, pid_t tid)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(pools->threads, GINT_TO_POINTER(tid)));
}

static uint64_t package_key(struct jfr_pools *pools, const char *class_name)
{
    const char *slash = strrchr(class_name, '/');
    if (!slash)
        return 0;
    g_autofree char *name = g_strndup(class_name, (size_t)(slash - class_name));
    g_autoptr(GString) value = g_string_new(NULL);
    jfr_put(value, text_key(pools, JFR_SYMBOL, name));
    return key_of(pools, JFR_PACKAGE, value);
}

static uint64_t class_key(struct jfr_pools *pools, const char *name)
{
    g_autoptr(GString) value = g_string_new(NULL);
    jfr_put(value, 0); /* loader */
    jfr_put(value, text_key(pools, JFR_SYMBOL, name));
    jfr_put(value, *name == '[' ? 0 : package_key(pools, name));
    jfr_put(value, 0); /* modifiers */
    jfr_put(value, false);
    return key_of(pools, JFR_CLASS, value);
}

uint64_t jfr_class_key(struct jfr_pools *pools, const char *name)
{
    g_autofree char *internal = signature_class_name(name);
    return class_key(pools, internal);
}

/* Every method needs a class, so other code gets its library or its kind as one. */
uint64_t jfr_method_key(struct jfr_pools *pools, const struct frame *frame)
{
    const char *dot = frame->kind == FRAME_JAVA ? strrchr(frame->name, '.') : NULL;
    g_autofree char *holder =
        dot ? g_strdelimit(g_strndup(frame->name, (size_t)(dot - frame->name)), ".", '/')
            : g_path_get_basename(frame->file ?: frame_kind_name(frame));
    /* Mission Control would take "[vdso]" for an array's class, and throw. */
    if (*holder == '[')
        g_strstrip(g_strdelimit(holder, "[]", ' '));
    /* Readers throw on a malformed descriptor, which torn memory can give. */
    bool described =
        frame->signature && g_regex_match(pools->descriptor, frame->signature, 0, NULL);

    g_autoptr(GString) value = g_string_new(NULL);
    jfr_put(value, class_key(pools, holder));
    jfr_put(value, text_key(pools, JFR_SYMBOL, dot ? dot + 1 : frame->name));
    jfr_put(value, text_key(pools, JFR_SYMBOL, described ? frame->signature : "()V"));
    jfr_put(value, frame->native_method || !dot ? ACCESS_NATIVE : 0);
    jfr_put(value, false);
    return key_of(pools, JFR_METHOD, value);
}

/* A Java method that is declared native is no TYPE_NATIVE: the converter would drop its class. */
static enum frame_type frame_type(const struct frame *frame)
{
    if (frame->kind == FRAME_KERNEL)
        return TYPE_KERNEL;
    if (frame->kind == FRAME_NATIVE &&
        (strstr(frame->name, "::") || g_strcmp0(frame->file, "libjvm.so") == 0))
        return TYPE_CPP;
    if (frame->kind != FRAME_JAVA)
        return TYPE_NATIVE;
    if (frame->inlined)
        return TYPE_INLINED;
    return frame->tier == 0 ? TYPE_INTERPRETED : TYPE_COMPILED;
}

/* All of them, since the converter tells from "Kernel" that "Native" means no Java method. */
static void add_frame_types(struct jfr_pools *pools)
{
    for (size_t key = 0; key < TYPE_COUNT; key++) {
        GString *value = g_string_new(NULL);
        jfr_put_text(value, type_descriptions[key]);
        g_hash_table_insert(pools->values[JFR_FRAME_TYPE], value, GSIZE_TO_POINTER(key));
    }
}

static const GString *frame_encoding(struct jfr_pools *pools, const struct frame *frame)
{
    GString *value = g_hash_table_lookup(pools->frames, frame);
    if (!value) {
        value = g_string_new(NULL);
        jfr_put(value, jfr_method_key(pools, frame));
        jfr_put(value, frame->line); /* not the JDK's -1 for none, which some take as unsigned */
        jfr_put(value, frame->bci);
        jfr_put(value, frame_type(frame));
        g_hash_table_insert(pools->frames, (void *)frame_ref(frame), value);
    }
    return value;
}

uint64_t jfr_stack_key(struct jfr_pools *pools, const struct sample *sample)
{
    if (sample->depth == 0)
        return 0;
    g_autoptr(GString) value = g_string_sized_new(8 * sample->depth);
    jfr_put(value, sample->cut || sample->failed);
    jfr_put(value, sample->depth);
    for (size_t i = 0; i < sample->depth; i++) {
        const GString *frame = frame_encoding(pools, sample->frames[i]);
        g_string_append_len(value, frame->str, (gssize)frame->len);
    }
    return key_of(pools, JFR_STACK_TRACE, value);
}

size_t jfr_pools_size(const struct jfr_pools *pools)
{
    return pools->size;
}

static void put_value(void *encoding, void *key, void *out)
{
    const GString *value = encoding;
    jfr_put(out, GPOINTER_TO_SIZE(key));
    g_string_append_len(out, value->str, (gssize)value->len);
}

void jfr_pools_flush(struct jfr_pools *pools, GString *out, uint64_t ticks)
{
    if (g_hash_table_size(pools->values[JFR_STACK_TRACE]) > 0) /* an empty chunk stays so */
        add_frame_types(pools);
    size_t used = 0;
    for (enum jfr_type type = JFR_FIRST_POOLED; type <= JFR_LAST_POOLED; type++)
        used += g_hash_table_size(pools->values[type]) > 0;

    g_autoptr(GString) body = g_string_new(NULL);
    const int duration = 0, distance_to_previous = 0, flush_flag = 1;
    jfr_put(body, ticks);
    jfr_put(body, duration);
    jfr_put(body, distance_to_previous);
    jfr_put(body, flush_flag);
    jfr_put(body, used);
    for (enum jfr_type type = JFR_FIRST_POOLED; type <= JFR_LAST_POOLED; type++) {
        GHashTable *pool = pools->values[type];
        if (g_hash_table_size(pool) > 0) { /* readers refuse an empty one */
            jfr_put(body, type);
            jfr_put(body, g_hash_table_size(pool));
            g_hash_table_foreach(pool, put_value, body);
        }
        g_hash_table_unref(pools->earlier[type]);
        pools->earlier[type] = pool;
        pools->values[type] = pool_new();
    }
    jfr_put_event(out, JFR_CONSTANT_POOLS, body);
    g_hash_table_remove_all(pools->frames);
    g_hash_table_remove_all(pools->threads);
    pools->size = 0;
}
