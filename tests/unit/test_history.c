// SPDX-License-Identifier: MIT
/* The history against a model that keeps everything, and under kills and damage. */
#include "unit.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <math.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/gzip.h"
#include "history/chapter.h"
#include "history/query.h"
#include "history/sql.h"

#define START (INT64_C(1798761600) * SECOND)
#define PERIOD (10 * SECOND)
#define FOREVER (366 * 86400 * SECOND)
#define SAMPLE_FILE "tests/unit/samples/history-version-1.db"

enum {
    JVMS = 3,
    ROOMY = 64 << 20
};

static const enum measure kept[] = {MEASURE_CPU, MEASURE_WALL, MEASURE_LOCK};
static const struct history_range everything = {.until = LAST_EPOCH};

static int make_directory(void **state)
{
    *state = g_dir_make_tmp("jitctl-history-XXXXXX", NULL);
    return !*state;
}

static size_t empty_directory(const char *directory)
{
    size_t count = 0;
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing)); count++) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_remove(path);
    }
    return count;
}

static int remove_directory(void **state)
{
    g_autofree char *directory = *state;
    empty_directory(directory);
    return g_rmdir(directory);
}

static struct history *open_history(const char *directory, nanos retention, uint64_t size)
{
    struct history *history =
        history_open(&(struct history_options){directory, retention, size}, NULL);
    assert_non_null(history);
    return history;
}

static char *file_of(const char *directory)
{
    return g_build_filename(directory, "history.db", NULL);
}

static int64_t ask_sqlite(const char *directory, const char *text)
{
    g_autofree char *path = file_of(directory);
    struct sql sql = {0};
    sqlite3_open(path, &sql.connection);
    int64_t value = sql_run(&sql, text, "");
    assert_int_equal(sql.failure, SQLITE_OK);
    sqlite3_close(sql.connection);
    return value;
}

static void add_random_sample(struct profile *profile, pid_t pid, GRand *random, int names)
{
    const struct frame *frames[6];
    size_t depth = (size_t)g_rand_int_range(random, 1, G_N_ELEMENTS(frames) + 1);
    for (size_t i = 0; i < depth; i++) {
        g_autofree char *name =
            g_strdup_printf("a b;\n\u65e5.m%d", g_rand_int_range(random, 0, names));
        uint32_t bits = g_rand_int(random);
        frames[i] = frame_intern(&(struct frame){.name = name,
                                                 .file = bits & 1 ? "A.java" : NULL,
                                                 .kind = (bits >> 1) % (FRAME_MARK + 1),
                                                 .tier = (uint8_t)((bits >> 8) % 5),
                                                 .inlined = bits >> 16 & 1,
                                                 .line = bits >> 17 & 1 ? 70000 : 0});
    }
    uint32_t bits = g_rand_int(random);
    struct sample owner = {.depth = 1, .frames = frames};
    struct sample sample = {
        .value = g_rand_int_range(random, 1, INT32_MAX) * INT64_C(3),
        .pid = pid,
        .category = (bits >> 8) % CATEGORY_COUNT,
        .state = (bits >> 16) % JAVA_STATE_COUNT,
        .in_counter_site = bits & 1,
        .idle = bits >> 1 & 1,
        .failed = (bits >> 2 & 3) == 1,
        .cut = (bits >> 2 & 3) == 2,
        .class_name = bits >> 4 & 1 ? "java.lang.Object" : NULL,
        .owner = bits >> 5 & 1 ? &owner : NULL,
        .depth = depth,
        .frames = frames,
    };
    profile_add(profile, &sample);
    for (size_t i = 0; i < depth; i++)
        frame_unref((void *)frames[i]);
}

static struct period *empty_period(int jvm, int number)
{
    g_autofree char *key = g_strdup_printf("key %d", jvm);
    struct identity identity = {key,    100 + jvm, "com.shop.Main",
                                "Main", "hotspot", .version = "17"};
    return period_new(identity_copy(&identity), START + number * PERIOD,
                      START + (number + 1) * PERIOD);
}

/* The same for the same number. */
static GPtrArray *periods_of(int number, int samples, int names)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)number);
    GPtrArray *periods = g_ptr_array_new_with_free_func(period_free);
    for (int jvm = 0; jvm < JVMS; jvm++) {
        struct period *period = empty_period(jvm, number);
        period->reading.gauges[GAUGE_CPUS] = number + jvm;
        for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
            struct profile *profile = period->profiles[kept[i]] = profile_new(kept[i], 0, false);
            for (int left = g_rand_int_range(random, 1, samples + 1); left > 0; left--)
                add_random_sample(profile, period->jvm->pid, random, names);
            profile_add_loss(profile, &(struct loss){.count = 1, .value = 5});
        }
        g_ptr_array_add(periods, period);
    }
    return periods;
}

