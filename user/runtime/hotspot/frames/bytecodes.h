// SPDX-License-Identifier: MIT
/* The ways through a method's bytecodes, in the form that the VM has rewritten them to. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    BCI_RETURN = UINT16_MAX /* no method is that long, so it can stand for any return */
};

/* How one bytecode leads to another. Where ways differ, the later of these counts. */
enum route {
    ROUTE_NONE,
    ROUTE_PLAIN,  /* no way there has an invoke on it */
    ROUTE_INVOKE, /* some way has */
};

struct route_query {
    const uint8_t *code;
    uint32_t size;
    const uint8_t *stops; /* for each byte: whether ways end on coming to it */
    uint32_t from;
    bool has_returned; /* the invoke at `from` is over, so it does not count */
    bool has_values;   /* the VM has value objects, and so other numbers for its own bytecodes */
};

struct routes {
    uint8_t *to; /* an enum route for each byte, and one more for the returns */
    uint32_t size;
};

/* Finds all the ways on from a bytecode. They are at least one step long, and follow no exception.
 * False if it meets what is no bytecode, or a breakpoint. Either way, clear `routes`. */
bool routes_find(const struct route_query *query, struct routes *routes);

static inline void routes_clear(struct routes *routes)
{
    g_free(routes->to);
}
#define auto_routes __attribute__((cleanup(routes_clear)))

static inline enum route routes_to(const struct routes *routes, uint32_t bci)
{
    return routes->to[MIN(bci, routes->size)];
}
