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

struct builder {
    GPtrArray *nodes, *frames;
    GHashTable *known;
    struct tree_shape shape;
    struct node *node; /* the end of the path so far */
};

static void descend(struct builder *builder, const char *name, enum style style)
{
    struct node wanted = {builder->node, name, style, .index = builder->nodes->len};
    builder->node = g_hash_table_lookup(builder->known, &wanted);
    if (!builder->node) {
        builder->node = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(builder->known, builder->node);
        g_ptr_array_add(builder->nodes, builder->node);
    }
}

static void descend_stack(struct builder *builder, const struct stack *stack)
{
    stack_frames(stack, builder->frames);
    for (guint depth = 0; depth < builder->frames->len; depth++) {
        const struct frame *frame = builder->frames->pdata[depth];
        descend(builder, frame->name, builder->shape.style(frame));
    }
}

static void add_aggregate(struct builder *builder, const struct aggregate *aggregate,
                          const struct measure_spec *measure)
{
    const struct frame *root = origin_root(aggregate->origin);
    builder->node = NULL;
    if (root)
        descend(builder, root->name, builder->shape.style(root));
    if (aggregate->thread_name)
        descend(builder, aggregate->thread_name, STYLE_THREAD);
    descend_stack(builder, aggregate->stack);
    if (measure->has_states && builder->shape.states)
        descend(builder, java_state_name(aggregate->state), STYLE_LABEL);
    if (measure->has_locks)
        descend(builder, aggregate->class_name ?: "unknown lock", STYLE_LABEL);
    if (aggregate->owner && builder->shape.owners) {
        descend(builder, "held by", STYLE_LABEL);
        descend_stack(builder, aggregate->owner);
    }
    g_assert(builder->node);
    builder->node->count += aggregate->count;
    builder->node->value += aggregate->value;
    builder->node->counter_time += aggregate->in_counter_site ? aggregate->value : 0;
}

GPtrArray *tree_build(const struct profile *profile, struct tree_shape shape)
{
    g_autoptr(GHashTable) known = g_hash_table_new(node_hash, node_equal);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    struct builder builder = {g_ptr_array_new_with_free_func(g_free), frames, known, shape, NULL};
    for (guint i = 0; i < profile->aggregates->len; i++) {
        const struct aggregate *aggregate = profile->aggregates->pdata[i];
        if (shape.idle || !aggregate->idle)
            add_aggregate(&builder, aggregate, &measures[profile->measure]);
    }
    return builder.nodes;
}