static bool save(struct history *history, int number, int samples, int names)
{
    g_autoptr(GPtrArray) periods = periods_of(number, samples, names);
    return history_save(history, periods, START + (number + 1) * PERIOD);
}

static void describe_stack(GString *text, const struct stack *stack)
{
    for (; stack; stack = stack->caller)
        g_string_append_printf(text, "%s %s %d %d %d %u|", stack->frame->name,
                               stack->frame->file ?: "-", stack->frame->kind, stack->frame->tier,
                               stack->frame->inlined, stack->frame->line);
}

/* Sums that depend on all that is said of each sample, but not on how samples are grouped. */
struct digest {
    uint64_t counts, values;
    struct totals totals;
};

static void digest_add(struct digest *digest, const struct profile *profile)
{
    totals_merge(&digest->totals, &profile->totals);
    for (guint i = 0; i < profile->aggregates->len; i++) {
        const struct aggregate *at = profile->aggregates->pdata[i];
        g_autoptr(GString) text = g_string_new(at->class_name);
        describe_stack(text, at->stack);
        g_string_append_printf(text, " %d %d %d %d %d ", at->pid, at->category, at->state,
                               at->in_counter_site, at->idle);
        describe_stack(text, at->owner);
        digest->counts += g_string_hash(text) * at->count;
        digest->values += g_string_hash(text) * (uint64_t)at->value;
    }
}

static struct profile *profile_of(struct history *history, const struct history_range *range,
                                  enum measure measure)
{
    g_autoptr(GHashTable) services = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return history_profile(history, range, &(struct profile_request){measure, .services = services},
                           NULL);
}

/* Checks that the range gives periods `first` to `last`, as periods_of(n, 8, 5) makes them. */
static void check_range(struct history *history, const struct history_range *range,
                        enum measure measure, int first, int last)
{
    struct digest expected = {0}, found = {0};
    for (int number = first; number <= last; number++) {
        g_autoptr(GPtrArray) periods = periods_of(number, 8, 5);
        for (guint i = 0; i < periods->len; i++) {
            const struct period *period = periods->pdata[i];
            if (!range->pid || range->pid == period->jvm->pid)
                digest_add(&expected, period->profiles[measure]);
        }
    }
    g_autoptr(Profile) profile = profile_of(history, range, measure);
    digest_add(&found, profile);
    assert_memory_equal(&found, &expected, sizeof found);
    assert_true(ABS(clock_to_epoch(profile->start) - (START + first * PERIOD)) < MILLISECOND);
    assert_int_equal(profile->end - profile->start, (last + 1 - first) * PERIOD);
}

