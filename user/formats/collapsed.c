// SPDX-License-Identifier: MIT
/*
 * Collapsed stacks: one line a stack, its frames from the root between semicolons, and a count of
 * samples or of bytes.
 *
 * ## Collapsed stacks
 *
 *     java.lang.Thread.run_[0];com.shop.Cart.total_[4];com.shop.Item.price_[i] 412
 *
 * The number is of samples, or for `alloc` of bytes. The suffixes come with `--annotate`, which
 * alone also chooses this format. With it, stacks end as in the flame graph. Without it, those of
 * `lock` and `alloc` end in the class. A semicolon in a name is written `\u003b`.
 */
#include <inttypes.h>

#include "base/text.h"
#include "formats/formats.h"
#include "formats/tree.h"

static const char *const suffixes[STYLE_COUNT] = {
    "_[0]",
    "_[1]",
    "_[2]",
    "_[3]",
    "_[4]",
    [STYLE_INLINED] = "_[i]",
    [STYLE_KERNEL] = "_[k]",
    [STYLE_COMPILED] = "_[j]",
};

/* Frames that would be written alike get one style, so that no line appears twice. */
static enum style plain_style(G_GNUC_UNUSED const struct frame *frame)
{
    return STYLE_NATIVE;
}

static enum style annotated_style(const struct frame *frame)
{
    enum style style = frame->inlined ? STYLE_INLINED : style_of(frame);
    return suffixes[style] ? style : STYLE_NATIVE;
}

static const char *escaped(GHashTable *cache, const char *name)
{
    char *text = g_hash_table_lookup(cache, name);
    if (!text) {
        g_autofree char *printable = text_printable(name);
        GString *string = g_string_new(printable);
        g_string_replace(string, ";", "\\u003b", 0);
        text = g_string_free(string, FALSE);
        g_hash_table_insert(cache, (void *)name, text);
    }
    return text;
}

static void write_frame(FILE *stream, GHashTable *cache, const struct node *node)
{
    const char *name = escaped(cache, node->name);
    if (node->style >= STYLE_LABEL) {
        fprintf(stream, "[%s]", name);
        return;
    }
    fputs(name, stream);
    fputs(suffixes[node->style] ?: "", stream);
}

void collapsed_write(FILE *stream, const struct profile *profile,
                     const struct format_options *options)
{
    g_autoptr(GPtrArray) nodes =
        tree_build(profile, (struct tree_shape){options->annotate ? annotated_style : plain_style,
                                                .idle = true, .states = options->annotate,
                                                .owners = options->annotate});
    g_autoptr(GHashTable) cache = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) path = g_ptr_array_new();

    for (guint i = 0; i < nodes->len; i++) {
        const struct node *leaf = nodes->pdata[i];
        if (leaf->count == 0)
            continue;
        for (const struct node *node = leaf; node; node = node->parent)
            g_ptr_array_add(path, (void *)node);
        while (path->len > 0) {
            write_frame(stream, cache, g_ptr_array_steal_index(path, path->len - 1));
            fputc(path->len > 0 ? ';' : ' ', stream);
        }
        fprintf(stream, "%" PRIu64 "\n",
                measures[profile->measure].in_bytes ? (uint64_t)leaf->value : leaf->count);
    }
}
