// SPDX-License-Identifier: MIT
#include "formats/page.h"

#include "base/text.h"

static const char head[] = {
#include "page.html.inc"
};

static const char style[] = {
#include "page.css.inc"
};

void page_printf(FILE *stream, const char *markup, ...)
{
    va_list arguments;
    va_start(arguments, markup);
    for (const char *at = markup; *at; at++) {
        if (*at != '%' || *++at == '%') {
            fputc(*at, stream);
            continue;
        }
        g_assert(*at == 's');
        g_autofree char *printable = text_printable(va_arg(arguments, const char *) ?: "");
        g_autofree char *escaped = g_markup_escape_text(printable, -1);
        fputs(escaped, stream);
    }
    va_end(arguments);
}

void page_write_prose(FILE *stream, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "`", -1);
    for (size_t i = 0; parts[i]; i++)
        page_printf(stream, i % 2 ? "<code>%s</code>" : "%s", parts[i]);
}

void page_begin(FILE *stream, const char *title)
{
    fprintf(stream, "%s<style>\n%s</style>\n", head, style);
    page_printf(stream, "<title>%s</title>\n<body>\n<h1>%s</h1>\n", title, title);
}

void page_end(FILE *stream)
{
    fputs("<footer>jitctl " JITCTL_VERSION "</footer>\n</body>\n</html>\n", stream);
}
