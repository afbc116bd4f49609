// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/threads.h"

#include "isa/host.h"
#include "runtime/hotspot/parts.h"

enum {
    MAX_THREADS = 1 << 18,
    MAX_STRAYS = 256,
    MAX_NAME = 1024,
    NORMAL_ENTRY_BCI = -1,
};

static const struct wanted_field wanted[] = {
    UNLESS(thread_layout, first, "Threads::_thread_list", "ThreadsSMRSupport::_java_thread_list"),
    UNLESS(thread_layout, next, "JavaThread::_next", "ThreadsSMRSupport::_java_thread_list"),
    UNLESS(thread_layout, list, "ThreadsSMRSupport::_java_thread_list", "Threads::_thread_list"),
    WITH(thread_layout, list_length, "ThreadsList::_length",
         "ThreadsSMRSupport::_java_thread_list"),
    WITH(thread_layout, list_threads, "ThreadsList::_threads",
         "ThreadsSMRSupport::_java_thread_list"),
    REQUIRED(thread_layout, os_thread, "JavaThread::_osthread|Thread::_osthread"),
    REQUIRED(thread_layout, os_tid, "OSThread::_thread_id"),
    REQUIRED(thread_layout, state, "JavaThread::_thread_state"),
    REQUIRED(thread_layout, stack_base, "JavaThread::_stack_base|Thread::_stack_base"),
    REQUIRED(thread_layout, stack_size, "JavaThread::_stack_size|Thread::_stack_size"),
    REQUIRED(thread_layout, object, "JavaThread::_threadObj"),
    REQUIRED(thread_layout, anchor, "JavaThread::_anchor"),
};

static const struct wanted_name state_names[THREAD_IN_BETWEEN + 1] = {
    [THREAD_IN_NATIVE] = {.name = "_thread_in_native"},
    [THREAD_IN_VM] = {.name = "_thread_in_vm"},
    [THREAD_IN_JAVA] = {.name = "_thread_in_Java"},
    [THREAD_BLOCKED] = {.name = "_thread_blocked"},
};

/* Without all of these no task is read, and the runtime lacks PART_COMPILERS. */
static const struct wanted_field task_fields[] = {
    REQUIRED(thread_layout, env, "CompilerThread::_env"),
    REQUIRED(thread_layout, env_task, "ciEnv::_task"),
    REQUIRED(thread_layout, task_method, "CompileTask::_method"),
    REQUIRED(thread_layout, task_id, "CompileTask::_compile_id"),
    REQUIRED(thread_layout, task_tier, "CompileTask::_comp_level"),
    REQUIRED(thread_layout, task_osr_bci, "CompileTask::_osr_bci"),
};

static bool resolve_names(struct thread_layout *layout, const struct tables *tables, GError **error)
{
    for (size_t i = 0; i < THREAD_IN_BETWEEN; i++)
        layout->state_numbers[i] = tables_constant(tables, state_names[i].name, -1);
    return tables_resolve(tables, wanted, G_N_ELEMENTS(wanted), layout, error) &&
           tables_require(tables, state_names, error);
}

bool threads_check_tasks(const struct tables *tables, GError **error)
{
    struct thread_layout layout;
    return resolve_names(&layout, tables, error) &&
           tables_resolve(tables, task_fields, G_N_ELEMENTS(task_fields), &layout, error);
}

bool thread_layout_resolve(struct thread_layout *layout, const struct hotspot *vm,
                           struct memory *memory, GError **error)
{
    *layout = (struct thread_layout){0};
    if (!resolve_names(layout, vm->tables, error))
        return false;
    if (!tables_resolve(vm->tables, task_fields, G_N_ELEMENTS(task_fields), layout, NULL))
        layout->env = (struct field){0};
    layout->vm_name = tables_field(vm->tables, "NamedThread::_name");
    layout->pending_monitor = tables_field(vm->tables, "JavaThread::_current_pending_monitor");
    if (!layout->pending_monitor.exists)
        layout->pending_monitor = tables_field(vm->tables, "Thread::_current_pending_monitor");
    layout->state.size = layout->os_tid.size = layout->list_length.size = sizeof(int32_t);
    layout->object_in_handle = tables_field(vm->tables, "OopHandle::_obj").exists &&
                               !tables_field(vm->tables, "Thread::_suspend_flags").exists;

    taddr klass = well_known_klass(vm, memory, "Thread");
    if (klass && object_layout_read(&layout->objects, vm, memory)) {
        layout->name_offset = klass_field_offset(vm, memory, klass, "name");
        layout->id_offset = klass_field_offset(vm, memory, klass, "tid");
    }
    return true;
}

bool anchor_fp_resolve(struct field *fp, const struct tables *tables, GError **error)
{
    static const struct wanted_name names[] = {{.name = "JavaFrameAnchor::_last_Java_fp"}, {0}};
    *fp = tables_field(tables, names->name);
    return HAS_BACK_CHAIN || tables_require(tables, names, error);
}

pid_t vm_thread_tid(const struct thread_layout *layout, struct memory *memory, taddr thread)
{
    taddr os_thread = field_pointer(memory, thread, layout->os_thread);
    return os_thread ? (pid_t)field_int(memory, os_thread, layout->os_tid) : 0;
}

