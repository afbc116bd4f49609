// SPDX-License-Identifier: MIT
/*
 * A pattern is reduced to globs over dotted names, and perhaps a signature. A glob matches a whole
 * name, or what is left of it without the package, without outer classes or without the class.
 */
#include "base/pattern.h"

#include "base/nearest.h"
#include "base/signature.h"
#include "base/stable.h"

enum {
    MAX_PATTERN = 4096
};

struct pattern {
    char *text;
    GPtrArray *globs; /* readings of the text, the likeliest first */
    struct signature *signature;
    bool matched;
    struct nearest nearest;
};

struct patterns {
    size_t count;
    struct pattern items[];
};

/* What other tools print around a method's name, in the order in which it is taken away. */
static const struct rewrite {
    const char *regex, *replacement;
} rewrites[] = {
    /* Any parenthesis but a signature: "(Cart.java:41)", "(Native Method)", "(30 bytes)". */
    {"\\s*\\((\\S+\\.(java|kt|scala|groovy|clj)|[^()]*:-?\\d+|[^()]*Native Method|Unknown Source"
     "|\\d+ bytes|native|\\.\\.|\\*)\\).*",
     ""},
    {":?\\s*\\(", "("},
    /* An OSR entry in -XX:+PrintCompilation, a line number, a tier in collapsed stacks. */
    {"\\s+@ \\d+$|:\\d+$|_\\[\\w\\]$", ""},
    /* The words before the name: "at", modifiers, the result's type. */
    {"^[^(]*\\s", ""},
    /* A stack trace's loader and module: "app//", "java.base@17/", "shop/com.shop.Cart.total". */
    {"^[^(]*//|^([^(/]*/)?[^(/]*[.@][^(/]*/(?!\\d)|^[^(]*/(?=[^\\d(/][^(/]*\\.[^(/]*\\.)", ""},
    {"(::|#)new(?=$|\\()", ".<init>"},
    {"::|#", "."},
    /* A slash before a digit starts the suffix of a hidden class: Cart$$Lambda/0x00007f01. */
    {"/(?!\\d)", "."},
};

/* Each gives one more reading of a glob that it matches. */
static const struct rewrite readings[] = {
    /* Older VMs keep no suffix in the name of a hidden class. */
    {"/\\d\\w*", ""},
    /* A constructor, as Javadoc names it. */
    {"(^|[.$])([^.$*]+)\\.\\2$", "\\1\\2.<init>"},
};

static char *rewritten(const char *text, const struct rewrite *rewrite)
{
    g_autoptr(GRegex) regex = g_regex_new(rewrite->regex, G_REGEX_RAW, 0, NULL);
    return g_regex_replace(regex, text, -1, 0, rewrite->replacement, 0, NULL) ?: g_strdup(text);
}

static void add_glob(struct pattern *pattern, char *glob)
{
    if (g_ptr_array_find_with_equal_func(pattern->globs, glob, g_str_equal, NULL))
        g_free(glob);
    else
        g_ptr_array_add(pattern->globs, glob);
}

static bool parse_pattern(struct pattern *pattern, const char *text, GError **error)
{
    pattern->text = g_strstrip(g_strdup(text));
    pattern->globs = g_ptr_array_new_with_free_func(g_free);
    if (strlen(text) > MAX_PATTERN)
        return fail_as(error, ERROR_USAGE, "a method's name may have %d bytes at most",
                       MAX_PATTERN);

    g_autofree char *plain = g_strdup(pattern->text);
    for (size_t i = 0; i < G_N_ELEMENTS(rewrites); i++) {
        g_autofree char *before = plain;
        plain = rewritten(before, &rewrites[i]);
    }

    size_t length = strcspn(plain, "(");
    pattern->signature = plain[length] ? signature_parse(plain + length) : NULL;
    if (length == 0 || (plain[length] && !pattern->signature))
        return fail_as(error, ERROR_USAGE,
                       "'%s' is not a method; write com.shop.Cart.total, Cart.total(int) or Cart.*",
                       text);

    add_glob(pattern, g_strndup(plain, length));
    for (size_t i = 0; i < G_N_ELEMENTS(readings); i++)
        add_glob(pattern, rewritten(pattern->globs->pdata[0], &readings[i]));
    /* Names in other JVM languages may hold blanks and signs, so try the text as it stands too. */
    add_glob(pattern, g_strdup(pattern->text));
    return true;
}

