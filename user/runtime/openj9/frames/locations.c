#include "runtime/openj9/frames/locations.h"

#include "isa/frame.h"
#include "runtime/openj9/vm/bodies.h"
#include "runtime/openj9/vm/jprofile.h"

enum {
    CACHE_PAGES = 64,
    MAX_INLINED = 128,
    MAX_FRAME_SLOTS = 1 << 17,
    WIDE_OFFSETS = 0x2, /* a flag of a body */
    CALL_PLACE = 8,     /* an inlined call is a method, a place, padding and a mask */
    CALL_MASK = 16,
};

/* A body's memory is reused no sooner than a collection after its last frame is gone. */
static const nanos trust_time = 2 * SECOND;

static guint key_hash(gconstpointer data)
{
    const struct place_key *key = data;
    return (guint)(key->pc ^ key->method >> 5);
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    const struct place_key *left = a, *right = b;
    return left->pc == right->pc && left->method == right->method &&
           left->running == right->running;
}

void j9_places_init(struct j9_places *places, const struct openj9 *vm,
                    const struct walker_options *options)
{
    *places = (struct j9_places){
        .vm = vm,
        .options = *options,
        .memory = memory_cache_new(options->memory, CACHE_PAGES),
        .known = g_hash_table_new(key_hash, key_equal),
    };
}

static gboolean release(void *key, void *value G_GNUC_UNUSED, void *context)
{
    struct j9_place_frames *place = key;
    for (size_t i = 0; i < place->count; i++)
        ((struct j9_places *)context)->options.release((void *)place->frames[i]);
    g_free(place);
    return TRUE;
}

void j9_places_clear(struct j9_places *places)
{
    g_hash_table_foreach_remove(places->known, release, places);
    g_hash_table_unref(places->known);
    memory_cache_free(places->memory);
}

void j9_places_begin(struct j9_places *places, nanos time)
{
    places->now = time;
    memory_cache_flush(places->memory);
    if (g_hash_table_size(places->known) >= places->options.cache_size)
        g_hash_table_foreach_remove(places->known, release, places);
}

static bool still_holds(struct j9_places *places, const struct j9_place_frames *place)
{
    struct j9_method method;
    if (!place->key.method)
        return openj9_body_state(&places->vm->runtime, places->memory, &place->body) != BODY_GONE;
    return j9_method_read(places->vm, places->memory, place->key.method, &method) &&
           method.bytecodes == place->method.bytecodes && method.length == place->method.length;
}

/* What was checked for this sample is never dropped during it, since its frames may be in use. */
static const struct j9_place_frames *recall(struct j9_places *places, struct place_key key)
{
    struct j9_place_frames *place = g_hash_table_lookup(places->known, &key);
    if (!place || place->checked == places->now ||
        (place->checked > places->doubted && places->now - place->checked < trust_time))
        return place;
    place->checked = places->now;
    if (still_holds(places, place))
        return place;
    g_hash_table_remove(places->known, place);
    release(place, NULL, places);
    return NULL;
}

static struct j9_place_frames *remember(struct j9_places *places, struct place_key key,
                                        const struct frame *const *frames, size_t count)
{
    size_t size = count * sizeof(const struct frame *);
    struct j9_place_frames *place = g_malloc0(sizeof *place + size);
    place->key = key;
    place->checked = places->now;
    place->count = count;
    memcpy(place->frames, frames, size);
    g_hash_table_add(places->known, place);
    return place;
}

/* `frame` gives the tier and whether it is inlined. A negative `bci` is unknown. */
static const struct frame *make_frame(struct j9_places *places, taddr address, int32_t bci,
                                      struct vm_frame frame)
{
    const struct openj9 *vm = places->vm;
    struct j9_method method;
    g_autofree char *name = openj9_method_name(&vm->runtime, places->memory, address);
    if (!name || !j9_method_read(vm, places->memory, address, &method))
        return NULL;
    g_autofree char *signature = openj9_method_signature(&vm->runtime, places->memory, address);
    g_autofree char *file = j9_method_file(vm, places->memory, address);
    bci = j9_method_bci(places->memory, &method, bci);
    frame.name = name;
    frame.signature = signature;
    frame.file = file;
    frame.native_method = method.is_native;
    frame.bci = (uint32_t)MAX(bci, 0);
    frame.line = (uint32_t)j9_method_line(places->memory, &method, (uint32_t)bci);
    return places->options.keep(&frame);
}

