// SPDX-License-Identifier: MIT
#include "sources/process_tree.h"

#include <unistd.h>

#include "base/log.h"
#include "target/spawn.h"

/* A process that is no JVM yet is asked ever less often whether it has become one, and only while
 * it shows signs of life. */
static const nanos longest_open_wait = 250 * MILLISECOND, watchful_time = SECOND;
static const nanos second_description = 250 * MILLISECOND;
static const nanos reaping_period = 100 * MILLISECOND;
/* For what a start script has left in the background to start a JVM. Without a limit, any daemon
 * would keep the recording going for ever. */
static const nanos time_to_start = 5 * SECOND;

struct member {
    pid_t pid;
    struct origin *origin; /* a new one for each program that it runs */
    struct target *target; /* NULL, as is the unwinder, if it was gone when it was met */
    struct unwinder *unwinder;
    struct runtime *runtime; /* NULL until its JVM has started */
    char *program;           /* the kernel's name for it */
    bool unreadable, reaped;
    nanos met, last_seen, last_open;
    nanos next_description; /* 0 if none is due */
};

struct process_tree {
    struct sampler *sampler;
    struct unwinder_options options;
    struct jvm_handler handler;
    struct tree_watcher watcher;
    GHashTable *members; /* by pid, until they are reaped */
    GPtrArray *origins;  /* of all that were ever met */
    struct member *command;
    GHashTable *command_roots; /* by each of its origins, whether or not they are shown */
    bool has_other_process, has_other_jvm;
    nanos next_reaping;
    nanos last_needed; /* when the command or a JVM was last seen to run */
    bool announced;
    bool seemed_over; /* at the last look */

    /* Of a process that is gone. */
    struct observation observation;
};

static void free_origin(void *pointer)
{
    struct origin *origin = pointer;
    frame_unref((void *)origin->root);
    g_free(origin);
}

static void free_member(void *pointer)
{
    struct member *member = pointer;
    unwinder_free(member->unwinder);
    runtime_close(member->runtime);
    target_close(member->target);
    g_free(member->program);
    g_free(member);
}

/* Programs that are no JVM share a root by name, since a build runs thousands of them. */
static const struct frame *root_of(const struct member *member)
{
    const char *name = member->runtime ? member->runtime->main : member->program;
    g_autofree char *text = member->origin->is_jvm
                                ? g_strdup_printf("[%s (pid %d)]", name, member->pid)
                                : g_strdup_printf("[%s]", name);
    return frame_intern(&(struct frame){.name = text, .kind = FRAME_MARK});
}

static void set_root(void *pointer, void *root, void *is_shown)
{
    struct origin *origin = pointer;
    frame_unref((void *)origin->root);
    origin->root = is_shown ? frame_ref(root) : NULL;
}

/* A command that is the only JVM has no root, whichever small programs its script ran. */
static void update_roots(struct process_tree *tree, struct member *changed)
{
    struct member *command = tree->command;
    if (changed == command) {
        g_hash_table_insert(tree->command_roots, command->origin, (void *)root_of(command));
    } else {
        frame_unref((void *)changed->origin->root);
        changed->origin->root = root_of(changed);
        tree->has_other_process = true;
        tree->has_other_jvm |= changed->origin->is_jvm;
    }
    bool shown = command->origin->is_jvm ? tree->has_other_jvm : tree->has_other_process;
    g_hash_table_foreach(tree->command_roots, set_root, GINT_TO_POINTER(shown));
}

static void note_jvm(struct process_tree *tree, struct member *member)
{
    member->origin->is_jvm = true;
    update_roots(tree, member);
}

/* The time before an exec stays with the program that used it. */
static void note_program(struct process_tree *tree, struct member *member, const char *program)
{
    if (member->origin && (member->origin->is_jvm || g_str_equal(member->program, program)))
        return;
    g_free(member->program);
    member->program = g_strdup(program);
    member->origin = g_new0(struct origin, 1);
    g_ptr_array_add(tree->origins, member->origin);
    update_roots(tree, member);
}

static char *read_program(const struct member *member)
{
    char *name = member->target ? target_file(member->target, "comm") : NULL;
    return name ? g_strchomp(name) : NULL;
}

