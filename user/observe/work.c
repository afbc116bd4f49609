// SPDX-License-Identifier: MIT
#include "observe/work.h"

#include "base/text.h"
#include "profile/code_owner.h"

// clang-format off
/* How the names of Java methods start. */
static const struct sign {
    const char *prefix;
    enum work_kind kind;
} signs[] = {
    {"ch.qos.logback.", WORK_LOGGING},
    {"java.util.logging.", WORK_LOGGING},
    {"org.apache.log4j.", WORK_LOGGING},
    {"org.apache.logging.", WORK_LOGGING},
    {"org.jboss.logmanager.", WORK_LOGGING},
    {"org.slf4j.", WORK_LOGGING},
    {"java.util.regex.", WORK_REGEX},
    {"java.lang.ClassLoader.defineClass", WORK_DEFINING_CLASS},
    {"java.lang.ClassLoader.loadClass", WORK_FINDING_CLASS},
    {"java.lang.ClassLoader.getResource", WORK_FINDING_CLASS},
    {"java.lang.Class.forName", WORK_FINDING_CLASS},
    {"java.net.URLClassLoader", WORK_FINDING_CLASS},
    {"java.util.ServiceLoader", WORK_FINDING_CLASS},
    {"jdk.internal.loader.BuiltinClassLoader", WORK_FINDING_CLASS},
    {"jdk.internal.loader.URLClassPath", WORK_FINDING_CLASS},
    {"sun.instrument.InstrumentationImpl.redefineClasses", WORK_REDEFINING},
    {"sun.instrument.InstrumentationImpl.retransformClasses", WORK_REDEFINING},
    {"jdk.internal.misc.ScopedMemoryAccess.closeScope", WORK_CLOSING_ARENA},
};
// clang-format on

static guint work_hash(const void *key)
{
    const struct work *work = key;
    return g_direct_hash(work->own) * 31 + g_direct_hash(work->call);
}

static gboolean work_equal(const void *a, const void *b)
{
    const struct work *left = a, *right = b;
    return left->kind == right->kind && left->own == right->own && left->call == right->call;
}

static void work_free(void *key)
{
    struct work *work = key;
    if (work->own)
        frame_unref((void *)work->own);
    if (work->call)
        frame_unref((void *)work->call);
    g_free(work);
}

Works *works_new(void)
{
    return g_hash_table_new_full(work_hash, work_equal, work_free, NULL);
}

static void add_work(void *more, void *unused G_GNUC_UNUSED, void *works)
{
    const struct work *work = more;
    struct work *sum = g_hash_table_lookup(works, work);
    if (sum) {
        sum->time += work->time;
        return;
    }
    if (work->own)
        frame_ref(work->own);
    if (work->call)
        frame_ref(work->call);
    g_hash_table_add(works, g_memdup2(work, sizeof *work));
}

void works_merge(Works *works, Works *more)
{
    g_hash_table_foreach(more, add_work, works);
}

static enum work_kind kind_of(const char *method)
{
    for (const struct sign *sign = signs; sign < signs + G_N_ELEMENTS(signs); sign++)
        if (*sign->prefix == *method && g_str_has_prefix(method, sign->prefix))
            return sign->kind;
    return g_str_has_suffix(method, ".loadClass") || g_str_has_suffix(method, ".findClass")
               ? WORK_FINDING_CLASS
               : WORK_OWN;
}

/*
 * The outermost sign below the application's first frame decides: a logger's regular expressions
 * are logging, but a toString() that it calls is not. Nor is an initialiser part of the loading.
 * Without a frame of the application, the place is the sign's caller, or the innermost library.
 */
static struct work java_work(const struct sample *sample)
{
    struct work work = {WORK_OWN};
    const struct frame *callee = NULL;
    struct naming naming = {0};
    bool in_initialiser = false;
    for (size_t i = 0; i < sample->depth && !naming_is_settled(&naming); i++) {
        const struct frame *frame = sample->frames[i];
        if (frame->kind != FRAME_JAVA)
            continue;
        in_initialiser |= g_str_has_suffix(frame->name, ".<clinit>");
        enum work_kind kind = in_initialiser ? WORK_OWN : kind_of(frame->name);
        if (kind != WORK_OWN)
            naming = (struct naming){0};
        if (kind != WORK_OWN && (kind != WORK_FINDING_CLASS || work.kind != WORK_DEFINING_CLASS))
            work.kind = kind;
        if (kind != WORK_OWN || naming_prefers(&naming, frame->name)) {
            work.own = frame;
            work.call = callee;
        }
        callee = frame;
    }
    return work;
}

static enum work_kind native_kind(const struct runtime_ops *ops, const struct frame *frame)
{
    static const char *const paging[] = {"filemap_fault", "do_swap_page", "try_to_free_", NULL};
    if (frame->kind == FRAME_KERNEL)
        return text_has_prefix(frame->name, paging) ? WORK_PAGING : WORK_OWN;
    if (frame->kind == FRAME_STUB)
        return strcasestr(frame->name, "monitor") ? WORK_LOCKING : WORK_OWN;
    if (text_has_prefix(frame->name, ops->debugging) ||
        g_str_has_suffix(frame->file ?: "", "libjdwp.so"))
        return WORK_DEBUGGER;
    return text_has_prefix(frame->name, ops->locking)      ? WORK_LOCKING
           : text_has_prefix(frame->name, ops->redefining) ? WORK_REDEFINING
           : text_has_prefix(frame->name, ops->inspecting) ? WORK_INSPECTING
                                                           : WORK_OWN;
}

/* Of the frames below the innermost Java frame, the outermost sign decides. */
static void note_native_work(const struct observation *observation, struct work *work)
{
    const struct runtime_ops *ops = observation->runtime->ops;
    const struct sample *sample = &observation->sample;
    bool may_operate =
        ops->operations && !observation->java_frame && sample->category != CATEGORY_GC;
    for (size_t i = 0; i < sample->depth && sample->frames[i] != observation->java_frame; i++) {
        const struct frame *frame = sample->frames[i];
        enum work_kind kind = native_kind(ops, frame);
        if (kind != WORK_OWN)
            work->kind = kind;
        else if (may_operate && work->kind == WORK_OWN &&
                 g_pattern_match_simple(ops->operations, frame->name))
            *work = (struct work){WORK_OPERATION, .call = frame};
    }
}

static bool add_type_search(Works *works, const struct observation *observation,
                            struct health_reader *reader)
{
    struct type_search search;
    if (!observation->in_java || !health_type_search(reader, &observation->registers, &search))
        return false;
    g_autofree char *text = g_strdup_printf("%s against %s", search.class_name, search.wanted);
    const struct frame *types = frame_intern(&(struct frame){.name = text, .kind = FRAME_MARK});
    add_work(&(struct work){search.found ? WORK_TYPE_FOUND : WORK_TYPE_ABSENT,
                            observation->java_frame, types, observation->sample.value},
             NULL, works);
    frame_unref((void *)types);
    g_free(search.class_name);
    g_free(search.wanted);
    return true;
}

void works_sample(Works *works, const struct observation *observation, struct health_reader *reader,
                  bool all)
{
    const struct sample *sample = &observation->sample;
    if (sample->category == CATEGORY_COMPILER ||
        (sample->category == CATEGORY_TIER4 && add_type_search(works, observation, reader)))
        return;
    struct work work = java_work(sample);
    note_native_work(observation, &work);
    work.time = sample->value;
    if (work.kind != WORK_OWN || (all && work.own))
        add_work(&work, NULL, works);
}
