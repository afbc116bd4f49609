// SPDX-License-Identifier: MIT
/* Each lane is an SVG image that is stretched over the page's width. */
#include "exporter/pages/timeline.h"

#include <math.h>

#include "base/table.h"
#include "formats/page.h"

enum {
    WIDTH = 1000,
    HEIGHT = 100,
    MAX_TICKS = 7,
};

static const char style[] = {
#include "timeline.css.inc"
};

static const char script[] = {
#include "timeline.js.inc"
};

/* Its gauges are stacked, the first at the bottom. */
struct lane {
    const char *title;
    double least_top;
    size_t count;
    enum gauge gauges[JAVA_STATE_COUNT];
};

#define STATE(name) (GAUGE_THREADS + JAVA_##name)
static const struct lane lanes[] = {
    {"CPUs", 0.1, 1, {GAUGE_CPUS}},
    {"Heap", 1, 1, {GAUGE_HEAP_USED}},
    {"Threads",
     1,
     JAVA_STATE_COUNT,
     {STATE(BLOCKED), STATE(RUNNING), STATE(RUNNABLE), STATE(SAFEPOINT), STATE(IO), STATE(PARKED),
      STATE(WAITING), STATE(SLEEPING), STATE(UNKNOWN)}},
};

static double x_of(const struct view *view, nanos time)
{
    const struct history_range *range = &view->timeline;
    double share = (double)(time - range->from) / (double)(range->until - range->from);
    return WIDTH * CLAMP(share, 0, 1);
}

static void begin_lane(FILE *stream, const char *class, const char *title, const char *note)
{
    page_printf(stream, "<div class=\"label\">%s <span class=\"muted\">%s</span></div>", title,
                note);
    fprintf(stream, "<svg class=\"%s\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">", class,
            WIDTH, HEIGHT);
}

/* Of the lane's first `count` gauges. */
static double sum_of(const struct lane *lane, size_t count, const struct reading *reading)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += isfinite(reading->gauges[lane->gauges[i]]) ? reading->gauges[lane->gauges[i]] : 0;
    return MAX(sum, 0);
}

static void write_layer(FILE *stream, const struct view *view, const struct lane *lane,
                        size_t layer, const GArray *readings, double top)
{
    fprintf(stream, "<path class=\"%s\" d=\"", gauge_name(lane->gauges[layer]));
    for (guint i = 0; i < readings->len; i++) {
        const struct reading *reading = &g_array_index(readings, struct reading, i);
        double low = HEIGHT * (1 - sum_of(lane, layer, reading) / top);
        double high = HEIGHT * (1 - sum_of(lane, layer + 1, reading) / top);
        if (high < low)
            fprintf(stream, "M%.1f %.1fV%.1fH%.1fV%.1fz", x_of(view, reading->from), low, high,
                    x_of(view, reading->until), low);
    }
    fputs("\"/>", stream);
}

/* False if nothing is known of it. */
static bool write_lane(FILE *stream, const struct view *view, const struct lane *lane,
                       const GArray *readings)
{
    double top = 0;
    for (guint i = 0; i < readings->len; i++)
        top = MAX(top, sum_of(lane, lane->count, &g_array_index(readings, struct reading, i)));
    if (top == 0 && lane != lanes)
        return false;
    top = CLAMP(top, lane->least_top, 1e18);
    g_autofree char *note = g_strdup_printf("0 to %s", lane->gauges[0] == GAUGE_HEAP_USED
                                                           ? bytes_text((uint64_t)top).text
                                                           : rate_text(top).text);
    begin_lane(stream, "gauge", lane->title, note);
    for (size_t layer = 0; layer < lane->count; layer++)
        write_layer(stream, view, lane, layer, readings, top);
    fputs("</svg>\n", stream);
    return true;
}

static void write_legend(FILE *stream, const struct lane *lane)
{
    fputs("<p class=\"legend muted\">Threads:", stream);
    for (size_t i = 0; i < lane->count; i++)
        fprintf(stream, " <span><i class=\"%s\"></i>%s</span>", gauge_name(lane->gauges[i]),
                java_state_name(lane->gauges[i] - GAUGE_THREADS));
    fputs("</p>\n", stream);
}

/* A bar's height tells its severity too. */
static void write_finding_lane(FILE *stream, const struct view *view, const GPtrArray *episodes,
                               const char *finding)
{
    int worst = 0;
    g_autoptr(GString) bars = g_string_new(NULL);
    for (guint i = 0; i < episodes->len; i++) {
        const struct episode *at = episodes->pdata[i];
        if (!g_str_equal(at->finding, finding))
            continue;
        int height = HEIGHT * (at->severity + 1) / 3;
        worst = MAX(worst, at->severity);
        g_string_append_printf(
            bars, "<rect class=\"%s\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\"/>",
            severity_name((enum severity)at->severity), MIN(x_of(view, at->from), WIDTH - 3),
            HEIGHT - height, MAX(x_of(view, at->until) - x_of(view, at->from), 3), height);
    }
    begin_lane(stream, "finding", finding, severity_name((enum severity)worst));
    fprintf(stream, "%s</svg>\n", bars->str);
}

