// SPDX-License-Identifier: MIT
/* What bpf/counters.bpf.c and its loader share. The lists stay in jitctl's own memory. */
#pragma once

#include <linux/types.h>

enum {
    SWEEP_PAGE = 4096,
    SPAN_WORDS = 128,
    RUN_SPANS = 4096, /* the most that one run of the program takes */
};

enum word_state {
    WORD_NEW,
    WORD_READ,
    WORD_UNREADABLE,
};

struct swept_word {
    __u64 value;  /* as last reported */
    __u16 offset; /* in its span */
    __u8 size;
    __u8 state;
    __u32 users;
};

/* Words of one page, which one read gets. */
struct span {
    __u64 address;
    __u32 first; /* word */
    __u16 count, size;
};

struct sweep_request {
    __u64 spans, words; /* where they are in jitctl */
    __u32 next, end;    /* spans to do; the program advances `next` */
    __u32 pid;
};

struct changed_word {
    __u64 value;
    __u32 span;
    __u16 word; /* in its span */
    __u16 state;
};
