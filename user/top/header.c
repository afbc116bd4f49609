// SPDX-License-Identifier: MIT
/* The lines above the list. */
#include "top/layout.h"

#include <math.h>

#include "base/text.h"

enum {
    LABEL_WIDTH = 8,
    ROOMY_WIDTH = 50, /* below this, a line that wraps is not indented */
    ROOMY_HEIGHT = 16,
    PLAIN_BAR_WIDTH = 60,
    THREAD_WIDTH = 24,
};

static const struct {
    char letter;
    enum colour colour;
} categories[CATEGORY_COUNT] = {
    [CATEGORY_INTERPRETER] = {'0', COLOUR_RED}, [CATEGORY_TIER1] = {'1', COLOUR_CYAN},
    [CATEGORY_TIER2] = {'2', COLOUR_YELLOW},    [CATEGORY_TIER3] = {'3', COLOUR_YELLOW},
    [CATEGORY_TIER4] = {'4', COLOUR_GREEN},     [CATEGORY_GC] = {'g', COLOUR_MAGENTA},
    [CATEGORY_COMPILER] = {'c', COLOUR_BLUE},   [CATEGORY_NATIVE] = {'n', COLOUR_CYAN},
    [CATEGORY_KERNEL] = {'k', COLOUR_DIM},
};

enum colour category_colour(enum category category)
{
    return categories[category].colour;
}

double code_share(const struct code_space *code)
{
    bool known = code->capacity > 0 && code->free >= 0 && code->free <= code->capacity;
    return known ? 1 - (double)code->free / (double)code->capacity : NAN;
}

struct number_text queue_text(int length)
{
    if (length == NO_COMPILER)
        return (struct number_text){"-"};
    return length < 0 ? (struct number_text){"?"} : count_text((uint64_t)length);
}

static size_t indent_of(const struct page *page)
{
    return page->width < ROOMY_WIDTH ? 0 : LABEL_WIDTH;
}

static void start_labelled(struct page *page, const char *label)
{
    page_start_line(page, false);
    page_add(page, COLOUR_BOLD, "%-*s", (int)indent_of(page), label);
}

static void flow(struct page *page, const char *label, enum colour colour, const char *value)
{
    page_flow(page, indent_of(page), label, colour, value);
}

/* First, where no narrow terminal cuts them off. */
static void add_marks(struct page *page, const struct view *view, const struct top_jvm *jvm)
{
    if (jvm && jvm->exited)
        page_add(page, COLOUR_RED, "EXITED  ");
    else if (view->paused)
        page_add(page, COLOUR_YELLOW, "PAUSED  ");
}

static void add_clock(struct page *page, nanos instant)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(clock_to_epoch(instant) / SECOND);
    g_autofree char *text = g_date_time_format(time, "  %H:%M:%S");
    if (page_room(page) >= strlen(text))
        page_add(page, COLOUR_DIM, "%s", text);
}

static void add_title(struct page *page, const struct view *view, const struct top_jvm *jvm)
{
    page_start_line(page, false);
    add_marks(page, view, jvm);
    page_add(page, COLOUR_BOLD, "JVM %d  ", jvm->pid);
    page_add(page, COLOUR_PLAIN, "CPU %.0f%%  ", jvm->cores * 100);
    g_autofree char *main_name = name_fitted(jvm->main, page_room(page));
    page_add(page, COLOUR_BOLD, "%s", main_name);
    g_autofree char *vm = g_strdup_printf("  %s %s", jvm->vm, jvm->version);
    if (page_room(page) >= strlen(vm))
        page_add(page, COLOUR_PLAIN, "%s", vm);
    add_clock(page, view->snapshot->time);
}

/* Drawn with each category's letter, so that it reads without colour too. */
static void add_bar(struct page *page, const struct top_jvm *jvm)
{
    size_t width = page->width == SIZE_MAX ? PLAIN_BAR_WIDTH : MAX(page_room(page), 3) - 3;
    size_t drawn = 0;
    nanos sum = 0;
    page_add(page, COLOUR_PLAIN, "[");
    for (enum category category = 0; category < CATEGORY_COUNT; category++) {
        sum += jvm->by_category[category];
        size_t end = (size_t)lround(top_share(jvm, sum) * (double)width);
        g_autofree char *fill = g_strnfill(end - drawn, categories[category].letter);
        page_add(page, category_colour(category), "%s", fill);
        drawn = end;
    }
    page_add(page, COLOUR_PLAIN, "%*s]", (int)(width - drawn), "");
}

static void add_time(struct page *page, const struct top_jvm *jvm)
{
    start_labelled(page, "Time");
    if (page->height >= ROOMY_HEIGHT && page->width >= ROOMY_WIDTH) {
        add_bar(page, jvm);
        start_labelled(page, "");
    }
    for (enum category category = 0; category < CATEGORY_COUNT; category++)
        if (jvm->by_category[category])
            flow(page, category_title(category), category_colour(category),
                 share_text(top_share(jvm, jvm->by_category[category])).text);
    if (!jvm->samples)
        flow(page, "idle", COLOUR_DIM, "");
    if (jvm->lost)
        flow(page, "lost samples", COLOUR_RED, count_text(jvm->lost).text);
}

