// SPDX-License-Identifier: MIT
/*
 * The VM maps code to bytecodes only at calls, and once in a loop that may run long. Any other pc
 * gets the inlined frames that the points before and after it share, under a mark if the body has
 * inlined anything. A pc in such a loop gets the frames of the loop's own point, unless the loop is
 * unrolled and has several.
 */
#include "runtime/openj9/frames/locations.h"

#include "isa/frame.h"
#include "runtime/openj9/frames/maps.h"
#include "runtime/openj9/vm/bodies.h"

enum {
    CACHE_PAGES = 64,
    MAX_INLINED = 128,
    MAX_FRAME_SLOTS = 1 << 17,
};

/* A body's memory is reused no sooner than a collection after its last frame is gone. */
static const nanos trust_time = 2 * SECOND;

static guint key_hash(gconstpointer data)
{
    const struct location_key *key = data;
    return (guint)(key->pc ^ key->method >> 5);
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    const struct location_key *left = a, *right = b;
    return left->pc == right->pc && left->method == right->method &&
           left->running == right->running;
}

void j9_locations_init(struct j9_locations *locations, const struct openj9 *vm,
                       const struct walker_options *options)
{
    *locations = (struct j9_locations){
        .vm = vm,
        .options = *options,
        .memory = memory_cache_new(options->memory, CACHE_PAGES),
        .known = g_hash_table_new(key_hash, key_equal),
    };
}

static gboolean release(void *key, void *value G_GNUC_UNUSED, void *context)
{
    struct j9_location *location = key;
    for (size_t i = 0; i < location->count; i++)
        ((struct j9_locations *)context)->options.release((void *)location->frames[i]);
    g_free(location);
    return TRUE;
}

void j9_locations_clear(struct j9_locations *locations)
{
    g_hash_table_foreach_remove(locations->known, release, locations);
    g_hash_table_unref(locations->known);
    memory_cache_free(locations->memory);
}

void j9_locations_begin(struct j9_locations *locations, nanos time)
{
    locations->now = time;
    memory_cache_flush(locations->memory);
    if (g_hash_table_size(locations->known) >= locations->options.cache_size)
        g_hash_table_foreach_remove(locations->known, release, locations);
}

static bool still_holds(struct j9_locations *locations, const struct j9_location *location)
{
    struct j9_method method;
    if (!location->key.method)
        return openj9_body_state(&locations->vm->runtime, locations->memory, &location->body) !=
               BODY_GONE;
    return j9_method_read(locations->vm, locations->memory, location->key.method, &method) &&
           method.bytecodes == location->method.bytecodes &&
           method.length == location->method.length;
}

/* What was checked for this sample is never dropped during it, since its frames may be in use. */
static const struct j9_location *recall(struct j9_locations *locations, struct location_key key)
{
    struct j9_location *location = g_hash_table_lookup(locations->known, &key);
    if (!location || location->checked == locations->now ||
        (location->checked > locations->doubted && locations->now - location->checked < trust_time))
        return location;
    location->checked = locations->now;
    if (still_holds(locations, location))
        return location;
    g_hash_table_remove(locations->known, location);
    release(location, NULL, locations);
    return NULL;
}

static struct j9_location *remember(struct j9_locations *locations, struct location_key key,
                                    const struct frame *const *frames, size_t count)
{
    size_t size = count * sizeof(const struct frame *);
    struct j9_location *location = g_malloc0(sizeof *location + size);
    location->key = key;
    location->checked = locations->now;
    location->count = count;
    memcpy(location->frames, frames, size);
    g_hash_table_add(locations->known, location);
    return location;
}

/* `frame` gives the tier and whether it is inlined. A negative `bci` is unknown. */
static const struct frame *make_frame(struct j9_locations *locations, taddr address, int32_t bci,
                                      struct vm_frame frame)
{
    const struct openj9 *vm = locations->vm;
    struct j9_method method;
    g_autofree char *name = openj9_method_name(&vm->runtime, locations->memory, address);
    if (!name || !j9_method_read(vm, locations->memory, address, &method))
        return NULL;
    g_autofree char *signature = openj9_method_signature(&vm->runtime, locations->memory, address);
    g_autofree char *file = j9_method_file(vm, locations->memory, address);
    bci = j9_method_bci(locations->memory, &method, bci);
    frame.name = name;
    frame.signature = signature;
    frame.file = file;
    frame.native_method = method.is_native;
    frame.bci = (uint32_t)MAX(bci, 0);
    frame.line = (uint32_t)j9_method_line(locations->memory, &method, (uint32_t)bci);
    return locations->options.keep(&frame);
}

/* The innermost inlined call that holds both, or -1. A call comes after its caller. */
static int32_t common_call(const struct j9_locations *locations, const struct body *body,
                           struct j9_position a, struct j9_position b)
{
    for (unsigned steps = 0; a.caller != b.caller && steps < 2 * MAX_INLINED; steps++) {
        struct j9_position *later = a.caller > b.caller ? &a : &b;
        struct j9_inlined inlined;
        j9_inlined_at(locations->vm, locations->memory, body, *later, &inlined);
        *later = inlined.call;
    }
    return a.caller == b.caller ? a.caller : -1;
}

