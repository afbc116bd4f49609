// SPDX-License-Identifier: MIT
/*
 * Usage: inspect PID SEED ROUNDS
 *
 * Decodes a real JVM's profiles through a reader that damages bytes anywhere in what it returns,
 * and checks that each comes out well formed or as unknown. Prints what it reached, as JSON.
 */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/inspect.h"

enum {
    PROFILES_A_ROUND = 8,
    ROUNDS_A_LISTING = 50,
    MAX_READS = 20000000, /* in one round */
};

struct damage {
    struct memory reader;
    struct memory *source;
    GRand *random;
    int odds; /* one byte in so many is damaged */
    uint64_t reads;
};

struct reached {
    size_t methods, read, unknown, switches, traps;
};

static bool damaged_read(struct memory *memory, taddr address, void *buffer, size_t size)
{
    struct damage *damage = (struct damage *)memory;
    g_assert(++damage->reads < MAX_READS);
    if (!memory_read(damage->source, address, buffer, size))
        return false;
    uint8_t *bytes = buffer;
    for (size_t at = (size_t)g_rand_int_range(damage->random, 0, damage->odds); at < size;
         at += (size_t)g_rand_int_range(damage->random, 1, 2 * damage->odds)) {
        /* Small numbers are the records' tags and lengths. */
        const uint32_t dice = g_rand_int(damage->random);
        const uint8_t choices[] = {0, 0xff, 0x80, bytes[at] + 1, (dice >> 8) % 17, dice >> 8};
        bytes[at] = choices[dice % G_N_ELEMENTS(choices)];
    }
    return true;
}

static void check_point(const struct profile_point *point, struct reached *reached)
{
    g_assert(point->operation && point->line >= 0);
    g_assert(!point->callee || g_utf8_validate(point->callee, -1, NULL));
    g_assert(point->kind != POINT_BRANCH || point->outcomes->len == 2);
    for (guint i = 0; i < point->outcomes->len; i++) {
        const struct outcome *outcome = &g_array_index(point->outcomes, struct outcome, i);
        g_assert(!outcome->type || g_utf8_validate(outcome->type, -1, NULL));
        g_assert(outcome->has_key == (point->kind == POINT_SWITCH && i + 1 < point->outcomes->len));
    }
    reached->switches += point->kind == POINT_SWITCH;
}

static void check_profile(const struct method_profile *profile, struct reached *reached)
{
    g_assert(profile->totals.tier < TIER_COUNT && profile->totals.osr_tier < TIER_COUNT);
    g_assert(profile->state == PROFILE_READ || profile->points->len + profile->words->len == 0);
    for (guint i = 0; i < profile->points->len; i++) {
        const struct profile_point *point =
            &g_array_index(profile->points, struct profile_point, i);
        g_assert(i == 0 || point[-1].bci < point->bci);
        check_point(point, reached);
    }
    reached->read += profile->state == PROFILE_READ;
    reached->unknown += profile->state == PROFILE_UNKNOWN;
    reached->traps += profile->traps->len + profile->trap_places->len;
}

/* The methods that have a profile. Those with a switch are rare, so they are in it many times. */
static GArray *profiled_methods(const struct runtime *runtime, struct memory *memory)
{
    g_autoptr(GArray) all = runtime_methods(runtime, memory);
    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(struct method_totals));
    for (guint i = 0; i < all->len; i++)
        g_array_append_vals(totals, &(struct method_totals){.method = g_array_index(all, taddr, i)},
                            1);
    runtime_totals(runtime, memory, (struct method_totals *)totals->data, totals->len);

    GArray *methods = g_array_new(FALSE, FALSE, sizeof(taddr));
    for (guint i = 0; i < totals->len; i++) {
        const struct method_totals *one = &g_array_index(totals, struct method_totals, i);
        if (one->counting != COUNTING_ALL)
            continue;
        g_autoptr(MethodProfile) profile = runtime_profile(runtime, memory, one->method);
        struct reached sound = {0};
        check_profile(profile, &sound);
        g_assert(sound.read);
        for (size_t copies = sound.switches ? 10 : 1; copies > 0; copies--)
            g_array_append_val(methods, one->method);
    }
    return methods;
}

int main(int argc, char **argv)
{
    g_assert(argc == 4);
    g_autoptr(Runtime) runtime = runtime_open((pid_t)strtol(argv[1], NULL, 10), NULL);
    g_assert(runtime);
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 4099);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)strtoul(argv[2], NULL, 10));
    g_autoptr(GArray) methods = profiled_methods(runtime, cache);
    g_assert(methods->len);

    struct reached reached = {0};
    for (uint64_t round = 0, rounds = strtoull(argv[3], NULL, 10); round < rounds; round++) {
        struct damage damage = {{damaged_read}, cache, random, 32 << round % 6, 0};
        if (round % ROUNDS_A_LISTING == ROUNDS_A_LISTING - 1) {
            g_autoptr(GArray) listed = runtime_methods(runtime, &damage.reader);
            reached.methods += listed->len;
        }
        for (int i = 0; i < PROFILES_A_ROUND; i++) {
            taddr method = g_array_index(methods, taddr, g_rand_int(random) % methods->len);
            g_autoptr(MethodProfile) profile = runtime_profile(runtime, &damage.reader, method);
            check_profile(profile, &reached);
        }
    }
    printf(
        "{\"methods\": %zu, \"read\": %zu, \"unknown\": %zu, \"switches\": %zu, \"traps\": %zu}\n",
        reached.methods, reached.read, reached.unknown, reached.switches, reached.traps);
    return EXIT_SUCCESS;
}
