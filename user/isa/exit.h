// SPDX-License-Identifier: MIT
/*
 * Unwinding code that has no tables, by reading ahead: what a thread at this pc would do to its
 * stack on the way out. Code keeps its stack balanced on every path, so any path will do.
 */
#pragma once

#include "isa/cursor.h"
#include "target/memory.h"

/* How the path ends. */
enum exit_kind {
    EXIT_NONE,     /* no path was found */
    EXIT_RETURN,   /* the recipe leaves the caller's pc and stack pointer */
    EXIT_JUMP,     /* through a register, which the recipe leaves as the pc */
    EXIT_DISPATCH, /* through memory */
    EXIT_TAIL,     /* a direct jump out of the code */
    EXIT_SETTLED,  /* where the query said to stop */
};

/* Where to stop before the end. */
enum exit_stop {
    STOP_NEVER,
    /* Where the code has left the stack alone for a while, or at a call that `is_settled` knows.
     * The first path counts, unless it ends in a trap. */
    STOP_WHEN_QUIET,
    /* Only at such a call, past any loops. */
    STOP_WHEN_KNOWN,
    /* Before the frame pointer is restored, or after a few hundred instructions. */
    STOP_IN_FRAME,
};

struct exit_query {
    struct memory *memory;
    taddr start, end; /* of the code */
    taddr pc;
    register_set keeps; /* those that matter, besides the ones that calls and frames use */
    enum exit_stop stop;
    bool (*is_settled)(const void *context, taddr return_address);
    const void *context;
};

struct exit_path {
    enum exit_kind kind;
    taddr last;            /* the instruction that it ends at */
    bool changes_frame;    /* it moves the stack pointer, or saves the return address */
    struct recipe *recipe; /* the caller's to free; NULL with EXIT_NONE */
};

struct exit_path exit_find(const struct exit_query *query);

/* If `pc` is where a signal handler returns to, the way to the interrupted code. Else NULL. */
struct recipe *signal_return_at(struct memory *memory, taddr pc);

/* Whether a call instruction may end at `pc`. */
bool follows_call(struct memory *memory, taddr pc);

/* The bytes of stack that a path gives back, or INT64_MAX if that is no constant. */
int64_t exit_frees(const struct exit_path *path);
