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
    MAX_THREAD_SIZE = 8192,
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

/* The JavaThread that initialises it, or 0 if it is no class in initialisation. */
static taddr initialising_thread(struct thread_reader *reader, taddr klass)
{
    const struct wait_layout *layout = &reader->layout;
    int64_t busy = tables_constant(reader->vm->tables, "InstanceKlass::being_initialized", -1);
    if (klass <= UINT16_MAX || klass % WORD ||
        memory_u8(reader->live, klass + layout->init_state.offset) != busy)
        return 0;
    taddr thread = field_pointer(reader->live, klass, layout->init_thread);
    return thread && class_at(&reader->heap, klass) ? thread : 0;
}

/* The same, if that is its lock. */
static taddr initialiser_of(struct thread_reader *reader, taddr klass, taddr lock)
{
    taddr thread = initialising_thread(reader, klass);
    return thread && mirror_has(reader, klass, lock) ? thread : 0;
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

/*
 * JDK 19, 20 and 22 wait on a lock of the VM's own instead. For as long as a thread does, its
 * JavaThread names the class, in a field that the tables lack. Only the result of a call into the
 * VM could also be a class there.
 */
static taddr class_noted_by(struct thread_reader *reader, taddr thread)
{
    int release = hotspot_release(reader->vm);
    if (release != 19 && release != 20 && release != 22)
        return 0;
    size_t size = MIN(tables_type_size(reader->vm->tables, "JavaThread"), MAX_THREAD_SIZE);
    struct field result = tables_field(reader->vm->tables, "JavaThread::_vm_result_2");
    g_autofree taddr *words = result.exists ? memory_copy(reader->live, thread, size) : NULL;
    for (size_t i = 0; words && i < size / WORD; i++)
        if (i * WORD != result.offset && initialising_thread(reader, words[i]))
            return words[i];
    return 0;
}

static bool noted_wait(struct thread_reader *reader, taddr thread, struct wait *wait)
{
    taddr klass = class_noted_by(reader, thread), owner = initialising_thread(reader, klass);
    const struct java_class *class =
        owner && owner != thread ? class_at(&reader->heap, klass) : NULL;
    if (class)
        *wait = (struct wait){
            .kind = WAIT_CLASS,
            .object = klass_mirror(&reader->threads.objects, reader->live, klass),
            .class_name = class->name,
            .owner = reader_current_thread(reader, owner),
        };
    return class;
}

bool initialiser_wait(struct thread_reader *reader, taddr thread, taddr monitor, struct wait *wait)
{
    if (!monitor)
        return noted_wait(reader, thread, wait);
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
