// SPDX-License-Identifier: MIT
/*
 * Writes the last day of 20 busy JVMs into a history, on a simulated clock, for the benchmark.
 * Their samples are drawn from real profiles, and no two JVMs share a frame.
 *
 * Usage: day DIRECTORY PROFILE...
 */
#include <stdio.h>
#include <stdlib.h>

#include "formats/read/read.h"
#include "history/history.h"

#define DAY (86400 * SECOND)
#define PERIOD (10 * SECOND)

enum {
    JVMS = 20,
    DRAWS = 50, /* of each JVM and period: 100 a second for the host */
};

struct source {
    struct profile *profile;
    GPtrArray *draws; /* each aggregate, as often as it was sampled */
};

struct jvm_model {
    const struct source *source;
    struct identity identity;
    GHashTable *frames; /* the source's -> its own */
};

static const struct frame *own_frame(struct jvm_model *jvm, const struct frame *frame)
{
    const struct frame *own = g_hash_table_lookup(jvm->frames, frame);
    if (!own) {
        struct frame model = *frame;
        g_autofree char *name = g_strdup_printf("app%d.%s", jvm->identity.pid, frame->name);
        model.name = name;
        g_hash_table_insert(jvm->frames, (void *)frame, (void *)(own = frame_intern(&model)));
    }
    return own;
}

static struct profile *draw_profile(struct jvm_model *jvm, enum measure measure, GRand *random)
{
    struct profile *profile = profile_new(measure, 0, false);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    const GPtrArray *draws = jvm->source->draws;
    for (int i = 0; i < DRAWS; i++) {
        const struct aggregate *drawn = draws->pdata[g_rand_int_range(random, 0, (int)draws->len)];
        g_ptr_array_set_size(frames, 0);
        for (const struct stack *at = drawn->stack; at; at = at->caller)
            g_ptr_array_add(frames, (void *)own_frame(jvm, at->frame));
        profile_add(profile,
                    &(struct sample){.value = g_rand_int_range(random, 19000000, 21000000),
                                     .pid = jvm->identity.pid,
                                     .category = drawn->category % CATEGORY_COUNT,
                                     .state = measure == MEASURE_WALL ? JAVA_RUNNING : JAVA_UNKNOWN,
                                     .depth = frames->len,
                                     .frames = (const struct frame *const *)frames->pdata});
    }
    return profile;
}

static struct period *draw_period(struct jvm_model *jvm, nanos from, GRand *random)
{
    struct period *period = period_new(identity_copy(&jvm->identity), from, from + PERIOD);
    for (size_t i = 0; i < GAUGE_COUNT; i++)
        period->reading.gauges[i] = i < GAUGE_THREADS ? g_rand_double_range(random, 0, i ? 1e9 : 1)
                                                      : g_rand_int_range(random, 0, 50);
    /* The CPU clock's samples are also the wall-clock samples of running threads. */
    g_autoptr(GRand) again = g_rand_copy(random);
    period->profiles[MEASURE_CPU] = draw_profile(jvm, MEASURE_CPU, again);
    period->profiles[MEASURE_WALL] = draw_profile(jvm, MEASURE_WALL, random);
    return period;
}

static struct source load(const char *path)
{
    g_autoptr(GError) error = NULL;
    struct source source = {profile_load(path, &(struct read_options){0}, &error),
                            g_ptr_array_new()};
    if (!source.profile)
        g_error("%s", error->message);
    for (guint i = 0; i < source.profile->aggregates->len; i++) {
        struct aggregate *aggregate = source.profile->aggregates->pdata[i];
        for (uint64_t left = aggregate->count; left > 0; left--)
            g_ptr_array_add(source.draws, aggregate);
    }
    return source;
}

int main(int argc, char **argv)
{
    static struct source sources[JVMS];
    static struct jvm_model jvms[JVMS];
    if (argc < 3 || argc > 2 + JVMS)
        return EXIT_FAILURE;
    for (int i = 0; i < JVMS; i++) {
        if (i < argc - 2)
            sources[i] = load(argv[2 + i]);
        char *name = g_strdup_printf("App%d", i + 1);
        jvms[i] = (struct jvm_model){&sources[i % (argc - 2)],
                                     {name, i + 1, name, .service = name},
                                     g_hash_table_new(NULL, NULL)};
    }

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(History) history =
        history_open(&(struct history_options){argv[1], 2 * DAY, 8ULL << 30}, NULL);
    const nanos end = clock_read(CLOCK_REALTIME) / PERIOD * PERIOD;
    for (nanos from = end - DAY; from < end; from += PERIOD) {
        g_autoptr(GPtrArray) periods = g_ptr_array_new_with_free_func(period_free);
        for (int i = 0; i < JVMS; i++)
            g_ptr_array_add(periods, draw_period(&jvms[i], from, random));
        if (!history || !history_save(history, periods, from + PERIOD))
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