static void write_finding_lanes(FILE *stream, const struct view *view, const GPtrArray *episodes)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < episodes->len; i++) {
        char *finding = ((const struct episode *)episodes->pdata[i])->finding;
        if (g_hash_table_add(seen, finding))
            write_finding_lane(stream, view, episodes, finding);
    }
}

static void write_axis(FILE *stream, const struct view *view)
{
    static const int seconds[] = {10,    30,        60,         120,       300,   600,
                                  900,   1800,      3600,       7200,      14400, 43200,
                                  86400, 7 * 86400, 30 * 86400, 90 * 86400};
    const struct history_range *range = &view->timeline;
    nanos step = SECOND;
    for (size_t i = 0; i < G_N_ELEMENTS(seconds) && step * MAX_TICKS < range->until - range->from;
         i++)
        step = seconds[i] * SECOND;
    fputs("<div class=\"label muted\">UTC</div><div class=\"axis muted\">", stream);
    for (nanos tick = (range->from / step + 1) * step; tick < range->until; tick += step) {
        struct epoch_text time = epoch_text(tick);
        bool is_date = tick % (86400 * SECOND) == 0;
        fprintf(stream, "<span style=\"left:%.1f%%\">%.*s</span>", x_of(view, tick) * 100 / WIDTH,
                is_date              ? 10
                : step < 60 * SECOND ? 8
                                     : 5,
                time.text + (is_date ? 0 : 11));
    }
    fputs("</div>\n", stream);
}

static void write_mark(FILE *stream, const struct view *view, const char *class,
                       const struct history_range *range)
{
    double left = x_of(view, range->from), right = x_of(view, range->until);
    fprintf(stream, "<div class=\"%s\" style=\"left:%.2f%%;width:%.2f%%\"%s></div>", class,
            left * 100 / WIDTH, (right - left) * 100 / WIDTH, right > left ? "" : " hidden");
}

static void write_field(FILE *stream, const char *label, const char *name, nanos time,
                        const char *example)
{
    page_printf(
        stream,
        "<label>%s <input name=\"%s\" value=\"%s\" placeholder=\"%s\" size=\"21\"></label>\n",
        label, name, time ? epoch_text(time).text : "", example);
}

static void write_form(FILE *stream, const struct view *view, measure_set offered)
{
    fputs("<form action=\".\">\n", stream);
    if (view->period.pid)
        fprintf(stream, "<input type=\"hidden\" name=\"pid\" value=\"%d\">", view->period.pid);
    if (view->span)
        fprintf(stream, "<input type=\"hidden\" name=\"span\" value=\"%lds\">",
                MAX(view->span / SECOND, 1));
    write_field(stream, "From", "from", view->is_chosen ? view->period.from : 0, "-5m");
    write_field(stream, "until", "until", view->is_chosen ? view->period.until : 0, "now");
    write_field(stream, "Compare with", "base_from", view->baseline.from, "");
    write_field(stream, "until", "base_until", view->baseline.until, "");
    fputs("<label>Measure <select name=\"measure\">", stream);
    for (enum measure i = 0; i < MEASURE_COUNT; i++)
        if ((offered & MEASURE_BIT(i)) || i == view->measure)
            fprintf(stream, "<option%s>%s</option>", i == view->measure ? " selected" : "",
                    measures[i].name);
    fputs("</select></label>\n<button>Show</button>\n</form>\n", stream);
}

static void write_spans(FILE *stream, const struct view *view)
{
    static const char *const spans[] = {"10m", "1h", "6h", "1d", "7d"};
    fputs("<p class=\"muted\">Drag over the timeline for that period, and with Shift for one to "
          "compare it with. Span:",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++) {
        struct view other = *view;
        duration_parse(spans[i], 0, &other.span, NULL);
        g_autofree char *link = view_link(&other);
        page_printf(stream, " <a href=\"%s\">%s</a>", link, spans[i]);
    }
    fputs("</p>\n", stream);
}

void timeline_write(FILE *stream, const struct view *view, const GArray *readings,
                    const GPtrArray *episodes, measure_set offered)
{
    fprintf(stream, "<section class=\"timeline\">\n<style>\n%s</style>\n", style);
    page_printf(stream, "<h2>Timeline <span class=\"muted\">%s</span></h2>\n",
                period_text(view->timeline.from, view->timeline.until).text);
    write_spans(stream, view);
    fputs("<div class=\"lanes\" role=\"img\" aria-label=\"CPU use and findings over time\">\n",
          stream);
    write_finding_lanes(stream, view, episodes);
    bool has_last = false;
    for (size_t i = 0; i < G_N_ELEMENTS(lanes); i++)
        has_last = write_lane(stream, view, &lanes[i], readings);
    write_axis(stream, view);
    fprintf(stream, "<div class=\"cover\" data-from=\"%.3f\" data-until=\"%.3f\">",
            to_seconds(view->timeline.from), to_seconds(view->timeline.until));
    write_mark(stream, view, "baseline", &view->baseline);
    write_mark(stream, view, "period", &view->period);
    fputs("<output hidden></output></div>\n</div>\n", stream);
    if (has_last)
        write_legend(stream, &lanes[G_N_ELEMENTS(lanes) - 1]);
    write_form(stream, view, offered);
    fprintf(stream, "<script>\n%s</script>\n</section>\n", script);
}
