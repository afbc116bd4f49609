// SPDX-License-Identifier: MIT
/*
 * HotSpot's walker: its life, and how long what it remembers is trusted.
 *
 * What it remembers of a method or a body is checked again at the two readings that follow a
 * collection, after a failed walk, and every 200 ms. New code at a freed body's address can lend a
 * sample its name only if the old was in no sample of the half second before.
 */
#include "runtime/hotspot/frames/frozen.h"
#include "runtime/hotspot/frames/landmarks.h"
#include "runtime/hotspot/frames/locations.h"
#include "runtime/hotspot/frames/methods.h"
#include "runtime/hotspot/frames/sampled.h"
#include "runtime/hotspot/frames/stubnames.h"
#include "runtime/hotspot/vm/codecache.h"
#include "runtime/hotspot/vm/methoddata.h"

/* Classes are freed only after a collection, which starts a new epoch at once. So does the reading
 * after that one: the last samples of a freed class find its memory intact, and prove nothing of
 * later ones. Up to JDK 19 bodies are freed without a collection, so epochs also end with age, and
 * with a walk that gets lost. */
static const nanos longest_epoch = 200 * MILLISECOND;

static const struct wanted_field wanted[] = {
    REQUIRED(frame_layout, call_stub_return, "StubRoutines::_call_stub_return_address"),
    WITH(frame_layout, deopt_begin, "CompiledMethod::_deopt_handler_begin", "CompiledMethod"),
    WITH(frame_layout, deopt_mh_begin, "CompiledMethod::_deopt_mh_handler_begin", "CompiledMethod"),
    UNLESS(frame_layout, deopt_offset,
           ONE_DEOPT_HANDLER "|nmethod::_deopt_handler_offset|nmethod::_deoptimize_offset",
           "CompiledMethod"),
    UNLESS(frame_layout, deopt_mh_offset,
           "nmethod::_deopt_mh_handler_offset|nmethod::_deoptimize_mh_offset",
           "CompiledMethod|" ONE_DEOPT_HANDLER),
    REQUIRED(frame_layout, original_pc, "nmethod::_orig_pc_offset"),
    REQUIRED(frame_layout, stubs, "nmethod::_stub_offset"),
    REQUIRED(frame_layout, anchor_sp, "JavaFrameAnchor::_last_Java_sp"),
    REQUIRED(frame_layout, anchor_pc, "JavaFrameAnchor::_last_Java_pc"),
    REQUIRED(frame_layout, wrapper_anchor, "JavaCallWrapper::_anchor"),
    REQUIRED(frame_layout, access_flags, "Method::_access_flags"),
    REQUIRED(frame_layout, max_locals, "ConstMethod::_max_locals"),
    UNLESS(frame_layout, pool_source, "ConstantPool::_source_file_name_index",
           "InstanceKlass::_source_file_name_index"),
    UNLESS(frame_layout, klass_source, "InstanceKlass::_source_file_name_index",
           "ConstantPool::_source_file_name_index"),
    REQUIRED(frame_layout, heap, "Universe::_collectedHeap"),
    REQUIRED(frame_layout, collections, "CollectedHeap::_total_collections"),
    REQUIRED(frame_layout, collecting,
             "CollectedHeap::_is_stw_gc_active|CollectedHeap::_is_gc_active"),
};

static void walker_close(struct walker *walker)
{
    g_hash_table_unref(walker->locations);
    g_hash_table_unref(walker->landmarks);
    g_hash_table_unref(walker->blobs);
    g_ptr_array_unref(walker->all_blobs);
    g_hash_table_unref(walker->methods);
    g_hash_table_unref(walker->java_threads);
    g_hash_table_unref(walker->strangers);
    g_hash_table_unref(walker->virtual_names);
    g_ptr_array_unref(walker->thawed);
    walker->options.release((void *)walker->entry_frame);
    stub_names_free(walker->stub_names);
    memory_cache_free(walker->memory);
    g_free(walker);
}

