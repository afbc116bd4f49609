// SPDX-License-Identifier: MIT
#include "unit.h"

#include "base/text.h"

#define REPLACED "\xef\xbf\xbd"

static void expect_from_java(const char *bytes, size_t length, const char *expected)
{
    g_autofree char *text = text_from_java(bytes, length);
    assert_string_equal(text, expected);
}

static void malformed_java_text_is_replaced(void **state)
{
    (void)state;
    expect_from_java("", 0, "");
    expect_from_java("abc", 2, "ab");
    expect_from_java("x\0y", 3, "x" REPLACED "y");
    expect_from_java("x\xc0\x80y", 4, "x" REPLACED REPLACED "y");
    expect_from_java("\xed\xa0\xbd", 3, REPLACED REPLACED REPLACED);
    expect_from_java("\xed\xa0\xbd\xed\xb8\x80", 6, "\U0001f600");
}

/* Modified UTF-8 is each UTF-16 unit encoded on its own. */
static void java_text_round_trips(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(GString) original = g_string_new(NULL);
        while (original->len < 20) {
            gunichar character = g_rand_int_range(random, 1, 0x110000 >> (original->len % 4 * 4));
            if (g_unichar_validate(character))
                g_string_append_unichar(original, character);
        }
        g_autofree gunichar2 *units = g_utf8_to_utf16(original->str, -1, NULL, NULL, NULL);
        g_autoptr(GString) modified = g_string_new(NULL);
        for (const gunichar2 *unit = units; *unit; unit++)
            g_string_append_unichar(modified, *unit);
        expect_from_java(modified->str, modified->len, original->str);
    }
}

static void controls_are_written_out(void **state)
{
    (void)state;
    g_autofree char *text = text_printable("ü\n\t\x1b[2J\x7f\xc2\x9b\u2028\u200f\xff");
    assert_string_equal(text, "ü\\n\\u0009\\u001b[2J\\u007f\\u009b\\u2028\\u200f" REPLACED);
}

static void any_bytes_become_safe_text(void **state)
{
    (void)state;
    static const uint8_t likely[] = {0xed, 0xed, 0xa0, 0xb0, 0x80, 0xc2, 0x9b, 0x1b, '\n', 0};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 20000; round++) {
        size_t length = g_rand_int_range(random, 1, 16);
        g_autofree uint8_t *bytes = g_malloc(length);
        for (size_t i = 0; i < length; i++)
            bytes[i] = round % 2 ? g_rand_int(random) : likely[g_rand_int(random) % sizeof likely];

        g_autofree char *text = text_from_java(bytes, length);
        assert_true(g_utf8_validate(text, -1, NULL));

        g_autofree char *raw = g_strndup((char *)bytes, length);
        g_autofree char *printable = text_printable(raw);
        assert_true(g_utf8_validate(printable, -1, NULL));
        for (const char *at = printable; *at; at = g_utf8_next_char(at))
            assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
        g_autofree char *again = text_printable(printable);
        assert_string_equal(again, printable);
    }
}

static void *count_spoiled_texts(void *unused)
{
    (void)unused;
    size_t spoiled = 0;
    for (int i = 0; i < 200000; i++) {
        char *text = text_intern("Method::_code");
        spoiled += !g_str_equal(text, "Method::_code");
        text_release(text);
    }
    return GSIZE_TO_POINTER(spoiled);
}

static void threads_intern_and_release_one_text(void **state)
{
    (void)state;
    GThread *other = g_thread_new(NULL, count_spoiled_texts, NULL);
    assert_null(count_spoiled_texts(NULL));
    assert_null(g_thread_join(other));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(malformed_java_text_is_replaced),
        cmocka_unit_test(java_text_round_trips),
        cmocka_unit_test(controls_are_written_out),
        cmocka_unit_test(any_bytes_become_safe_text),
        cmocka_unit_test(threads_intern_and_release_one_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
