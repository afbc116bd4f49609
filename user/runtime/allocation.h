// SPDX-License-Identifier: MIT
/* Where a VM allocates, and how much each of its threads has. Nothing here writes to it. */
#pragma once

#include <alloc.h>

#include "runtime/runtime.h"

enum {
    MAX_SLOW_PATHS = 4
};

/* The function that is called when an object does not fit in its thread's buffer. */
struct slow_path {
    taddr entries[MAX_SLOW_PATHS]; /* of all that may be it, in one mapping of the VM's library */
    size_t count;
    struct alloc_layout layout;
    const char *bypass; /* a clause on what allocates without it, or NULL; see layout.eden_top */
};

struct thread_bytes {
    taddr thread;
    pid_t inner_tid;
    int64_t bytes; /* since it began; a torn reading may be out by one buffer */
};

struct object_kind {
    taddr class;
    unsigned size_class;
};

static inline unsigned alloc_size_class(uint64_t size)
{
    return 63 - (unsigned)__builtin_clzll(size | 1);
}

struct kind_bytes {
    struct object_kind kind;
    uint64_t bytes;
};

/* For one thread; the runtime must outlive it. */
typedef struct allocation_reader {
    const struct runtime *runtime;
} AllocationReader;

struct allocation_ops {
    struct allocation_reader *(*open)(const struct runtime *runtime, GError **error);
    void (*close)(struct allocation_reader *reader);

    /* Reads all the code of the VM's library. Fails with a clause. */
    bool (*slow_path)(struct allocation_reader *reader, struct slow_path *path, GError **error);

    GArray *(*threads)(struct allocation_reader *reader); /* struct thread_bytes */

    /* Appends the bytes (struct kind_bytes) of a buffer's objects but its first. A kind may come
     * twice. False if it no longer holds objects from end to end. */
    bool (*walk)(struct allocation_reader *reader, taddr start, taddr top, GArray *found);

    /* Each is NULL if unreadable. Free it with g_free. */
    char *(*thread_name)(struct allocation_reader *reader, taddr thread);
    char *(*class_name)(struct allocation_reader *reader, taddr class); /* "java.lang.String[]" */
};

/* Fails with a clause. */
static inline struct allocation_reader *allocation_open(const struct runtime *runtime,
                                                        GError **error)
{
    if (runtime->ops->allocation)
        return runtime->ops->allocation->open(runtime, error);
    g_set_error(error, JITCTL_ERROR, ERROR_FAILED, "only HotSpot's can be read, and this is %s",
                runtime->vm);
    return NULL;
}

static inline const struct allocation_ops *allocation_ops(const struct allocation_reader *reader)
{
    return reader->runtime->ops->allocation;
}

static inline void allocation_close(struct allocation_reader *reader)
{
    if (reader)
        allocation_ops(reader)->close(reader);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AllocationReader, allocation_close)