static void add_compilers(struct page *page, const struct top_jvm *jvm)
{
    start_labelled(page, "Queues");
    flow(page, "baseline", COLOUR_PLAIN, queue_text(jvm->baseline_queue).text);
    flow(page, "optimiser", COLOUR_PLAIN, queue_text(jvm->optimiser_queue).text);
    if (!isnan(jvm->compile_rate))
        flow(page, "compiled/s", COLOUR_PLAIN, rate_text(jvm->compile_rate).text);

    start_labelled(page, "Code");
    double share = code_share(&jvm->code);
    if (isnan(share)) {
        flow(page, "cache", COLOUR_PLAIN, "?");
        return;
    }
    g_autofree char *used = g_strdup_printf(
        "%s of %s", bytes_text((uint64_t)(jvm->code.capacity - jvm->code.free)).text,
        bytes_text((uint64_t)jvm->code.capacity).text);
    flow(page, "cache", COLOUR_PLAIN, used);
    flow(page, "used", COLOUR_PLAIN, share_text(share).text);
    if (jvm->code.has_filled)
        flow(page, "has been full", COLOUR_RED, "");
}

/* "1 GB", or "1 GB of 2 GB"; nothing if the first is unknown. */
static void flow_bytes(struct page *page, const char *label, int64_t bytes, int64_t of)
{
    g_autofree char *text = g_strconcat(bytes_text((uint64_t)bytes).text, of > 0 ? " of " : NULL,
                                        bytes_text((uint64_t)of).text, NULL);
    if (bytes >= 0)
        flow(page, label, COLOUR_PLAIN, text);
}

static void add_memory(struct page *page, const struct memory_use *use)
{
    start_labelled(page, "Heap");
    flow_bytes(page, "used", use->heap.used, use->heap.capacity);
    flow_bytes(page, "max", use->heap.limit, 0);
    flow_bytes(page, "live", use->heap.live, 0);
    flow_bytes(page, "allocated/s", use->allocation_rate, 0);
    if (use->allocators[0].rate > 0) {
        g_autofree char *name = name_fitted(use->allocators[0].name, THREAD_WIDTH);
        flow(page, "most by", COLOUR_PLAIN, name);
    }
    if (use->recent_collections >= 0 && use->span > 0) {
        flow(page, "GC/s", COLOUR_PLAIN,
             rate_text((double)use->recent_collections / to_seconds(use->span)).text);
        flow(page, "paused", COLOUR_PLAIN,
             share_text((double)use->recent_pause_time / (double)use->span).text);
    }

    start_labelled(page, "Memory");
    flow_bytes(page, "resident", use->process.resident, 0);
    flow_bytes(page, "cgroup", use->process.held, use->process.limit);
    flow_bytes(page, "metaspace", use->heap.metaspace, 0);
    if (use->heap.classes >= 0)
        flow(page, "classes", COLOUR_PLAIN, count_text((uint64_t)use->heap.classes).text);
}

static void add_trouble(struct page *page, const struct top_jvm *jvm)
{
    start_labelled(page, "Note");
    page_add(page, COLOUR_YELLOW, "%s%s", indent_of(page) ? "" : "  ", jvm->trouble);
    g_autofree char *next = g_strdup_printf("; see `jitctl diagnose %d`", jvm->pid);
    if (page_room(page) >= strlen(next))
        page_add(page, COLOUR_YELLOW, "%s", next);
}

static void add_overall(struct page *page, const struct view *view)
{
    const GArray *jvms = view->snapshot->jvms;
    double cores = 0;
    for (guint i = 0; i < jvms->len; i++)
        cores += g_array_index(jvms, struct top_jvm, i).cores;
    page_start_line(page, false);
    add_marks(page, view, NULL);
    page_add(page, COLOUR_BOLD, "%u JVM%s  ", jvms->len, text_plural(jvms->len));
    page_add(page, COLOUR_PLAIN, "CPU %.0f%%", cores * 100);
    add_clock(page, view->snapshot->time);
}

void layout_header(struct page *page, const struct view *view)
{
    const struct top_jvm *jvm = view_jvm(view);
    if (!view->snapshot) {
        page_start_line(page, false);
        page_add(page, COLOUR_DIM, "Taking the first samples...");
    } else if (!jvm) {
        add_overall(page, view);
    } else {
        add_title(page, view, jvm);
        add_time(page, jvm);
        add_compilers(page, jvm);
        if (page->height >= ROOMY_HEIGHT && page->width >= ROOMY_WIDTH && jvm->memory.span > 0)
            add_memory(page, &jvm->memory);
        if (jvm->trouble[0])
            add_trouble(page, jvm);
    }
}
