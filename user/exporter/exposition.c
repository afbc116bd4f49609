// SPDX-License-Identifier: MIT
#include "exporter/exposition.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

enum {
    MAX_LABEL_CHARACTERS = 512
};

void expose_family(struct exposition *out, const char *name, const char *type, const char *help)
{
    out->name = name;
    fprintf(out->stream, "# HELP jitctl_%s %s\n# TYPE jitctl_%s %s\n", name, help, name, type);
}

static bool is_plain(const char *value)
{
    size_t length = 0;
    while (g_ascii_isprint(value[length]) && value[length] != '"' && value[length] != '\\')
        length++;
    return !value[length] && length <= MAX_LABEL_CHARACTERS;
}

/* A long value is cut, and ends in its hash so that two series never become one. */
static void write_escaped(FILE *stream, const char *value)
{
    g_autofree char *printable = text_printable(value);
    long length = MIN(g_utf8_strlen(printable, -1), MAX_LABEL_CHARACTERS);
    const char *end = g_utf8_offset_to_pointer(printable, length);
    for (const char *at = printable; at < end; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', stream);
        fputc(*at, stream);
    }
    if (*end)
        fprintf(stream, "...%08x", g_str_hash(value));
}

/* On a busy host a scrape waits many times its own CPU time, so these avoid printf. */
static void write_all(FILE *stream, const char *const *texts)
{
    for (; *texts; texts++)
        fputs_unlocked(*texts, stream);
}
#define WRITE(stream, ...) write_all(stream, (const char *const[]){__VA_ARGS__, NULL})

static void write_number(FILE *stream, double value)
{
    if (!(value >= 0 && value < 1e15) || value != floor(value)) {
        fprintf(stream, "%.15g", value);
        return;
    }
    char digits[16] = "", *first = digits + sizeof digits - 1;
    uint64_t rest = (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    WRITE(stream, first);
}

void expose_series(struct exposition *out, const char *suffix, double value,
                   const char *const *labels)
{
    FILE *stream = out->stream;
    WRITE(stream, "jitctl_", out->name, suffix, "{pid=\"");
    write_number(stream, out->pid);
    for (; labels[0]; labels += 2) {
        if (!labels[1])
            continue;
        WRITE(stream, "\",", labels[0], "=\"");
        if (is_plain(labels[1]))
            WRITE(stream, labels[1]);
        else
            write_escaped(stream, labels[1]);
    }
    WRITE(stream, "\"} ");
    write_number(stream, value);
    WRITE(stream, "\n");
}
