// SPDX-License-Identifier: MIT
#include "top/view.h"

#include <math.h>

enum {
    SIDEWAYS_STEP = 8,
    CONTROL_U = 0x15,
};

void view_clear(struct view *view)
{
    g_clear_pointer(&view->snapshot, top_snapshot_free);
    g_clear_pointer(&view->text, g_strfreev);
}

const struct top_jvm *view_jvm(const struct view *view)
{
    return view->snapshot ? top_snapshot_find(view->snapshot, view->pid) : NULL;
}

void view_set_snapshot(struct view *view, struct top_snapshot *snapshot)
{
    struct top_jvm *shown = view->snapshot ? top_snapshot_find(view->snapshot, view->pid) : NULL;
    const struct top_jvm *next = top_snapshot_find(snapshot, view->pid);
    /* The last whole period says more than the fragment in which a JVM ended. */
    if (shown && (!next || next->exited))
        shown->exited = true;
    if (view->snapshot && (view->paused || (shown && shown->exited))) {
        top_snapshot_free(snapshot);
        return;
    }
    top_snapshot_free(view->snapshot);
    view->snapshot = snapshot;
}

void view_set_text(struct view *view, const char *text)
{
    if (!text || (view->paused && view->text))
        return;
    g_strfreev(view->text);
    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    view->text = g_strsplit(trimmed, "\n", -1);
}

/* What the orders and the filter look at, for a row or a JVM. */
struct item {
    const void *source;
    uint64_t identity;
    const char *name;
    double keys[ORDER_NAME]; /* the greatest comes first */
    const char *caller;      /* or NULL */
};

static struct item row_item(const struct top_row *row)
{
    double calls = isnan(row->call_rate) ? -1 : row->call_rate;
    double tier = row->method ? -(double)row->tier : -TIER_COUNT;
    return (struct item){
        row, row->method, row->name, {(double)row->cpu_time, calls, tier}, row->caller};
}

static struct item jvm_item(const struct top_jvm *jvm)
{
    return (struct item){
        jvm, (uint64_t)jvm->pid, jvm->main, {jvm->cores, jvm->optimiser_queue, -jvm->pid}, NULL};
}

static struct item thread_item(const struct top_thread *thread)
{
    const char *state = thread->state ?: "~~";
    double by_state = thread->deadlocked ? 0 : -(state[0] * 256 + state[1]);
    return (struct item){thread,
                         (uint64_t)thread->tid,
                         thread->name,
                         {thread->cores, by_state, -thread->tid},
                         thread->method};
}

static int compare_items(const void *a, const void *b, void *context)
{
    const struct list_view *list = context;
    const struct item *left = list->reversed ? b : a, *right = list->reversed ? a : b;
    if (list->order == ORDER_NAME)
        return strcmp(left->name, right->name);
    double lead = left->keys[list->order] - right->keys[list->order];
    return (lead < 0) - (lead > 0);
}

/* Any part of the name, in any case, with `*` as wildcard. */
static bool admits(const char *filter, const char *name)
{
    if (!*filter)
        return true;
    g_autofree char *anywhere = g_strconcat("*", filter, "*", NULL);
    g_autofree char *pattern = g_utf8_casefold(anywhere, -1), *text = g_utf8_casefold(name, -1);
    return g_pattern_match_simple(pattern, text);
}

static GArray *sorted_items(struct view *view)
{
    GArray *items = g_array_new(FALSE, FALSE, sizeof(struct item));
    const struct top_jvm *jvm = view_jvm(view);
    const GArray *all = jvm ? (view->by_thread ? jvm->threads : jvm->rows)
                        : view->snapshot && !view->pid ? view->snapshot->jvms
                                                       : NULL;
    for (guint i = 0; all && i < all->len; i++) {
        struct item item = !jvm ? jvm_item(&g_array_index(all, struct top_jvm, i))
                           : view->by_thread
                               ? thread_item(&g_array_index(all, struct top_thread, i))
                               : row_item(&g_array_index(all, struct top_row, i));
        const char *filter = view_list(view)->filter;
        if (admits(filter, item.name) || (item.caller && admits(filter, item.caller)))
            g_array_append_val(items, item);
    }
    g_array_sort_with_data(items, compare_items, view_list(view));
    return items;
}

static size_t at_most_last(size_t index, size_t count)
{
    return count ? MIN(index, count - 1) : 0;
}

