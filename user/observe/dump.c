// SPDX-License-Identifier: MIT
#include "observe/dump.h"

#include "observe/deadlocks.h"
#include "observe/dump_causes.h"
#include "observe/dump_resting.h"
#include "observe/still_stack.h"

enum {
    ATTEMPTS = 4, /* at a thread that keeps moving */
    MANY = 100,   /* threads, from which it pays to look for resting ones */
};

struct dumper {
    const struct runtime *runtime;
    const struct thread_ops *ops;
    struct thread_reader *reader;
    struct still_stack *stacks;
    GByteArray *frozen;
    GHashTable *tasks;
    nanos tasks_time;
};

/* A lock's owner, until every thread has been read. */
struct claim {
    struct dumped_thread *waiter;
    struct thread_ref owner;
};

struct taking {
    struct dumper *dumper;
    const struct dump_options *options;
    struct dump *dump;
    GHashTable *by_id; /* Java id -> struct dumped_thread */
    GArray *claims;
    struct resting *resting; /* may be NULL */
    bool some_moved;         /* virtual threads, between being listed and being read */
};

struct dumper *dumper_open(const struct runtime *runtime, GError **error)
{
    g_autoptr(Dumper) dumper = g_new0(struct dumper, 1);
    g_autoptr(GError) cause = NULL;
    pid_t pid = runtime->target->pid;
    dumper->runtime = runtime;
    dumper->ops = runtime->ops->threads;
    dumper->frozen = g_byte_array_new();
    if (!(dumper->reader = dumper->ops->open(runtime, runtime_memory(runtime), &cause)) ||
        !(dumper->stacks = still_stack_open(runtime, &cause))) {
        g_set_error(error, JITCTL_ERROR, cause->code,
                    "cannot read the threads of JVM %d (%s); see `jitctl check %d`", pid,
                    cause->message, pid);
        return NULL;
    }
    dumper->tasks_time = clock_now();
    dumper->tasks = tasks_read(runtime->target, NULL);
    return g_steal_pointer(&dumper);
}

void dumper_close(struct dumper *dumper)
{
    if (!dumper)
        return;
    g_clear_pointer(&dumper->reader, dumper->ops->close);
    g_clear_pointer(&dumper->tasks, g_hash_table_unref);
    still_stack_close(dumper->stacks);
    g_byte_array_unref(dumper->frozen);
    g_free(dumper);
}

static const char *kept(struct dump *dump, const char *text)
{
    return text ? g_string_chunk_insert_const(dump->strings, text) : NULL;
}

static char *stand_in_name(const struct thread_ref *ref)
{
    return ref->java_id ? g_strdup_printf("%sThread[#%" G_GINT64_FORMAT "]",
                                          ref->is_virtual ? "Virtual" : "", ref->java_id)
                        : g_strdup_printf("Thread[tid %d]", ref->inner_tid);
}

static struct dumped_thread *add_thread(struct taking *taking, GPtrArray *list,
                                        const struct thread_ref *ref)
{
    struct thread_details details;
    taking->dumper->ops->details(taking->dumper->reader, ref, &details);
    if (!details.name && ref->address && !ref->is_virtual) { /* its object has moved */
        struct thread_ref anew = {ref->address, ref->inner_tid, .java_id = ref->java_id};
        taking->dumper->ops->details(taking->dumper->reader, &anew, &details);
    }
    g_autofree char *own_name = details.name;
    g_autofree char *stand_in = own_name && *own_name ? NULL : stand_in_name(ref);
    struct dumped_thread *thread = g_new(struct dumped_thread, 1);
    *thread = (struct dumped_thread){
        .name = g_string_chunk_insert(taking->dump->strings, stand_in ?: own_name),
        .name_is_unread = !own_name,
        .ref = *ref,
        .daemon = details.daemon,
        .priority = details.priority,
        .stack = dump_stack(taking->dump, NULL, 0, false),
        .cpu = -1,
        .recent_cpu = -1,
    };
    g_ptr_array_add(list, thread);
    if (ref->java_id)
        g_hash_table_insert(taking->by_id, &thread->ref.java_id, thread);
    return thread;
}

static void set_state(struct dumped_thread *thread, const struct thread_status *status, bool asleep)
{
    thread->state = thread_status_state(status, asleep);
    thread->timed = status->timed;
    thread->in_java = status->in_java;
    thread->in_vm_wait = status->in_vm_wait;
}

/* A status's names last only until the next is read. */
static bool read_status(struct taking *taking, const struct thread_ref *ref,
                        struct thread_status *status)
{
    bool found = taking->dumper->ops->status(taking->dumper->reader, ref, status);
    status->wait.class_name = kept(taking->dump, status->wait.class_name);
    status->wait.mirrored = kept(taking->dump, status->wait.mirrored);
    return found;
}

