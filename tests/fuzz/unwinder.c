// SPDX-License-Identifier: MIT
/*
 * Usage: unwinder PID SEED ROUNDS
 *
 * Takes samples of a busy JVM, and unwinds them again and again: with damaged registers, with
 * damaged stacks, and through a reader that damages the JVM's memory. Each must give a well formed
 * stack or a failed one, in bounded work. Prints what it reached, as JSON.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "damage.h"
#include "runtime/frames.h"
#include "sources/cpu/sampler.h"
#include "unwind/unwinder.h"

enum {
    SAMPLES = 300,
    SAMPLES_A_ROUND = 12,
    ROUNDS_AN_UNWINDER = 5,
    MAX_READS = 100000, /* for one sample */
};

struct damage {
    struct memory reader;
    struct memory *source;
    GRand *random;
    int odds; /* one word in so many is damaged; 0 for none */
    uint64_t reads;
};

struct reached {
    size_t whole, failed, java_frames, native_frames;
};

static bool damaged_read(struct memory *memory, taddr address, void *buffer, size_t size)
{
    struct damage *damage = (struct damage *)memory;
    g_assert(++damage->reads < MAX_READS);
    if (!memory_read(damage->source, address, buffer, size) ||
        (damage->odds && g_rand_int_range(damage->random, 0, damage->odds) == 0))
        return false;
    damage_words(damage->random, buffer, size, damage->odds);
    return true;
}

static void keep_sample(const struct raw_sample *sample, void *samples)
{
    struct raw_sample copy = *sample;
    copy.stack = g_memdup2(sample->stack, sample->stack_size);
    copy.copies =
        sample->copies ? g_memdup2(sample->copies, SAMPLE_RANGES * sizeof *copy.copies) : NULL;
    copy.kernel_frames = NULL;
    copy.kernel_depth = 0;
    g_array_append_val(samples, copy);
}

static void clear_sample(void *sample)
{
    g_free((void *)((struct raw_sample *)sample)->stack);
    g_free((void *)((struct raw_sample *)sample)->copies);
}

static GArray *new_samples(void)
{
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(struct raw_sample));
    g_array_set_clear_func(samples, clear_sample);
    return samples;
}

static GArray *take_samples(const struct runtime *runtime)
{
    struct sampler_options options = {.interval.period = MILLISECOND / 2, .mode = SAMPLER_STACKS};
    g_autoptr(Sampler) sampler = sampler_open(&options, NULL);
    g_assert(sampler && sampler_add(sampler, runtime->target, NULL));
    g_autoptr(Unwinder) describer = unwinder_new(runtime->target, &(struct unwinder_options){0});
    g_assert(unwinder_set_runtime(describer, runtime, NULL));
    sampler_describe_threads(sampler, runtime->target->pid, unwinder_threads(describer));

    GArray *samples = new_samples();
    while (samples->len < SAMPLES) {
        g_assert(target_alive(runtime->target));
        poll(&(struct pollfd){sampler_fd(sampler), POLLIN, 0}, 1, 1000);
        sampler_drain(sampler, &(struct sampler_handlers){keep_sample, NULL, samples});
    }
    return samples;
}

static void damage_sample(GRand *random, struct raw_sample *sample)
{
    switch (g_rand_int_range(random, 0, 8)) {
    case 0:
        damage_words(random, sample->registers.dwarf, sample->registers.count * sizeof(taddr), 3);
        damage_words(random, &sample->registers, offsetof(struct registers, count), 3);
        break;
    case 1:
        sample->registers.pc += (taddr)g_rand_int_range(random, -300, 300);
        break;
    case 2:
        sample->stack_size = (size_t)g_rand_int_range(random, 0, (int)sample->stack_size + 1);
        sample->flags ^= g_rand_int(random) & (SAMPLE_CUT | SAMPLE_HAS_STACKS);
        break;
    case 3:
        if (sample->copies)
            damage_words(random, (void *)sample->copies, SAMPLE_RANGES * sizeof *sample->copies, 3);
        /* fall through */
    case 4:
        damage_words(random, (void *)sample->stack, sample->stack_size, 40);
        break;
    default:
        break;
    }
}

static void check(const struct observation *observation, struct reached *reached)
{
    const struct sample *sample = &observation->sample;
    g_assert(sample->depth <= MAX_DEPTH && !(sample->failed && sample->cut));
    g_assert(sample->category < CATEGORY_COUNT && g_utf8_validate(sample->thread_name, -1, NULL));
    for (size_t i = 0; i < sample->depth; i++) {
        const struct frame *frame = sample->frames[i];
        g_assert(g_utf8_validate(frame->name, -1, NULL) && frame->tier < TIER_COUNT);
        reached->java_frames += frame->kind == FRAME_JAVA;
        reached->native_frames += frame->kind == FRAME_NATIVE;
    }
    ++*(sample->failed ? &reached->failed : &reached->whole);
}

static void run_round(struct unwinder *unwinder, const GArray *samples, struct damage *damage,
                      struct reached *reached)
{
    g_autoptr(GArray) chosen = new_samples();
    for (guint i = 0; i < SAMPLES_A_ROUND; i++) {
        guint index = g_rand_int(damage->random) % samples->len;
        keep_sample(&g_array_index(samples, struct raw_sample, index), chosen);
        struct raw_sample *sample = &g_array_index(chosen, struct raw_sample, i);
        damage_sample(damage->random, sample);
        /* Some seem to come much later, which makes the unwinder check all that it knows. */
        if (i % 4 == 0)
            sample->time = clock_now() + SECOND;
        damage->reads = 0;
        check(unwinder_observe(unwinder, sample), reached);
    }
}

int main(int argc, char **argv)
{
    g_assert(argc == 4);
    g_autoptr(Runtime) runtime = runtime_open((pid_t)strtol(argv[1], NULL, 10), NULL);
    g_assert(runtime);
    g_autoptr(GArray) samples = take_samples(runtime);
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 4099);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)strtoul(argv[2], NULL, 10));

    /* It keeps the libraries open, which spares each of the others reading them. */
    struct reached sound = {0}, reached = {0};
    g_autoptr(Unwinder) keeper = unwinder_new(runtime->target, &(struct unwinder_options){0});
    g_assert(unwinder_set_runtime(keeper, runtime, NULL));
    for (guint i = 0; i < samples->len; i++)
        check(unwinder_observe(keeper, &g_array_index(samples, struct raw_sample, i)), &sound);
    g_assert(sound.whole > sound.failed);

    uint64_t rounds = strtoull(argv[3], NULL, 10);
    for (uint64_t round = 0; round < rounds / ROUNDS_AN_UNWINDER; round++) {
        struct damage damage = {{damaged_read}, cache, random, 16 << round % 8, 0};
        struct unwinder_options options = {.cache_size = round % 3 ? 0 : 64,
                                           .memory = &damage.reader};
        g_autoptr(Unwinder) unwinder = unwinder_new(runtime->target, &options);
        g_assert(unwinder_set_runtime(unwinder, runtime, NULL));
        for (int i = 0; i < ROUNDS_AN_UNWINDER; i++)
            run_round(unwinder, samples, &damage, &reached);
    }
    printf("{\"whole\": %zu, \"failed\": %zu, \"java_frames\": %zu, \"native_frames\": %zu}\n",
           reached.whole, reached.failed, reached.java_frames, reached.native_frames);
    return EXIT_SUCCESS;
}
