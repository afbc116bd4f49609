// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/continuations.h"

#include "runtime/hotspot/vm/metadata.h"

static void read_chunk_fields(struct continuation_layout *layout, const struct hotspot *vm,
                              struct memory *memory)
{
    struct chunk_fields *fields = &layout->chunks;
    taddr klass = layout->chunk_klass;
    fields->parent = klass_field_offset(vm, memory, klass, "parent");
    fields->sp = klass_field_offset(vm, memory, klass, "sp");
    fields->bottom = klass_field_offset(vm, memory, klass, "bottom");
    if (!fields->bottom) {
        fields->bottom = klass_field_offset(vm, memory, klass, "size");
        fields->arguments = klass_field_offset(vm, memory, klass, "argsize");
    }
    /* The frames follow the fields, whose size this has in all but its lowest bits. */
    struct field helper = tables_field(vm->tables, "Klass::_layout_helper");
    fields->frames = (uint32_t)field_int(memory, klass, helper) & ~7U;
    layout->flags = klass_field_offset(vm, memory, klass, "flags");
    layout->lock_count = klass_field_offset(vm, memory, klass, "lockStackSize");
}

bool continuation_layout_read(struct continuation_layout *layout, const struct hotspot *vm,
                              struct memory *memory)
{
    *layout = (struct continuation_layout){0};
    if (!tables_have(vm->tables, "JavaThread::_vthread"))
        return false;
    layout->thread_klass = preloaded_klass(vm, memory, "java.lang.VirtualThread");
    layout->continuation_klass = preloaded_klass(vm, memory, "jdk.internal.vm.Continuation");
    layout->chunk_klass = preloaded_klass(vm, memory, "jdk.internal.vm.StackChunk");
    struct chunk_fields *fields = &layout->chunks;
    fields->continuation = klass_field_offset(vm, memory, layout->thread_klass, "cont");
    fields->tail = klass_field_offset(vm, memory, layout->continuation_klass, "tail");
    layout->waiter = klass_field_offset(vm, memory, layout->thread_klass, "objectWaiter");
    read_chunk_fields(layout, vm, memory);
    if (!(fields->continuation && fields->tail && fields->parent && fields->sp && fields->bottom))
        fields->frames = 0;
    return fields->frames;
}
