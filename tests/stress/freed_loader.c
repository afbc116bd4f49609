// SPDX-License-Identifier: MIT
/*
 * freed_loader PID: prints as JSON whether jitctl takes a class of the application's loader for one
 * that is never unloaded, and whether it does so when the class leads to a look-alike of its
 * loader's record, as a freed one may be. That is forged in this program's view, not in the JVM.
 */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/hotspot/repair/repair.h"
#include "runtime/hotspot/vm/metadata.h"

enum {
    PAGE = 4096,
    FORGED = PAGE /* an address that is never mapped */
};

struct forgery {
    struct memory memory, *real;
    taddr link; /* from the class to the record */
    uint8_t record[PAGE];
};

static bool read_forged(struct memory *memory, taddr address, void *buffer, size_t size)
{
    struct forgery *forgery = (struct forgery *)memory;
    if (address >= FORGED && address + size <= FORGED + PAGE)
        return memcpy(buffer, forgery->record + address - FORGED, size);
    if (!memory_read(forgery->real, address, buffer, size))
        return false;
    if (forgery->link >= address && forgery->link + sizeof(taddr) <= address + size)
        memcpy((uint8_t *)buffer + forgery->link - address, &(taddr){FORGED}, sizeof(taddr));
    return true;
}

static const char *verdict(const struct hotspot *vm, struct memory *memory, taddr klass)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(memory, 64);
    return class_is_permanent(vm, cache, klass) ? "true" : "false";
}

static taddr workload_class(const struct hotspot *vm)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(&vm->runtime), 512);
    g_autoptr(GArray) bodies = runtime_bodies(&vm->runtime, cache);
    for (guint i = 0; i < bodies->len; i++) {
        taddr klass = method_holder(vm, cache, g_array_index(bodies, struct body, i).method);
        g_autofree char *name = klass_name(vm, cache, klass);
        if (g_strcmp0(name, "Loop") == 0)
            return klass;
    }
    return 0;
}

int main(int argc, char **argv)
{
    g_autoptr(Runtime) runtime =
        argc == 2 ? runtime_open((pid_t)strtol(argv[1], NULL, 10), NULL) : NULL;
    const struct hotspot *vm = runtime ? hotspot_of(runtime) : NULL;
    taddr klass = vm ? workload_class(vm) : 0;
    if (!klass)
        return EXIT_FAILURE;
    struct memory *real = runtime_memory(runtime);
    struct forgery forgery = {{read_forged},
                              real,
                              .link = klass +
                                      tables_field(vm->tables, "Klass::_class_loader_data").offset};
    if (!memory_read(real, memory_pointer(real, forgery.link), forgery.record,
                     MIN(tables_type_size(vm->tables, "ClassLoaderData"), PAGE)))
        return EXIT_FAILURE;
    printf("{\"live\": %s, ", verdict(vm, real, klass));
    printf("\"intact copy\": %s, ", verdict(vm, &forgery.memory, klass));

    /* As malloc leaves it, and as the boot loader's record is. */
    size_t loader = tables_field(vm->tables, "ClassLoaderData::_class_loader").offset;
    memset(forgery.record + loader, 0, sizeof(taddr));
    size_t classes = tables_field(vm->tables, "ClassLoaderData::_klasses").offset;
    memcpy(forgery.record + classes, &klass, sizeof klass);
    printf("\"no loader\": %s}\n", verdict(vm, &forgery.memory, klass));
    return EXIT_SUCCESS;
}
