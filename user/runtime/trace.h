// SPDX-License-Identifier: MIT
/* What timing a method's calls needs to know of the VM. */
#pragma once

#include <trace.h>

#include "isa/exits.h"
#include "runtime/runtime.h"

enum method_trait {
    METHOD_NATIVE = 1 << 0,
    METHOD_ABSTRACT = 1 << 1,
    METHOD_BRIDGE = 1 << 2,   /* made by javac to call one of the same name */
    METHOD_DEBUGGED = 1 << 3, /* a debugger has a breakpoint in it */
};

/* A method as its class has it, which outlives a redefinition. */
struct method_ref {
    taddr holder, method;
    unsigned traits; /* enum method_trait */
    taddr body_word; /* holds the address of the body that calls enter now, or 0 */
};

/* The way into and out of a body. */
struct body_ends {
    struct body body;
    taddr entry;   /* a call that gets here passes an exit, unless its frame is deoptimised */
    GArray *exits; /* struct body_exit, for the caller to free */
};

struct trace_ops {
    struct method_ref (*refer)(const struct runtime *runtime, struct memory *memory, taddr method);
    taddr (*find)(const struct runtime *runtime, struct memory *memory, taddr holder,
                  const char *name, const char *signature);
    bool (*ends)(const struct runtime *runtime, struct memory *memory, taddr method,
                 struct body_ends *ends);
    struct deoptimiser (*deoptimiser)(const struct runtime *runtime);
    bool (*inlines)(const struct runtime *runtime, struct memory *memory, const struct body *body,
                    taddr method);
    bool (*virtual_threads)(const struct runtime *runtime, struct virtual_threads *virtuals,
                            GError **error);
    char *(*virtual_name)(const struct runtime *runtime, taddr object, uint64_t id);
};

static inline struct method_ref runtime_refer(const struct runtime *runtime, struct memory *memory,
                                              taddr method)
{
    return runtime->ops->trace->refer(runtime, memory, method);
}

/* The method of that full name and signature that the class has now; 0 if it is unloaded. */
static inline taddr runtime_find_method(const struct runtime *runtime, struct memory *memory,
                                        taddr holder, const char *name, const char *signature)
{
    return runtime->ops->trace->find(runtime, memory, holder, name, signature);
}

/* False unless calls of the method enter a body now. */
static inline bool runtime_body_ends(const struct runtime *runtime, struct memory *memory,
                                     taddr method, struct body_ends *ends)
{
    return runtime->ops->trace->ends(runtime, memory, method, ends);
}

static inline struct deoptimiser runtime_deoptimiser(const struct runtime *runtime)
{
    return runtime->ops->trace->deoptimiser(runtime);
}

/* Whether the body has a copy of the method within it. Give it a cache. */
static inline bool runtime_inlines(const struct runtime *runtime, struct memory *memory,
                                   const struct body *body, taddr method)
{
    return runtime->ops->trace->inlines(runtime, memory, body, method);
}

/* Fails if the VM has virtual threads that could not be told apart. */
static inline bool runtime_virtual_threads(const struct runtime *runtime,
                                           struct virtual_threads *virtuals, GError **error)
{
    return runtime->ops->trace->virtual_threads(runtime, virtuals, error);
}

/* The name of the virtual thread that was at `object`; NULL if it has moved. Free with g_free. */
static inline char *runtime_virtual_name(const struct runtime *runtime, taddr object, uint64_t id)
{
    return runtime->ops->trace->virtual_name(runtime, object, id);
}
