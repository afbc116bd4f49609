// SPDX-License-Identifier: MIT
/*
 * Such a thread waits on an empty int array, which only the class's mirror refers to. Nothing leads
 * back from the array, but the VM's frames hold the Klass. So each word there is a candidate, and
 * counts if it is a class in initialisation whose mirror has that very array.
 */
#include "runtime/hotspot/waits/initialisers.h"

#include "runtime/hotspot/waits/monitors.h"

enum {
    WORD = sizeof(taddr),
    SEARCHED_WORDS = 2048,
    MAX_MIRROR = 256 /* bytes; static fields follow */
};

static bool mirror_has(struct thread_reader *reader, taddr klass, taddr lock)
{
    const struct object_layout *objects = &reader->threads.objects;
    taddr mirror = klass_mirror(objects, reader->live, klass);
    taddr size_field = mirror + (uint32_t)field_int(reader->live, 0, reader->layout.mirror_size);
    uint64_t size = MIN((uint64_t)memory_u32(reader->live, size_field) * WORD, MAX_MIRROR);
    for (uint64_t at = WORD; at < size; at += objects->narrow ? sizeof(uint32_t) : WORD)
        if (object_field(objects, reader->live, mirror + at) == lock)
            return true;
    return false;
}

/* The JavaThread that initialises the class whose lock that is, or 0. */
static taddr initialiser_of(struct thread_reader *reader, taddr klass, taddr lock)
{
    const struct wait_layout *layout = &reader->layout;
    int64_t busy = tables_constant(reader->vm->tables, "InstanceKlass::being_initialized", -1);
    if (klass <= UINT16_MAX || klass % WORD ||
        memory_u8(reader->live, klass + layout->init_state.offset) != busy)
        return 0;
    taddr thread = field_pointer(reader->live, klass, layout->init_thread);
    return thread && class_at(&reader->heap, klass) && mirror_has(reader, klass, lock) ? thread : 0;
}

static taddr search_stack(struct thread_reader *reader, taddr address, taddr lock)
{
    struct java_thread thread;
    if (!java_thread_read(&reader->threads, reader->live, address, &thread))
        return 0;
    taddr anchor = address + reader->threads.anchor.offset;
    taddr end = field_pointer(reader->live, anchor, reader->layout.anchor_sp) ?: thread.stack_end;
    g_autofree taddr *words =
        memory_copy(reader->live, end - SEARCHED_WORDS * WORD, SEARCHED_WORDS * WORD);
    for (size_t i = SEARCHED_WORDS; words && i-- > 0;)
        if (!(words[i] >= thread.stack_low && words[i] < thread.stack_end) &&
            initialiser_of(reader, words[i], lock))
            return words[i];
    return 0;
}

bool initialiser_wait(struct thread_reader *reader, taddr thread, taddr monitor, struct wait *wait)
{
    taddr lock = monitor_object(reader, monitor), klass;
    const struct java_class *class = class_of(&reader->heap, lock);
    if (!class || !g_str_equal(class->name, "[I"))
        return false;
    if (!reader_hint(reader, monitor, &klass) || !initialiser_of(reader, klass, lock)) {
        klass = search_stack(reader, thread, lock);
        reader_keep_hint(reader, monitor, klass);
    }
    *wait = (struct wait){.kind = WAIT_CLASS, .object = lock};
    taddr owner = initialiser_of(reader, klass, lock);
    class = owner ? class_at(&reader->heap, klass) : NULL;
    if (class) {
        wait->class_name = class->name;
        wait->owner = reader_current_thread(reader, owner);
    }
    return true;
}
