// SPDX-License-Identifier: MIT
/* The readers of saved profiles: each gives back what its format keeps, and survives any bytes.
 * JITCTL_FUZZ_ROUNDS and SEED make the second longer or different. */
#include "unit.h"

#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/gzip.h"
#include "formats/formats.h"
#include "formats/output.h"
#include "formats/read/read.h"
#include "profile/compare.h"
#include "profile/merge.h"

enum {
    FRAMES = 12,
    ROUNDS = 150 /* for each file */
};

static const char *const formats[] = {"json", "pprof", "jfr", "html", "collapsed"};
static const char *const classes[] = {NULL, "shop.Ledger", "byte[]", "shop.Item[][]"};
static const struct read_options whole = {.by_thread = true};

static bool is_recorded(enum measure measure)
{
    return measure != MEASURE_CALL && measure != MEASURE_SAMPLES;
}

static void make_frames(const struct frame *frames[FRAMES])
{
    static const struct frame models[FRAMES] = {
        {"shop.Main.main", .kind = FRAME_JAVA, .line = 3},
        {"shop.Cart.total", .kind = FRAME_JAVA, .tier = 4, .line = 41, .bci = 7},
        {"shop.Cart.total", .kind = FRAME_JAVA, .tier = 3, .line = 42},
        {"shop.Cart$$Lambda.run", .kind = FRAME_JAVA, .tier = 1},
        {"shop.Käse.has a space", .kind = FRAME_JAVA, .tier = 2},
        {"a.b", .kind = FRAME_JAVA, .tier = 4},
        {"vtable/itable stub", .kind = FRAME_STUB},
        {"[libc.so.6]", .file = "libc.so.6", .kind = FRAME_NATIVE},
        {"Thread::call_run", .file = "libjvm.so", .kind = FRAME_NATIVE},
        {"Looks.likeJava", .file = "libodd.so", .kind = FRAME_NATIVE},
        {"vfs_read", .kind = FRAME_KERNEL},
        {"[native frames]", .kind = FRAME_MARK},
    };
    for (size_t i = 0; i < FRAMES; i++)
        frames[i] = frame_intern(&models[i]);
}

static struct profile *random_profile(GRand *random, enum measure measure, int samples)
{
    const struct frame *frames[FRAMES], *stack[4];
    make_frames(frames);
    const struct frame *root = frame_intern(&(struct frame){"[Shop (pid 7)]", .kind = FRAME_MARK});
    struct profile *profile = profile_new(measure, clock_now(), true);
    for (int i = 0; i < samples; i++) {
        size_t depth = (size_t)g_rand_int_range(random, 1, G_N_ELEMENTS(stack) + 1);
        for (size_t j = 0; j < depth; j++)
            stack[j] = frames[g_rand_int_range(random, 0, FRAMES)];
        int luck = g_rand_int_range(random, 0, 16);
        uint32_t repeats =
            measure == MEASURE_WALL || measure == MEASURE_LOCK ? (uint32_t)luck % 3 : 0;
        struct sample owner = {.depth = 2, .frames = frames + luck % 2, .thread_name = "owner"};
        struct sample sample = {
            .time = profile->start + i * 50 * MILLISECOND,
            .value = (repeats + 1) * (1 + luck % 2) * MILLISECOND,
            .pid = 7,
            .thread_name = i % 2 ? "main" : "http 1; [x]",
            .category = measure == MEASURE_CPU ? (enum category)(depth * 2) : 0,
            .in_counter_site = measure == MEASURE_CPU && luck == 2,
            .measure = measure,
            .repeats = repeats,
            .state = measure == MEASURE_WALL ? (enum java_state)(luck % JAVA_STATE_COUNT) : 0,
            .idle = measure == MEASURE_WALL && luck == 3,
            .class_name = measure == MEASURE_LOCK    ? classes[luck % 3 > 0]
                          : measure_is_time(measure) ? NULL
                                                     : classes[luck % 4],
            .owner = measure == MEASURE_LOCK && luck % 4 ? &owner : NULL,
            .failed = luck == 0,
            .cut = luck == 1,
            .depth = depth,
            .frames = stack,
            .origin = luck % 5 ? NULL : profile_origin(profile, root),
        };
        profile_add(profile, &sample);
    }
    profile_finish(profile, profile->end + SECOND);
    for (size_t i = 0; i < FRAMES; i++)
        frame_unref((void *)frames[i]);
    frame_unref((void *)root);
    return profile;
}

