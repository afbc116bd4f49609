// SPDX-License-Identifier: MIT
/* What the files that implement runtime/repair.h share. */
#pragma once

#include "runtime/hotspot/hotspot.h"
#include "runtime/repair.h"

/* From JDK 20 the collector frees code, and there is no sweeper. */
static inline bool hotspot_collects_code(const struct hotspot *vm)
{
    return hotspot_release(vm) >= 20;
}

static inline void plan_word(struct step_plan *plan, taddr address, uint8_t size, uint64_t value)
{
    struct data_word word = {address, size, value, 0};
    g_array_append_val(plan->words, word);
}

static inline void plan_mark(struct step_plan *plan, taddr byte, unsigned bits)
{
    struct data_word word = {byte, 1, 0, (uint8_t)bits};
    g_array_append_val(plan->words, word);
}

bool flag_plan(const struct hotspot *vm, struct memory *memory, enum repair_step step,
               struct step_plan *plan, GError **error);
taddr flag_address(const struct hotspot *vm, enum repair_step step);
const char *flag_option(enum repair_step step);

bool method_plan(const struct hotspot *vm, struct memory *memory, enum repair_step step,
                 taddr method, struct step_plan *plan, GError **error);

/* Fails with a clause if the tables lack what the next two need. */
bool identity_check(const struct hotspot *vm, GError **error);

/* Never 0, unless no class seems to have a method there. It changes if any of the memory that the
 * step writes to is put to another use. */
uint32_t method_identity(const struct hotspot *vm, struct memory *memory, enum repair_step step,
                         taddr method);

/* Whether the VM's lists lead to its class. The first answer from a cache may take a long walk. */
bool method_is_loaded(const struct hotspot *vm, struct memory *cache, taddr method);

/* True only if the VM never unloads it. */
bool class_is_permanent(const struct hotspot *vm, struct memory *cache, taddr klass);

/* Whether discarding the method's code would slow the JVM's virtual threads. */
bool discard_slows_threads(const struct hotspot *vm, struct memory *cache, taddr method);

/* These implement runtime/repair.h. */
bool hotspot_may_discard(const struct runtime *runtime, GError **error);
bool hotspot_discard(const struct runtime *runtime, const GArray *methods, GError **error);
bool hotspot_reclaim(const struct runtime *runtime, GError **error);
GArray *hotspot_inliners(const struct runtime *runtime, struct memory *memory, const GArray *bodies,
                         GHashTable *methods);
GArray *hotspot_dependents(const struct runtime *runtime, struct memory *memory,
                           const GArray *bodies, GHashTable *methods);
const char *hotspot_risk(const struct runtime *runtime, struct memory *memory,
                         const struct body *body);
GArray *hotspot_traceless(const struct runtime *runtime, struct memory *memory, GError **error);
GHashTable *hotspot_throwers(const struct runtime *runtime, struct memory *memory);
