// SPDX-License-Identifier: MIT
#include "runtime/hotspot/frames/bytecodes.h"

#include "runtime/hotspot/vm/methoddata.h"

enum {
    BC_IINC = 132,
    BC_IRETURN = 172,
    BC_RETURN = 177,
    BC_ATHROW = 191,
    /* HotSpot's own. */
    BC_VALUE_GETFIELD = 204, /* these two only with value objects */
    BC_VALUE_PUTFIELD = 213,
    BC_INVOKEVFINAL = 227,
    BC_LINEARSWITCH,
    BC_BINARYSWITCH,
    BC_RETURN_FINALIZER = 232,
    BC_INVOKEHANDLE,
};

/* Sixteen to a row; 0 where it varies or is unknown. One of HotSpot's that stands for two bytecodes
 * has the length of the first, since the second is still there. */
static const char lengths[] = "1111111111111111"
                              "2323322222111111"
                              "1111111111111111"
                              "1111112222211111"
                              "1111111111111111"
                              "1111111111111111"
                              "1111111111111111"
                              "1111111111111111"
                              "1111311111111111"
                              "1111111113333333"
                              "3333333332001111"
                              "1133333335532311"
                              "3311043355033333"
                              "3333333333331111"
                              "2223002313331200"
                              "0000000000000000";

struct search {
    const struct route_query *query;
    struct routes *routes;
    GArray *todo; /* bcis */
    bool failed;
};

/* Each of the two that came with value objects is like the one before it, and moves the rest up. */
static uint8_t bytecode_at(const struct route_query *query, uint32_t bci)
{
    uint8_t bytecode = query->code[bci];
    return query->has_values
               ? bytecode - (bytecode >= BC_VALUE_GETFIELD) - (bytecode >= BC_VALUE_PUTFIELD)
               : bytecode;
}

static bool is_invoke(uint8_t bytecode)
{
    return (bytecode >= BC_INVOKEVIRTUAL && bytecode <= BC_INVOKEDYNAMIC) ||
           bytecode == BC_INVOKEVFINAL || bytecode == BC_INVOKEHANDLE;
}

/* Signed and big-endian. */
static int64_t operand(struct search *search, uint64_t at, unsigned size)
{
    search->failed |= at + size > search->query->size;
    int64_t value = 0;
    for (unsigned i = 0; i < size && !search->failed; i++)
        value = i ? value * 256 + search->query->code[at + i] : (int8_t)search->query->code[at];
    return value;
}

static void reach(struct search *search, int64_t bci, enum route route)
{
    search->failed |= bci < 0 || bci >= search->query->size;
    if (search->failed || search->routes->to[bci] >= route)
        return;
    search->routes->to[bci] = route;
    if (!search->query->stops[bci])
        g_array_append_vals(search->todo, &(uint32_t){(uint32_t)bci}, 1);
}

static void follow_switch(struct search *search, uint32_t bci, enum route route)
{
    bool is_table = search->query->code[bci] == BC_TABLESWITCH;
    uint64_t table = (bci + 4) & ~3U;
    int64_t second = operand(search, table + 4, 4);
    int64_t cases = is_table ? operand(search, table + 8, 4) - second + 1 : second;
    reach(search, bci + operand(search, table, 4), route);
    for (int64_t i = 0; i < cases && !search->failed; i++)
        reach(search, bci + operand(search, table + 12 + (uint64_t)i * (is_table ? 4 : 8), 4),
              route);
}

static void follow(struct search *search, uint32_t bci, enum route route)
{
    uint8_t bytecode = bytecode_at(search->query, bci);
    unsigned length = (unsigned)(lengths[bytecode] - '0');
    if (bytecode == BC_WIDE)
        length = (uint8_t)operand(search, bci + 1, 1) == BC_IINC ? 6 : 4;

    if (bytecode == BC_TABLESWITCH || bytecode == BC_LOOKUPSWITCH || bytecode == BC_LINEARSWITCH ||
        bytecode == BC_BINARYSWITCH) {
        follow_switch(search, bci, route);
    } else if ((bytecode >= BC_IRETURN && bytecode <= BC_RETURN) ||
               bytecode == BC_RETURN_FINALIZER) {
        uint8_t *returns = &search->routes->to[search->query->size];
        *returns = MAX(*returns, route);
    } else if (length == 0 || bytecode == BC_JSR || bytecode == BC_JSR_W || bytecode == BC_RET) {
        search->failed = true;
    } else if (bytecode != BC_ATHROW) {
        if ((bytecode >= BC_IFEQ && bytecode <= BC_GOTO) ||
            (bytecode >= BC_IFNULL && bytecode <= BC_GOTO_W))
            reach(search, bci + operand(search, bci + 1, length - 1), route);
        if (bytecode != BC_GOTO && bytecode != BC_GOTO_W)
            reach(search, bci + length, route);
    }
}

static void leave(struct search *search, uint32_t bci, enum route route, bool counts)
{
    bool invokes = counts && is_invoke(bytecode_at(search->query, bci));
    follow(search, bci, invokes ? ROUTE_INVOKE : route);
}

bool routes_find(const struct route_query *query, struct routes *routes)
{
    *routes = (struct routes){g_malloc0(query->size + 1), query->size};
    g_autoptr(GArray) todo = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), 64);
    struct search search = {query, routes, todo, query->from >= query->size};
    if (!search.failed)
        leave(&search, query->from, ROUTE_PLAIN, !query->has_returned);
    for (guint i = 0; i < todo->len && !search.failed; i++) {
        uint32_t bci = g_array_index(todo, uint32_t, i);
        leave(&search, bci, routes->to[bci], true);
    }
    return !search.failed;
}
