// SPDX-License-Identifier: MIT
/* Collapsed stacks, as jitctl, async-profiler and FlameGraph's scripts write them. */
#include <string.h>

#include "formats/read/reader.h"

struct text {
    const char *start, *end;
};

struct parser {
    struct reader *reader;
    GHashTable *frames; /* by their text */
    GString *word, *thread;
    bool all_start_with_thread;
    bool tiers_are_vague; /* async-profiler's _[1] is any tier of C1 */
};

static struct text trimmed(struct text text)
{
    while (text.start < text.end && g_ascii_isspace(*text.start))
        text.start++;
    while (text.start < text.end && g_ascii_isspace(text.end[-1]))
        text.end--;
    return text;
}

/* Takes all up to the next of two characters off the front. */
static struct text cut(struct text *rest, char first, char second)
{
    struct text part = {rest->start, rest->start};
    while (part.end < rest->end && *part.end != first && *part.end != second)
        part.end++;
    rest->start = part.end + (part.end < rest->end);
    return trimmed(part);
}

static struct text next_line(struct text *rest, size_t *number)
{
    const char *start = rest->start;
    struct text line = cut(rest, '\n', '\r');
    if (rest->start > start && rest->start < rest->end && rest->start[-1] == '\r' &&
        *rest->start == '\n')
        rest->start++;
    ++*number;
    bool is_comment = line.start < line.end && *line.start == '#';
    return is_comment ? (struct text){0} : line;
}

static const char *word_of(struct parser *parser, struct text text)
{
    g_string_append_len(g_string_truncate(parser->word, 0), text.start, text.end - text.start);
    return parser->word->str;
}

/* Takes a whole number off the end. Some tools write it as 12.0. */
static bool cut_count(struct parser *parser, struct text *line, int64_t *count)
{
    const char *start = line->end;
    while (start > line->start && !g_ascii_isspace(start[-1]))
        start--;
    char *end, *word = (char *)word_of(parser, (struct text){start, line->end});
    *count = g_ascii_strtoll(word, &end, 10);
    if (*end == '.' && strlen(end) <= strlen(".00")) /* 12.000 may mean twelve thousand */
        end += 1 + strspn(end + 1, "0");
    *line = trimmed((struct text){line->start, start});
    return g_ascii_isdigit(*word) && !*end && line->start < line->end;
}

static bool is_process(const char *name)
{
    return strstr(name, " (pid ") && g_str_has_suffix(name, ")]");
}

static bool may_be_thread(const char *name)
{
    static const char *const marks[] = {"[failed]", "[cut]", "[native frames]", NULL};
    return *name == '[' && g_str_has_suffix(name, "]") && !is_code_without_symbol(name) &&
           !g_strv_contains(marks, name);
}

/* Threads look like marks, so it takes all lines to tell. So does difffolded.pl's second count. */
static bool survey(struct parser *parser, struct text rest, GError **error)
{
    size_t number = 0, stacks = 0, with_two_counts = 0;
    parser->all_start_with_thread = true;
    parser->tiers_are_vague = memmem(rest.start, (size_t)(rest.end - rest.start), "_[j]", 4);
    while (rest.start < rest.end) {
        struct text line = next_line(&rest, &number), stack = line;
        int64_t count;
        if (line.start == line.end)
            continue;
        if (!cut_count(parser, &stack, &count) && stacks > 0)
            return fail(error, "line %zu does not end in a whole count; is the file cut short?",
                        number);
        if (stacks++ == 0 && !cut_count(parser, &line, &count))
            return fail(error,
                        "it is no profile in a format that jitctl reads (" READ_FORMATS
                        "); as collapsed stacks, line %zu would end in a whole count",
                        number);
        line = stack;
        with_two_counts += cut_count(parser, &line, &count);
        const char *first = word_of(parser, cut(&stack, ';', ';'));
        if (is_process(first))
            first = word_of(parser, cut(&stack, ';', ';'));
        parser->all_start_with_thread &= may_be_thread(first) && stack.start < stack.end;
    }
    if (stacks > 1 && with_two_counts == stacks)
        return fail(error, "each line has two counts, as difffolded.pl writes them; give `jitctl "
                           "diff` the two profiles themselves");
    return stacks > 0 || fail(error, "it has nothing but blank lines and comments");
}

