// SPDX-License-Identifier: MIT
#include "top/layout.h"

enum {
    LEAST_BODY_LINES = 4 /* that a short screen keeps, at the header's cost */
};

static void add_text(struct page *page, struct view *view)
{
    size_t lines = view->text ? g_strv_length(view->text) : 0;
    view->text_line = MIN(view->text_line, lines - MIN(lines, view->page_lines));
    for (size_t i = view->text_line; i < lines && i - view->text_line < view->page_lines; i++) {
        page_start_line(page, false);
        page_add(page, i == 0 ? COLOUR_BOLD : COLOUR_PLAIN, "%s",
                 text_after(view->text[i], view->text_column));
    }
    if (!view->text) {
        page_start_line(page, false);
        page_add(page, COLOUR_DIM, "Its counters went with the JVM.");
    }
}

/* Left out where there is no room, so the keys that matter most are offered first. */
static void offer(struct page *page, const char *key, const char *action)
{
    if (strlen(key) + 1 + strlen(action) > page_room(page))
        return;
    page_add(page, COLOUR_CYAN, "%s", key);
    page_add(page, COLOUR_PLAIN, " %s  ", action);
}

static void add_help(struct page *page, struct view *view)
{
    const char *filter = view->method ? "" : view_list(view)->filter;
    page_start_line(page, false);
    if (view->typing || *filter) {
        page_add(page, COLOUR_YELLOW, "/%s%s  ", filter, view->typing ? "_" : "");
        offer(page, "Esc", "clear");
    }
    if (view->typing) {
        offer(page, "Enter", "keep");
        return;
    }
    offer(page, "q", "quit");
    if (!*filter && (view->method || (view->pid && !view->only)))
        offer(page, "Esc", "back");
    if (view->method) {
        offer(page, "Arrows", "scroll");
    } else {
        if (!view->pid || !view->by_thread)
            offer(page, "Enter", view->pid ? "counters" : "methods");
        if (view->pid)
            offer(page, "t", view->by_thread ? "methods" : "threads");
        offer(page, "s", "sort");
        offer(page, "/", "filter");
    }
    offer(page, "p", view->paused ? "resume" : "pause");
    if (!view->method)
        offer(page, "r", "reverse");
}

struct page *layout_screen(struct view *view, size_t width, size_t height)
{
    struct page *page = page_new(width, height);
    size_t above_help = MAX(height, 2) - 1;
    layout_header(page, view);
    page_start_line(page, false);
    size_t header_room = MAX(above_help, LEAST_BODY_LINES + 1) - LEAST_BODY_LINES;
    page_set_lines(page, MIN(page->lines->len, header_room));

    size_t body = above_help - page->lines->len;
    view->page_lines = view->method ? body : MAX(body, 1) - 1;
    if (view->method)
        add_text(page, view);
    else
        layout_list(page, view, true);
    page_set_lines(page, above_help);
    add_help(page, view);
    page_set_lines(page, height);
    return page;
}

struct page *layout_plain(struct view *view, size_t limit)
{
    struct page *page = page_new(SIZE_MAX, SIZE_MAX);
    layout_header(page, view);
    page_start_line(page, false);
    view->page_lines = limit;
    layout_list(page, view, false);
    return page;
}
