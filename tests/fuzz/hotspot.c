// SPDX-License-Identifier: MIT
/*
 * Usage: hotspot PID SEED ROUNDS
 *
 * Reads a real JVM through a reader that tears what it returns, and checks that the readers of the
 * tables, the code cache and the metadata keep their promises and do bounded work. Built with the
 * sanitizers. It never writes to the JVM. Prints what it reached, as JSON.
 */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/hotspot/vm/codecache.h"
#include "runtime/opening.h"

enum {
    MAX_READS = 20000000, /* in one round */
    BODIES_PROBED = 200,
};

struct tearing {
    struct memory reader;
    struct memory *source;
    uint64_t salt;
    uint64_t odds; /* one address in so many is torn */
    uint64_t reads, last_word;
};

struct reached {
    size_t opened, refused, bodies, named, unnamed;
};

static uint64_t scrambled(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

/* An address stays torn throughout a round, so a walk that is led in a circle stays in it. */
static bool tearing_read(struct memory *memory, taddr address, void *buffer, size_t size)
{
    struct tearing *tearing = (struct tearing *)memory;
    g_assert(++tearing->reads < MAX_READS);
    if (!memory_read(tearing->source, address, buffer, size))
        return false;

    uint64_t word = 0, chance = scrambled(address ^ tearing->salt), dice = scrambled(chance);
    memcpy(&word, buffer, MIN(size, sizeof word));
    if (chance % tearing->odds != 0) {
        if (size == sizeof word)
            tearing->last_word = word;
        return true;
    }
    const uint64_t torn[] = {
        0,        1,        UINT64_MAX, INT32_MAX, INT64_MAX,          (uint64_t)INT64_MIN,
        word + 8, word - 1, dice,       address,   tearing->last_word, word ^ 1UL << (dice >> 58),
    };
    size_t choice = dice % (G_N_ELEMENTS(torn) + 1);
    if (choice == G_N_ELEMENTS(torn))
        return false;
    memcpy(buffer, &torn[choice], MIN(size, sizeof word));
    return true;
}

static void check_text(const char *text)
{
    g_assert(!text || g_utf8_validate(text, -1, NULL));
}

static void probe_body(const struct runtime *runtime, struct memory *memory,
                       const struct body *body, struct reached *reached)
{
    g_autofree char *name = runtime_method_name(runtime, memory, body->method);
    g_autofree char *signature = runtime_method_signature(runtime, memory, body->method);
    check_text(name);
    check_text(signature);
    ++*(name ? &reached->named : &reached->unnamed);

    struct body found;
    taddr pc = body->code + body->code_size / 2;
    if (hotspot_body_at(runtime, memory, pc, &found))
        g_assert(pc >= found.code && pc - found.code < found.code_size);
    g_assert(runtime_body_state(runtime, memory, body) <= BODY_CURRENT);
}

static void probe(const struct runtime *runtime, struct memory *memory, struct reached *reached)
{
    check_text(runtime->version);
    check_text(runtime->main);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, memory);
    reached->bodies += bodies->len;
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        g_assert(body->tier < TIER_COUNT && body->method && body->code > body->address);
        g_assert(i == 0 || body[-1].address <= body->address);
        if (i < BODIES_PROBED)
            probe_body(runtime, memory, body, reached);
    }
}

static void open_and_probe(const struct runtime *sound, struct memory *memory,
                           struct reached *reached)
{
    g_autoptr(Target) target = target_open(sound->target->pid, NULL);
    g_assert(target);
    g_autoptr(GError) error = NULL;
    g_autoptr(Runtime) runtime = hotspot_open(target, memory, hotspot_of(sound)->library, &error);
    g_assert(!runtime != !error);
    ++*(runtime ? &reached->opened : &reached->refused);
    if (runtime) {
        target = NULL; /* now the runtime's */
        probe(runtime, memory, reached);
    }
}

int main(int argc, char **argv)
{
    g_assert(argc == 4);
    g_autoptr(Runtime) sound = runtime_open((pid_t)strtol(argv[1], NULL, 10), NULL);
    g_assert(sound);
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(sound), 4099);

    struct reached reached = {0};
    uint64_t seed = strtoull(argv[2], NULL, 10), rounds = strtoull(argv[3], NULL, 10);
    for (uint64_t round = 0; round < rounds; round++) {
        struct tearing tearing = {
            .reader = {tearing_read},
            .source = cache,
            .salt = scrambled(seed << 32 | round),
            .odds = 16 << round % 7,
        };
        /* Opening takes thousands of reads, so it gets fewer rounds and longer odds. */
        if (round % 4 == 0) {
            tearing.odds *= 8;
            open_and_probe(sound, &tearing.reader, &reached);
        } else {
            probe(sound, &tearing.reader, &reached);
        }
    }
    printf(
        "{\"opened\": %zu, \"refused\": %zu, \"bodies\": %zu, \"named\": %zu, \"unnamed\": %zu}\n",
        reached.opened, reached.refused, reached.bodies, reached.named, reached.unnamed);
    return EXIT_SUCCESS;
}