/* `name` serves if the process can no longer be asked for its own. */
static struct member *meet(struct process_tree *tree, pid_t pid, const char *name)
{
    struct member *member = g_hash_table_lookup(tree->members, GINT_TO_POINTER(pid));
    if (!member) {
        member = g_new0(struct member, 1);
        member->pid = pid;
        member->target = target_open(pid, NULL);
        member->unwinder = member->target ? unwinder_new(member->target, &tree->options) : NULL;
        member->met = clock_now();
        g_hash_table_insert(tree->members, GINT_TO_POINTER(pid), member);
        tree->command = tree->command ?: member;
        g_autofree char *program = read_program(member);
        note_program(tree, member, program ?: name);
    }
    member->last_seen = clock_now();
    return member;
}

struct process_tree *process_tree_new(pid_t command, struct sampler *sampler,
                                      const struct unwinder_options *options,
                                      struct jvm_handler handler, struct tree_watcher watcher)
{
    struct process_tree *tree = g_new0(struct process_tree, 1);
    tree->sampler = sampler;
    tree->options = *options;
    tree->handler = handler;
    tree->watcher = watcher;
    tree->members = g_hash_table_new_full(NULL, NULL, NULL, free_member);
    tree->origins = g_ptr_array_new_with_free_func(free_origin);
    tree->command_roots = g_hash_table_new_full(NULL, NULL, NULL, frame_unref);
    tree->last_needed = clock_now();
    meet(tree, command, "command");
    return tree;
}

void process_tree_free(struct process_tree *tree)
{
    if (!tree)
        return;
    g_hash_table_unref(tree->members);
    g_hash_table_unref(tree->command_roots);
    g_ptr_array_unref(tree->origins);
    g_free(tree);
}

static bool has_threads(const struct target *target)
{
    g_autoptr(GArray) threads = target_threads(target);
    return threads && threads->len > 1;
}

/* Until its exec, a JVM's child has the VM's memory too, but only one thread. */
static void open_runtime(struct process_tree *tree, struct member *member)
{
    member->last_open = clock_now();
    if (!member->target || member->unreadable || !has_threads(member->target) ||
        !runtime_detect(member->target))
        return;

    g_autoptr(GError) error = NULL;
    g_autoptr(Runtime) runtime = runtime_open(member->target->pid, &error);
    if (runtime && unwinder_set_runtime(member->unwinder, runtime, &error)) {
        sampler_describe_threads(tree->sampler, member->pid, unwinder_threads(member->unwinder));
        member->runtime = g_steal_pointer(&runtime);
        member->next_description = clock_now() + second_description;
        tree->watcher.add(member->runtime, tree->watcher.context);
        tree->handler.describe(member->runtime, tree->handler.context);
    }
    member->unreadable = error_is(error, ERROR_FAILED) && target_alive(member->target);
    if (member->unreadable)
        log_warning("%s", error->message);
    g_autofree char *program = read_program(member);
    if (program)
        note_program(tree, member, program);
    note_jvm(tree, member);
}

static void update_member(G_GNUC_UNUSED void *pid, void *pointer, void *context)
{
    struct process_tree *tree = context;
    struct member *member = pointer;
    nanos now = clock_now(), wait = MIN((member->last_open - member->met) / 16, longest_open_wait);
    bool watched = member == tree->command || now < member->last_seen + watchful_time;
    if (!member->runtime && watched && now > member->last_open + wait)
        open_runtime(tree, member);
    if (member->next_description && now > member->next_description) {
        member->next_description = 0;
        if (target_alive(member->target))
            tree->handler.describe(member->runtime, tree->handler.context);
    }
}

/* Its pid may be used again. It is dropped one round later, when its samples have been drained. */
static gboolean is_done_with(G_GNUC_UNUSED void *pid, void *pointer, void *context)
{
    const struct process_tree *tree = context;
    struct member *member = pointer;
    bool was_reaped = member->reaped;
    member->reaped = !member->target || faccessat(member->target->proc, "stat", F_OK, 0) != 0;
    if (!was_reaped || member == tree->command)
        return false;
    tree->watcher.remove(member->pid, tree->watcher.context);
    return true;
}

void process_tree_update(struct process_tree *tree)
{
    if (clock_now() > tree->next_reaping) {
        g_hash_table_foreach_remove(tree->members, is_done_with, tree);
        tree->next_reaping = clock_now() + reaping_period;
    }
    g_hash_table_foreach(tree->members, update_member, tree);
}

