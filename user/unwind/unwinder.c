// SPDX-License-Identifier: MIT
#include "unwind/unwinder.h"

#include "base/log.h"
#include "unwind/native.h"
#include "unwind/overhead.h"
#include "unwind/threads.h"

enum {
    DEFAULT_CACHE_SIZE = 1 << 15,
    CACHE_LINE = 64,
    PREFETCHED = 32 * 1024,
    MAX_STALLS = 16,   /* steps that get no further up the stack */
    MAX_LEAF_STEPS = 3 /* from a stub to its caller */
};

static const nanos marking_gap = 500 * MILLISECOND;

struct unwinder {
    struct target *target;
    struct unwinder_options options;
    const struct runtime *runtime;
    const struct frame_ops *ops;
    struct walker *walker;
    struct overhead *overhead;
    struct native *native;
    struct threads *threads;
    const struct frame *gap; /* for native frames that could not be unwound */
    nanos collector_ran;     /* the time of the latest sample of a collector's thread */

    struct observation observation;
    const struct frame *frames[MAX_DEPTH];
};

/* One attempt at a sample's stack. */
struct walk {
    struct unwinder *unwinder;
    struct observation *result;
    struct stack_copy stack;
    struct cursor cursor;
    struct thread_state state;
    size_t user_start; /* the index of the first frame that is not the kernel's */
    bool in_native;    /* there is native code below the innermost Java frame */
    bool interpreted;  /* the leaf is in the interpreter, whether or not its frame is found */
    bool too_deep;
    bool has_copies;
};

struct unwinder *unwinder_new(struct target *target, const struct unwinder_options *options)
{
    struct unwinder *unwinder = g_new0(struct unwinder, 1);
    unwinder->target = target;
    unwinder->options = *options;
    unwinder->options.cache_size = options->cache_size ?: DEFAULT_CACHE_SIZE;
    unwinder->options.memory = options->memory ?: &target->memory;
    unwinder->native = native_new(target, unwinder->options.memory, unwinder->options.cache_size);
    unwinder->threads = threads_new(MAX(options->recheck, SECOND));
    unwinder->gap = frame_intern(&(struct frame){.name = "[native frames]", .kind = FRAME_MARK});
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    threads_free(unwinder->threads);
    native_free(unwinder->native);
    if (unwinder->walker) {
        overhead_free(unwinder->overhead);
        unwinder->ops->close(unwinder->walker);
    }
    frame_unref((void *)unwinder->gap);
    g_free(unwinder);
}

static const struct frame *keep_frame(const struct vm_frame *frame)
{
    if (frame->is_compiled_now || frame->is_inlined_code) {
        const char *mark = frame->is_compiled_now ? "[compiling] " : "[inlined in] ";
        g_autofree char *name = g_strconcat(mark, frame->name, NULL);
        return frame_intern(&(struct frame){.name = name, .kind = FRAME_MARK});
    }
    return frame_intern(&(struct frame){
        .name = frame->name,
        .signature = frame->signature,
        .file = frame->file,
        .kind = frame->is_stub ? FRAME_STUB : FRAME_JAVA,
        .tier = frame->tier,
        .inlined = frame->inlined,
        .native_method = frame->native_method,
        .line = frame->line,
        .bci = frame->bci,
    });
}

bool unwinder_set_runtime(struct unwinder *unwinder, const struct runtime *runtime, GError **error)
{
    const struct frame_ops *ops = runtime->ops->frames;
    struct walker_options options = {unwinder->options.memory, unwinder->options.cache_size,
                                     keep_frame, frame_unref};
    g_autoptr(GError) cause = NULL;
    unwinder->walker = ops->open(runtime, &options, &cause);
    if (!unwinder->walker)
        return fail(error, "cannot read the stacks of JVM %d (%s); see `jitctl check %d`",
                    runtime->target->pid, cause->message, runtime->target->pid);
    unwinder->ops = ops;
    unwinder->runtime = runtime;
    unwinder->overhead = overhead_new(runtime);
    threads_use_walker(unwinder->threads, ops, unwinder->walker);
    return true;
}

const struct runtime *unwinder_runtime(const struct unwinder *unwinder)
{
    return unwinder->runtime;
}