static void set_wait(struct taking *taking, struct dumped_thread *thread, const struct wait *wait)
{
    thread->wait = (struct dumped_wait){wait->kind, wait->class_name, wait->mirrored, wait->object,
                                        .owner_reads = wait->owner_reads};
    if (wait->owner.java_id)
        g_array_append_vals(taking->claims, &(struct claim){thread, wait->owner}, 1);
}

static bool copy_frozen(struct dumper *dumper, const struct thread_ref *thread)
{
    g_byte_array_set_size(dumper->frozen, 0);
    return !thread->is_virtual || dumper->ops->frozen(dumper->reader, thread, dumper->frozen);
}

/* Reads the status again, between two equal looks at the stack, so that they belong together. */
static bool catch_still(struct taking *taking, const struct task *task,
                        struct thread_status *status)
{
    struct dumper *dumper = taking->dumper;
    struct thread_ref ref = status->self;
    for (unsigned i = 0; i < ATTEMPTS; i++) {
        bool in_java = status->in_java;
        bool copied = still_stack_copy(dumper->stacks, task, in_java);
        struct thread_status now;
        if (!read_status(taking, &ref, &now))
            return false;
        *status = now;
        if (copied && now.in_java == in_java && copy_frozen(dumper, &now.mounted) &&
            still_stack_holds(dumper->stacks))
            return true;
    }
    return false;
}

static void add_mounted(struct taking *taking, struct dumped_thread *carrier,
                        const struct thread_status *status, bool asleep, GPtrArray *mounted)
{
    /* It may have moved here from a carrier that was read earlier. */
    if (g_hash_table_contains(taking->by_id, &status->mounted.java_id))
        return;
    struct dumped_thread *thread = add_thread(taking, mounted, &status->mounted);
    set_state(thread, status, asleep);
    set_wait(taking, thread, &status->wait);
    thread->tid = carrier->tid;
    thread->carrier = carrier;
    carrier->mounted = thread;
}

static bool add_resting(struct taking *taking, const struct thread_ref *ref,
                        const struct task *task)
{
    struct dump *dump = taking->dump;
    struct thread_status status;
    const struct dumped_thread *last =
        taking->resting ? resting_find(taking->resting, ref, task, &status) : NULL;
    if (!last)
        return false;
    struct dumped_thread *thread = g_memdup2(last, sizeof *last);
    thread->name = g_string_chunk_insert(dump->strings, last->name);
    thread->ref = status.self;
    thread->wait.object = status.wait.object;
    thread->wait.class_name = kept(dump, last->wait.class_name);
    thread->wait.mirrored = kept(dump, last->wait.mirrored);
    thread->stack = dump_stack(dump, last->stack->frames, last->stack->depth, true);
    thread->recent_cpu = 0;
    g_ptr_array_add(dump->threads, thread);
    g_hash_table_insert(taking->by_id, &thread->ref.java_id, thread);
    return true;
}

static void add_platform(struct taking *taking, const struct thread_ref *ref, GPtrArray *mounted)
{
    struct dumper *dumper = taking->dumper;
    const struct task *task = g_hash_table_lookup(dumper->tasks, GINT_TO_POINTER(ref->inner_tid));
    struct thread_status status;
    if (!task || add_resting(taking, ref, task) || !read_status(taking, ref, &status))
        return;
    bool has_stack = !taking->options->no_stacks && catch_still(taking, task, &status);

    /* Only native code and the VM's own may be either, and they must be asked about just now. */
    bool asleep = status.state == JAVA_RUNNING && !status.in_java &&
                  task_is_in_call(dumper->runtime->target, task->tid);
    struct dumped_thread *thread = add_thread(taking, taking->dump->threads, &status.self);
    set_state(thread, &status, asleep);
    thread->tid = task->tid;
    thread->cpu = task->sched.cpu;
    thread->recent_cpu = task->recent_cpu;
    taking->dump->stopped |= task->sched.stopped;
    if (status.mounted.java_id)
        add_mounted(taking, thread, &status, asleep, mounted);
    else
        set_wait(taking, thread, &status.wait);
    if (has_stack) {
        bool whole;
        const GPtrArray *frames = still_stack_walk(dumper->stacks, dumper->frozen, &whole);
        dump_set_stack(taking->dump, thread, frames, whole);
    }
    if (thread->mounted)
        thread->mounted->pin = pin_of(thread->mounted, status.monitors_pin);
}

