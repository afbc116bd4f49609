// SPDX-License-Identifier: MIT
#include "runtime/hotspot/waits/fields.h"

#include "runtime/hotspot/vm/metadata.h"

enum {
    MAX_SUPERS = 64,
    MAX_CLASSES = 4096
};

#define THREAD "java.lang.Thread"
#define VIRTUAL "java.lang.VirtualThread"
#define MAP "java.util.concurrent.ConcurrentHashMap"
#define LOCKS "java.util.concurrent.locks."
#define QUEUED LOCKS "AbstractQueuedSynchronizer"
#define QUEUED_LONG LOCKS "AbstractQueuedLongSynchronizer"
#define READ_WRITE LOCKS "ReentrantReadWriteLock$Sync"

/* A field has a row for each place that some release keeps it in. */
static const struct {
    enum java_field field;
    const char *holder, *name;
} places[] = {
    {F_NAME, THREAD, "name"},
    {F_ID, THREAD, "tid"},
    {F_VM_THREAD, THREAD, "eetop"},
    {F_BLOCKER, THREAD, "parkBlocker"},
    {F_HOLDER, THREAD, "holder"},
    {F_STATUS, THREAD, "threadStatus"},
    {F_STATUS, THREAD "$FieldHolder", "threadStatus"},
    {F_DAEMON, THREAD, "daemon"},
    {F_DAEMON, THREAD "$FieldHolder", "daemon"},
    {F_PRIORITY, THREAD, "priority"},
    {F_PRIORITY, THREAD "$FieldHolder", "priority"},
    {F_CARRIER, VIRTUAL, "carrierThread"},
    {F_VIRTUAL_STATE, VIRTUAL, "state"},
    {F_CONTINUATION, VIRTUAL, "cont"},
    {F_OWNER, LOCKS "AbstractOwnableSynchronizer", "exclusiveOwnerThread"},
    {F_FIRST_READER, READ_WRITE, "firstReader"},
    {F_QUEUE_TAIL, QUEUED, "tail"},
    {F_QUEUE_TAIL, QUEUED_LONG, "tail"},
    {F_CONDITION_LOCK, QUEUED "$ConditionObject", "this$0"},
    {F_CONDITION_LOCK, QUEUED_LONG "$ConditionObject", "this$0"},
    {F_NODE_PREVIOUS, QUEUED "$Node", "prev"},
    {F_NODE_PREVIOUS, QUEUED_LONG "$Node", "prev"},
    {F_NODE_THREAD, QUEUED "$Node", "thread"},
    {F_NODE_THREAD, QUEUED "$Node", "waiter"},
    {F_NODE_THREAD, QUEUED_LONG "$Node", "waiter"},
    {F_NODE_MODE, QUEUED "$Node", "nextWaiter"},
    {F_CHUNK, "jdk.internal.vm.Continuation", "tail"},
    {F_SCOPES, THREAD, "headStackableScopes"},
    {F_OUTER_SCOPE, "jdk.internal.vm.StackableScope", "previous"},
    {F_FLOCK, "jdk.internal.misc.ThreadFlock$ThreadContainerImpl", "flock"},
    {F_MEMBERS, "jdk.internal.misc.ThreadFlock", "threads"},
    {F_MEMBERS, "jdk.internal.vm.SharedThreadContainer", "virtualThreads"},
    {F_MEMBERS, "java.util.concurrent.ThreadPerTaskExecutor", "threads"},
    {F_REFERENT, "java.lang.ref.Reference", "referent"},
    {F_SET_MAP, MAP "$CollectionView", "map"},
    {F_MAP_TABLE, MAP, "table"},
    {F_MAP_NEXT_TABLE, MAP, "nextTable"},
    {F_BIN_FIRST, MAP "$TreeBin", "first"},
    {F_ENTRY_KEY, MAP "$Node", "key"},
    {F_ENTRY_NEXT, MAP "$Node", "next"},
};

