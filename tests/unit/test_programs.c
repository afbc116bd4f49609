// SPDX-License-Identifier: MIT
/* The kernel's verifier takes every BPF program. Verifiers differ, so guests run this too. */
#include "alloc.h"
#include "sample.h"
#include "sources/kernel.h"
#include "sweep.h"
#include "trace.h"
#include "waits.h"

#include "alloc.skel.h"
#include "counters.skel.h"
#include "ksym.skel.h"
#include "sample.skel.h"
#include "trace.skel.h"
#include "waits.skel.h"

#include "unit.h"

enum {
    RING_SIZE = 1 << 20
};

static int load(struct bpf_object *object)
{
    struct bpf_map *ring = bpf_object__find_map_by_name(object, "ring");
    if (ring)
        bpf_map__set_max_entries(ring, RING_SIZE);
    return bpf_object__load(object);
}

/* The verifier skips what a constant rules out, so `settings` switch everything on. */
#define LOADS(name, settings)                                                                      \
    static void name##_loads(void **state)                                                         \
    {                                                                                              \
        (void)state;                                                                               \
        if (kernel_bpf_obstacle())                                                                 \
            skip();                                                                                \
        struct name##_bpf *bpf = name##_bpf__open();                                               \
        assert_non_null(bpf);                                                                      \
        settings;                                                                                  \
        assert_int_equal(load(bpf->obj), 0);                                                       \
        name##_bpf__destroy(bpf);                                                                  \
    }

LOADS(alloc, )
LOADS(counters, )
LOADS(ksym, )
LOADS(sample, bpf->rodata->whole_stacks = true)
LOADS(trace, memset((void *)&bpf->rodata->virtuals, 1, sizeof bpf->rodata->virtuals))
LOADS(waits, )

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alloc_loads), cmocka_unit_test(counters_loads),
        cmocka_unit_test(ksym_loads),  cmocka_unit_test(sample_loads),
        cmocka_unit_test(trace_loads), cmocka_unit_test(waits_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