struct patterns *patterns_parse(char *const *texts, GError **error)
{
    size_t count = texts ? g_strv_length((char **)texts) : 0;
    g_autoptr(Patterns) patterns = g_malloc0(sizeof *patterns + count * sizeof(struct pattern));
    for (size_t i = 0; i < count; i++)
        if (!parse_pattern(&patterns->items[patterns->count++], texts[i], error))
            return NULL;
    return g_steal_pointer(&patterns);
}

void patterns_free(struct patterns *patterns)
{
    for (size_t i = 0; patterns && i < patterns->count; i++) {
        struct pattern *pattern = &patterns->items[i];
        g_free(pattern->text);
        g_ptr_array_unref(pattern->globs);
        signature_free(pattern->signature);
        nearest_clear(&pattern->nearest);
    }
    g_free(patterns);
}

/* Any dot but the one before the method may also join nested classes: Map.Entry.getKey. */
static bool same_character(const char *glob, char character)
{
    return *glob == character || (*glob == '/' && character == '+') ||
           (*glob == '.' && character == '$' && strchr(glob + 1, '.'));
}

static bool glob_matches(const char *glob, const char *text)
{
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (*glob == '*') {
            after_star = ++glob;
            retry = text;
        } else if (same_character(glob, *text)) {
            glob++;
            text++;
        } else if (after_star) {
            glob = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return glob[strspn(glob, "*")] == '\0';
}

static bool name_matches(const char *glob, const char *name)
{
    if (glob_matches(glob, name))
        return true;
    const char *dot = strrchr(name, '.');
    if (!dot || *glob == '*')
        return false;
    for (const char *at = dot; at-- > name;) {
        if ((*at == '$' || *at == '.') && glob_matches(glob, at + 1))
            return true;
        if (*at == '.')
            break;
    }
    return glob_matches(glob, dot + 1);
}

static bool is_named(const struct pattern *pattern, const char *name)
{
    bool named = false;
    for (guint i = 0; i < pattern->globs->len && !named; i++)
        named = name_matches(pattern->globs->pdata[i], name);
    return named;
}

/* Profiles and findings show a generated class without its serial number. */
static bool is_named_as_shown(const struct pattern *pattern, const char *name)
{
    g_autofree char *stable = stable_name(name);
    return !g_str_equal(stable, name) && is_named(pattern, stable);
}

static bool pattern_match(struct pattern *pattern, const char *name, const char *signature)
{
    bool named = is_named(pattern, name) || is_named_as_shown(pattern, name);
    if (named &&
        (!pattern->signature || !signature || signature_fits(pattern->signature, signature))) {
        pattern->matched = true;
        return true;
    }
    if (!pattern->matched)
        nearest_consider(&pattern->nearest, pattern->globs->pdata[0], name, named ? signature : "");
    return false;
}

bool patterns_match(struct patterns *patterns, const char *name, const char *signature)
{
    bool any = patterns->count == 0;
    for (size_t i = 0; i < patterns->count; i++)
        any |= pattern_match(&patterns->items[i], name, signature);
    return any;
}

bool patterns_check(const struct patterns *patterns, const char *what, GError **error)
{
    for (size_t i = 0; i < patterns->count; i++) {
        const struct pattern *pattern = &patterns->items[i];
        if (pattern->matched)
            continue;
        if (pattern->nearest.count == 0)
            return fail(error, "no %s matches '%s': this JVM has none at all", what, pattern->text);
        g_autofree char *names = nearest_list(&pattern->nearest);
        return fail(error, "no %s matches '%s'; nearest: %s", what, pattern->text, names);
    }
    return true;
}
