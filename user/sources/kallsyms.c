// SPDX-License-Identifier: MIT
#include "sources/kallsyms.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

enum {
    FILE_LIMIT = 256 << 20,
    LARGEST_FUNCTION = 1 << 17
};

struct symbol {
    uint64_t address;
    const char *name;
};

struct kallsyms {
    GArray *symbols; /* by address */
    GStringChunk *names;
};

static int by_address(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

/* From lines of "address type name", and perhaps a tab and a module. */
struct kallsyms *kallsyms_read(void)
{
    struct kallsyms all = {g_array_new(FALSE, FALSE, sizeof(struct symbol)),
                           g_string_chunk_new(1 << 16)};
    g_autofree char *text = file_read(AT_FDCWD, "/proc/kallsyms", FILE_LIMIT);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, &line, 16);
        if (!address || strlen(line) < strlen(" t f") || !strchr("tTwW", line[1]))
            continue;
        line += strlen(" t ");
        struct symbol symbol = {
            address, g_string_chunk_insert_len(all.names, line, (gssize)strcspn(line, "\t"))};
        g_array_append_val(all.symbols, symbol);
    }
    g_array_sort(all.symbols, by_address);
    return g_memdup2(&all, sizeof all);
}

const char *kallsyms_name(const struct kallsyms *all, uint64_t address)
{
    const struct symbol *symbols = (const struct symbol *)all->symbols->data;
    guint low = 0;
    for (guint high = all->symbols->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (symbols[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address - symbols[low - 1].address < LARGEST_FUNCTION ? symbols[low - 1].name
                                                                            : NULL;
}

bool kallsyms_may_export(const char *name)
{
    g_autofree char *text = file_read(AT_FDCWD, "/proc/kallsyms", FILE_LIMIT);
    g_autofree char *line = g_strdup_printf(" T %s\n", name);
    return !text || !*text || strstr(text, line);
}
