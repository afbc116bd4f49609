// SPDX-License-Identifier: MIT
/* Turns the tracing program's samples into slow calls. */
#pragma once

#include "profile/profile.h"
#include "sources/calls/trace_method.h"
#include "unwind/raw_sample.h"

/* Its pointers hold only during the call that it is passed to. */
struct slow_call {
    struct sample sample; /* of MEASURE_CALL */
    nanos off_cpu;        /* -1 on a virtual thread, where it is unknown */
    bool threw;
};

struct call_reader;

/* Borrows the method. */
struct call_reader *call_reader_new(const struct traced_method *method, GError **error);
void call_reader_free(struct call_reader *reader);

/* The result holds until the next call. */
const struct slow_call *call_reader_read(struct call_reader *reader, const struct raw_sample *raw);