GPtrArray *view_items(struct view *view)
{
    struct list_view *list = view_list(view);
    g_autoptr(GArray) items = sorted_items(view);
    GPtrArray *sources = g_ptr_array_sized_new(items->len);
    for (guint i = 0; i < items->len; i++) {
        const struct item *item = &g_array_index(items, struct item, i);
        g_ptr_array_add(sources, (void *)item->source);
        if (list->chosen && item->identity == list->chosen)
            list->cursor = i;
    }
    size_t lines = MAX(view->page_lines, 1);
    list->cursor = at_most_last(list->cursor, items->len);
    list->first = MIN(MIN(list->first, list->cursor), items->len - MIN(lines, items->len));
    if (list->cursor - list->first >= lines)
        list->first = list->cursor - lines + 1;
    return sources;
}

/* False if the key is not one that moves up or down. */
static bool move(const struct view *view, uint32_t key, size_t *position, size_t count)
{
    size_t step = key == VIEW_PAGE_UP || key == VIEW_PAGE_DOWN ? MAX(view->page_lines, 1)
                  : key == VIEW_HOME || key == VIEW_END        ? count
                                                               : 1;
    if (key == VIEW_UP || key == 'k' || key == VIEW_PAGE_UP || key == VIEW_HOME)
        *position -= MIN(step, *position);
    else if (key == VIEW_DOWN || key == 'j' || key == VIEW_PAGE_DOWN || key == VIEW_END)
        *position = at_most_last(*position + step, count);
    else
        return false;
    return true;
}

static void to_top(struct list_view *list)
{
    list->cursor = list->first = list->chosen = 0;
}

static void press_typing(struct view *view, uint32_t key)
{
    struct list_view *list = view_list(view);
    size_t length = strlen(list->filter);
    if (key == VIEW_ESCAPE || key == CONTROL_U)
        list->filter[0] = '\0';
    else if (key == VIEW_BACKSPACE && length)
        *g_utf8_prev_char(list->filter + length) = '\0';
    else if (g_unichar_validate(key) && g_unichar_isprint(key) && length + 4 < MAX_FILTER)
        list->filter[length + (size_t)g_unichar_to_utf8(key, list->filter + length)] = '\0';
    view->typing = key != VIEW_ENTER && key != VIEW_ESCAPE;
    to_top(list);
}

static void press_text(struct view *view, uint32_t key)
{
    size_t lines = 0, widest = 0;
    for (; view->text && view->text[lines]; lines++)
        widest = MAX(widest, strlen(view->text[lines]));
    if (move(view, key, &view->text_line, lines - MIN(lines, view->page_lines) + 1))
        return;
    if (key == VIEW_RIGHT && view->text_column + SIDEWAYS_STEP < widest)
        view->text_column += SIDEWAYS_STEP;
    else if (key == VIEW_LEFT && view->text_column)
        view->text_column -= SIDEWAYS_STEP;
    else if (key == VIEW_ESCAPE || key == VIEW_BACKSPACE || key == VIEW_LEFT)
        view->method = 0;
}

static void open_item(struct view *view, const struct item *item)
{
    view_list(view)->chosen = item->identity;
    if (view->pid && view->by_thread)
        return;
    if (view->pid) {
        view->method = item->identity;
        view->text_line = view->text_column = 0;
        g_clear_pointer(&view->text, g_strfreev);
    } else {
        view->pid = (pid_t)item->identity;
        view->rows = view->threads = (struct list_view){0};
    }
}

static void go_back(struct view *view)
{
    struct list_view *list = view_list(view);
    if (list->filter[0])
        list->filter[0] = '\0';
    else if (!view->only)
        view->pid = 0;
}

static void press_list(struct view *view, uint32_t key)
{
    struct list_view *list = view_list(view);
    g_ptr_array_unref(view_items(view)); /* keys may come faster than pages are laid out */
    g_autoptr(GArray) items = sorted_items(view);
    bool moved = move(view, key, &list->cursor, items->len);
    const struct item *item = items->len ? &g_array_index(items, struct item, list->cursor) : NULL;
    if (moved) {
        /* At the top the cursor stays with the place, so that the costliest remain in sight. */
        list->chosen = item && list->cursor ? item->identity : 0;
    } else if ((key == VIEW_ENTER || key == VIEW_RIGHT) && item) {
        open_item(view, item);
    } else if (key == VIEW_ESCAPE || key == VIEW_BACKSPACE || key == VIEW_LEFT) {
        go_back(view);
    } else if (key == 's' || key == 'r') {
        list->order = (list->order + (key == 's')) % ORDER_COUNT;
        list->reversed = key == 'r' && !list->reversed;
        to_top(list);
    } else if (key == 't' && view->pid) {
        view->by_thread = !view->by_thread;
    } else if (key == '/') {
        view->typing = true;
    }
}

void view_press(struct view *view, uint32_t key)
{
    if (view->typing)
        press_typing(view, key);
    else if (key == 'q')
        view->quit = true;
    else if (key == 'p' || key == ' ')
        view->paused = !view->paused;
    else if (view->method)
        press_text(view, key);
    else
        press_list(view, key);
}
