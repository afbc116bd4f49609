// SPDX-License-Identifier: MIT
/* The code cache: heaps of blocks, each free or holding one blob. An nmethod is a body's blob. */
#pragma once

#include "runtime/hotspot/hotspot.h"

struct code_block {
    taddr blob; /* where its blob starts, if it is used */
    uint64_t size;
    bool used;
};

/* Fills vm->heaps. False until the VM has made them. */
bool codecache_find_heaps(struct hotspot *vm, struct memory *memory);

/* The heap whose reserved range holds the address, or NULL. Reads nothing. */
static inline const struct code_heap *codecache_heap_at(const struct hotspot *vm, taddr address)
{
    for (size_t i = 0; i < vm->heap_count; i++)
        if (address >= vm->heaps[i].low && address < vm->heaps[i].limit)
            return &vm->heaps[i];
    return NULL;
}

/* Calls `visit` for each block of one heap, in address order. */
void codecache_walk(const struct hotspot *vm, struct memory *memory, const struct code_heap *heap,
                    void (*visit)(const struct code_block *block, void *context), void *context);

/* The blob of the used block that holds `pc`, or 0. */
taddr codecache_blob_at(const struct hotspot *vm, struct memory *memory, taddr pc);

/* A blob's instructions, with its stubs. False if they do not lie within the blob. */
bool blob_code(const struct hotspot *vm, struct memory *memory, taddr blob, taddr *code,
               uint32_t *size);

/* "nmethod", "Interpreter", "itable stub" and so on, or NULL. Free it with g_free. */
char *blob_name(const struct hotspot *vm, struct memory *memory, taddr blob);

/* False unless the blob is an nmethod that is installed and alive. */
bool blob_as_body(const struct hotspot *vm, struct memory *memory, taddr blob, struct body *body);

/* The OSR nmethods (taddr) that are installed for all the methods of this one's class. */
GArray *codecache_osr_bodies(const struct hotspot *vm, struct memory *memory, taddr method);

/* The body whose code holds `pc`, if there is one. */
bool hotspot_body_at(const struct runtime *runtime, struct memory *memory, taddr pc,
                     struct body *body);

/* These implement runtime.h. */
GArray *hotspot_bodies(const struct runtime *runtime, struct memory *memory);
enum body_state hotspot_body_state(const struct runtime *runtime, struct memory *memory,
                                   const struct body *body);
