// SPDX-License-Identifier: MIT
#include "runtime/runtime.h"

void runtime_close(struct runtime *runtime)
{
    if (!runtime)
        return;
    target_close(runtime->target);
    g_free(runtime->version);
    g_free(runtime->main);
    for (enum runtime_part part = 0; part < PART_COUNT; part++)
        g_free(runtime->lacks[part]);
    runtime->ops->close(runtime);
}

bool runtime_knows(const struct runtime *runtime, enum runtime_part part, GError **error)
{
    static const char *const subjects[PART_COUNT] = {
        [PART_SITES] = "find the counter sites",
        [PART_COUNTS] = "read the counts and profiles",
        [PART_CALLS] = "time the calls",
        [PART_TOTALS] = "read the totals of compilations and pauses",
        [PART_COMPILERS] = "follow the compilers",
        [PART_DETAILS] = "read the options and the threads' full names",
        [PART_WAITS] = "read the states and locks of the threads",
        [PART_HEAP] = "read the allocations",
        [PART_REPAIRS] = "repair the methods",
    };
    return !runtime->lacks[part] ||
           fail(error, "cannot %s of JVM %d (%s); use another JDK, or a later jitctl",
                subjects[part], runtime->target->pid, runtime->lacks[part]);
}

struct checked_memory {
    struct memory reader;
    struct memory *source;
    bool failed;
};

static bool read_checked(struct memory *memory, taddr address, void *buffer, size_t size)
{
    struct checked_memory *checked = (struct checked_memory *)memory;
    bool read = memory_read(checked->source, address, buffer, size);
    checked->failed |= !read;
    return read;
}

/* Unreadable memory gives zeros, from which a VM would conclude anything. */
enum body_state runtime_body_state(const struct runtime *runtime, struct memory *memory,
                                   const struct body *body)
{
    struct checked_memory checked = {{read_checked}, memory, false};
    enum body_state state = runtime->ops->body_state(runtime, &checked.reader, body);
    return checked.failed ? BODY_UNKNOWN : state;
}

guint body_hash(gconstpointer body)
{
    return ((const struct body *)body)->id;
}

gboolean body_equal(gconstpointer a, gconstpointer b)
{
    const struct body *left = a, *right = b;
    return left->address == right->address && left->id == right->id;
}

int body_compare(gconstpointer a, gconstpointer b)
{
    const struct body *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}
