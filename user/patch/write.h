// SPDX-License-Identifier: MIT
/* The one form that every change to a JVM takes. write.c has the rules of each kind. */
#pragma once

#include "runtime/runtime.h"

enum action {
    ACTION_OFF,
    ACTION_ON, /* takes writes back */
    ACTION_PROMOTE,
    ACTION_REPAIR, /* makes a step of a repair; those before it are for bodies */
    ACTION_COUNT
};

enum write_kind {
    WRITE_BLOCK, /* switches a site off */
    WRITE_VALUE,
    WRITE_ON_GUARD, /* likewise, where the VM may put a jump of its own */
    WRITE_GATE,     /* opens the branch by which a body asks to be recompiled */
    WRITE_START,    /* lowers the count from which the VM measures a method's heat */
    WRITE_FLAG,     /* sets one of the VM's flags */
    WRITE_MARK, /* clears the bits that bar a method from the optimiser, or say that it is queued */
    WRITE_COUNT, /* sets a count or a receiver in its profile */
    WRITE_KIND_COUNT
};

enum {
    MAX_WRITE_SIZE = 8
};

/* It lies within one page, so it is made whole or not at all. */
struct write {
    taddr address;
    uint8_t kind, size;
    uint8_t old[MAX_WRITE_SIZE], new[MAX_WRITE_SIZE];
};

enum write_state {
    WRITE_OUT,     /* the old bytes are there */
    WRITE_IN,      /* the new ones are */
    WRITE_MOOT,    /* the VM has taken the bytes over: there is nothing to make or take back */
    WRITE_FOREIGN, /* something that nobody expects is there */
    WRITE_UNREADABLE,
};

struct write_rules {
    char letter;         /* in the journal */
    enum action made_by; /* any other action takes it back */
    bool in_code;        /* of its body */
    bool repeats;        /* a request that the VM would act on again and again, if left in */
    bool bits;           /* one byte, of which only the bits in `old` are meant */
    bool lasting;        /* it is never taken back */

    /* The write's state, from that of its owner, which is not gone, and from what its bytes say. */
    enum write_state (*check)(enum body_state body, enum write_state bytes);
};

extern const struct write_rules write_rules[WRITE_KIND_COUNT];

static inline bool write_is_site(const struct write *write)
{
    return write_rules[write->kind].made_by == ACTION_OFF;
}

/* From a copy of the bytes at its address, or from the target. */
enum write_state write_check_copy(const struct write *write, const uint8_t *bytes,
                                  enum body_state body);
enum write_state write_check(const struct write *write, struct memory *memory,
                             enum body_state body);

/* The bytes that make the write, or take it back, where `now` are in its place. */
void write_bytes(const struct write *write, bool in, const uint8_t *now, uint8_t *bytes);