static GBytes *saved(const struct profile *profile, const char *format)
{
    auto_close int fd = memfd_create("profile", 0);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(Output) output = output_open(
        &(struct output_options){path, (char *)format, .threads = true, .annotate = true}, NULL);
    assert_true(output_write(output, (const struct profile *[]){profile, NULL}, "Shop", NULL));
    char *bytes;
    size_t size;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return g_bytes_new_take(bytes, size);
}

static struct profile *read_bytes(GBytes *bytes, GError **error)
{
    return profile_read(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), &whole, error);
}

/* The samples and the value of each stack, with all that the format keeps of it. */
static void add_line(const struct sample *sample, uint64_t count, void *context)
{
    GHashTable *sums = ((void **)context)[0];
    const char *format = ((void **)context)[1];
    bool is_page = g_str_equal(format, "html"), is_jfr = g_str_equal(format, "jfr");
    if (is_page && sample->idle)
        return;
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%s|%s|%d%d%d|%s", sample->origin ? sample->origin->root->name : "",
                    sample->thread_name, sample->failed, sample->cut, sample->idle,
                    sample->class_name ?: "");
    if (sample->measure == MEASURE_WALL)
        g_string_append_printf(key, "|%s", java_state_name(sample->state));
    if (sample->measure == MEASURE_CPU && !is_page)
        g_string_append_printf(key, "|%d|%d|%d", sample->pid, sample->category,
                               sample->in_counter_site);
    for (size_t i = 0; i < sample->depth; i++) {
        const struct frame *frame = sample->frames[i];
        g_string_append_printf(key, ";%s/%u/%d/%u", frame->name, frame->kind,
                               is_jfr ? frame->tier > 0 : frame->tier, is_page ? 0 : frame->line);
    }
    for (size_t i = 0; sample->owner && i < sample->owner->depth; i++)
        g_string_append_printf(key, "<%s", sample->owner->frames[i]->name);
    int64_t *sum = g_hash_table_lookup(sums, key->str);
    if (!sum)
        g_hash_table_insert(sums, g_strdup(key->str), sum = g_new0(int64_t, 2));
    sum[0] += (int64_t)count;
    sum[1] += sample->value;
    g_string_free(key, TRUE);
}

static char *description(const struct profile *profile, const char *format)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    profile_each(profile, add_line, (void *[]){sums, (void *)format});
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(sums), (GCompareFunc)strcmp);
    GString *text = g_string_new(measures[profile->measure].name);
    for (const GList *key = keys; key; key = key->next) {
        const int64_t *sum = g_hash_table_lookup(sums, key->data);
        g_string_append_printf(text, "\n%s %ld %ld", (char *)key->data, sum[0], sum[1]);
    }
    return g_string_free(text, FALSE);
}

static void assert_same_lines(char *expected, char *actual, const char *format)
{
    g_auto(GStrv) a = g_strsplit(expected, "\n", -1), b = g_strsplit(actual, "\n", -1);
    for (size_t i = 0; a[i] || b[i]; i++)
        if (g_strcmp0(a[i], b[i]) != 0)
            fail_msg("%s: wrote %s, read %s", format, a[i] ?: "no more", b[i] ?: "no more");
    g_free(expected);
    g_free(actual);
}

