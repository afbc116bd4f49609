// SPDX-License-Identifier: MIT
/* What is asked of a sampler, and so of its feed. */
#pragma once

#include "profile/sample.h"
#include "sources/cpu/sampler_rate.h"
#include "unwind/raw_sample.h"

#define SAMPLER_LATENCY (100 * MILLISECOND)

enum sampler_mode {
    SAMPLER_REGISTERS, /* and the top of the stack */
    SAMPLER_STACKS,
};

struct sampler_options {
    struct interval interval;
    enum sampler_mode mode;
    nanos latency;  /* how long a sample may wait to be drained; 0 for SAMPLER_LATENCY */
    bool follow;    /* a target's descendants are sampled too, from their birth */
    bool is_shared; /* other programs will fill the buffer too: see sampler_share */
    bool no_clock;  /* only they will */
    bool needs_bpf; /* fail rather than sample without it */
};

struct sampler_handlers {
    void (*sample)(const struct raw_sample *sample, void *context);
    void (*lost)(const struct loss *loss, void *context); /* the buffer was full; may be NULL */
    void *context;
};
