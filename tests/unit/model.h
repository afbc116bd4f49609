// SPDX-License-Identifier: MIT
/*
 * A model of a JVM, in this process's own memory, with a clock that moves only when it is told to.
 * Its tests are linked with --wrap, so the real patcher and journal meet the model's stop. That
 * fails the test at any write that is not journalled, or not to the body that the journal names.
 */
#pragma once

#include "patch/patcher.h"
#include "runtime/sites.h"

enum {
    SLOTS = 12,
    SITES = 4,
    SLOT_SIZE = 64,
    PATCHED = 0xeb, /* the first byte of a site that is off */
    BARS = 0x0a,    /* of a method's marks; the VM may change the others at any time */
};

/* A piece of the code cache, which one body after another uses. */
struct slot {
    struct body body;
    enum body_state state;
    enum freezing freezing;
    bool hot, optimised;
    struct {
        uint32_t calls, loops;
        int32_t start;
    } profile;
    struct {
        uint32_t id; /* changes when another method takes its place */
        uint8_t marks, vm_marks;
        uint32_t discards;
    } method;
    uint8_t original[SLOT_SIZE];
    _Alignas(SLOT_SIZE) uint8_t code[SLOT_SIZE];
};

extern struct model {
    struct runtime runtime;
    struct slot slots[SLOTS];
    uint8_t flag; /* 1 until a repair clears it */
    bool compiler_in_the_way;
    GRand *random;
    nanos now;
    bool no_room;
    bool restless;    /* it changes between the plan and the stop, and some stops and writes fail */
    int failing_read; /* counts down to a read that fails */
    nanos stop_takes;
    unsigned stops, writes;
    nanos longest_stop; /* that was asked for */
} model;

void model_start(unsigned seed);
void model_end(void);

bool one_in(int count);
struct slot *model_any_slot(void);

/* Puts a new body into the slot, often with the very bytes of the old. */
void model_compile(struct slot *slot, enum freezing freezing);

/* Replaces, frees or compiles one body. */
void model_churn(void);

unsigned slot_sites_off(const struct slot *slot);

/* Fails unless the journal's file has each write that is in a body which is not freed. */
void model_check_journal(void);

/* Fails unless each such body is as it was compiled, and there is no journal. */
void model_check_restored(void);
