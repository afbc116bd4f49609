// SPDX-License-Identifier: MIT
/* What a page shows, as its URL says. Times are since the epoch. */
#pragma once

#include "exporter/question.h"

typedef struct view {
    struct identity *jvm;        /* NULL on the page of all JVMs, and for one that is unreadable */
    struct history_range period; /* of the flame graph */
    bool is_chosen;              /* the URL names the period */
    struct history_range baseline; /* to compare it with; of no length if there is none */
    struct history_range timeline;
    nanos span; /* of the timeline, if the URL names it */
    enum measure measure;
} View;

enum http_status view_read(struct view *view, const struct http_request *request, FILE *body,
                           struct fleet *fleet);

static inline void view_clear(struct view *view)
{
    identity_free(view->jvm);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

/* "?pid=1&from=...": a link to that view. Free it with g_free. */
char *view_link(const struct view *view);

/* The same view, of another period and with no baseline. It borrows from `view`. */
struct view view_of_period(const struct view *view, pid_t pid, nanos from, nanos until);

/* "2027-01-31 03:00:00 to 03:05:00 UTC". */
struct period_text {
    char text[64];
};
struct period_text period_text(nanos from, nanos until);
