// SPDX-License-Identifier: MIT
#include "runtime/hotspot/frames/locations.h"

#include "runtime/hotspot/frames/landmarks.h"
#include "runtime/hotspot/frames/methods.h"
#include "runtime/hotspot/frames/stubnames.h"
#include "runtime/hotspot/vm/codecache.h"

static void free_location(void *pointer)
{
    struct location *location = pointer;
    for (size_t i = 0; i < location->count; i++)
        location->release((void *)location->frames[i]);
    g_free(location->exit.recipe);
    g_free(location);
}

GHashTable *location_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_location);
}

static struct location *with_room(const struct location *model, size_t frames)
{
    struct location *location = g_malloc(sizeof *location + frames * sizeof(const struct frame *));
    *location = *model;
    return location;
}

static struct exit_query query_for(const struct walker *walker, const struct location *location,
                                   enum exit_stop stop)
{
    const struct conventions *conventions = &walker->conventions;
    register_set passed_on =
        REGISTER_BIT(conventions->sender_sp) | REGISTER_BIT(conventions->throwing_pc);
    return (struct exit_query){
        .memory = walker->memory,
        .start = location->blob->code,
        .end = location->blob->code_end,
        .pc = location->pc,
        .keeps = location->blob->role == ROLE_BODY ? 0 : passed_on,
        .stop = stop,
    };
}

struct body_reader {
    const struct walker *walker;
    const struct known_blob *blob;
};

static bool has_record(const void *context, taddr pc)
{
    const struct body_reader *reader = context;
    return position_is_recorded(reader->walker, reader->blob, pc);
}

/* Some intrinsics, as for strings and arrays, keep values on the stack for long. */
static bool may_have_pushed(struct walker *walker, const struct location *location)
{
    const struct known_blob *blob = location->blob;
    if (blob->body.tier == 0 || location->pc < blob->frame_complete || location->pc >= blob->stubs)
        return false;
    const struct landmarks *landmarks = landmarks_of(walker, blob);
    struct neighbours after = {0};
    if (landmarks)
        landmarks_after(
            landmarks, blocks_at(landmarks->blocks, (uint32_t)(location->pc - blob->code)), &after);
    return after.pops;
}

/* The frame is whole at each call that the VM has a record of. Elsewhere the code has to tell. */
static void find_body_exit(struct walker *walker, struct location *location)
{
    const struct known_blob *blob = location->blob;
    struct body_reader reader = {walker, blob};
    if (location->kind == PC_RETURN) {
        location->resumable = has_record(&reader, location->pc);
        if (location->resumable)
            return;
        location->resumable = follows_call(walker->memory, location->pc);
        if (blob->body.tier == 0)
            return;
        location->calls_no_java = true;
    }
    enum exit_stop stop = may_have_pushed(walker, location) ? STOP_WHEN_KNOWN : STOP_WHEN_QUIET;
    struct exit_query query = query_for(walker, location, stop);
    query.is_settled = has_record;
    query.context = &reader;
    location->exit = exit_find(&query);

    bool is_inside = location->exit.kind == EXIT_SETTLED || location->exit.kind == EXIT_DISPATCH ||
                     location->exit.kind == EXIT_JUMP;
    if (is_inside && blob->frame_size && !location->exit.changes_frame &&
        location->pc >= blob->frame_complete) {
        g_free(location->exit.recipe);
        location->exit = (struct exit_path){EXIT_NONE};
    }
}

static struct location *in_body(struct walker *walker, struct location *model)
{
    const struct known_blob *blob = model->blob;
    if (blob->body.tier > 0 &&
        (model->pc == blob->deopt_handlers[0] || model->pc == blob->deopt_handlers[1]))
        model->is_deopt_handler = model->resumable = true;
    else
        find_body_exit(walker, model);

    struct position position;
    position_find(walker, model->blob, model->pc, model->kind, &model->exit, &position);
    struct location *location = with_room(model, position.count + position.is_vague);
    location->method = position.scopes[0].method;
    location->is_vague = position.is_vague;
    for (size_t i = 0; i < position.count; i++) {
        const struct known_method *method = method_at(walker, position.scopes[i].method);
        if (!method) {
            free_location(location);
            return NULL;
        }
        if (i == 0 && position.is_vague)
            location->frames[location->count++] = walker->options.keep(
                &(struct vm_frame){.name = method->name, .is_inlined_code = true});
        int32_t bci = i == 0 && position.lacks_bci ? UNKNOWN_BCI : position.scopes[i].bci;
        location->frames[location->count++] =
            method_frame(walker, method, bci, blob->body.tier, i + 1 < position.count);
    }
    return location;
}

/* Calls return to entry points that follow no call instruction, so any pc may be a caller's. */
static struct location *in_interpreter(const struct walker *walker, struct location *model)
{
    struct exit_query query = query_for(walker, model, STOP_IN_FRAME);
    model->exit = exit_find(&query);
    model->resumable = true;
    return with_room(model, 0);
}

/* "Cont thaw return barrier" in JDK 21, "cont_returnBarrier" in 25. */
static bool thaws(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_str_has_prefix(lower, "cont") && (strstr(lower, "thaw") || strstr(lower, "barrier"));
}

static struct location *in_stub(struct walker *walker, struct location *model)
{
    const struct known_blob *blob = model->blob;
    const struct named_stub *named =
        blob->role == ROLE_ROUTINES && !blob->frame_size
            ? stub_names_find(walker->stub_names, walker->memory, model->pc)
            : NULL;
    struct exit_query query = query_for(walker, model, STOP_NEVER);
    model->is_barrier = named && thaws(named->name);
    model->starts_barrier = model->is_barrier && model->pc == named->start;
    model->resumable = model->is_barrier || follows_call(walker->memory, model->pc);
    if (!model->is_barrier)
        model->exit = exit_find(&query);

    struct location *location = with_room(model, 1);
    location->frames[location->count++] = walker->options.keep(
        &(struct vm_frame){.name = named ? named->name : blob->name, .is_stub = true});
    return location;
}

static struct location *read_location(struct walker *walker, taddr pc, enum pc_kind kind)
{
    struct location model = {pc, kind, blob_at(walker, pc), .release = walker->options.release};
    if (!model.blob)
        return NULL;
    if (model.blob->role == ROLE_BODY)
        return in_body(walker, &model);
    return model.blob->role == ROLE_INTERPRETER ? in_interpreter(walker, &model)
                                                : in_stub(walker, &model);
}

const struct location *location_find(struct walker *walker, taddr pc, enum pc_kind kind)
{
    if (!codecache_heap_at(walker->vm, pc))
        return NULL;
    void *key = GSIZE_TO_POINTER(pc << 2 | kind);
    struct location *location = g_hash_table_lookup(walker->locations, key);
    if (!location || !blob_is_there(walker, location->blob)) {
        const struct known_blob *old = location ? location->blob : NULL;
        if (!(location = read_location(walker, pc, kind)))
            return NULL;
        struct known_blob *blob = location->blob;
        if (old)
            blob->since = MAX(blob->since, successor_since(blob->seen, old->last_used));
        g_hash_table_insert(walker->locations, key, location);
        walker->remembered++;
    }
    *recent_location(walker, pc) = location;
    return walker->sample_time >= location->blob->since ? location : NULL;
}