struct maps {
    struct j9_place last, next; /* the last is the one at or before an offset */
    uint64_t start;             /* of the last */
};

/*
 * The stack maps on both sides of `offset`. A map is an offset and a
 * place. Unless the place's first bit is set, there follow two words of registers, perhaps the
 * internal pointers, a mask of slots, and perhaps a mask of monitors.
 */
static struct maps maps_at(const struct openj9 *vm, struct memory *memory, taddr body,
                           uint64_t offset)
{
    const struct j9_layout *layout = &vm->layout;
    taddr atlas = memory_pointer(memory, body + layout->body.atlas);
    size_t width = memory_u64(memory, body + layout->body.flags) & WIDE_OFFSETS ? 4 : 2;
    size_t mask_size = memory_u16(memory, atlas + layout->atlas.map_bytes);
    bool has_pointers = memory_pointer(memory, atlas + layout->atlas.pointer_map);
    struct maps maps = {{-1, -1}, {-1, -1}, 0};
    taddr at = atlas + layout->atlas.size + mask_size;
    for (unsigned left = memory_u16(memory, atlas + layout->atlas.maps); left > 0; left--) {
        uint32_t word = memory_u32(memory, at + width);
        if (memory_uint(memory, at, width) > offset) {
            maps.next = j9_place_of(word);
            break;
        }
        maps.last = j9_place_of(word);
        maps.start = memory_uint(memory, at, width);
        at += width + sizeof word;
        if (word & 1)
            continue;
        at += 2 * sizeof word;
        if (has_pointers && memory_u32(memory, at - sizeof word) >> 31)
            at += memory_u8(memory, at) + 1U;
        at += mask_size;
        if (memory_u8(memory, at - 1) >> 7)
            at += mask_size;
    }
    return maps;
}

/* The record of the inlined call that a place is in, or 0. */
static taddr call_of(const struct j9_places *places, const struct body *body, struct j9_place place)
{
    const struct j9_layout *layout = &places->vm->layout;
    struct memory *memory = places->memory;
    taddr calls = memory_pointer(memory, body->address + layout->body.inlined);
    taddr atlas = memory_pointer(memory, body->address + layout->body.atlas);
    taddr stride = CALL_MASK + memory_u16(memory, atlas + layout->atlas.map_bytes);
    return calls && place.caller >= 0 ? calls + (taddr)place.caller * stride : 0;
}

static taddr method_of(const struct j9_places *places, const struct body *body,
                       struct j9_place place)
{
    taddr call = call_of(places, body, place);
    return call ? memory_pointer(places->memory, call) : body->method;
}

/* The innermost inlined call that holds both, or -1. A call comes after its caller. */
static int32_t common_call(const struct j9_places *places, const struct body *body,
                           struct j9_place a, struct j9_place b)
{
    for (unsigned steps = 0; a.caller != b.caller && steps < 2 * MAX_INLINED; steps++) {
        struct j9_place *later = a.caller > b.caller ? &a : &b;
        *later =
            j9_place_of(memory_u32(places->memory, call_of(places, body, *later) + CALL_PLACE));
    }
    return a.caller == b.caller ? a.caller : -1;
}

/* A loop without calls has one map at most, which lies out of line where its poll leads. Elsewhere
 * the map before may be of a branch that never ran, so only what the next one shares counts. */
