// SPDX-License-Identifier: MIT
#include "unit.h"

#include <zlib.h>

#include "base/json.h"
#include "base/table.h"
#include "formats/formats.h"
#include "formats/jfr_types.h"
#include "pprof.pb-c.h"
#include "runtime/facts.h"

#define HOSTILE "</script>\"';\n\033[31m\xc2\x9b\xe2\x80\xae\xf0\x9f\x94\xa5"

/* What `statement` writes to `stream`. */
#define OPTIONS(...) (&(struct format_options){__VA_ARGS__})
#define WRITTEN(statement)                                                                         \
    ({                                                                                             \
        char *text_;                                                                               \
        size_t size_;                                                                              \
        FILE *stream = open_memstream(&text_, &size_);                                             \
        statement;                                                                                 \
        fclose(stream);                                                                            \
        text_;                                                                                     \
    })

static void assert_harmless(const char *text)
{
    assert_true(g_utf8_validate(text, -1, NULL));
    assert_null(strchr(text, '\033'));
    assert_null(strstr(text, "\xc2\x9b"));
    assert_null(strstr(text, "\xe2\x80\xae"));
}

static void json_is_safe_and_keeps_its_value(G_GNUC_UNUSED void **state)
{
    g_autoptr(json_t) value =
        json_pack("[o o]", json_text(HOSTILE "\xf3\xa0\x80\x81"), json_text("\xff"));
    g_autofree char *line = WRITTEN(json_print_line(stream, value));
    assert_harmless(line);
    assert_string_equal(strchr(line, '\n'), "\n");
    g_autoptr(json_t) again = json_loads(line, 0, NULL);
    assert_true(json_equal(value, again));

    g_autoptr(json_t) reals =
        json_pack("[f o o]", 0.1 + 0.2, json_rounded(2.0 / 3, 2), json_rounded(1e308, 2));
    g_autofree char *text = json_compact(reals);
    assert_string_equal(text, "[0.3,0.67,null]");
}

static void table_aligns_wide_and_escaped_text(G_GNUC_UNUSED void **state)
{
    g_autoptr(Table) table = table_new("NAME", ">N", "NOTE");
    const char *const cells[] = {"日本語", "1", "", "a\nb", "100", "x"};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        table_cell(table, "%s", cells[i]);
    table_colour(table, COLOUR_RED);
    g_autofree char *text = WRITTEN(table_print(table, stream, 1));
    assert_string_equal(text, " NAME      N  NOTE\n"
                              " 日本語    1\n"
                              " a\\nb    100  x\n");
}

