/* Turns the tracing program's records into slow calls. For tracer.c alone. */
#pragma once

#include "sources/calls/tracer.h"
#include "unwind/raw_sample.h"

struct call_reader;

/* Borrows the method. */
struct call_reader *call_reader_new(const struct traced_method *method, GError **error);
void call_reader_free(struct call_reader *reader);

/* The result holds until the next call. */
const struct slow_call *call_reader_read(struct call_reader *reader, const struct raw_sample *raw);
