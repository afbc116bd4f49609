// SPDX-License-Identifier: MIT
#include "formats/tree.h"

enum style style_of(const struct frame *frame)
{
    switch (frame->kind) {
    case FRAME_JAVA:
        if (frame->tier > CATEGORY_TIER4 && frame->inlined)
            return STYLE_COMPILED_INLINED;
        if (frame->tier > CATEGORY_TIER4)
            return frame->tier == FRAME_TIER_COMPILED ? STYLE_COMPILED : STYLE_JAVA;
        return frame->tier + (frame->inlined ? STYLE_INLINED : 0);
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

struct frame style_model(enum style style)
{
    static const struct frame models[STYLE_COUNT] = {
        [STYLE_STUB] = {.kind = FRAME_STUB},
        [STYLE_NATIVE] = {.kind = FRAME_NATIVE},
        [STYLE_KERNEL] = {.kind = FRAME_KERNEL},
        [STYLE_MARK] = {.kind = FRAME_MARK},
        [STYLE_COMPILED] = {.kind = FRAME_JAVA, .tier = FRAME_TIER_COMPILED},
        [STYLE_COMPILED_INLINED] = {.kind = FRAME_JAVA,
                                    .tier = FRAME_TIER_COMPILED,
                                    .inlined = true},
        [STYLE_JAVA] = {.kind = FRAME_JAVA, .tier = FRAME_TIER_UNKNOWN},
    };
    if (style >= STYLE_STUB)
        return models[style];
    return (struct frame){
        .kind = FRAME_JAVA, .tier = style % STYLE_INLINED, .inlined = style >= STYLE_INLINED};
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
    GHashTable *labels; /* a set, since two profiles have a copy each */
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

static void descend_label(struct builder *builder, const char *name, enum style style)
{
    if (!g_hash_table_contains(builder->labels, name))
        g_hash_table_add(builder->labels, (void *)name);
    descend(builder, g_hash_table_lookup(builder->labels, name), style);
}

static void descend_stack(struct builder *builder, const struct stack *stack)
{
    stack_frames(stack, builder->frames);
    for (guint depth = 0; depth < builder->frames->len; depth++) {
        const struct frame *frame = builder->frames->pdata[depth];
        descend(builder, frame->name, builder->shape.style(frame));
    }
}

static struct node *node_of(struct builder *builder, const struct aggregate *aggregate,
                            const struct measure_spec *measure)
{
    const struct frame *root = origin_root(aggregate->origin);
    builder->node = NULL;
    if (root)
        descend(builder, root->name, builder->shape.style(root));
    if (aggregate->thread_name)
        descend_label(builder, aggregate->thread_name, STYLE_THREAD);
    descend_stack(builder, aggregate->stack);
    if (measure->has_states && builder->shape.states)
        descend(builder, java_state_name(aggregate->state), STYLE_LABEL);
    if (measure->has_locks)
        descend_label(builder, aggregate->class_name ?: "unknown lock", STYLE_LABEL);
    if (measure->in_bytes && aggregate->class_name)
        descend_label(builder, aggregate->class_name, STYLE_LABEL);
    if (aggregate->owner && builder->shape.owners) {
        descend(builder, "held by", STYLE_LABEL);
        descend_stack(builder, aggregate->owner);
    }
    g_assert(builder->node);
    return builder->node;
}

static void add_profile(struct builder *builder, const struct profile *profile, bool is_before)
{
    for (guint i = 0; i < profile->aggregates->len; i++) {
        const struct aggregate *aggregate = profile->aggregates->pdata[i];
        if (aggregate->idle && !builder->shape.idle)
            continue;
        struct node *node = node_of(builder, aggregate, &measures[profile->measure]);
        if (is_before) {
            node->count_before += aggregate->count;
            node->value_before += aggregate->value;
            continue;
        }
        node->category = aggregate->value > node->value ? aggregate->category : node->category;
        node->count += aggregate->count;
        node->value += aggregate->value;
        node->counter_time += aggregate->in_counter_site ? aggregate->value : 0;
    }
}

GPtrArray *tree_build_pair(const struct profile *before, const struct profile *after,
                           struct tree_shape shape)
{
    g_autoptr(GHashTable) known = g_hash_table_new(node_hash, node_equal);
    g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    struct builder builder = {
        g_ptr_array_new_with_free_func(g_free), frames, known, labels, shape, NULL};
    add_profile(&builder, after, false);
    if (before)
        add_profile(&builder, before, true);
    return builder.nodes;
}

GPtrArray *tree_build(const struct profile *profile, struct tree_shape shape)
{
    return tree_build_pair(NULL, profile, shape);
}
