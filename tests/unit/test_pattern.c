// SPDX-License-Identifier: MIT
#include "unit.h"

#include <fnmatch.h>

#include "base/pattern.h"

static struct patterns *parse(const char *text)
{
    return patterns_parse((char *[]){(char *)text, NULL}, NULL);
}

static void expect(bool expected, const char *text, const char *name, const char *signature)
{
    g_autoptr(Patterns) patterns = parse(text);
    if (!patterns || patterns_match(patterns, name, signature) != expected)
        fail_msg("'%s' should %smatch %s%s", text, expected ? "" : "not ", name, signature ?: "");
}

static void pasted_forms_match_that_method_alone(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "com.shop.Cart.total",
        "com/shop/Cart.total",
        "com/shop/Cart::total",
        "com.shop.Cart::total",
        "com.shop.Cart#total",
        "Cart.total",
        "Cart::total",
        " Cart.total\n",
        "com.*.Cart.total",
        "Cart.total(I[Ljava/lang/String;)J",
        "com/shop/Cart.total:(I[Ljava/lang/String;)J",
        "com.shop.Cart::total (I[Ljava.lang.String;)",
        "Cart.total(int, String[])",
        "Cart#total(int,java.lang.String...)",
        "Cart.total(final int count, @Nullable String names[])",
        "Cart.total(..)",
        "public long com.shop.Cart.total(int,java.lang.String[]) throws java.io.IOException",
        "\tat com.shop.Cart.total(Cart.java:41)",
        "at com.shop.Cart.total(Cart.kt)",
        "at com.shop.Cart.total(SourceFile:3)",
        "at com.shop.Cart.total(Unknown Source)",
        "at com.shop.Cart.total(Native Method)",
        "at com.shop.Cart.total(Cart.java:41) ~[shop-1.0.jar:1.0]",
        "at com.shop.Cart.total(com.shop@1.0/Cart.java:41)",
        "at com.shop.Cart.total(java.base@17.0.2/Native Method)",
        "at app//com.shop.Cart.total(Cart.java:41)",
        "at shop/com.shop.Cart.total(Cart.java:41)",
        "at com.shop.core/com.shop.Cart.total(Cart.java:41)",
        "at com.shop.Loader/shop@9.0/com.shop.Cart.total(Cart.java:41)",
        "com/shop/Cart.total_[j]",
        "com.shop.Cart.total:41",
        "  98   12 %     3       com.shop.Cart::total @ 4 (30 bytes)   made not entrant",
    };
    static const char signature[] = "(I[Ljava/lang/String;)J";
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        expect(true, forms[i], "com.shop.Cart.total", signature);
        expect(false, forms[i], "com.shop.Cart.totals", signature);
        expect(false, forms[i], "com.shop.Cart.subtotal", signature);
        expect(false, forms[i], "com.shop.GoCart.total", signature);
    }
}

