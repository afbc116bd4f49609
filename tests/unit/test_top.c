// SPDX-License-Identifier: MIT
/* What `top` shows for each key and size, with no terminal and no JVM. */
#include "unit.h"

#include <math.h>

#include "top/layout.h"

static void add_row(struct top_jvm *jvm, const char *name, nanos time, uint8_t tier, double rate)
{
    struct top_row row = {
        .method = g_str_hash(name),
        .name = g_strdup(name),
        .cpu_time = time,
        .tier = tier,
        .counters = isnan(rate) ? COUNTERS_NONE : COUNTERS_ON,
        .call_rate = rate,
        .loop_rate = rate,
    };
    g_array_append_val(jvm->rows, row);
    jvm->by_category[tier] += time;
    jvm->sampled += time;
    jvm->samples++;
}

static struct top_jvm *add_jvm(struct top_snapshot *snapshot, pid_t pid, const char *name,
                               double cores)
{
    struct top_jvm *jvm = top_snapshot_add(snapshot, pid);
    jvm->vm = "hotspot";
    jvm->version = g_strdup("17.0.1");
    jvm->main = g_strdup(name);
    jvm->cores = cores;
    return jvm;
}

static struct top_snapshot *shop(bool cart_first)
{
    struct top_snapshot *snapshot = top_snapshot_new(0);
    add_jvm(snapshot, 7, "batch.jar", 0.1);
    struct top_jvm *jvm = add_jvm(snapshot, 42, "com.shop.Main", 1.5);
    if (cart_first)
        add_row(jvm, "com.shop.Cart.total", 50, 3, 10);
    add_row(jvm, "java.util.HashMap.get", 30, 4, NAN);
    add_row(jvm, "com.shop.Price.add", 20, 0, 900);
    return snapshot;
}

static void type(struct view *view, const char *keys)
{
    for (; *keys; keys = g_utf8_next_char(keys))
        view_press(view, g_utf8_get_char(keys));
}

static void assert_rows(struct view *view, const char *expected)
{
    g_autoptr(GPtrArray) rows = view_items(view);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++)
        g_string_append(names, strrchr(((struct top_row *)rows->pdata[i])->name, '.'));
    assert_string_equal(names->str, expected);
}

static void keys_sort_filter_and_open(void **state)
{
    (void)state;
    g_auto(View) view = {0};
    view_set_snapshot(&view, shop(true));
    type(&view, "\n");
    assert_int_equal(view.pid, 42);
    assert_rows(&view, ".total.get.add");
    type(&view, "s");
    assert_rows(&view, ".add.total.get");
    type(&view, "r");
    assert_rows(&view, ".get.total.add");
    type(&view, "ss");
    assert_rows(&view, ".total.add.get");

    type(&view, "/SHOP*q");
    assert_false(view.quit);
    assert_rows(&view, "");
    type(&view, "é\x7f\x7f\nj\n");
    assert_rows(&view, ".total.add");
    assert_int_equal(view.method, g_str_hash("com.shop.Price.add"));

    type(&view, "\x1b\x1b");
    assert_rows(&view, ".total.add.get");
    type(&view, "\x1bq");
    assert_true(view.pid == 0 && view.quit);
}

static void the_cursor_stays_with_its_method(void **state)
{
    (void)state;
    g_auto(View) view = {.pid = 42, .only = true};
    view_set_snapshot(&view, shop(true));
    type(&view, "j");
    view_set_snapshot(&view, shop(false));
    type(&view, "\n");
    assert_int_equal(view.method, g_str_hash("java.util.HashMap.get"));
}

static void a_pause_or_an_exit_keeps_the_picture(void **state)
{
    (void)state;
    g_auto(View) view = {.pid = 42, .only = true};
    view_set_snapshot(&view, shop(true));
    type(&view, "p");
    view_set_snapshot(&view, shop(false));
    assert_rows(&view, ".total.get.add");
    type(&view, "p");
    view_set_snapshot(&view, shop(false));
    assert_rows(&view, ".get.add");
    view_set_snapshot(&view, top_snapshot_new(0));
    assert_rows(&view, ".get.add");
    assert_true(view_jvm(&view)->exited);
}