static struct walker *walker_open(const struct runtime *runtime,
                                  const struct walker_options *options, GError **error)
{
    const struct hotspot *vm = hotspot_of(runtime);
    struct walker *walker = g_new(struct walker, 1);
    *walker = (struct walker){
        .vm = vm,
        .options = *options,
        .conventions = conventions_of(vm),
        .has_values = has_value_objects(vm),
        .memory = memory_cache_new(options->memory, CLAMP(options->cache_size / 128, 32, 256) - 1),
        .methods = method_table_new(),
        .blobs = g_hash_table_new(NULL, NULL),
        .locations = location_table_new(),
        .landmarks = landmarks_table_new(),
        .all_blobs = g_ptr_array_new_with_free_func(blob_free),
        .virtual_names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .thawed = g_ptr_array_new(),
        .java_threads = g_hash_table_new(NULL, NULL),
        .strangers = g_hash_table_new(NULL, NULL),
    };
    if (!tables_resolve(vm->tables, wanted, G_N_ELEMENTS(wanted), &walker->layout, error) ||
        !anchor_fp_resolve(&walker->layout.anchor_fp, vm->tables, error) ||
        !line_layout_resolve(&walker->lines, vm->tables, error) ||
        !scope_layout_resolve(&walker->scopes, vm->tables, error) ||
        !marks_layout_resolve(&walker->marks, vm->tables, error) ||
        !thread_layout_resolve(&walker->threads, vm, walker->memory, error)) {
        walker_close(walker);
        return NULL;
    }
    walker->call_stub_return = field_pointer(walker->memory, 0, walker->layout.call_stub_return);
    walker->stub_names = stub_names_new(vm, walker->layout.call_stub_return);
    return walker;
}

static void forget_all(struct walker *walker)
{
    g_hash_table_remove_all(walker->locations);
    g_hash_table_remove_all(walker->landmarks);
    g_hash_table_remove_all(walker->blobs);
    g_ptr_array_set_size(walker->all_blobs, 0);
    g_hash_table_remove_all(walker->methods);
    memset(walker->recent_locations, 0, sizeof walker->recent_locations);
    memset(walker->recent_methods, 0, sizeof walker->recent_methods);
    walker->remembered = walker->landmark_bytes = 0;
}

static bool walker_doubt(struct walker *walker)
{
    if (walker->epoch_is_fresh)
        return false;
    walker->epoch++;
    walker->epoch_time = walker->read_time;
    walker->epoch_is_fresh = true;
    return true;
}

bool walker_is_orphaned(const struct walker *walker)
{
    return !field_pointer(walker->options.memory, 0, walker->layout.heap);
}

static bool read_collections(struct walker *walker, uint32_t *count)
{
    struct memory *live = walker->options.memory;
    walker->heap = walker->heap ?: field_pointer(live, 0, walker->layout.heap);
    if (memory_read(live, walker->heap + walker->layout.collections.offset, count, sizeof *count))
        return true;
    walker->heap = *count = 0;
    return false;
}

static void walker_begin(struct walker *walker, nanos time)
{
    walker->sample_time = time;
    walker->unpacking = false;
    walker->frozen.size = walker->first_pc = walker->chain.sp = 0;
    if (walker->remembered > walker->options.cache_size)
        forget_all(walker);
    if (time <= walker->read_time)
        return;

    uint32_t collections;
    walker->read_time = clock_now();
    walker->epoch_is_fresh = !read_collections(walker, &collections) && walker_is_orphaned(walker);
    if (walker->epoch_is_fresh)
        return;

    memory_cache_flush(walker->memory);
    bool collected = collections != walker->collections;
    if (collected || walker->just_collected || time - walker->epoch_time > longest_epoch)
        walker_doubt(walker);
    walker->just_collected = collected;
    /* A collection counts from its start, and frees classes at its end. */
    if (collected &&
        !memory_u8(walker->options.memory, walker->heap + walker->layout.collecting.offset)) {
        walker->collections = collections;
        walker->quiet_since = clock_now();
    }
}

static bool walker_may_collect(const struct walker *walker)
{
    return walker->just_collected || walker->sample_time < walker->quiet_since;
}

static bool walker_owns(const struct walker *walker, taddr pc)
{
    return codecache_heap_at(walker->vm, pc);
}

static bool walker_body_at(struct walker *walker, taddr pc, struct body *body)
{
    const struct known_blob *blob = walker_owns(walker, pc) ? blob_at(walker, pc) : NULL;
    if (!blob || blob->role != ROLE_BODY || walker->sample_time < blob->since)
        return false;
    *body = blob->body;
    return true;
}

const struct frame_ops hotspot_frame_ops = {
    .open = walker_open,
    .close = walker_close,
    .begin = walker_begin,
    .doubt = walker_doubt,
    .owns = walker_owns,
    .body_at = walker_body_at,
    .step = walker_step,
    .thread_ids = sampled_thread_ids,
    .find_thread = sampled_thread,
    .side_stack = frozen_take,
    .step_frozen = frozen_step,
    .thread_state = sampled_thread_state,
    .may_collect = walker_may_collect,
    .compile_function = "CompileBroker::invoke_compiler_on_method",
    .compiling = sampled_compilation,
};