GArray *unwinder_threads(struct unwinder *unwinder)
{
    return threads_describe(unwinder->threads);
}

static void add_frame(struct walk *walk, const struct frame *frame)
{
    size_t *depth = &walk->result->sample.depth;
    if (*depth < MAX_DEPTH)
        walk->unwinder->frames[(*depth)++] = frame;
    else
        walk->too_deep = true;
}

static void note_innermost(struct walk *walk, const struct step *step)
{
    struct observation *result = walk->result;
    result->call = step->call;
    result->java_frame = step->frames[step->stubs + step->is_vague];
    result->method = step->method;
    result->body = step->body ? *step->body : (struct body){.method = step->method};
    result->in_java = result->sample.depth == walk->user_start && !walk->in_native && !step->stubs;
}

static void note_caller(struct walk *walk, const struct step *step)
{
    walk->result->caller = (struct caller){
        .method = step->method,
        .root = step->body ? step->body->method : step->method,
        .bci = step->frames[step->stubs + step->is_vague]->bci,
        .tier = step->body ? step->body->tier : TIER_INTERPRETER,
    };
}

static enum step_end step_generated(struct walk *walk)
{
    struct observation *result = walk->result;
    struct step step;
    enum step_end end =
        walk->unwinder->ops->step(walk->unwinder->walker, &walk->stack, &walk->cursor, &step);
    if (step.count > 0 && step.method && !result->java_frame)
        note_innermost(walk, &step);
    else if (step.count > 0 && step.method && !result->caller.method)
        note_caller(walk, &step);
    result->in_dispatch_stub |= step.dispatches && result->sample.depth == walk->user_start;
    walk->interpreted |= step.interprets && result->sample.depth == walk->user_start;
    result->unpacking |= result->deoptimising && step.interprets && !result->java_frame;
    result->deoptimising |= step.deoptimises;
    for (size_t i = 0; i < step.count; i++)
        add_frame(walk, step.frames[i]);
    if (step.has_anchor) {
        walk->state.has_anchor = true;
        walk->state.anchor = step.anchor;
    }
    return end;
}

/* With the cursor at the caller of `frame`. */
static const struct frame *find_compilation(struct walk *walk, const struct frame *frame)
{
    struct unwinder *unwinder = walk->unwinder;
    if (!unwinder->walker || g_strcmp0(frame->name, unwinder->ops->compile_function) != 0)
        return NULL;
    struct cursor above = walk->cursor;
    if (native_step(unwinder->native, &walk->stack, &above, &frame) != STEP_ON)
        return NULL;
    return unwinder->ops->compiling(unwinder->walker, walk->result->sample.inner_tid, &walk->stack,
                                    &walk->cursor, cursor_sp(&above));
}

static enum step_end step_native(struct walk *walk)
{
    const struct frame *frame;
    enum step_end end = native_step(walk->unwinder->native, &walk->stack, &walk->cursor, &frame);
    if (!walk->has_copies && frame && end == STEP_ON)
        walk->state.compiling = find_compilation(walk, frame);
    walk->in_native |= !walk->result->java_frame;
    if (walk->state.compiling &&
        (end != STEP_ON || cursor_sp(&walk->cursor) > walk->state.compiling_in))
        add_frame(walk, g_steal_pointer(&walk->state.compiling));
    if (frame)
        add_frame(walk, frame);
    return end;
}

static bool is_generated(const struct walk *walk)
{
    const struct unwinder *unwinder = walk->unwinder;
    return unwinder->walker && unwinder->ops->owns(unwinder->walker, cursor_pc(&walk->cursor));
}

/* Where native code leads nowhere, the VM's own note of the last Java frame does. */
static bool skip_to_anchor(struct walk *walk, taddr last_java_sp)
{
    if (!walk->state.has_anchor || cursor_sp(&walk->state.anchor) <= last_java_sp)
        return false;
    walk->state.has_anchor = false;
    walk->cursor = walk->state.anchor;
    add_frame(walk, walk->unwinder->gap);
    return true;
}

