// SPDX-License-Identifier: MIT
#include "observe/links.h"

#include "base/text.h"
#include "profile/code_owner.h"

enum {
    SMALL_BODY = 1000 /* bytes; the optimiser inlines up to a few times that */
};

static guint call_hash(const void *key)
{
    const struct call_link *call = key;
    return (guint)((call->caller ^ call->callee * 31) >> 3) + (guint)call->bci;
}

static gboolean call_equal(const void *a, const void *b)
{
    const struct call_link *left = a, *right = b;
    return left->caller == right->caller && left->root == right->root &&
           left->callee == right->callee && left->bci == right->bci;
}

static guint throw_hash(const void *key)
{
    return g_direct_hash(((const struct throw_link *)key)->thrower);
}

static gboolean throw_equal(const void *a, const void *b)
{
    const struct throw_link *left = a, *right = b;
    return left->thrower == right->thrower && left->user == right->user;
}

static void throw_free(void *key)
{
    struct throw_link *link = key;
    frame_unref((void *)link->thrower);
    frame_unref((void *)link->user);
    g_free(link);
}

struct links *links_new(void)
{
    struct links *links = g_new0(struct links, 1);
    links->calls = g_hash_table_new_full(call_hash, call_equal, g_free, NULL);
    links->traps = g_hash_table_new_full(call_hash, call_equal, g_free, NULL);
    links->throws = g_hash_table_new_full(throw_hash, throw_equal, throw_free, NULL);
    links->works = works_new();
    return links;
}

void links_free(struct links *links)
{
    g_hash_table_unref(links->calls);
    g_hash_table_unref(links->traps);
    g_hash_table_unref(links->throws);
    g_hash_table_unref(links->works);
    g_free(links);
}

static void add_call(void *more, void *unused G_GNUC_UNUSED, void *calls)
{
    const struct call_link *call = more;
    struct call_link *sum = g_hash_table_lookup(calls, call);
    if (!sum) {
        g_hash_table_add(calls, g_memdup2(call, sizeof *call));
        return;
    }
    sum->time += call->time;
    sum->small_time += call->small_time;
}

static void add_throw(void *more, void *unused G_GNUC_UNUSED, void *throws)
{
    const struct throw_link *link = more;
    struct throw_link *sum = g_hash_table_lookup(throws, link);
    if (sum) {
        sum->time += link->time;
        return;
    }
    frame_ref(link->thrower);
    frame_ref(link->user);
    g_hash_table_add(throws, g_memdup2(link, sizeof *link));
}

void links_merge(struct links *links, const struct links *more)
{
    g_hash_table_foreach(more->calls, add_call, links->calls);
    g_hash_table_foreach(more->traps, add_call, links->traps);
    g_hash_table_foreach(more->throws, add_throw, links->throws);
    works_merge(links->works, more->works);
    links->has_callers |= more->has_callers;
}

static bool makes_an_exception(const struct frame *frame)
{
    const char *name = frame->name;
    return g_str_has_suffix(name, ".fillInStackTrace") ||
           (g_str_has_suffix(name, ".<init>") &&
            (strstr(name, "Exception") || strstr(name, "Error") || strstr(name, "Throwable")));
}

static bool throws(const struct runtime_ops *ops, const struct frame *frame)
{
    if (text_has_prefix(frame->name, ops->throwing))
        return true;
    return frame->kind == FRAME_STUB &&
           (strcasestr(frame->name, "exception") || strcasestr(frame->name, "rethrow"));
}

/* It fills in a stack trace, or is in the VM's code that looks for a handler. */
static bool is_throwing(const struct observation *observation)
{
    const struct sample *sample = &observation->sample;
    for (size_t i = 0; i < sample->depth && sample->frames[i] != observation->java_frame; i++)
        if (throws(observation->runtime->ops, sample->frames[i]))
            return true;
    return g_str_equal(observation->java_frame->name, "java.lang.Throwable.fillInStackTrace");
}

static void sample_throw(struct links *links, const struct sample *sample)
{
    struct throw_link link = {.time = sample->value};
    struct naming naming = {0};
    for (size_t i = 0; i < sample->depth && !naming_is_settled(&naming); i++) {
        const struct frame *frame = sample->frames[i];
        if (frame->kind != FRAME_JAVA || (!link.thrower && makes_an_exception(frame)))
            continue;
        link.thrower = link.thrower ?: frame;
        if (naming_prefers(&naming, frame->name))
            link.user = frame;
    }
    if (link.thrower)
        add_throw(&link, NULL, links->throws);
}

void links_sample(struct links *links, const struct observation *observation)
{
    const struct caller *caller = &observation->caller;
    const struct body *body = &observation->body;
    nanos time = observation->sample.value;
    links->has_callers |= observation->has_stack;
    if (observation->java_frame && observation->deoptimising && !observation->unpacking)
        add_call(&(struct call_link){observation->method, body->method, 0,
                                     (int)observation->java_frame->bci, time, 0},
                 NULL, links->traps);
    if (observation->java_frame && !observation->deoptimising && is_throwing(observation))
        sample_throw(links, &observation->sample);
    if (!observation->in_java || caller->tier < observation->runtime->ops->tiers.first_optimised)
        return;
    bool small = body->address && !body->counted && body->code_size <= SMALL_BODY;
    add_call(&(struct call_link){caller->method, caller->root, body->method, (int)caller->bci, time,
                                 small ? time : 0},
             NULL, links->calls);
}
