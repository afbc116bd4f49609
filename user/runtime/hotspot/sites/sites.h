// SPDX-License-Identifier: MIT
/* What HotSpot's implementation of runtime/sites.h keeps for each VM. */
#pragma once

#include <pthread.h>

#include "runtime/hotspot/hotspot.h"
#include "runtime/hotspot/sites/marks.h"

struct site_layout {
    GError *unknown; /* why this VM's bodies cannot be described, or NULL */
    struct marks_layout marks;
    struct field data_method, data_size, invocations, loops, class_word, heap_base, klass_methods;
    uint64_t data_counter; /* the offset of MethodData's invocation counter */
    unsigned count_shift;

    /* C1 makes its routines when it starts, which may be after jitctl does. */
    pthread_mutex_t lock;
    GArray *routines;
};

struct site_layout *site_layout_new(const struct tables *tables);
void site_layout_free(struct site_layout *layout);

/* Implements runtime_describe. */
bool hotspot_describe(const struct runtime *runtime, struct memory *memory, const struct body *body,
                      struct code *code);