static enum step_end walk_whole(struct walk *walk)
{
    taddr last_java_sp = 0;
    for (unsigned stalls = 0; stalls < MAX_STALLS;) {
        taddr sp = cursor_sp(&walk->cursor);
        size_t depth = walk->result->sample.depth;
        bool generated = is_generated(walk);
        enum step_end end = generated ? step_generated(walk) : step_native(walk);
        if (generated && walk->result->sample.depth > depth)
            last_java_sp = sp;
        if (walk->too_deep)
            return STEP_CUT;
        if (end == STEP_ON)
            stalls += cursor_sp(&walk->cursor) <= sp;
        else if (end == STEP_CUT || (generated && end == STEP_FIRST) ||
                 !skip_to_anchor(walk, last_java_sp))
            return end;
    }
    return STEP_LOST;
}

static void walk_leaf(struct walk *walk)
{
    if (!is_generated(walk)) {
        const struct frame *frame =
            native_library_frame(walk->unwinder->native, cursor_pc(&walk->cursor));
        walk->in_native = true;
        if (frame)
            add_frame(walk, frame);
        return;
    }
    for (unsigned i = 0; i < MAX_LEAF_STEPS && !walk->result->java_frame && is_generated(walk); i++)
        if (step_generated(walk) != STEP_ON)
            break;
}

static void start_observation(struct unwinder *unwinder, const struct raw_sample *raw)
{
    unwinder->observation = (struct observation){
        .sample = {raw->time, raw->value, raw->pid, raw->tid, raw->inner_tid,
                   .frames = unwinder->frames},
        .runtime = unwinder->runtime,
        .pc = raw->registers.pc,
        .registers = raw->registers,
    };
}

/* The pauses that end a concurrent marking are no collections of their own before JDK 20, but the
 * collector's threads run just before them. */
static bool may_collect(const struct unwinder *unwinder, nanos time)
{
    return !unwinder->walker || !unwinder->ops->may_collect ||
           time < unwinder->collector_ran + marking_gap ||
           unwinder->ops->may_collect(unwinder->walker);
}

static void start_walk(struct walk *walk, struct unwinder *unwinder, const struct raw_sample *raw)
{
    start_observation(unwinder, raw);
    *walk = (struct walk){
        .unwinder = unwinder,
        .result = &unwinder->observation,
        .stack = {raw->stack_address, raw->stack, raw->stack_size, false},
        .state.collecting = may_collect(unwinder, raw->time),
        .has_copies = raw->copies != NULL,
        .user_start = raw->kernel_depth,
    };
    cursor_start(&walk->cursor, &raw->registers);
    walk->cursor.timed = !(raw->flags & SAMPLE_IN_KERNEL);
    for (size_t i = 0; i < raw->kernel_depth; i++)
        add_frame(walk, raw->kernel_frames[i]);
    if (raw->side_size && unwinder->walker && unwinder->ops->side_stack)
        unwinder->ops->side_stack(
            unwinder->walker,
            &(struct stack_copy){raw->side_address, raw->side, raw->side_size, false});
    if (raw->copies && unwinder->walker)
        unwinder->ops->thread_state(unwinder->walker, &walk->stack, raw->copies, &walk->state);
}

/* A thread runs in the kernel before it has a frame of its own, and after an exec or its exit has
 * taken its stack. */
static bool has_only_kernel_stack(const struct walk *walk, const struct raw_sample *raw)
{
    for (size_t i = 0; i < walk->user_start; i++) {
        const char *name = walk->unwinder->frames[i]->name;
        if (g_str_has_prefix(name, "ret_from_fork") || g_str_has_suffix(name, "sys_execve") ||
            (raw->flags & SAMPLE_HOLES && g_str_equal(name, "do_exit")))
            return true;
    }
    return false;
}

/* False if it got lost. */
static bool try_walk(struct walk *walk, struct unwinder *unwinder, const struct raw_sample *raw)
{
    start_walk(walk, unwinder, raw);
    if (raw->flags & SAMPLE_IN_KERNEL && !raw->registers.pc)
        return true;
    if (!(raw->flags & SAMPLE_HAS_STACKS)) {
        walk_leaf(walk);
        return true;
    }
    if (has_only_kernel_stack(walk, raw))
        return true;
    struct sample *sample = &walk->result->sample;
    walk->result->has_stack = true;
    enum step_end end = walk_whole(walk);
    sample->cut =
        end == STEP_CUT || (end == STEP_LOST && raw->flags & SAMPLE_CUT && walk->stack.overrun);
    sample->failed = (end == STEP_LOST || sample->depth == 0) && !sample->cut;
    return !sample->failed;
}

