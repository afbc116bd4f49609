// SPDX-License-Identifier: MIT
/* What the user of `top` has chosen to see, and what each key does. It knows no terminal. */
#pragma once

#include "top/snapshot.h"

enum order {
    ORDER_CPU,
    ORDER_CALLS, /* for JVMs: the optimiser's queue; for threads: the state */
    ORDER_TIER,  /* for JVMs and threads: the id */
    ORDER_NAME,
    ORDER_COUNT
};

/* A key is a Unicode character or one of these. */
enum view_key {
    VIEW_ENTER = '\n',
    VIEW_ESCAPE = 0x1b,
    VIEW_BACKSPACE = 0x7f,
    VIEW_UP = 0x110000,
    VIEW_DOWN,
    VIEW_LEFT,
    VIEW_RIGHT,
    VIEW_PAGE_UP,
    VIEW_PAGE_DOWN,
    VIEW_HOME,
    VIEW_END,
};

enum {
    MAX_FILTER = 256
};

/* The list of JVMs, or of one JVM's rows or threads. */
struct list_view {
    enum order order;
    bool reversed;
    char filter[MAX_FILTER];
    size_t cursor, first; /* the chosen line, and the first that is shown */
    uint64_t chosen;      /* the pid or method that the cursor stays with; 0 for none */
};

/* Start with all zeros, or with `pid` and `only`. */
typedef struct view {
    pid_t pid;      /* the JVM that is open, or 0 */
    bool only;      /* there is no list of JVMs to go back to */
    taddr method;   /* the method whose counters are open, or 0 */
    bool by_thread; /* the open JVM shows its threads, not its methods */
    struct list_view jvms, rows, threads;
    bool typing, paused, quit;
    size_t page_lines; /* for the list or text, as last laid out */

    struct top_snapshot *snapshot; /* NULL before the first */
    char **text;                   /* the lines of the open method's counters */
    size_t text_line, text_column; /* the first that are shown */
} View;

void view_clear(struct view *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

/* Takes over the snapshot. It is dropped while the view is paused, or shows a JVM that is gone. */
void view_set_snapshot(struct view *view, struct top_snapshot *snapshot);

/* The open method's counters. NULL leaves the last text in place. */
void view_set_text(struct view *view, const char *text);

void view_press(struct view *view, uint32_t key);

static inline struct list_view *view_list(struct view *view)
{
    return !view->pid ? &view->jvms : view->by_thread ? &view->threads : &view->rows;
}

/* The JVM that is open, or NULL. */
const struct top_jvm *view_jvm(const struct view *view);

/* The list, filtered and in order: struct top_row or top_thread if a JVM is open, or else top_jvm.
 * Also moves the cursor and the first line, so that the cursor is among the `page_lines` shown. */
GPtrArray *view_items(struct view *view);
