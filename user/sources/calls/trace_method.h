// SPDX-License-Identifier: MIT
/* The one method that is traced, and the bodies that it is inlined into. For one thread. */
#pragma once

#include "runtime/trace.h"

typedef struct traced_method {
    const struct runtime *runtime;
    char *name, *signature;
    struct method_ref ref;

    GPtrArray *inliners; /* the methods found to have a copy of it, each as a METHOD argument */
    GHashTable *scanned; /* struct body */
} TracedMethod;

/* Fails if no call can be timed in this VM. */
bool trace_supports(const struct runtime *runtime, GError **error);

/* Fails unless the pattern matches exactly one method that has bytecode. Borrows the runtime. */
struct traced_method *traced_method_choose(const struct runtime *runtime, const char *pattern,
                                           GError **error);
void traced_method_free(struct traced_method *method);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TracedMethod, traced_method_free)

/* Follows it through a redefinition of its class. False if the class was unloaded. */
bool traced_method_refresh(struct traced_method *method);

/* Looks through the bodies that are new since the last call, and appends to `inliners`. */
void traced_method_scan(struct traced_method *method);

/* "a, b, c and 4 more", to be freed with g_free. */
char *names_text(char *const *names, size_t count);