/* "Blocked" is the last, but for the transition out of it. */
enum java_thread_state java_thread_state(const struct thread_layout *layout, struct memory *memory,
                                         taddr thread)
{
    int64_t number = field_int(memory, thread, layout->state);
    for (enum java_thread_state state = 0; state < THREAD_IN_BETWEEN; state++)
        if (number == layout->state_numbers[state])
            return state;
    return number >= 0 && number <= layout->state_numbers[THREAD_BLOCKED] + 1 ? THREAD_IN_BETWEEN
                                                                              : THREAD_INVALID;
}

bool java_thread_read(const struct thread_layout *layout, struct memory *memory, taddr address,
                      struct java_thread *thread)
{
    taddr end = field_pointer(memory, address, layout->stack_base);
    *thread = (struct java_thread){
        .address = address,
        .inner_tid = vm_thread_tid(layout, memory, address),
        .state = java_thread_state(layout, memory, address),
        .stack_low = end - field_pointer(memory, address, layout->stack_size),
        .stack_end = end,
    };
    return thread->inner_tid > 0 && thread->state != THREAD_INVALID &&
           thread->stack_low < thread->stack_end;
}

struct visit {
    const struct thread_layout *layout;
    struct memory *memory;
    java_thread_visitor *visitor;
    void *context;
    unsigned strays;
};

/* False once so many were no threads that the list itself must be torn. */
static bool visit_thread(struct visit *visit, taddr address)
{
    struct java_thread thread;
    if (!java_thread_read(visit->layout, visit->memory, address, &thread))
        return ++visit->strays <= MAX_STRAYS;
    visit->visitor(&thread, visit->context);
    return true;
}

void java_threads_visit(const struct thread_layout *layout, struct memory *memory,
                        java_thread_visitor *visitor, void *context)
{
    struct visit visit = {layout, memory, visitor, context, 0};
    if (layout->list.exists) {
        taddr list = field_pointer(memory, 0, layout->list);
        taddr slots = field_pointer(memory, list, layout->list_threads);
        uint64_t count = (uint64_t)field_int(memory, list, layout->list_length);
        for (uint64_t i = 0; slots && i < MIN(count, MAX_THREADS); i++)
            if (!visit_thread(&visit, memory_pointer(memory, slots + i * sizeof(taddr))))
                break;
        return;
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    taddr thread = field_pointer(memory, 0, layout->first);
    for (uint64_t i = 0;
         thread && i < MAX_THREADS && g_hash_table_add(seen, GSIZE_TO_POINTER(thread)) &&
         visit_thread(&visit, thread);
         i++)
        thread = field_pointer(memory, thread, layout->next);
}

static void append_thread(const struct java_thread *thread, void *threads)
{
    g_array_append_vals(threads, thread, 1);
}

GArray *java_threads(const struct thread_layout *layout, struct memory *memory)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct java_thread));
    java_threads_visit(layout, memory, append_thread, threads);
    return threads;
}

taddr thread_object(const struct thread_layout *layout, struct memory *memory, taddr thread)
{
    taddr slot = thread + layout->object.offset;
    if (layout->object_in_handle)
        slot = memory_pointer(memory, slot);
    return layout->name_offset ? object_root(&layout->objects, memory, slot) : 0;
}

char *java_thread_name(const struct thread_layout *layout, struct memory *memory, taddr thread)
{
    taddr object = thread_object(layout, memory, thread);
    taddr name = object ? object_field(&layout->objects, memory, object + layout->name_offset) : 0;
    return object_string(&layout->objects, memory, name, MAX_NAME);
}

int64_t java_thread_id(const struct thread_layout *layout, struct memory *memory, taddr thread)
{
    taddr object = thread_object(layout, memory, thread);
    return object && layout->id_offset ? (int64_t)memory_u64(memory, object + layout->id_offset)
                                       : 0;
}

int thread_name_compiler(const char *name)
{
    /* From JDK 26 the short form leaves out the middle. */
    static const struct {
        const char *prefix;
        int compiler;
    } names[] = {
        {"C1 CompilerThre", 1}, {"C2 CompilerThre", 2}, {"JVMCI CompilerT", 2},
        {"JVMCI-native Co", 2}, {"C1 Comp..", 1},       {"C2 Comp..", 2},
        {"JVMCI C..", 2},       {"JVMCI-n..", 2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_has_prefix(name, names[i].prefix))
            return names[i].compiler;
    return 0;
}

bool java_thread_task(const struct thread_layout *layout, struct memory *memory,
                      const struct java_thread *thread, struct compile_task *task)
{
    /* The field lies past the end of other threads. A compilation's ciEnv is a local variable. */
    taddr env = field_pointer(memory, thread->address, layout->env);
    if (env < thread->stack_low || env >= thread->stack_end)
        return false;
    taddr address = field_pointer(memory, env, layout->env_task);
    *task = (struct compile_task){
        .address = address,
        .method = field_pointer(memory, address, layout->task_method),
        .id = (uint32_t)field_int(memory, address, layout->task_id),
        .tier = (int)field_int(memory, address, layout->task_tier),
        .osr = field_int(memory, address, layout->task_osr_bci) != NORMAL_ENTRY_BCI,
    };
    return task->method && task->tier > 0 && task->tier < TIER_COUNT;
}
