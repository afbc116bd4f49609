// SPDX-License-Identifier: MIT
#include "top/page.h"

#include "base/text.h"

static void clear_span(void *span)
{
    g_free(((struct span *)span)->text);
}

static void clear_line(void *line)
{
    g_array_unref(((struct line *)line)->spans);
}

struct page *page_new(size_t width, size_t height)
{
    struct page *page = g_new(struct page, 1);
    *page = (struct page){width, height, g_array_new(FALSE, FALSE, sizeof(struct line))};
    g_array_set_clear_func(page->lines, clear_line);
    return page;
}

void page_free(struct page *page)
{
    if (!page)
        return;
    g_array_unref(page->lines);
    g_free(page);
}

void page_start_line(struct page *page, bool highlighted)
{
    struct line line = {g_array_new(FALSE, FALSE, sizeof(struct span)), 0, highlighted};
    g_array_set_clear_func(line.spans, clear_span);
    g_array_append_val(page->lines, line);
}

static struct line *last_line(const struct page *page)
{
    return &g_array_index(page->lines, struct line, page->lines->len - 1);
}

size_t page_room(const struct page *page)
{
    return page->width - last_line(page)->width;
}

size_t first_width(const char *text)
{
    char character[8] = {0};
    g_unichar_to_utf8(g_utf8_get_char(text), character);
    return text_width(character);
}

const char *text_after(const char *text, size_t columns)
{
    for (size_t skipped = 0; *text && skipped < columns; text = g_utf8_next_char(text))
        skipped += first_width(text);
    return text;
}

void page_add(struct page *page, enum colour colour, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    struct span span = {text_printable(raw), colour};
    struct line *line = last_line(page);
    char *end = span.text;
    for (; *end && first_width(end) <= page_room(page); end = g_utf8_next_char(end))
        line->width += first_width(end);
    *end = '\0';
    g_array_append_val(line->spans, span);
}

void page_flow(struct page *page, size_t indent, const char *label, enum colour colour,
               const char *value)
{
    size_t used = last_line(page)->width;
    if (used > indent && 2 + text_width(label) + 1 + text_width(value) > page_room(page)) {
        page_start_line(page, false);
        page_add(page, COLOUR_PLAIN, "%*s", (int)indent, "");
    } else if (used > indent) {
        page_add(page, COLOUR_PLAIN, "  ");
    }
    page_add(page, colour, "%s", label);
    page_add(page, COLOUR_PLAIN, "%s%s", *label && *value ? " " : "", value);
}

void page_set_lines(struct page *page, size_t count)
{
    while (page->lines->len < count)
        page_start_line(page, false);
    g_array_set_size(page->lines, (guint)count);
}

void page_print(const struct page *page, FILE *stream)
{
    for (guint i = 0; i < page->lines->len; i++) {
        const GArray *spans = g_array_index(page->lines, struct line, i).spans;
        for (guint j = 0; j < spans->len; j++)
            fputs(g_array_index(spans, struct span, j).text, stream);
        fputc('\n', stream);
    }
}

char *name_fitted(const char *name, size_t width)
{
    g_autofree char *printable = text_printable(name);
    size_t now = text_width(printable);
    g_auto(GStrv) parts = g_strsplit(printable, ".", -1);
    for (char **part = parts; now > width && part[0] && part[1] && part[2]; part++) {
        if (!g_ascii_islower(**part))
            break;
        now -= text_width(*part + 1);
        (*part)[1] = '\0';
    }
    g_autofree char *shorter = g_strjoinv(".", parts);
    if (now <= width)
        return g_steal_pointer(&shorter);
    const char *mark = width > 2 ? ".." : "";
    return g_strconcat(mark, text_after(shorter, now - width + strlen(mark)), NULL);
}