static const char *const locks[] = {LOCKS "ReentrantLock$Sync", READ_WRITE, LOCKS "StampedLock",
                                    NULL};

static void class_free(void *data)
{
    struct java_class *class = data;
    g_free(class->name);
    g_free(class);
}

void heap_reader_init(struct heap_reader *heap, const struct object_layout *layout,
                      struct memory *memory)
{
    *heap = (struct heap_reader){
        .layout = layout,
        .memory = memory,
        .super = tables_field(layout->vm->tables, "Klass::_super"),
        .object_klass = well_known_klass(layout->vm, memory, "Object"),
        .classes = g_hash_table_new(NULL, NULL),
        .all_classes = g_ptr_array_new_with_free_func(class_free),
    };
}

void heap_reader_clear(struct heap_reader *heap)
{
    g_hash_table_unref(heap->classes);
    g_ptr_array_unref(heap->all_classes);
}

void heap_reader_trim(struct heap_reader *heap)
{
    if (heap->all_classes->len <= MAX_CLASSES)
        return;
    g_hash_table_remove_all(heap->classes);
    g_ptr_array_set_size(heap->all_classes, 0);
}

/* Other bytes must not pass for a Klass, or the application's data could pass for its name. */
static bool descends_from_object(const struct heap_reader *heap, taddr klass)
{
    for (unsigned i = 0; klass && klass != heap->object_klass && i < MAX_SUPERS; i++)
        klass = field_pointer(heap->memory, klass, heap->super);
    return klass && klass == heap->object_klass;
}

static void add_declared(const struct heap_reader *heap, struct java_class *class, taddr klass)
{
    const struct hotspot *vm = heap->layout->vm;
    g_autofree char *name = klass_name(vm, heap->memory, klass);
    class->is_lock |= name && g_strv_contains(locks, name);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        uint32_t *offset = &class->offsets[places[i].field];
        if (!*offset && g_strcmp0(name, places[i].holder) == 0)
            *offset = klass_field_offset(vm, heap->memory, klass, places[i].name);
    }
}

const struct java_class *class_at(struct heap_reader *heap, taddr klass)
{
    const struct hotspot *vm = heap->layout->vm;
    struct java_class *class = g_hash_table_lookup(heap->classes, GSIZE_TO_POINTER(klass));
    if (class && class->is_permanent)
        return class;
    taddr symbol = field_pointer(heap->memory, klass, vm->layout.klass_name);
    if (class && class->symbol == symbol)
        return class;
    char *name = descends_from_object(heap, klass) ? klass_name(vm, heap->memory, klass) : NULL;
    if (!name)
        return NULL;

    class = g_new(struct java_class, 1);
    *class = (struct java_class){.klass = klass, .symbol = symbol, .name = name};
    class->is_permanent =
        g_str_has_prefix(name, "java.") || g_str_has_prefix(name, "jdk.internal.vm.");
    g_ptr_array_add(heap->all_classes, class);
    g_hash_table_insert(heap->classes, GSIZE_TO_POINTER(klass), class);
    for (unsigned i = 0; klass && i < MAX_SUPERS; i++) {
        add_declared(heap, class, klass);
        klass = field_pointer(heap->memory, klass, heap->super);
    }
    return class;
}

const struct java_class *class_of(struct heap_reader *heap, taddr object)
{
    return object ? class_at(heap, object_klass(heap->layout, heap->memory, object)) : NULL;
}

taddr field_address(struct heap_reader *heap, taddr object, enum java_field field)
{
    const struct java_class *class = class_of(heap, object);
    return class && class->offsets[field] ? object + class->offsets[field] : 0;
}

taddr read_reference(struct heap_reader *heap, taddr object, enum java_field field)
{
    taddr address = field_address(heap, object, field);
    return address ? object_field(heap->layout, heap->memory, address) : 0;
}

uint64_t read_number(struct heap_reader *heap, taddr object, enum java_field field, size_t size)
{
    taddr address = field_address(heap, object, field);
    return address ? memory_uint(heap->memory, address, size) : 0;
}