static struct j9_place running_place(const struct j9_places *places, const struct body *body,
                                     taddr pc, bool *is_vague)
{
    struct memory *memory = places->memory;
    struct maps maps = maps_at(places->vm, memory, body->address, pc - body->code);
    taddr end = body->code + body->code_size;
    uint64_t stub = frame_loop_poll(memory, body->code + maps.start, pc, end) - body->code;
    if (stub < body->code_size)
        return maps_at(places->vm, memory, body->address, stub).last;
    *is_vague = memory_pointer(memory, body->address + places->vm->layout.body.inlined);
    return *is_vague ? (struct j9_place){common_call(places, body, maps.last, maps.next), -1}
                     : maps.last;
}

static const struct frame *make_mark(struct j9_places *places, taddr method)
{
    g_autofree char *name = openj9_method_name(&places->vm->runtime, places->memory, method);
    return name ? places->options.keep(&(struct vm_frame){.name = name, .is_inlined_code = true})
                : NULL;
}

static size_t compiled_frames(struct j9_places *places, const struct body *body,
                              struct j9_place place, const struct frame *frames[MAX_INLINED + 1])
{
    struct memory *memory = places->memory;
    size_t count = 0;
    for (unsigned depth = 0; call_of(places, body, place) && depth < MAX_INLINED; depth++) {
        taddr call = call_of(places, body, place);
        frames[count] = make_frame(places, memory_pointer(memory, call), place.bci,
                                   (struct vm_frame){.tier = body->tier, .inlined = true});
        count += frames[count] != NULL; /* its class may have been unloaded */
        place = j9_place_of(memory_u32(memory, call + CALL_PLACE));
    }
    frames[count] =
        make_frame(places, body->method, place.bci, (struct vm_frame){.tier = body->tier});
    return count + (frames[count] != NULL);
}

const struct j9_place_frames *j9_compiled_place(struct j9_places *places, taddr pc, bool running)
{
    const struct openj9 *vm = places->vm;
    struct place_key key = {.pc = pc, .running = running};
    const struct j9_place_frames *known = recall(places, key);
    struct body body;
    taddr inside = running ? pc : pc - 1;
    if (known || !openj9_body_at(&vm->runtime, places->memory, inside, &body))
        return known;

    uint64_t slots = memory_u64(places->memory, body.address + vm->layout.body.frame_slots);
    const struct frame *frames[MAX_INLINED + 2];
    bool is_vague = false;
    struct j9_place at = running
                             ? running_place(places, &body, pc, &is_vague)
                             : maps_at(vm, places->memory, body.address, inside - body.code).last;
    size_t count = slots <= MAX_FRAME_SLOTS ? compiled_frames(places, &body, at, frames + 1) : 0;
    if (count == 0)
        return NULL;
    taddr innermost = method_of(places, &body, at);
    frames[0] = is_vague ? make_mark(places, innermost) : NULL;
    is_vague = frames[0];
    struct j9_place_frames *place = remember(places, key, frames + !is_vague, count + is_vague);
    place->is_vague = is_vague;
    place->body = body;
    place->name = j9_name_hash(vm, places->memory, body.method);
    place->called = j9_called_hash(vm, places->memory, innermost, at.bci);
    place->frame_slots = (uint32_t)slots;
    place->frame_made = !running || frame_is_made(places->memory, body.code, pc);
    return place;
}

const struct j9_place_frames *j9_interpreted_place(struct j9_places *places, taddr method, taddr pc)
{
    struct place_key key = {.pc = pc, .method = method};
    const struct j9_place_frames *known = method ? recall(places, key) : NULL;
    struct j9_method declared;
    if (known || !j9_method_read(places->vm, places->memory, method, &declared))
        return known;

    int32_t bci =
        pc - declared.bytecodes < declared.length ? (int32_t)(pc - declared.bytecodes) : -1;
    const struct frame *frame = make_frame(places, method, bci, (struct vm_frame){0});
    if (!frame)
        return NULL;
    struct j9_place_frames *place = remember(places, key, &frame, 1);
    place->method = declared;
    place->name = j9_name_hash(places->vm, places->memory, method);
    place->called = j9_called_hash(places->vm, places->memory, method, bci);
    return place;
}
