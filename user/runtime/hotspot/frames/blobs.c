// SPDX-License-Identifier: MIT
#include "runtime/hotspot/frames/blobs.h"

#include "runtime/hotspot/vm/codecache.h"

enum {
    MAX_FRAME_WORDS = 1 << 17
};

static const struct {
    const char *prefix;
    enum blob_role role;
    const char *name; /* for users, if the VM's own says too little */
} roles[] = {
    {"Interpreter", ROLE_INTERPRETER, NULL},
    {"I2C/C2I adapters", ROLE_ADAPTER, NULL},
    {"MethodHandles adapters", ROLE_ADAPTER, NULL},
    {"vtable chunks", ROLE_DISPATCH, "vtable/itable stub"},
    {"SafepointBlob", ROLE_SAFEPOINT, NULL},
    {"DeoptimizationBlob", ROLE_DEOPTIMISER, NULL},
    {"UncommonTrapBlob", ROLE_DEOPTIMISER, NULL},
};

void blob_free(void *blob)
{
    g_free(((struct known_blob *)blob)->name);
    g_free(blob);
}

static bool read_stub(const struct walker *walker, struct known_blob *blob)
{
    blob->role = ROLE_ROUTINES;
    blob->name = blob_name(walker->vm, walker->memory, blob->address);
    if (!blob->name || g_str_has_suffix(blob->name, "nmethod"))
        return false;
    if (strcasestr(blob->name, "exception"))
        blob->role = ROLE_EXCEPTION;
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++) {
        if (!g_str_has_prefix(blob->name, roles[i].prefix))
            continue;
        blob->role = roles[i].role;
        if (roles[i].name) {
            g_free(blob->name);
            blob->name = g_strdup(roles[i].name);
        }
        break;
    }
    return true;
}

static taddr handler_at(struct memory *memory, taddr blob, struct field pointer,
                        struct field offset)
{
    return pointer.exists ? field_pointer(memory, blob, pointer)
                          : blob + (uint64_t)field_int(memory, blob, offset);
}

static bool read_body(const struct walker *walker, struct known_blob *blob)
{
    const struct frame_layout *layout = &walker->layout;
    struct memory *memory = walker->memory;
    taddr at = blob->address;
    blob->role = ROLE_BODY;
    blob->stubs = at + (uint64_t)field_int(memory, at, layout->stubs);
    blob->deopt_handlers[0] = handler_at(memory, at, layout->deopt_begin, layout->deopt_offset);
    blob->deopt_handlers[1] =
        handler_at(memory, at, layout->deopt_mh_begin, layout->deopt_mh_offset);
    blob->original_pc = (int32_t)field_int(memory, at, layout->original_pc);
    return scope_table_open(&blob->scopes, &walker->scopes, memory, &blob->body);
}

static bool read_blob(const struct walker *walker, struct known_blob *blob)
{
    const struct hotspot *vm = walker->vm;
    struct memory *memory = walker->memory;
    uint32_t size;
    if (!blob_code(vm, memory, blob->address, &blob->code, &size))
        return false;
    int64_t words = field_int(memory, blob->address, vm->layout.blob_frame_size);
    int16_t complete = (int16_t)field_u16(memory, blob->address, vm->layout.blob_frame_complete);
    blob->code_end = blob->code + size;
    blob->frame_size = words > 1 && words < MAX_FRAME_WORDS ? (uint32_t)words * sizeof(taddr) : 0;
    blob->frame_complete = blob->code + (uint64_t)MAX(complete, 0);
    blob->name_address = field_pointer(memory, blob->address, vm->layout.blob_name);
    return blob_as_body(vm, memory, blob->address, &blob->body) ? read_body(walker, blob)
                                                                : read_stub(walker, blob);
}

/* A freed blob may keep its header while the end of its block is given to another. */
static bool is_intact(struct walker *walker, const struct known_blob *blob)
{
    const struct layout *layout = &walker->vm->layout;
    struct memory *memory = walker->memory;
    return codecache_blob_at(walker->vm, memory, blob->code_end - 1) == blob->address &&
           field_pointer(memory, blob->address, layout->blob_name) == blob->name_address &&
           (blob->role != ROLE_BODY ||
            (uint32_t)field_int(memory, blob->address, layout->nmethod_id) == blob->body.id);
}

bool blob_check(struct walker *walker, struct known_blob *blob)
{
    blob->epoch = walker->epoch;
    blob->gone = blob->gone || (!is_intact(walker, blob) && !walker_is_orphaned(walker));
    if (!blob->gone)
        blob->last_used = walker->read_time;
    return !blob->gone;
}

struct known_blob *blob_at(struct walker *walker, taddr pc)
{
    taddr address = codecache_blob_at(walker->vm, walker->memory, pc);
    if (!address)
        return NULL;
    struct known_blob *blob = g_hash_table_lookup(walker->blobs, GSIZE_TO_POINTER(address));
    if (!blob || !blob_is_there(walker, blob)) {
        nanos seen = clock_now(), since = blob ? successor_since(seen, blob->last_used) : 0;
        blob = g_new(struct known_blob, 1);
        *blob = (struct known_blob){.address = address,
                                    .epoch = walker->epoch,
                                    .seen = seen,
                                    .last_used = walker->read_time,
                                    .since = since};
        if (!read_blob(walker, blob)) {
            blob_free(blob);
            return NULL;
        }
        g_ptr_array_add(walker->all_blobs, blob);
        g_hash_table_insert(walker->blobs, GSIZE_TO_POINTER(address), blob);
        walker->remembered++;
    }
    return pc >= blob->code && pc < blob->code_end ? blob : NULL;
}