static void each_format_gives_back_what_it_keeps(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (enum measure m = 0; m < MEASURE_COUNT; m++) {
        if (!is_recorded(m))
            continue;
        g_autoptr(Profile) profile = random_profile(random, m, 400);
        for (size_t f = 0; !g_str_equal(formats[f], "collapsed"); f++) {
            g_autoptr(GBytes) bytes = saved(profile, formats[f]);
            g_autoptr(Profile) again = read_bytes(bytes, NULL);
            assert_non_null(again);
            assert_same_lines(description(profile, formats[f]), description(again, formats[f]),
                              formats[f]);
            assert_true(llabs(again->start - profile->start) < MILLISECOND);
            assert_true(llabs(again->end - profile->end) < MILLISECOND);
        }
    }
}

static void a_sum_has_all_samples_at_their_times_in_any_order(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(Merger) merger = merger_new();
    const int minutes[] = {2, 0, 9};
    nanos start = clock_now();
    for (size_t i = 0; i < G_N_ELEMENTS(minutes); i++) {
        struct profile *part = random_profile(random, MEASURE_CPU, 10 + minutes[i]);
        nanos length = part->end - part->start;
        part->start = start + 64 * SECOND * minutes[i];
        part->end = part->start + length;
        assert_true(merger_add(merger, part, NULL));
    }
    assert_false(merger_add(merger, random_profile(random, MEASURE_WALL, 1), NULL));
    g_autoptr(Profile) sum = merger_finish(merger);
    assert_int_equal(sum->start, start);
    assert_int_equal(sum->totals.samples, 41);
    for (size_t i = 0; i < G_N_ELEMENTS(minutes); i++) {
        size_t slice = (size_t)(64 * SECOND * minutes[i] / sum->slice_time);
        assert_int_equal(g_array_index(sum->slices, struct totals, slice).samples, 10 + minutes[i]);
    }
}

/* Unpacked, or a change would seldom get past gzip. */
static void add_seed(GPtrArray *seeds, GBytes *bytes)
{
    GBytes *plain = gzip_unpack(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 1 << 20);
    g_ptr_array_add(seeds, plain ?: g_bytes_ref(bytes));
}

/* Without most of a page's script, where no change matters. */
static GBytes *trimmed(GBytes *page)
{
    g_autofree char *text = g_strndup(g_bytes_get_data(page, NULL), g_bytes_get_size(page));
    const char *data = strstr(text, "<script type");
    char *small = g_strdup_printf("<!%.*s</html>", (int)(strstr(data, "</script>") - data), data);
    return g_bytes_new_take(small, strlen(small));
}

static GPtrArray *make_seeds(GRand *random)
{
    GPtrArray *seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (size_t f = 0; f < G_N_ELEMENTS(formats); f++) {
        for (enum measure m = 0; m < MEASURE_COUNT; m++) {
            g_autofree char *path = g_strconcat("tests/live/samples/0.1.0.", formats[f], NULL);
            g_autoptr(GMappedFile) released = g_mapped_file_new(path, FALSE, NULL);
            assert_non_null(released);
            g_autoptr(Profile) profile = is_recorded(m) ? random_profile(random, m, 6) : NULL;
            g_autoptr(GBytes) bytes =
                profile ? saved(profile, formats[f]) : g_mapped_file_get_bytes(released);
            g_autoptr(GBytes) seed =
                g_str_equal(formats[f], "html") ? trimmed(bytes) : g_bytes_ref(bytes);
            add_seed(seeds, seed);
        }
    }
    return seeds;
}

static void mutate(GRand *random, GByteArray *bytes)
{
    static const char *const pieces[] = {
        "9223372036854775807",
        "-1",
        "0",
        "1e308",
        "null",
        "[]",
        "999999999999",
        ";",
        "\n",
        "\xff\xff\xff\xff\xff\xff\xff\xff\x7f",
        "\xff\xff\xff\xff\x07",
    };
    guint at = (guint)g_rand_int_range(random, 0, (gint32)bytes->len);
    guint from = (guint)g_rand_int_range(random, 0, (gint32)bytes->len);
    const char *piece = pieces[g_rand_int(random) % G_N_ELEMENTS(pieces)];
    g_autoptr(GString) text = g_string_new_len((char *)bytes->data, bytes->len);
    switch (g_rand_int(random) % 6) {
    case 0:
        text->str[at] = (char)(text->str[at] ^ 1 << g_rand_int(random) % 8);
        break;
    case 1:
        text->str[at] = text->str[from];
        break;
    case 2:
        memcpy(text->str + at, piece, MIN(strlen(piece), text->len - at));
        break;
    case 3:
        g_string_insert_len(text, at, (char *)bytes->data + from, MIN(bytes->len - from, 40));
        break;
    default: /* another number in the place of one */
        while (at + 1 < text->len && !g_ascii_isdigit(text->str[at]))
            at++;
        g_string_erase(text, at, (gssize)strspn(text->str + at, "0123456789."));
        g_string_insert(text, at, piece);
    }
    g_byte_array_append(g_byte_array_set_size(bytes, 0), (uint8_t *)text->str, (guint)text->len);
}