/* Nothing is left to unwind it by, but its time still counts. */
static const struct observation *observe_gone(struct process_tree *tree,
                                              const struct raw_sample *raw)
{
    tree->observation.description = NULL;
    tree->observation.sample = (struct sample){
        raw->time,
        raw->value,
        raw->pid,
        raw->tid,
        raw->inner_tid,
        .thread_name = g_utf8_validate(raw->thread_name, -1, NULL) ? raw->thread_name : "?",
        .category = raw->flags & SAMPLE_IN_KERNEL ? CATEGORY_KERNEL : CATEGORY_NATIVE,
        .failed = true,
        .depth = raw->kernel_depth,
        .frames = raw->kernel_frames,
    };
    return &tree->observation;
}

static const struct observation *observe(struct process_tree *tree, struct member *member,
                                         const struct raw_sample *raw)
{
    if (!member->unwinder)
        return observe_gone(tree, raw);
    const struct observation *observation = unwinder_observe(member->unwinder, raw);
    /* It may be the first sample in the code of a JVM that has just started. */
    if (!observation->sample.failed || member->runtime || raw->time <= member->last_open)
        return observation;
    open_runtime(tree, member);
    return unwinder_observe(member->unwinder, raw);
}

const struct observation *process_tree_observe(struct process_tree *tree,
                                               const struct raw_sample *raw)
{
    struct member *member = meet(tree, raw->pid, raw->thread_name);
    /* The launcher runs the VM on a second thread, which shows even a JVM too brief to be read. */
    bool in_launcher = raw->tid != raw->pid && g_str_equal(raw->thread_name, "java");
    if (raw->tid == raw->pid || in_launcher)
        note_program(tree, member, raw->thread_name);
    if (!member->origin->is_jvm && in_launcher)
        note_jvm(tree, member);

    tree->observation = *observe(tree, member, raw);
    tree->observation.sample.origin = member->origin;
    return &tree->observation;
}

const struct runtime *process_tree_runtime(const struct process_tree *tree, pid_t pid)
{
    const struct member *member = g_hash_table_lookup(tree->members, GINT_TO_POINTER(pid));
    return member ? member->runtime : NULL;
}

/* A process lives on if only its first thread has ended. */
static bool runs(const struct member *member)
{
    return member->target && (target_alive(member->target) || has_threads(member->target));
}

static gboolean is_running_jvm(G_GNUC_UNUSED void *pid, void *member, G_GNUC_UNUSED void *unused)
{
    return ((struct member *)member)->origin->is_jvm && runs(member);
}

/* Also meets those that have had no sample. One that forks and exits meanwhile hides its child from
 * the search, so a fork counts as a sign of life too. */
static bool any_runs(struct process_tree *tree)
{
    struct sampler *sampler = tree->sampler;
    uint64_t forks = sampler_forks(sampler);
    g_autoptr(GArray) pids = forks > 0 ? target_all_pids() : NULL;
    bool found = false;
    for (guint i = 0; pids && i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        found |= sampler_has(sampler, pid) && runs(meet(tree, pid, "?"));
    }
    return found || sampler_forks(sampler) != forks;
}

bool process_tree_goes_on(struct process_tree *tree)
{
    bool waits = !spawn_has_exited(tree->command->pid);
    const struct member *jvm =
        waits ? NULL : g_hash_table_find(tree->members, is_running_jvm, NULL);
    if (jvm && !tree->announced)
        log_info("the command has exited and left JVM %d running; recording until its last JVM "
                 "exits, or Ctrl-C",
                 jvm->pid);
    tree->announced |= jvm != NULL;
    if (waits || jvm) {
        tree->last_needed = clock_now();
        return true;
    }
    /* Without BPF a fork is heard of only in a drain, so the end takes two looks. */
    bool seemed_over = tree->seemed_over;
    if ((tree->seemed_over = !any_runs(tree)))
        return !seemed_over && sampler_why_no_bpf(tree->sampler);
    if (clock_now() < tree->last_needed + time_to_start)
        return true;
    log_info("the command has left processes running, but no JVM; the profile ends here");
    return false;
}