static void assert_fitted(const char *name, size_t width, const char *expected)
{
    g_autofree char *fitted = name_fitted(name, width);
    assert_string_equal(fitted, expected);
}

static void names_lose_their_packages_first(void **state)
{
    (void)state;
    assert_fitted("java.util.HashMap.get", 21, "java.util.HashMap.get");
    assert_fitted("java.util.HashMap.get", 20, "j.util.HashMap.get");
    assert_fitted("java.util.HashMap.get", 15, "j.u.HashMap.get");
    assert_fitted("java.util.HashMap.get", 9, "..Map.get");
    assert_fitted("注文.合計", 8, "...合計");
}

static void assert_fits(const struct page *page, size_t width, size_t height)
{
    assert_int_equal(page->lines->len, height);
    for (guint i = 0; i < page->lines->len; i++) {
        const GArray *spans = g_array_index(page->lines, struct line, i).spans;
        size_t used = 0;
        for (guint j = 0; j < spans->len; j++) {
            const char *text = g_array_index(spans, struct span, j).text;
            assert_true(g_utf8_validate(text, -1, NULL));
            assert_null(strpbrk(text, "\x1b\n\r\t\a"));
            used += text_width(text);
        }
        assert_in_range(used, 0, width);
    }
}

static struct top_snapshot *hostile(GRand *random)
{
    static const char *const names[] = {
        "a.b.\x1b[2J\a.c", "注文.合計.注文.合計.注文", "e\u0301\r\n.x", "\xff\xfe", "", "....",
        "%n%s.%n"};
    struct top_snapshot *snapshot = top_snapshot_new(0);
    for (pid_t pid = g_rand_int_range(random, 0, 4); pid > 0; pid--) {
        struct top_jvm *jvm =
            add_jvm(snapshot, pid, names[g_rand_int(random) % G_N_ELEMENTS(names)], 640);
        for (int i = g_rand_int_range(random, 0, 40); i > 0; i--) {
            g_autofree char *name = g_utf8_make_valid(names[i % G_N_ELEMENTS(names)], -1);
            add_row(jvm, name, g_rand_int_range(random, 0, 99), (uint8_t)(i % TIER_COUNT), 1e12);
        }
    }
    return snapshot;
}

static void every_screen_fits_whatever_the_keys_names_and_size(void **state)
{
    (void)state;
    static const uint32_t keys[] = {
        's',          'r',
        'p',          '/',
        'x',          0x6587,
        VIEW_ENTER,   VIEW_ENTER,
        VIEW_ESCAPE,  VIEW_BACKSPACE,
        VIEW_UP,      VIEW_DOWN,
        VIEW_LEFT,    VIEW_RIGHT,
        VIEW_PAGE_UP, VIEW_PAGE_DOWN,
        VIEW_HOME,    VIEW_END,
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_auto(View) view = {0};
    for (int step = 0; step < 3000; step++) {
        view_press(&view, keys[g_rand_int(random) % G_N_ELEMENTS(keys)]);
        if (step % 7 == 6) {
            view_set_snapshot(&view, hostile(random));
            view_set_text(&view, step % 2 ? "one\n  注文 two\nthree\n" : "");
        }
        size_t width = (size_t)g_rand_int_range(random, 1, 120);
        size_t height = (size_t)g_rand_int_range(random, 1, 30);
        g_autoptr(Page) page = layout_screen(&view, width, height);
        assert_fits(page, width, height);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_sort_filter_and_open),
        cmocka_unit_test(the_cursor_stays_with_its_method),
        cmocka_unit_test(a_pause_or_an_exit_keeps_the_picture),
        cmocka_unit_test(names_lose_their_packages_first),
        cmocka_unit_test(every_screen_fits_whatever_the_keys_names_and_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