static void any_range_gives_what_was_saved(void **state)
{
    enum {
        PERIODS = 150
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(History) history = open_history(*state, FOREVER, ROOMY);
    for (int number = 0; number < PERIODS; number++) {
        assert_true(save(history, number, 8, 5));
        if (number % 70 == 30) {
            history_close(history);
            history = open_history(*state, FOREVER, ROOMY);
        }
    }
    assert_true(ask_sqlite(*state, "SELECT count(*) FROM chapters") > 3);
    for (int i = 0; i < 20; i++) {
        int first = g_rand_int_range(random, 0, PERIODS),
            last = g_rand_int_range(random, first, PERIODS);
        struct history_range range = {START + first * PERIOD + i % 3 * SECOND,
                                      START + (last + 1) * PERIOD - i % 2 * SECOND,
                                      .pid = i % 4 ? 99 + i % 4 : 0};
        check_range(history, &range, kept[i % G_N_ELEMENTS(kept)], first, last);
    }
}

static void a_page_gets_a_fair_part_of_many_stacks(G_GNUC_UNUSED void **state)
{
    g_autoptr(History) history = open_history(NULL, FOREVER, ROOMY);
    for (int number = 0; number < 12; number++)
        assert_true(save(history, number, 2500, 3));
    g_autoptr(GHashTable) services = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct profile_request request = {MEASURE_CPU, .services = services, .may_thin = true};
    g_autoptr(Profile) part = history_profile(history, &everything, &request, NULL);
    g_autoptr(Profile) whole = profile_of(history, &everything, MEASURE_CPU);
    assert_true(request.stride > 1 && part->aggregates->len < whole->aggregates->len * 0.6);
    assert_true(labs((long)(part->totals.samples - whole->totals.samples)) <= 3 * request.stride);
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        assert_true(
            fabs((double)part->totals.category_time[i] / (double)whole->totals.category_time[i] -
                 1) < 0.1);
}

static void readings_are_summed_over_jvms_and_averaged_over_time(G_GNUC_UNUSED void **state)
{
    g_autoptr(History) history = open_history(NULL, FOREVER, ROOMY);
    for (int number = 0; number < 4; number++)
        assert_true(save(history, number, 1, 1));
    g_autoptr(GArray) all = history_readings(history, &everything, 2 * PERIOD, NULL);
    const struct reading *readings = (const struct reading *)all->data;
    assert_int_equal(all->len, 2);
    assert_true(readings[0].gauges[GAUGE_CPUS] == 4.5 && readings[1].gauges[GAUGE_CPUS] == 10.5);
    assert_true(readings[1].from == START + 2 * PERIOD && readings[1].until == START + 4 * PERIOD);
    assert_true(isnan(readings[0].gauges[GAUGE_HEAP_USED]));

    struct history_range one = {START + PERIOD + 1, START + PERIOD + 2, .key = "key 2"};
    g_autoptr(GArray) single = history_readings(history, &one, PERIOD, NULL);
    assert_int_equal(single->len, 1);
    assert_true(g_array_index(single, struct reading, 0).gauges[GAUGE_CPUS] == 3);
}

static void save_episode(struct history *history, int number, int severity, const char *method)
{
    g_autoptr(GPtrArray) periods = g_ptr_array_new_with_free_func(period_free);
    struct period *period = empty_period(0, number);
    struct episode episode = {g_strdup("threads-blocked"),
                              severity,
                              1.5,
                              period->reading.from,
                              period->reading.until,
                              .summary = g_strdup(method),
                              .methods = g_strsplit(method, ",", -1),
                              .report = severity == 2 ? gzip_pack(method, strlen(method)) : NULL};
    g_ptr_array_add(period->episodes, g_memdup2(&episode, sizeof episode));
    g_ptr_array_add(periods, period);
    assert_true(history_save(history, periods, period->reading.until));
}

static void save_episodes(struct history *history)
{
    save_episode(history, 0, 1, "Mild.m");
    save_episode(history, 1, 2, "Worst.m,Other.m");
    save_episode(history, 2, 0, "Fading.m");
    save_episode(history, 4, 1, "Again.m");
}

static void check_episodes(struct history *history)
{
    g_autoptr(GPtrArray) episodes = history_episodes(history, &everything, NULL);
    assert_int_equal(episodes->len, 2);
    const struct episode *first = episodes->pdata[0], *second = episodes->pdata[1];
    assert_true(first->from == START && first->until == START + 3 * PERIOD);
    assert_true(first->severity == 2 && first->has_report && !first->has_dump);
    assert_true(g_strv_equal((const char *const *)first->methods,
                             (const char *[]){"Worst.m", "Other.m", NULL}));
    assert_string_equal(first->jvm->main, "com.shop.Main");
    assert_true(second->from == START + 4 * PERIOD && !second->has_report);
    g_autoptr(GBytes) report = history_incident(history, first->id, false, NULL);
    assert_memory_equal(g_bytes_get_data(report, NULL), "Worst.m,Other.m", 15);
    assert_null(history_incident(history, first->id, true, NULL));
}

static void an_episode_keeps_its_worst_moment(G_GNUC_UNUSED void **state)
{
    g_autoptr(History) history = open_history(NULL, FOREVER, ROOMY);
    save_episodes(history);
    check_episodes(history);
}

static uint64_t bytes_in(const char *directory)
{
    uint64_t sum = 0;
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        struct stat status;
        assert_int_equal(stat(path, &status), 0);
        assert_int_equal(status.st_mode & 0777, 0600);
        sum += (uint64_t)status.st_size;
    }
    return sum;
}

static void it_stays_within_its_size(void **state)
{
    const uint64_t size = 2 << 20;
    g_autoptr(History) history = open_history(*state, FOREVER, size);
    int number = 0;
    for (; history_state(history).oldest < START + 20 * PERIOD; number++) {
        assert_true(number < 1000 && save(history, number, 100, 100000));
        assert_true(bytes_in(*state) <= size);
    }
    assert_true(history_state(history).size > size / 4);
    assert_true(save(history, number, 8, 5));
    check_range(history, &(struct history_range){START + number * PERIOD, .until = LAST_EPOCH},
                MEASURE_CPU, number, number);
}