/* A stub's time counts for the tier that called it. */
static enum category category_of(const struct walk *walk, const struct raw_sample *raw,
                                 enum thread_kind kind)
{
    const struct observation *result = walk->result;
    if (kind == THREAD_GC || (kind == THREAD_OPERATIONS && walk->state.collecting))
        return CATEGORY_GC;
    if (kind == THREAD_COMPILER)
        return CATEGORY_COMPILER;
    if (raw->flags & SAMPLE_IN_KERNEL)
        return CATEGORY_KERNEL;
    if (walk->in_native)
        return CATEGORY_NATIVE;
    if (walk->interpreted || !result->java_frame)
        return walk->interpreted ? CATEGORY_INTERPRETER : CATEGORY_NATIVE;
    bool is_wrapper = result->body.address && result->body.tier == TIER_INTERPRETER;
    return is_wrapper ? CATEGORY_NATIVE : (enum category)result->body.tier;
}

static void note_counter_site(struct unwinder *unwinder, const struct raw_sample *raw)
{
    struct observation *result = &unwinder->observation;
    if (unwinder->options.no_counter_sites || !result->in_java || raw->flags & SAMPLE_IN_KERNEL)
        return;
    enum overhead_answer answer = overhead_at(unwinder->overhead, &result->body, result->pc);
    result->sample.in_counter_site = answer == OVERHEAD_YES;
    result->sample.sites_unknown = answer == OVERHEAD_UNKNOWN;
}

/* Another CPU wrote the copy, and a walk would wait for its lines one after another. */
static void prefetch(const struct raw_sample *raw)
{
    for (size_t at = 0; at < MIN(raw->stack_size, PREFETCHED); at += CACHE_LINE)
        __builtin_prefetch(raw->stack + at);
}

const struct observation *unwinder_observe(struct unwinder *unwinder, const struct raw_sample *raw)
{
    prefetch(raw);
    native_begin(unwinder->native, raw->time, !(raw->flags & SAMPLE_CUT));
    if (unwinder->walker)
        unwinder->ops->begin(unwinder->walker, raw->time);

    struct walk walk;
    if (!try_walk(&walk, unwinder, raw) && unwinder->walker &&
        unwinder->ops->doubt(unwinder->walker))
        try_walk(&walk, unwinder, raw);

    struct observation *result = walk.result;
    if (result->sample.failed)
        log_debug("lost at pc %#lx, sp %#lx, after %zu frames from pc %#lx, %s ago",
                  cursor_pc(&walk.cursor), cursor_sp(&walk.cursor), result->sample.depth,
                  result->pc, duration_text(clock_now() - raw->time).text);

    cursor_start(&walk.cursor, &raw->registers);
    const struct known_thread *thread =
        threads_find(unwinder->threads, raw, &walk.cursor, &walk.stack);
    if (thread->kind == THREAD_GC)
        unwinder->collector_ran = raw->time;
    result->sample.on_virtual_thread = walk.state.virtual_id != 0;
    result->sample.thread_name = walk.state.virtual_id ? walk.state.virtual_name : thread->name;
    result->sample.java_thread_id = walk.state.virtual_id ?: thread->java_id;
    result->knows_waits = walk.state.knows_waits;
    result->enters_monitor = walk.state.enters_monitor;
    result->at_safepoint = walk.state.at_safepoint;
    result->description = thread->news;
    result->sample.category = category_of(&walk, raw, thread->kind);
    note_counter_site(unwinder, raw);
    return result;
}

const struct observation *unwinder_locate(struct unwinder *unwinder, const struct raw_sample *raw)
{
    start_observation(unwinder, raw);
    struct observation *result = &unwinder->observation;
    if (unwinder->walker) {
        unwinder->ops->begin(unwinder->walker, raw->time);
        result->in_java = unwinder->ops->body_at(unwinder->walker, result->pc, &result->body);
    }
    note_counter_site(unwinder, raw);
    return result;
}
