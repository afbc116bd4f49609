// SPDX-License-Identifier: MIT
/* A small OpenJ9 VM in the test's own memory. Its offsets are not those of any release. */
#pragma once

#include "unit.h"

#include "runtime/inspect.h"
#include "runtime/openj9/vm/bodies.h"

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_world, free_world)

enum {
    BASE = 0x100000,
    SIZE = 1 << 16,
    ROOM = 256,      /* for any structure */
    CODE_SIZE = 700, /* so that it lies in two buckets */
};

struct world {
    struct memory memory;
    uint8_t bytes[SIZE];
    taddr free;
    struct target target;
    struct openj9 vm;
    taddr outer, hot, inlined; /* methods */
    taddr body, code, info, blocks, counters;
};

extern struct world *world;

int make_world(void **state);
int free_world(void **state);

taddr take(size_t size);
void put_bytes(taddr address, const void *bytes, size_t size);
void put16(taddr address, uint16_t value);
void put32(taddr address, uint32_t value);
taddr put(taddr address, uint64_t value);
/* Makes a structure, and a pointer to it at `address`. */
taddr link_new(taddr address);

/* Describes the fields in `all`, but for the one named `left_out`. */
taddr put_blob(const struct j9_wanted *all, const char *left_out);
/* An invokestatic of entry 1 in the method's constant pool. */
void put_call(taddr method, unsigned bci, const char *name);
uint32_t position(int caller, int bci);