/* Whatever is accepted must be fit for everything that report and diff do with it. */
static bool try_bytes(GByteArray *bytes, FILE *sink)
{
    g_autoptr(GBytes) exact = g_bytes_new(bytes->data, bytes->len);
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = read_bytes(exact, &error);
    assert_true(!profile != !error);
    if (!profile)
        return false;
    g_autoptr(Merger) merger = merger_new();
    assert_true(merger_add(merger, read_bytes(exact, NULL), NULL));
    assert_true(merger_add(merger, read_bytes(exact, NULL), NULL));
    g_autoptr(Profile) twice = merger_finish(merger);
    assert_int_equal(twice->totals.samples, 2 * profile->totals.samples);
    format_writer *writers[] = {summary_write, html_write, collapsed_write, stacks_json_write,
                                pprof_write};
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++)
        writers[i](sink, i % 2 ? profile : twice, &(struct format_options){.annotate = true});
    flame_diff_write(sink, profile, twice);
    g_array_unref(profiles_compare(profile, twice));
    return true;
}

static void any_bytes_give_a_profile_or_an_error(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random =
        g_rand_new_with_seed((guint32)strtoul(g_getenv("SEED") ?: "1", NULL, 10));
    long rounds = strtol(g_getenv("JITCTL_FUZZ_ROUNDS") ?: "0", NULL, 10) ?: ROUNDS, accepted = 0;
    g_autoptr(GPtrArray) seeds = make_seeds(random);
    g_autoptr(FILE) sink = fopen("/dev/null", "we");
    for (long round = 0; round < rounds * seeds->len; round++) {
        g_autoptr(GByteArray) bytes =
            g_bytes_unref_to_array(g_bytes_ref(seeds->pdata[round % seeds->len]));
        if (round < seeds->len)
            assert_true(try_bytes(bytes, sink));
        for (int changes = g_rand_int_range(random, 1, 4); changes > 0; changes--)
            mutate(random, bytes);
        if (g_rand_int(random) % 16 == 0)
            g_byte_array_set_size(bytes, g_rand_int(random) % bytes->len);
        accepted += try_bytes(bytes, sink);
    }
    print_message("%ld of %ld changed files were read\n", accepted, rounds * seeds->len);
    assert_in_range(accepted, rounds, rounds * (seeds->len - 1));
}

static void every_start_of_a_file_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(Profile) profile = random_profile(random, MEASURE_CPU, 3);
    for (size_t f = 0; !g_str_equal(formats[f], "collapsed"); f++) {
        g_autoptr(GBytes) bytes = saved(profile, formats[f]);
        size_t size = g_bytes_get_size(bytes) - 1; /* text may lack its last newline */
        for (size_t length = 0; length < size; length += 1 + size / 300) {
            g_autoptr(GBytes) start = g_bytes_new(g_bytes_get_data(bytes, NULL), length);
            g_autoptr(Profile) part = read_bytes(start, NULL);
            if (part)
                fail_msg("%s was read from %zu of its %zu bytes", formats[f], length, size);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_gives_back_what_it_keeps),
        cmocka_unit_test(a_sum_has_all_samples_at_their_times_in_any_order),
        cmocka_unit_test(any_bytes_give_a_profile_or_an_error),
        cmocka_unit_test(every_start_of_a_file_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
