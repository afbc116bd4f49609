// SPDX-License-Identifier: MIT
#include "sources/calls/trace_calls.h"

#include "sources/calls/call_waits.h"
#include "sources/ksyms.h"
#include "unwind/unwinder.h"

struct call_reader {
    const struct traced_method *method;
    struct probe *probe;
    struct unwinder *unwinder;
    struct call_waits *waits;

    struct slow_call call;
    GPtrArray *frames; /* the first is owned */
    char *thread_name;
    struct profile *own_waits;
};

static void describe_threads(struct call_reader *reader)
{
    g_autoptr(GArray) threads = unwinder_threads(reader->unwinder);
    for (guint i = 0; i < threads->len; i++) {
        const struct described_thread *thread = &g_array_index(threads, struct described_thread, i);
        probe_describe_thread(reader->probe, thread->inner_tid, &thread->description);
    }
}

struct call_reader *call_reader_new(const struct traced_method *method, struct probe *probe,
                                    GError **error)
{
    struct call_reader *reader = g_new0(struct call_reader, 1);
    reader->method = method;
    ksyms_load();
    reader->probe = probe;
    reader->waits = call_waits_new();
    reader->frames = g_ptr_array_new();
    reader->unwinder = unwinder_new(method->runtime->target, &(struct unwinder_options){0});
    if (unwinder_set_runtime(reader->unwinder, method->runtime, error)) {
        describe_threads(reader);
        return reader;
    }
    call_reader_free(reader);
    return NULL;
}

static void forget_call(struct call_reader *reader)
{
    if (reader->frames->len > 0)
        frame_unref(reader->frames->pdata[0]);
    g_ptr_array_set_size(reader->frames, 0);
    g_clear_pointer(&reader->thread_name, g_free);
    g_clear_pointer(&reader->own_waits, profile_free);
}

void call_reader_free(struct call_reader *reader)
{
    if (!reader)
        return;
    forget_call(reader);
    g_ptr_array_unref(reader->frames);
    call_waits_free(reader->waits);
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

static const struct observation *observe(const struct raw_sample *raw, void *context)
{
    struct call_reader *reader = context;
    const struct observation *seen = unwinder_observe(reader->unwinder, raw);
    if (seen->description)
        probe_describe_thread(reader->probe, raw->inner_tid, seen->description);
    return seen;
}

const struct slow_call *call_reader_read(struct call_reader *reader, const struct raw_sample *raw)
{
    if (raw->flags & SAMPLE_OF_WAITS) {
        /* So that the next wait of a new thread comes with what the VM says of it. */
        if (raw->flags & SAMPLE_WAITS && !(raw->flags & SAMPLE_DESCRIBED))
            observe(raw, reader);
        call_waits_take(reader->waits, raw);
        return NULL;
    }
    forget_call(reader);
    bool is_virtual = raw->call.virtual_object;
    reader->own_waits = is_virtual ? NULL : call_waits_of(reader->waits, raw, observe, reader);
    const struct observation *seen = observe(raw, reader);
    nanos duration = raw->time - (nanos)raw->call.start;
    reader->call = (struct slow_call){
        .sample = seen->sample,
        .runnable = is_virtual ? -1 : CLAMP(raw->value, 0, duration),
        .waits = reader->own_waits,
        .off_cpu = is_virtual ? -1 : CLAMP((nanos)raw->call.off_cpu, 0, duration),
        .start_error = raw->call.start_error * MICROSECOND,
        .threw = raw->call.threw,
    };
    reader->call.sample.time = (nanos)raw->call.start;
    reader->call.sample.value = duration;
    reader->call.sample.measure = MEASURE_CALL;
    reader->call.sample.in_counter_site = reader->call.sample.sites_unknown = false;
    set_frames(reader, seen);
    if (is_virtual)
        name_virtual_thread(reader, &raw->call);
    return &reader->call;
}
