// SPDX-License-Identifier: MIT
/* The offsets and sizes that jitctl takes from the VM's blob. */
#pragma once

#include "runtime/openj9/vm/blob.h"

struct j9_layout {
    struct {
        uint32_t service_level, started;
    } ras;
    struct {
        uint32_t jit, main_thread, arguments, properties, classes, gc, interpreter, call_in_pc,
            phase;
    } vm;
    struct {
        uint32_t actual;
    } arguments;
    struct {
        uint32_t bodies, caches, returns, flags, capacity_kb, bytecode_limit;
    } jit;
    struct {
        uint32_t first;
    } segments;
    struct {
        uint32_t type, base, top, next;
    } segment;
    struct {
        uint32_t root;
    } tree;
    struct {
        uint32_t buckets, start, end;
    } table;
    struct {
        uint32_t size, pool, method, start, warm_end, cold_start, end, frame_slots, handlers,
            length, flags, atlas, inlined, info, assumptions, level, allocation;
    } body;
    struct {
        uint32_t size, pointer_map, maps, map_bytes;
    } atlas;
    struct {
        uint32_t size, bytecodes, pool, entry;
    } method;
    struct {
        uint32_t holder, rom;
    } pool;
    struct {
        uint32_t rom, methods, next;
    } class;
    struct {
        uint32_t name, method_count, optional_flags, optional;
    } rom_class;
    struct {
        uint32_t size, name, modifiers, length_low, length_high, arguments, temporaries;
    } rom_method;
    struct {
        uint32_t arguments, sp, pc, literals, exit_helper, return_address, exit_to, stack, os, next,
            entry, j2i, omr, compiling;
    } thread;
    struct {
        uint32_t tid;
    } os_thread;
    struct {
        uint32_t name;
    } omr_thread;
    struct {
        uint32_t end;
    } stack;
    struct {
        uint32_t size, outer, saved_registers, i2j;
    } entry;
    struct {
        uint32_t size, i2j, previous, exit_helper, return_address, return_sp;
    } j2i;
};

/* Where each member of a layout comes from. The last has no name. */
extern const struct j9_wanted {
    size_t member;
    const char *name;
} j9_wanted[];

/* Fails with a clause that names what the blob lacks. */
bool j9_layout_resolve(struct j9_layout *layout, const struct j9_blob *blob, GError **error);