/* A loop without calls has one map at most, which lies out of line where its poll leads. Elsewhere
 * the map before may be of a branch that never ran, so only what the next one shares counts. */
static struct j9_position running_location(const struct j9_locations *locations,
                                           const struct body *body, taddr pc, bool *is_vague)
{
    struct memory *memory = locations->memory;
    struct j9_maps maps = j9_maps_at(locations->vm, memory, body->address, pc - body->code);
    taddr end = body->code + body->code_size;
    uint64_t stub = frame_loop_poll(memory, body->code + maps.start, pc, end) - body->code;
    if (stub < body->code_size)
        return j9_maps_at(locations->vm, memory, body->address, stub).last;
    *is_vague = memory_pointer(memory, body->address + locations->vm->layout.body.inlined);
    return *is_vague ? (struct j9_position){common_call(locations, body, maps.last, maps.next), -1}
                     : maps.last;
}

static const struct frame *make_mark(struct j9_locations *locations, taddr method)
{
    g_autofree char *name = openj9_method_name(&locations->vm->runtime, locations->memory, method);
    return name ? locations->options.keep(&(struct vm_frame){.name = name, .is_inlined_code = true})
                : NULL;
}

static size_t compiled_frames(struct j9_locations *locations, const struct body *body,
                              struct j9_position location,
                              const struct frame *frames[MAX_INLINED + 1])
{
    struct j9_inlined inlined;
    size_t count = 0;
    for (unsigned depth = 0; depth < MAX_INLINED && j9_inlined_at(locations->vm, locations->memory,
                                                                  body, location, &inlined);
         depth++) {
        frames[count] = make_frame(locations, inlined.method, location.bci,
                                   (struct vm_frame){.tier = body->tier, .inlined = true});
        count += frames[count] != NULL; /* its class may have been unloaded */
        location = inlined.call;
    }
    frames[count] =
        make_frame(locations, body->method, location.bci, (struct vm_frame){.tier = body->tier});
    return count + (frames[count] != NULL);
}

const struct j9_location *j9_compiled_location(struct j9_locations *locations, taddr pc,
                                               bool running)
{
    const struct openj9 *vm = locations->vm;
    struct location_key key = {.pc = pc, .running = running};
    const struct j9_location *known = recall(locations, key);
    struct body body;
    taddr inside = running ? pc : pc - 1;
    if (known || !openj9_body_at(&vm->runtime, locations->memory, inside, &body))
        return known;

    uint64_t slots = memory_u64(locations->memory, body.address + vm->layout.body.frame_slots);
    const struct frame *frames[MAX_INLINED + 2];
    bool is_vague = false;
    struct j9_call call = j9_call_at(vm, locations->memory, &body, pc, running);
    struct j9_position at =
        !running ? j9_maps_at(vm, locations->memory, body.address, inside - body.code).last
        : call.part == CALL_DISPATCH ? call.position
                                     : running_location(locations, &body, pc, &is_vague);
    size_t count = slots <= MAX_FRAME_SLOTS ? compiled_frames(locations, &body, at, frames + 1) : 0;
    if (count == 0)
        return NULL;
    struct j9_inlined inlined;
    j9_inlined_at(vm, locations->memory, &body, at, &inlined);
    taddr innermost = inlined.method;
    frames[0] = is_vague ? make_mark(locations, innermost) : NULL;
    is_vague = frames[0];
    struct j9_location *location = remember(locations, key, frames + !is_vague, count + is_vague);
    location->is_vague = is_vague;
    location->body = body;
    location->innermost = innermost;
    location->call = call;
    location->name = j9_name_hash(vm, locations->memory, body.method);
    location->called = j9_called_hash(vm, locations->memory, innermost, at.bci);
    location->frame_slots = (uint32_t)slots;
    location->frame_made = !running || frame_is_made(locations->memory, body.code, pc);
    return location;
}

const struct j9_location *j9_interpreted_location(struct j9_locations *locations, taddr method,
                                                  taddr pc)
{
    struct location_key key = {.pc = pc, .method = method};
    const struct j9_location *known = method ? recall(locations, key) : NULL;
    struct j9_method declared;
    if (known || !j9_method_read(locations->vm, locations->memory, method, &declared))
        return known;

    int32_t bci =
        pc - declared.bytecodes < declared.length ? (int32_t)(pc - declared.bytecodes) : -1;
    const struct frame *frame = make_frame(locations, method, bci, (struct vm_frame){0});
    if (!frame)
        return NULL;
    struct j9_location *location = remember(locations, key, &frame, 1);
    location->method = declared;
    location->innermost = method;
    location->name = j9_name_hash(locations->vm, locations->memory, method);
    location->called = j9_called_hash(locations->vm, locations->memory, method, bci);
    return location;
}