static void what_is_too_old_goes(void **state)
{
    g_autoptr(History) history = open_history(*state, 16 * PERIOD, ROOMY);
    save_episodes(history);
    for (int number = 5; number < 60; number++)
        assert_true(save(history, number, 8, 5));
    int oldest = (int)((history_state(history).oldest - START) / PERIOD);
    assert_in_range(oldest, 60 - 16 - 3, 60 - 16);
    check_range(history, &everything, MEASURE_WALL, oldest, 59);

    g_autoptr(GPtrArray) none = g_ptr_array_new();
    assert_true(history_save(history, none, START + 100 * PERIOD));
    assert_int_equal(
        ask_sqlite(*state,
                   "SELECT count(*) FROM (SELECT 1 FROM jvms UNION ALL SELECT 1 FROM samples"
                   " UNION ALL SELECT 1 FROM dictionaries UNION ALL SELECT 1 FROM readings"
                   " UNION ALL SELECT 1 FROM episodes UNION ALL SELECT 1 FROM incidents)"),
        0);
}

/* The child does nothing but save, so nearly every kill comes in the middle of that. */
static int save_until_killed(const char *directory, int number, nanos time)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        struct history *history = open_history(directory, FOREVER, ROOMY);
        while (write(ends[1], &number, sizeof number) > 0 && save(history, number, 8, 5))
            number++;
        _exit(1);
    }
    close(ends[1]);
    assert_int_equal(read(ends[0], &number, sizeof number), sizeof number);
    clock_sleep(time);
    kill(child, SIGKILL);
    int status;
    waitpid(child, &status, 0);
    assert_true(WIFSIGNALED(status));
    while (read(ends[0], &number, sizeof number) > 0)
        continue;
    close(ends[0]);
    return number;
}