static void names_match_as_documented(void **state)
{
    (void)state;
    static const struct {
        bool matches;
        const char *pattern, *name;
    } cases[] = {
        {true, "*", "Loop.sum"},
        {true, "sum", "Loop.sum"},
        {true, "Loop*", "a.Loop$Add.apply"},
        {true, "com.shop.*", "com.shop.cart.Item.price"},
        {true, "com/shop/*", "com.shop.Cart.total"},
        {true, "java.util.Map.Entry.getKey", "java.util.Map$Entry.getKey"},
        {true, "Map$Entry.getKey", "java.util.Map$Entry.getKey"},
        {true, "Entry.getKey", "java.util.Map$Entry.getKey"},
        {true, "Cart.<init>", "a.Cart.<init>"},
        {true, "Cart::new", "a.Cart.<init>"},
        {true, "a.Cart#Cart", "a.Cart.<init>"},
        {true, "at a.Cart.<clinit>(Cart.java:3)", "a.Cart.<clinit>"},
        {true, "at a.Cart.lambda$total$0(Cart.java:3)", "a.Cart.lambda$total$0"},
        {true, "at a.Cart$$Lambda/0x07f0.run(Unknown Source)", "a.Cart$$Lambda+0x07f0.run"},
        {true, "java.base/a.Cart$$Lambda$1/1234.run", "a.Cart$$Lambda$1.run"},
        {true, "CartTest.adds two items", "a.CartTest.adds two items"},
        {true, "Käse.größe", "a.Käse.größe"},
        {false, "a.Cart$$Lambda/0x07f0.run", "a.Cart$$Lambda+0x07f8.run"},
        {false, "com.shop.Cart.total", "shaded.com.shop.Cart.total"},
        {false, "java.*", "org.java.Cart.total"},
        {false, "Cart.*", "a.Cart$Item.price"},
        {false, "total", "a.Cart.lambda$total"},
        {false, "Cart", "a.Cart.total"},
        {false, "cart.total", "a.Cart.total"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(cases[i].matches, cases[i].pattern, cases[i].name, "()V");
}

static void a_signature_picks_one_overload(void **state)
{
    (void)state;
    expect(true, "A.f()", "A.f", "()I");
    expect(true, "A.f(int)", "A.f", NULL);
    expect(true, "A.f(Map<String, List<int[]>> map, long)", "A.f", "(Ljava/util/Map;J)V");
    expect(true, "A.f(Map.Entry)", "A.f", "(Ljava/util/Map$Entry;)V");
    expect(true, "A.f(K, V[])", "A.f", "(Ljava/lang/Object;[Ljava/lang/Object;)V");
    expect(true, "A.f(List)", "A.f", "(Ljava/util/List;)V");
    expect(false, "A.f(List)", "A.f", "(Ljava/util/ArrayList;)V");
    expect(false, "A.f()", "A.f", "(I)I");
    expect(false, "A.f(T)", "A.f", "(I)V");
    expect(false, "A.f(int)", "A.f", "([I)V");
    expect(false, "A.f(I)V", "A.f", "(I)J");
    expect(false, "A.f(int)", "A.f", "(I");
}

static void nonsense_is_a_usage_error(void **state)
{
    (void)state;
    g_autofree char *huge = g_strnfill(5000, 'a');
    const char *const texts[] = {"", " ", "(I)V", "A.f(int", "A.f(,)", "A.f(List<int)", huge};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(patterns_parse((char *[]){"A.f", (char *)texts[i], NULL}, &error));
        assert_true(error_is(error, ERROR_USAGE));
    }
}

static void no_pattern_matches_everything(void **state)
{
    (void)state;
    g_autoptr(Patterns) patterns = patterns_parse((char *[]){NULL}, NULL);
    assert_true(patterns_check(patterns, "method", NULL));
    assert_true(patterns_match(patterns, "A.f", NULL));
}

static void expect_nearest(const char *text, const char *nearest)
{
    static const char *const names[] = {
        "java.util.HashMap.get", "com.shop.GoCart.total", "com.shop.Cart.add", "org.h2.Row.size",
        "com.shop.Cart.total",   "com.shop.Cart.total",   "java.util.List.of",
    };
    g_autoptr(Patterns) patterns = patterns_parse((char *[]){"*", (char *)text, NULL}, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        patterns_match(patterns, names[i], "(J)V");

    g_autoptr(GError) error = NULL;
    assert_false(patterns_check(patterns, "hot method", &error));
    g_autofree char *start =
        g_strdup_printf("no hot method matches '%s'; nearest: %s", text, nearest);
    if (!g_str_has_prefix(error->message, start))
        fail_msg("%s", error->message);
}

static void no_match_offers_the_nearest_names(void **state)
{
    (void)state;
    expect_nearest("Cart.totl", "com.shop.Cart.total, com.shop.GoCart.total, com.shop.Cart.add");
    expect_nearest("org.store.Cart.total", "com.shop.Cart.total,");
    expect_nearest("hashmap.GET", "java.util.HashMap.get,");
    expect_nearest("HashMap", "java.util.HashMap.get,");
    expect_nearest("org.h3.*", "org.h2.Row.size,");
    expect_nearest("Cart.add(int)", "com.shop.Cart.add(J)V,");
}

static char *random_text(GRand *random, const char *alphabet, int longest)
{
    char *text = g_strnfill((gsize)g_rand_int_range(random, 1, longest + 1), ' ');
    for (char *at = text; *at; at++)
        *at = alphabet[g_rand_int_range(random, 0, (int)strlen(alphabet))];
    return text;
}

static void wildcards_agree_with_fnmatch(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        g_autofree char *glob = random_text(random, "ab*", 6);
        g_autoptr(Patterns) patterns = parse(glob);
        for (int i = 0; i < 100; i++) {
            g_autofree char *name = random_text(random, "ab", 8);
            assert_int_equal(patterns_match(patterns, name, NULL), fnmatch(glob, name, 0) == 0);
        }
    }
}

static void any_text_is_a_pattern_or_an_error(void **state)
{
    (void)state;
    static const char alphabet[] = "aLI1 .,;:#$*/@()[]<>\xff";
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 2000; round++) {
        g_autofree char *text = random_text(random, alphabet, round % 50 ? 12 : 400);
        g_autofree char *name = random_text(random, alphabet, 300);
        g_autoptr(GError) error = NULL;
        g_autoptr(Patterns) patterns = patterns_parse((char *[]){text, NULL}, &error);
        assert_true(!patterns != !error);
        if (patterns) {
            bool matched = patterns_match(patterns, name, text);
            assert_int_equal(patterns_check(patterns, "method", NULL), matched);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pasted_forms_match_that_method_alone),
        cmocka_unit_test(names_match_as_documented),
        cmocka_unit_test(a_signature_picks_one_overload),
        cmocka_unit_test(nonsense_is_a_usage_error),
        cmocka_unit_test(no_pattern_matches_everything),
        cmocka_unit_test(no_match_offers_the_nearest_names),
        cmocka_unit_test(wildcards_agree_with_fnmatch),
        cmocka_unit_test(any_text_is_a_pattern_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
