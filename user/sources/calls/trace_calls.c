// SPDX-License-Identifier: MIT
#include "sources/calls/trace_calls.h"

#include "unwind/unwinder.h"

struct call_reader {
    const struct traced_method *method;
    struct unwinder *unwinder;

    struct slow_call call;
    GPtrArray *frames; /* the first is owned */
    char *thread_name;
};

struct call_reader *call_reader_new(const struct traced_method *method, GError **error)
{
    struct call_reader *reader = g_new0(struct call_reader, 1);
    reader->method = method;
    reader->frames = g_ptr_array_new();
    reader->unwinder = unwinder_new(method->runtime->target, &(struct unwinder_options){0});
    if (unwinder_set_runtime(reader->unwinder, method->runtime, error))
        return reader;
    call_reader_free(reader);
    return NULL;
}

static void forget_call(struct call_reader *reader)
{
    if (reader->frames->len > 0)
        frame_unref(reader->frames->pdata[0]);
    g_ptr_array_set_size(reader->frames, 0);
    g_clear_pointer(&reader->thread_name, g_free);
}

void call_reader_free(struct call_reader *reader)
{
    if (!reader)
        return;
    forget_call(reader);
    g_ptr_array_unref(reader->frames);
    unwinder_free(reader->unwinder);
    g_free(reader);
}

/* The sample looks as if taken at the method's entry. That stands for no line of it, nor for what
 * the unwinder finds inlined nearby. */
static void set_frames(struct call_reader *reader, const struct observation *seen)
{
    const struct traced_method *method = reader->method;
    const struct sample *sample = &seen->sample;
    struct frame leaf = {method->name, method->signature, .kind = FRAME_JAVA};
    size_t callers = 0;
    while (callers < sample->depth && sample->frames[callers]->inlined)
        callers++;

    if (seen->in_java && seen->body.method == method->ref.method && callers < sample->depth) {
        leaf.file = sample->frames[callers]->file;
        leaf.tier = sample->frames[callers++]->tier;
    } else {
        callers = sample->depth; /* the body is gone, and its place may be another's */
        reader->call.sample.failed = true;
        reader->call.sample.cut = false;
    }
    g_ptr_array_add(reader->frames, (void *)frame_intern(&leaf));
    for (; callers < sample->depth; callers++)
        g_ptr_array_add(reader->frames, (void *)sample->frames[callers]);
    reader->call.sample.frames = (const struct frame *const *)reader->frames->pdata;
    reader->call.sample.depth = reader->frames->len;
}

static void name_virtual_thread(struct call_reader *reader, const struct call_details *details)
{
    g_autofree char *name =
        runtime_virtual_name(reader->method->runtime, details->virtual_object, details->virtual_id);
    reader->thread_name = name && *name
                              ? g_steal_pointer(&name)
                              : g_strdup_printf("VirtualThread[#%llu]", details->virtual_id);
    reader->call.sample.thread_name = reader->thread_name;
    reader->call.sample.java_thread_id = (int64_t)details->virtual_id;
    reader->call.sample.on_virtual_thread = true;
}

const struct slow_call *call_reader_read(struct call_reader *reader, const struct raw_sample *raw)
{
    forget_call(reader);
    const struct observation *seen = unwinder_observe(reader->unwinder, raw);
    nanos duration = raw->time - (nanos)raw->call.start;
    reader->call = (struct slow_call){
        .sample = seen->sample,
        .off_cpu = raw->call.virtual_object ? -1 : CLAMP((nanos)raw->call.off_cpu, 0, duration),
        .threw = raw->call.threw,
    };
    reader->call.sample.time = (nanos)raw->call.start;
    reader->call.sample.value = duration;
    reader->call.sample.measure = MEASURE_CALL;
    reader->call.sample.in_counter_site = reader->call.sample.sites_unknown = false;
    set_frames(reader, seen);
    if (raw->call.virtual_object)
        name_virtual_thread(reader, &raw->call);
    return &reader->call;
}
