// SPDX-License-Identifier: MIT
/* OpenJ9's walker: its life, and how long what it remembers is trusted. */

#include "runtime/openj9/frames/sampled.h"

static const nanos doubt_pause = 50 * MILLISECOND;

static struct walker *open_walker(const struct runtime *runtime,
                                  const struct walker_options *options, GError **error)
{
    const struct openj9 *vm = openj9_of(runtime);
    struct memory *memory = options->memory;
    struct j9_owners owners;
    if (!j9_owners_init(&owners, vm, memory)) {
        (void)fail(error, "its library has no call frame information");
        return NULL;
    }
    struct walker *walker = g_new(struct walker, 1);
    *walker = (struct walker){
        .vm = vm,
        .owners = owners,
        .stub = options->keep(&(struct vm_frame){.name = "[helper]", .is_stub = true}),
        .threads = g_hash_table_new(NULL, NULL),
        .sample = {.locations = &walker->locations,
                   .call_in_pc = memory_pointer(memory, vm->vm + vm->layout.vm.call_in_pc),
                   .frames = g_ptr_array_new()},
    };
    j9_locations_init(&walker->locations, vm, options);
    if (vm->jit)
        memory_read(memory, memory_pointer(memory, vm->jit + vm->layout.jit.returns),
                    walker->sample.i2j_returns, sizeof walker->sample.i2j_returns);
    return walker;
}

static void close_walker(struct walker *walker)
{
    walker->locations.options.release((void *)walker->stub);
    j9_locations_clear(&walker->locations);
    g_ptr_array_unref(walker->sample.frames);
    g_hash_table_unref(walker->threads);
    j9_owners_clear(&walker->owners);
    g_free(walker);
}

static void begin(struct walker *walker, nanos time)
{
    j9_locations_begin(&walker->locations, time);
    walker->described = false;
    walker->steps = 0;
    walker->sample.java = (struct stack_copy){0};
    walker->sample.entry = (struct j9_entry){0};
    walker->sample.j2i = walker->return_address = walker->exit.helper = walker->native_sp = 0;
}

static bool doubt(struct walker *walker)
{
    struct j9_locations *locations = &walker->locations;
    if (locations->now - locations->doubted < doubt_pause)
        return false;
    locations->doubted = locations->now;
    walker->steps = 0;
    j9_owners_refresh(&walker->owners, locations->memory);
    return true;
}

static bool owns(const struct walker *walker, taddr pc)
{
    return j9_walker_owner(walker, pc) != OWNER_NATIVE;
}

static bool body_at(struct walker *walker, taddr pc, struct body *body)
{
    const struct j9_location *location = j9_compiled_location(&walker->locations, pc, true);
    if (location)
        *body = location->body;
    return location != NULL;
}

const struct frame_ops openj9_frame_ops = {
    .open = open_walker,
    .close = close_walker,
    .begin = begin,
    .doubt = doubt,
    .owns = owns,
    .body_at = body_at,
    .step = j9_walker_step,
    .thread_ids = j9_sampled_thread_ids,
    .find_thread = j9_sampled_thread,
    .side_stack = j9_sampled_side_stack,
    .thread_state = j9_sampled_thread_state,
};
