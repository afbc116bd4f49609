// SPDX-License-Identifier: MIT
#include "formats/tree.h"

enum style style_of(const struct frame *frame)
{
    switch (frame->kind) {
    case FRAME_JAVA:
        return MIN(frame->tier, CATEGORY_TIER4) + (frame->inlined ? STYLE_INLINED : 0);
    case FRAME_STUB:
        return STYLE_STUB;
    case FRAME_NATIVE:
        return STYLE_NATIVE;
    case FRAME_KERNEL:
        return STYLE_KERNEL;
    default:
        return STYLE_MARK;
    }
}

static guint node_hash(gconstpointer key)
{
    const struct node *node = key;
    return (node->parent ? node->parent->index : 0) * 2654435761U + g_direct_hash(node->name) +
           node->style;
}

static gboolean node_equal(gconstpointer left, gconstpointer right)
{
    const struct node *a = left, *b = right;
    return a->parent == b->parent && a->name == b->name && a->style == b->style;
}

static struct node *child(GPtrArray *nodes, GHashTable *known, const struct node *parent,
                          const char *name, enum style style)
{
    struct node wanted = {.parent = parent, .name = name, .style = style, .index = nodes->len};
    struct node *node = g_hash_table_lookup(known, &wanted);
    if (!node) {
        node = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(known, node);
        g_ptr_array_add(nodes, node);
    }
    return node;
}

GPtrArray *tree_build(const struct profile *profile, enum style (*style)(const struct frame *))
{
    GPtrArray *nodes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) known = g_hash_table_new(node_hash, node_equal);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();

    for (guint i = 0; i < profile->aggregates->len; i++) {
        const struct aggregate *aggregate = profile->aggregates->pdata[i];
        const struct frame *root = origin_root(aggregate->origin);
        struct node *node = root ? child(nodes, known, NULL, root->name, style(root)) : NULL;
        if (aggregate->thread_name)
            node = child(nodes, known, node, aggregate->thread_name, STYLE_THREAD);

        stack_frames(aggregate->stack, frames);
        for (guint depth = 0; depth < frames->len; depth++) {
            const struct frame *frame = frames->pdata[depth];
            node = child(nodes, known, node, frame->name, style(frame));
        }
        g_assert(node);
        node->count += aggregate->count;
        node->value += aggregate->value;
        node->counter_time += aggregate->in_counter_site ? aggregate->value : 0;
    }
    return nodes;
}