static void numbers_read_well(G_GNUC_UNUSED void **state)
{
    assert_string_equal(count_text(999).text, "999");
    assert_string_equal(count_text(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(count_text(1002003).text, "1,002,003");
    assert_string_equal(rate_text(999.7).text, "1.0k");
    assert_string_equal(share_text(0.125).text, "12.5%");
    assert_string_equal(share_text(0.0001).text, "<0.1%");
    assert_string_equal(bytes_text(1023).text, "1023 B");
    assert_string_equal(bytes_text(3 << 19).text, "1.5 MB");
    assert_string_equal(bytes_text(UINT64_MAX).text, "16.0 EB");
}

static void add(struct profile *profile, struct frame leaf, enum category category, bool failed)
{
    const struct frame *frames[] = {frame_intern(&leaf),
                                    frame_intern(&(struct frame){.name = "A.main"})};
    profile_add(profile, &(struct sample){.value = MILLISECOND,
                                          .thread_name = HOSTILE,
                                          .category = category,
                                          .failed = failed,
                                          .in_counter_site = category == CATEGORY_TIER3,
                                          .depth = 2,
                                          .frames = frames});
    frame_unref((void *)frames[0]);
    frame_unref((void *)frames[1]);
}

static struct profile *example(bool by_thread)
{
    struct profile *profile = profile_new(MEASURE_CPU, 0, by_thread);
    add(profile, (struct frame){.name = "A.f", .tier = 3, .line = 1}, CATEGORY_TIER3, false);
    add(profile, (struct frame){.name = "A.f", .tier = 3, .line = 2}, CATEGORY_TIER3, false);
    add(profile, (struct frame){.name = "A.f", .tier = 4, .inlined = true}, CATEGORY_TIER4, false);
    add(profile, (struct frame){.name = "a;b", .kind = FRAME_KERNEL}, CATEGORY_KERNEL, true);
    profile_add_loss(profile, &(struct loss){.count = 7});
    profile_finish(profile, SECOND);
    return profile;
}

static void collapsed_lines_are_distinct(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = example(false);
    g_autofree char *plain = WRITTEN(collapsed_write(stream, profile, OPTIONS(.annotate = false)));
    assert_string_equal(plain, "A.main;A.f 3\n[failed];A.main;a\\u003bb 1\n");
    g_autofree char *annotated =
        WRITTEN(collapsed_write(stream, profile, OPTIONS(.annotate = true)));
    assert_string_equal(annotated, "A.main_[0];A.f_[3] 2\nA.main_[0];A.f_[i] 1\n"
                                   "[failed];A.main_[0];a\\u003bb_[k] 1\n");
}

static void summary_shows_shares_and_losses(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = example(true);
    g_autofree char *text = WRITTEN(summary_write(stream, profile, OPTIONS(.subject = HOSTILE)));
    assert_harmless(text);
    assert_non_null(strstr(text, "1 failed (25.0%), 7 lost"));
    assert_non_null(strstr(text, "Counter sites took 50.0%"));
    assert_true(
        g_regex_match_simple("75.0% +75.0% +50.0% +tier 3 67%, tier 4 33% +A.f\n", text, 0, 0));
}

static void a_last_moment_is_no_period_of_its_own(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = profile_new(MEASURE_CPU, 0, false);
    for (nanos time = 0; time <= SECOND; time += 25 * MILLISECOND)
        profile_add(profile, &(struct sample){.time = time, .value = 25 * MILLISECOND});
    profile_finish(profile, SECOND + MILLISECOND);
    g_autofree char *text = WRITTEN(summary_write(stream, profile, OPTIONS(.subject = "A")));
    assert_true(g_regex_match_simple("0.875s +1.19 ", text, 0, 0));
    assert_false(g_regex_match_simple("\n +1s ", text, 0, 0));
}

static void summary_names_the_callers_of_native_code(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = profile_new(MEASURE_CPU, 0, false);
    const char *const callers[] = {"B.rare", "B.often", "B.often", "B.often"};
    for (size_t i = 0; i < G_N_ELEMENTS(callers); i++) {
        const struct frame *frames[] = {
            frame_intern(&(struct frame){.name = "[libc.so.6]", .kind = FRAME_NATIVE}),
            frame_intern(&(struct frame){.name = "inflate", .kind = FRAME_NATIVE}),
            frame_intern(&(struct frame){.name = callers[i]}),
            frame_intern(&(struct frame){.name = "A.main"}),
        };
        profile_add(profile, &(struct sample){.value = MILLISECOND,
                                              .category = CATEGORY_NATIVE,
                                              .depth = G_N_ELEMENTS(frames),
                                              .frames = frames});
        for (size_t j = 0; j < G_N_ELEMENTS(frames); j++)
            frame_unref((void *)frames[j]);
    }
    add(profile, (struct frame){.name = "memset", .kind = FRAME_NATIVE}, CATEGORY_NATIVE, false);
    profile_finish(profile, SECOND);
    g_autofree char *text = WRITTEN(summary_write(stream, profile, OPTIONS(.subject = NULL)));
    assert_non_null(strstr(text, " [libc.so.6] from B.often 75%, B.rare 25%\n"));
    assert_non_null(strstr(text, " memset from A.main\n"));
}

static void names_cannot_end_the_page_script(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = example(true);
    g_autofree char *page = WRITTEN(flame_write(stream, profile));
    assert_harmless(page);
    g_auto(GStrv) parts = g_strsplit(page, "</script>", -1);
    assert_int_equal(g_strv_length(parts), 3);
}

static Pprof__Profile *as_pprof(const struct profile *profile)
{
    uint8_t zipped[4096], plain[4096];
    FILE *stream = fmemopen(zipped, sizeof zipped, "w");
    pprof_write(stream, profile, OPTIONS(0));
    z_stream gzip = {.next_in = zipped,
                     .avail_in = (uInt)ftell(stream),
                     .next_out = plain,
                     .avail_out = sizeof plain};
    fclose(stream);
    assert_int_equal(inflateInit2(&gzip, MAX_WBITS + 16), Z_OK);
    assert_int_equal(inflate(&gzip, Z_FINISH), Z_STREAM_END);
    inflateEnd(&gzip);
    return pprof__profile__unpack(NULL, gzip.total_out, plain);
}

static void pprof_functions_of_one_name_keep_their_files(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = profile_new(MEASURE_CPU, 0, false);
    add(profile, (struct frame){.name = "memset", .file = "libc.so.6", .kind = FRAME_NATIVE},
        CATEGORY_NATIVE, false);
    add(profile, (struct frame){.name = "memset", .kind = FRAME_KERNEL}, CATEGORY_KERNEL, false);
    profile_finish(profile, SECOND);

    Pprof__Profile *read = as_pprof(profile);
    g_autoptr(GString) functions = g_string_new(NULL);
    for (size_t i = 0; i < read->n_function; i++)
        g_string_append_printf(functions, "%s(%s) ", read->string_table[read->function[i]->name],
                               read->string_table[read->function[i]->filename]);
    pprof__profile__free_unpacked(read, NULL);
    assert_string_equal(functions->str, "memset(libc.so.6) A.main() memset() ");
}

static void jfr_event_size_counts_itself(G_GNUC_UNUSED void **state)
{
    static const size_t lengths[] = {0, 125, 126, 127, 16380, 16381, 16382};
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
        g_autoptr(GString) body = g_string_set_size(g_string_new(NULL), lengths[i]);
        g_autoptr(GString) event = g_string_new(NULL);
        jfr_put_event(event, JFR_METHOD_TRACE, body);
        size_t size = 0, at = 0;
        do
            size |= (size_t)(event->str[at] & 0x7f) << (7 * at);
        while (event->str[at++] & 0x80);
        assert_int_equal(size, event->len);
    }
}

static void options_lose_their_secrets(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"-Xmx2g", NULL},
        {"-Xint", NULL},
        {"-XX:+UseG1GC", NULL},
        {"-XX:ReservedCodeCacheSize=64m", NULL},
        {"+UseG1GC", NULL},
        {"-Dpin=1234", "-Dpin=<redacted>"},
        {"-Dhunter2", "<redacted>"},
        {"-Da:b=c", "-Da:<redacted>"},
        {"-Xmx2g\nhunter2", "<redacted>"},
        {"-XX:OnError=mail hunter2", "-XX:OnError=<redacted>"},
        {"-javaagent:a.jar=key=hunter2", "-javaagent:<redacted>"},
        {"-Xrunjdwp:password=hunter2", "-Xrunjdwp:<redacted>"},
        {"--add-opens=a/b=c", "--add-opens=<redacted>"},
        {"hunter2", "<redacted>"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *shown = facts_redact(cases[i][0]);
        assert_string_equal(shown, cases[i][1] ?: cases[i][0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_safe_and_keeps_its_value),
        cmocka_unit_test(table_aligns_wide_and_escaped_text),
        cmocka_unit_test(numbers_read_well),
        cmocka_unit_test(collapsed_lines_are_distinct),
        cmocka_unit_test(summary_shows_shares_and_losses),
        cmocka_unit_test(a_last_moment_is_no_period_of_its_own),
        cmocka_unit_test(summary_names_the_callers_of_native_code),
        cmocka_unit_test(names_cannot_end_the_page_script),
        cmocka_unit_test(pprof_functions_of_one_name_keep_their_files),
        cmocka_unit_test(jfr_event_size_counts_itself),
        cmocka_unit_test(options_lose_their_secrets),
    };
    return cmocka_run_group_tests_name("report", tests, NULL, NULL);
}