/* One that has got a carrier since the carriers were read is running, somewhere unknown. */
static struct dumped_thread *add_unmounted(struct taking *taking, const struct thread_ref *ref)
{
    struct dumper *dumper = taking->dumper;
    struct dumped_thread *thread = g_hash_table_lookup(taking->by_id, &ref->java_id);
    struct thread_status status;
    if (thread)
        return thread;
    if (!read_status(taking, ref, &status)) {
        taking->some_moved |= status.moved;
        return NULL;
    }
    thread = add_thread(taking, taking->dump->threads, &status.self);
    set_state(thread, &status, false);
    set_wait(taking, thread, &status.wait);
    if (!taking->options->no_stacks && copy_frozen(dumper, &status.self) && dumper->frozen->len) {
        bool whole;
        const GPtrArray *frames = still_stack_walk_frozen(dumper->stacks, dumper->frozen, &whole);
        dump_set_stack(taking->dump, thread, frames, whole);
    }
    return thread;
}

static struct dumped_thread *find_owner(struct taking *taking, const struct thread_ref *owner)
{
    struct dumped_thread *thread = g_hash_table_lookup(taking->by_id, &owner->java_id);
    if (thread || !owner->object || owner->address)
        return thread;
    if (owner->is_virtual && (thread = add_unmounted(taking, owner)))
        return thread;
    thread = add_thread(taking, taking->dump->ended, owner);
    thread->ended = true;
    return thread;
}

/* Finding an owner may add a thread, with a claim of its own. */
static void settle_claims(struct taking *taking)
{
    for (guint i = 0; i < taking->claims->len; i++) {
        struct claim claim = g_array_index(taking->claims, struct claim, i);
        if (claim.waiter->wait.kind != WAIT_SIGNAL || is_joining(claim.waiter))
            claim.waiter->wait.owner = find_owner(taking, &claim.owner);
    }
}

/* The owner was itself seen to wait for the lock, so it had that only before or after. */
static bool has_changed_hands(const struct dumped_thread *waiter)
{
    const struct dumped_thread *owner = waiter->wait.owner;
    if (!owner || owner->deadlocked)
        return false;
    return owner == waiter || (waiter->wait.kind != WAIT_SIGNAL && waiter->wait.object &&
                               owner->wait.object == waiter->wait.object);
}

static void add_all(struct taking *taking)
{
    struct dumper *dumper = taking->dumper;
    struct dump *dump = taking->dump;
    g_autoptr(GArray) virtuals = NULL;
    unsigned most = taking->options->most_unmounted;
    dump->lacks_virtual = true;
    if (dumper->ops->list_virtual && !taking->options->no_unmounted)
        virtuals = dumper->ops->list_virtual(dumper->reader, most, &dump->lacks_virtual);

    g_autoptr(GArray) platforms = dumper->ops->list(dumper->reader);
    GPtrArray *mounted = g_ptr_array_new();
    if (!taking->options->no_stacks)
        still_stack_begin(dumper->stacks);
    for (guint i = 0; i < platforms->len; i++)
        add_platform(taking, &g_array_index(platforms, struct thread_ref, i), mounted);
    g_ptr_array_extend_and_steal(dump->threads, mounted);
    for (unsigned attempt = 1; virtuals; attempt++) {
        taking->some_moved = false;
        for (guint i = 0; i < virtuals->len; i++)
            add_unmounted(taking, &g_array_index(virtuals, struct thread_ref, i));
        g_clear_pointer(&virtuals, g_array_unref);
        if (taking->some_moved && attempt < ATTEMPTS)
            virtuals = dumper->ops->list_virtual(dumper->reader, most, &dump->lacks_virtual);
    }
    dump->lacks_virtual |= taking->some_moved;
}

struct dump *dumper_take(struct dumper *dumper, const struct dump_options *options, GError **error)
{
    g_autoptr(Dump) dump = dump_new(dumper->runtime);
    g_autoptr(GHashTable) previous = dumper->tasks;
    dumper->tasks = tasks_read(dumper->runtime->target, previous);
    dump->window = dump->time - dumper->tasks_time;
    dump->knows_locks = !dumper->ops->lacks;
    dumper->tasks_time = dump->time;

    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(struct claim));
    const struct dump *last = options->last;
    g_autoptr(Resting) resting = last && last->threads->len >= MANY ? resting_open(last) : NULL;
    struct taking taking = {dumper, options, dump, by_id, claims, resting, false};
    add_all(&taking);
    settle_claims(&taking);
    deadlocks_find(dump, dumper->reader);
    for (guint i = 0; i < dump->threads->len; i++) {
        struct dumped_thread *thread = dump->threads->pdata[i];
        refine_state(thread);
        if (has_changed_hands(thread))
            thread->wait.owner = NULL;
    }
    return target_check_alive(dumper->runtime->target, error) ? g_steal_pointer(&dump) : NULL;
}