static const struct frame *parse_frame(struct parser *parser, GString *name, uint8_t outer_tier)
{
    g_string_replace(name, "\\u003b", ";", 0);
    const char *suffix = name->len > 4 ? name->str + name->len - 4 : "";
    char letter = g_str_has_prefix(suffix, "_[") && suffix[3] == ']' ? suffix[2] : '\0';
    struct frame model = {.name = name->str, .tier = FRAME_TIER_UNKNOWN, .lacks_bci = true};
    if (!letter || !strchr("01234ijk", letter))
        return reader_guess_frame(parser->reader, model, false);

    g_string_truncate(name, name->len - 4);
    if (letter == 'k')
        return reader_frame(parser->reader,
                            (struct frame){.name = name->str, .kind = FRAME_KERNEL});
    model.inlined = letter == 'i';
    model.tier = model.inlined ? outer_tier : FRAME_TIER_COMPILED;
    if (letter == '0' || (g_ascii_isdigit(letter) && !parser->tiers_are_vague))
        model.tier = (uint8_t)(letter - '0');
    return reader_guess_frame(parser->reader, model, true);
}

/* An inlined frame has the tier of the one that holds it, which is therefore part of the key. */
static void push_frame(struct parser *parser, const char *text)
{
    GPtrArray *path = parser->reader->path;
    const struct frame *outer = path->len > 0 ? path->pdata[path->len - 1] : NULL;
    bool known = outer && outer->tier > 0 && outer->tier <= CATEGORY_TIER4;
    uint8_t tier = known && g_str_has_suffix(text, "_[i]") ? outer->tier : FRAME_TIER_COMPILED;
    const char *key = g_string_append_c(parser->word, (char)tier)->str;
    const struct frame *frame = g_hash_table_lookup(parser->frames, key);
    if (!frame) {
        g_autoptr(GString) name = g_string_new_len(key, (gssize)parser->word->len - 1);
        frame = parse_frame(parser, name, tier);
        g_hash_table_insert(parser->frames, g_strdup(key), (void *)frame);
    }
    g_ptr_array_add(path, (void *)frame);
}

/* async-profiler writes "[main tid=42]". */
static const char *thread_of(struct parser *parser, const char *root)
{
    const char *id = g_strrstr(root, " tid=");
    size_t length = (id ? (size_t)(id - root) : strlen(root) - 1) - 1;
    g_string_append_len(g_string_truncate(parser->thread, 0), root + 1, (gssize)length);
    g_string_replace(parser->thread, "\\u003b", ";", 0);
    return parser->thread->str;
}

static bool add_line(struct parser *parser, struct text line, GError **error)
{
    int64_t count;
    cut_count(parser, &line, &count);
    struct sample sample = {.sites_unknown = true};
    while (line.start < line.end && parser->reader->path->len <= MAX_FRAMES) {
        const char *text = word_of(parser, cut(&line, ';', ';'));
        if (parser->all_start_with_thread && !sample.thread_name && !is_process(text))
            sample.thread_name = thread_of(parser, text);
        else if (*text)
            push_frame(parser, text);
    }
    sample.category = reader_category(parser->reader);
    return reader_add(parser->reader, sample, count, error);
}

static bool is_summary(const char *bytes, size_t size)
{
    g_autofree char *start = g_strndup(bytes, MIN(size, 1024));
    return g_regex_match_simple("^[\\d,]+ (sample|call)s? in .* failed", start,
                                G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

bool collapsed_read(struct reader *reader, const char *bytes, size_t size, GError **error)
{
    if (is_summary(bytes, size))
        return fail(error, "it is a summary, which has no stacks; record with -o FILE.jfr or "
                           "FILE.json to keep those");
    if (memchr(bytes, '\0', size))
        return fail(error, "it has null bytes among its text, so it is damaged or no profile");
    g_autoptr(GHashTable) frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) word = g_string_new(NULL), thread = g_string_new(NULL);
    struct parser parser = {.reader = reader, .frames = frames, .word = word, .thread = thread};
    struct text rest = {bytes, bytes + size};
    reader->guesses_marks = true;
    if (!reader_set_measure(reader, "samples", error) || !survey(&parser, rest, error))
        return false;
    for (size_t number = 0; rest.start < rest.end;) {
        struct text line = next_line(&rest, &number);
        if (line.start < line.end && !add_line(&parser, line, error))
            return false;
    }
    return true;
}
