// SPDX-License-Identifier: MIT
/* Turns the tracing program's samples into slow calls. */
#pragma once

#include "profile/profile.h"
#include "sources/calls/probe.h"
#include "sources/calls/trace_method.h"
#include "unwind/raw_sample.h"

/* Its pointers hold only during the call that it is passed to. */
struct slow_call {
    struct sample sample; /* of MEASURE_CALL */
    nanos off_cpu;        /* -1 on a virtual thread, where it is unknown */
    nanos runnable;       /* the part of that in which it waited for a CPU; likewise */
    const struct profile
        *waits;        /* where it slept, as far as is known: the longest first; or NULL */
    nanos start_error; /* either way, and so of its duration too */
    bool threw;
};

struct call_reader;

/* Borrows both. */
struct call_reader *call_reader_new(const struct traced_method *method, struct probe *probe,
                                    GError **error);
void call_reader_free(struct call_reader *reader);

/* NULL for a sample that ends no call. The result holds until the next call. */
const struct slow_call *call_reader_read(struct call_reader *reader, const struct raw_sample *raw);
