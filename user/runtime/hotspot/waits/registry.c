// SPDX-License-Identifier: MIT
/*
 * A virtual thread is in the set of one ThreadContainer: the root, an executor that is registered
 * with ThreadContainers, or a scope that some thread has open. Each set is a ConcurrentHashMap.
 */
#include "runtime/hotspot/waits/registry.h"

#include "runtime/hotspot/vm/metadata.h"

enum {
    MAX_CLASSES = 1 << 20,
    MAX_ENTRIES = 1 << 25, /* in all the maps together, empty bins included */
    MAX_BIN = 1 << 12,
    MAX_SCOPES = 64,
};

#define CONTAINERS "jdk.internal.vm.ThreadContainers"

struct search {
    struct thread_reader *reader;
    struct heap_reader *heap;
    GArray *threads;
    GHashTable *seen; /* of threads and containers */
    uint64_t budget;
    unsigned most;
    bool lacks;
};

/* The JVM's own loader has it, if anyone does. */
static taddr find_boot_class(struct heap_reader *heap, const char *name)
{
    const struct hotspot *vm = heap->layout->vm;
    struct field next = tables_field(vm->tables, "Klass::_next_link");
    taddr loader = field_pointer(heap->memory, heap->object_klass,
                                 tables_field(vm->tables, "Klass::_class_loader_data"));
    taddr klass =
        field_pointer(heap->memory, loader, tables_field(vm->tables, "ClassLoaderData::_klasses"));
    for (unsigned i = 0; klass && i < MAX_CLASSES; i++) {
        g_autofree char *found = klass_name(vm, heap->memory, klass);
        if (g_strcmp0(found, name) == 0)
            return klass;
        klass = field_pointer(heap->memory, klass, next);
    }
    return 0;
}

static taddr static_reference(struct heap_reader *heap, taddr klass, const char *name)
{
    uint32_t offset = klass ? klass_field_offset(heap->layout->vm, heap->memory, klass, name) : 0;
    taddr mirror = offset ? klass_mirror(heap->layout, heap->memory, klass) : 0;
    return mirror ? object_field(heap->layout, heap->memory, mirror + offset) : 0;
}

static void each_in_table(struct search *search, taddr table, void (*visit)(struct search *, taddr))
{
    struct heap_reader *heap = search->heap;
    const struct object_layout *layout = heap->layout;
    const struct java_class *class = class_of(heap, table);
    if (!class || !g_str_has_prefix(class->name, "[L")) {
        search->lacks |= table != 0;
        return;
    }
    uint64_t size = layout->narrow ? sizeof(uint32_t) : sizeof(taddr);
    taddr slots = table + (layout->array_data + size - 1) / size * size;
    uint32_t length = memory_u32(heap->memory, table + layout->array_length);
    for (uint64_t i = 0; i < length && search->budget > 0; i++) {
        taddr node = object_field(layout, heap->memory, slots + i * size);
        node = read_reference(heap, node, F_BIN_FIRST) ?: node;
        search->budget--;
        for (unsigned n = 0; node && n < MAX_BIN && search->budget > 0; n++) {
            search->budget--;
            search->lacks |= !field_address(heap, node, F_ENTRY_KEY);
            visit(search, read_reference(heap, node, F_ENTRY_KEY));
            node = read_reference(heap, node, F_ENTRY_NEXT);
        }
    }
}

/* While a map grows, its entries are spread over two tables. */
static void each_in_set(struct search *search, taddr set, void (*visit)(struct search *, taddr))
{
    taddr map = read_reference(search->heap, set, F_SET_MAP);
    taddr table = read_reference(search->heap, map, F_MAP_TABLE);
    taddr next = read_reference(search->heap, map, F_MAP_NEXT_TABLE);
    search->lacks |= set && !map;
    each_in_table(search, table, visit);
    each_in_table(search, next, visit);
}

static void visit_thread(struct search *search, taddr thread)
{
    if (thread && g_hash_table_add(search->seen, GSIZE_TO_POINTER(thread)))
        g_array_append_val(search->threads, thread);
    if (search->threads->len == search->most)
        search->budget = 0;
}

static void visit_container(struct search *search, taddr container)
{
    if (!container || !g_hash_table_add(search->seen, GSIZE_TO_POINTER(container)))
        return;
    taddr holder = read_reference(search->heap, container, F_FLOCK) ?: container;
    each_in_set(search, read_reference(search->heap, holder, F_MEMBERS), visit_thread);
}

static void visit_reference(struct search *search, taddr reference)
{
    visit_container(search, read_reference(search->heap, reference, F_REFERENT));
}

static void visit_scopes(struct search *search, taddr thread)
{
    taddr scope = read_reference(search->heap, thread, F_SCOPES);
    for (unsigned i = 0; scope && i < MAX_SCOPES; i++) {
        visit_container(search, scope);
        scope = read_reference(search->heap, scope, F_OUTER_SCOPE);
    }
}

static int compare_addresses(gconstpointer left, gconstpointer right)
{
    taddr a = *(const taddr *)left, b = *(const taddr *)right;
    return (a > b) - (a < b);
}

static void visit_roots(struct search *search, taddr containers)
{
    struct thread_reader *reader = search->reader;
    struct heap_reader *heap = search->heap;
    const struct java_class *root =
        class_of(heap, static_reference(heap, containers, "ROOT_CONTAINER"));
    taddr own = root ? static_reference(heap, root->klass, "VTHREADS") : 0;
    search->lacks |= root && !own;
    each_in_set(search, own, visit_thread);
    each_in_set(search, static_reference(heap, containers, "CONTAINER_REGISTRY"), visit_reference);
    for (guint i = 0; i < reader->listed->len; i++) {
        taddr address = g_array_index(reader->listed, struct listed_thread, i).thread.address;
        visit_scopes(search, thread_object(&reader->threads, heap->memory, address));
    }
}

GArray *registry_threads(struct thread_reader *reader, unsigned most, bool *lacks)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(taddr));
    struct search search = {reader,      &reader->heap,    threads, seen,
                            MAX_ENTRIES, most ?: UINT_MAX, false};
    if (!reader->containers)
        reader->containers = find_boot_class(search.heap, CONTAINERS);
    if (reader->containers)
        visit_roots(&search, reader->containers);
    g_array_sort(threads, compare_addresses);
    for (guint i = 0; i < threads->len; i++)
        visit_scopes(&search, g_array_index(threads, taddr, i));
    *lacks = search.lacks || search.budget == 0;
    return threads;
}