static void a_kill_loses_at_most_the_period_in_hand(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    int saved = 0;
    for (int kills = 0; kills < 200 || saved == 0; kills++) {
        int longest = 4000 * (saved ? 1 : 1 + kills); /* an emulator takes far longer to save */
        int in_hand =
            save_until_killed(*state, saved, g_rand_int_range(random, 0, longest) * MICROSECOND);
        saved = (int)ask_sqlite(*state, "SELECT count(DISTINCT start) FROM readings");
        assert_in_range(saved, in_hand, in_hand + 1);
    }
    assert_true(ask_sqlite(*state, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"));
    g_autoptr(History) history = open_history(*state, FOREVER, ROOMY);
    check_range(history, &everything, MEASURE_LOCK, 0, saved - 1);
}

static void copy_sample(const char *directory, GRand *damage)
{
    g_autofree char *bytes = NULL, *path = file_of(directory);
    size_t size;
    assert_true(g_file_get_contents(SAMPLE_FILE, &bytes, &size, NULL));
    for (int left = damage ? 1 << g_rand_int_range(damage, 0, 10) : 0; left > 0; left--)
        bytes[g_rand_int_range(damage, 0, (int32_t)size)] = (char)g_rand_int(damage);
    assert_true(
        g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

/* JITCTL_WRITE_SAMPLE=DIR writes such a sample for a new version. */
static void version_1_opens_whole(void **state)
{
    if (getenv("JITCTL_WRITE_SAMPLE")) {
        g_autoptr(History) fresh = open_history(getenv("JITCTL_WRITE_SAMPLE"), FOREVER, ROOMY);
        save_episodes(fresh);
        for (int number = 0; number < 3; number++)
            save(fresh, number, 8, 5);
        return;
    }
    copy_sample(*state, NULL);
    g_autoptr(History) history = open_history(*state, FOREVER, ROOMY);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        check_range(history, &everything, kept[i], 0, 2);
    check_episodes(history);
    assert_true(bytes_in(*state) > 0);
}

static void a_newer_version_is_left_alone(void **state)
{
    copy_sample(*state, NULL);
    ask_sqlite(*state, "PRAGMA user_version = 2");
    g_autoptr(History) history = open_history(*state, FOREVER, ROOMY);
    assert_true(save(history, 7, 8, 5));
    check_range(history, &everything, MEASURE_CPU, 7, 7);
    assert_false(history_state(history).on_disk);
    assert_non_null(strstr(history_state(history).trouble, "version 2"));
    assert_int_equal(ask_sqlite(*state, "SELECT count(*) FROM samples"),
                     G_N_ELEMENTS(kept) * JVMS * 3);
}

static void damaged_samples_count_as_lost(void **state)
{
    copy_sample(*state, NULL);
    int64_t all = ask_sqlite(*state, "SELECT sum(count) FROM samples WHERE measure = 'cpu'");
    ask_sqlite(*state, "UPDATE dictionaries SET part = substr(part, 1, 20) WHERE rowid = 2");
    g_autoptr(History) history = open_history(*state, FOREVER, ROOMY);
    g_autoptr(Profile) profile = profile_of(history, &everything, MEASURE_CPU);
    assert_int_equal(profile->totals.samples + profile->totals.lost, all);
    assert_in_range(profile->totals.samples, 1, all / 2);
    assert_int_equal(history_state(history).faults[HISTORY_DAMAGED], 1);
}

static void it_saves_again_after_any_damage(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int noticed = 0;
    for (int round = 0; round < 60; round++) {
        empty_directory(*state);
        copy_sample(*state, random);
        g_autoptr(History) history = open_history(*state, FOREVER, ROOMY);
        G_GNUC_UNUSED g_autoptr(Profile) profile = profile_of(history, &everything, MEASURE_CPU);
        G_GNUC_UNUSED g_autoptr(GPtrArray) episodes = history_episodes(history, &everything, NULL);
        G_GNUC_UNUSED g_autoptr(GPtrArray) jvms = history_jvms(history, &everything, 9, NULL);
        G_GNUC_UNUSED g_autoptr(GArray) readings =
            history_readings(history, &everything, PERIOD, NULL);
        assert_true(save(history, 100, 8, 5) || save(history, 100, 8, 5));
        noticed += history_state(history).faults[HISTORY_DAMAGED] > 0;
    }
    assert_true(noticed > 20);
}

static GBytes *mutated(GBytes *packed, GRand *random)
{
    size_t size;
    g_autofree uint8_t *bytes = g_bytes_unref_to_data(
        gzip_unpack(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), ROOMY), &size);
    for (int left = g_rand_int_range(random, 0, 3); left > 0; left--)
        bytes[g_rand_int_range(random, 0, (int32_t)size)] = (uint8_t)g_rand_int(random);
    return gzip_pack(bytes, size);
}

/* Past gzip's checksum, as only a forger would get. */
static void forged_blobs_are_read_safely(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(GPtrArray) periods = periods_of(1, 20, 3);
    g_autoptr(ChapterWriter) writer = chapter_writer_new();
    g_autoptr(GBytes) samples =
        chapter_pack_samples(writer, ((struct period *)periods->pdata[0])->profiles[MEASURE_LOCK]);
    g_autoptr(GBytes) dictionary = chapter_pack_dictionary(writer);
    int accepted = 0;
    for (int round = 0; round < 1500; round++) {
        g_autoptr(Profile) profile = profile_new(MEASURE_LOCK, 0, false);
        g_autoptr(ChapterReader) reader = chapter_reader_new(profile, 1 + (unsigned)round % 2);
        g_autoptr(GBytes) part = mutated(dictionary, random), stacks = mutated(samples, random);
        chapter_read_dictionary(reader, part);
        bool read = chapter_read_samples(reader, stacks, &(struct chapter_source){0});
        assert_true(read || profile->aggregates->len == 0);
        accepted += read;
    }
    assert_in_range(accepted, 100, 1400);
}

static void a_directory_that_others_control_is_refused(void **state)
{
    struct history_options options = {*state, FOREVER, ROOMY};
    g_autoptr(GError) busy = NULL, shared = NULL;
    struct history *first = open_history(*state, FOREVER, ROOMY);
    assert_null(history_open(&options, &busy));
    assert_non_null(strstr(busy->message, "another exporter"));
    history_close(first);
    chmod(*state, 01777);
    assert_null(history_open(&options, &shared));
    assert_non_null(strstr(shared->message, "other users"));
}

#define ON_DISK(test) cmocka_unit_test_setup_teardown(test, make_directory, remove_directory)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_DISK(version_1_opens_whole),
        ON_DISK(any_range_gives_what_was_saved),
        cmocka_unit_test(a_page_gets_a_fair_part_of_many_stacks),
        cmocka_unit_test(readings_are_summed_over_jvms_and_averaged_over_time),
        cmocka_unit_test(an_episode_keeps_its_worst_moment),
        ON_DISK(it_stays_within_its_size),
        ON_DISK(what_is_too_old_goes),
        ON_DISK(a_kill_loses_at_most_the_period_in_hand),
        ON_DISK(a_newer_version_is_left_alone),
        ON_DISK(damaged_samples_count_as_lost),
        ON_DISK(it_saves_again_after_any_damage),
        cmocka_unit_test(forged_blobs_are_read_safely),
        ON_DISK(a_directory_that_others_control_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
