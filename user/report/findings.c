// SPDX-License-Identifier: MIT
/*
 * ## diagnose
 *
 * - `pid`, `duration_seconds`, `cpu_seconds`, `samples`: the watch.
 * - `cpu_shares`: its CPU time by tier.
 * - `heap`: [the heap's figures](#heap).
 * - `findings`: each with `id`, `severity`, `summary`, `evidence`, `advice`, `methods` and
 *   `cost_cpus`. `counter-overhead` adds `share`, `gain_low` and, if there is an upper bound,
 *   `gain_high`. The gain is in work per CPU second.
 * - `ruled_out`, `not_examined`: each with `id` and `reason`.
 */
#include "report/findings.h"

#include "base/table.h"
#include "base/text.h"
#include "report/memory_use.h"

enum {
    WIDTH = 100,
    INDENT = 3,
    LABEL_WIDTH = 10
};

char *incident_title(const struct incident *incident)
{
    const struct runtime *runtime = incident->runtime;
    return g_strdup_printf("JVM %d (%s%s%s %s)", runtime->target->pid, runtime->main,
                           *runtime->main ? ", " : "", runtime->vm, runtime->version);
}

char *incident_overview(const struct incident *incident)
{
    const struct evidence *evidence = incident->evidence;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "In %.1f s it used %.2f of its %u CPU%s", to_seconds(evidence->length),
                    evidence_cpus(evidence, evidence->cpu), evidence->cpus,
                    text_plural(evidence->cpus));
    const char *separator = ": ";
    for (enum category i = 0; i < CATEGORY_COUNT && !evidence_idle(evidence); i++) {
        double share = evidence_share(evidence, evidence->samples.category_time[i]);
        if (share < 0.005)
            continue;
        g_string_append_printf(text, "%s%s %.0f%%", separator, category_title(i), 100 * share);
        separator = ", ";
    }
    g_string_append(text, evidence_idle(evidence) && !evidence->stopped ? ", so it is all but idle."
                                                                        : ".");
    return g_string_free(text, FALSE);
}

struct cost_text cost_text(const struct finding *finding)
{
    struct cost_text result;
    g_snprintf(result.text, sizeof result.text, finding->cost < 0.995 ? "%.2f CPUs" : "%.1f CPUs",
               finding->cost);
    return result;
}

/* A command in backquotes is one word, so that it can be copied. */
static size_t word_length(const char *text)
{
    const char *close = *text == '`' ? strchr(text + 1, '`') : NULL;
    size_t quoted = close ? (size_t)(close - text) : 0;
    return quoted + strcspn(text + quoted, " ");
}

/* Starts where the cursor is, at `column`, and starts further lines there too. */
static void print_wrapped(FILE *stream, const char *raw, int column)
{
    g_autofree char *text = text_printable(raw);
    size_t used = 0;
    for (const char *at = text; *at; at += strspn(at, " ")) {
        g_autofree char *word = g_strndup(at, word_length(at));
        size_t width = text_width(word);
        if (used > 0 && (size_t)column + used + 1 + width > WIDTH) {
            fprintf(stream, "\n%*s", column, "");
            used = 0;
        }
        fprintf(stream, "%s%s", used > 0 ? " " : "", word);
        used += width + (used > 0);
        at += strlen(word);
    }
    fputc('\n', stream);
}

static void print_part(FILE *stream, const char *label, const char *text)
{
    fprintf(stream, "%*s%s%-*s%s", INDENT, "", colour_code(stream, COLOUR_DIM), LABEL_WIDTH, label,
            colour_code(stream, COLOUR_PLAIN));
    print_wrapped(stream, text, INDENT + LABEL_WIDTH);
}

static void print_finding(FILE *stream, size_t rank, const struct finding *finding)
{
    static const enum colour colours[] = {COLOUR_CYAN, COLOUR_YELLOW, COLOUR_RED};
    fprintf(stream, "\n%zu. %s%s%s: %s, costs up to %s\n%*s", rank,
            colour_code(stream, colours[finding->severity]), finding->id,
            colour_code(stream, COLOUR_PLAIN), severity_name(finding->severity),
            cost_text(finding).text, INDENT, "");
    print_wrapped(stream, finding->summary->str, INDENT);
    print_part(stream, "Evidence", finding->evidence->str);
    for (guint i = 0; i < finding->methods->len; i++)
        print_part(stream, i == 0 ? "Methods" : "", finding->methods->pdata[i]);
    print_part(stream, "Remedy", finding->advice->str);
}

/* With `reasons`, a table; without, only the ids. */
static void print_others(FILE *stream, const struct diagnosis *diagnosis,
                         enum outcome_of_rule outcome, const char *heading, bool reasons)
{
    g_autoptr(Table) table = table_new("", "");
    g_autoptr(GString) ids = g_string_new(NULL);
    for (size_t i = diagnosis->found; i < diagnosis->count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        if (finding->outcome != outcome)
            continue;
        table_cell(table, "%s", finding->id);
        table_cell(table, "%s", finding->summary->str);
        g_string_append_printf(ids, "%s%s", ids->len ? ", " : "", finding->id);
    }
    if (ids->len == 0)
        return;
    fprintf(stream, "\n%s:\n%*s", heading, reasons ? 0 : INDENT, "");
    if (reasons)
        table_print(table, stream, INDENT);
    else
        print_wrapped(stream, ids->str, INDENT);
}

void findings_print(FILE *stream, const struct incident *incident)
{
    const struct diagnosis *diagnosis = incident->diagnosis;
    g_autofree char *title = incident_title(incident), *overview = incident_overview(incident);
    print_wrapped(stream, title, 0);
    print_wrapped(stream, overview, 0);
    g_autofree char *memory = memory_use_text(&incident->evidence->memory);
    print_wrapped(stream, memory, 0);

    bool alarming = false;
    for (size_t i = 0; i < diagnosis->found; i++) {
        print_finding(stream, i + 1, &diagnosis->findings[i]);
        alarming |= diagnosis->findings[i].severity > SEVERITY_INFO;
    }
    if (diagnosis->found == 0)
        fputs("\nNo findings.\n", stream);
    print_others(stream, diagnosis, RULE_RULED_OUT, "Ruled out", !alarming);
    print_others(stream, diagnosis, RULE_NOT_EXAMINED, "Not examined", true);
    g_autofree char *rest = g_strdup_printf(
        "A request that waits without a thread, as in asynchronous code, is not seen. "
        "`jitctl record -e wall %d` shows where each thread spends its time.",
        incident->evidence->pid);
    fputc('\n', stream);
    print_wrapped(stream, rest, 0);
}

static json_t *finding_json(const struct finding *finding)
{
    json_t *methods = json_array();
    for (guint i = 0; i < finding->methods->len; i++)
        json_array_append_new(methods, json_text(finding->methods->pdata[i]));
    json_t *object = json_pack(
        "{ss ss so so so so so}", "id", finding->id, "severity", severity_name(finding->severity),
        "summary", json_text(finding->summary->str), "evidence", json_text(finding->evidence->str),
        "advice", json_text(finding->advice->str), "methods", methods, "cost_cpus",
        json_rounded(finding->cost, 3));
    for (const struct figure *figure = finding->figures; figure->key; figure++)
        json_object_set_new(object, figure->key, json_rounded(figure->value, 3));
    return object;
}

json_t *findings_json(const struct incident *incident)
{
    const struct evidence *evidence = incident->evidence;
    json_t *lists[] = {json_array(), json_array(), json_array()};
    for (size_t i = 0; i < incident->diagnosis->count; i++) {
        const struct finding *finding = &incident->diagnosis->findings[i];
        json_array_append_new(lists[finding->outcome],
                              finding->outcome == RULE_FOUND
                                  ? finding_json(finding)
                                  : json_pack("{ss so}", "id", finding->id, "reason",
                                              json_text(finding->summary->str)));
    }
    json_t *shares = json_object();
    for (enum category i = 0; i < CATEGORY_COUNT; i++)
        json_object_set_new(
            shares, category_name(i),
            evidence->samples.samples == 0
                ? json_null()
                : json_rounded(evidence_share(evidence, evidence->samples.category_time[i]), 3));
    return json_pack("{si so so sI so so so so so}", "pid", evidence->pid, "duration_seconds",
                     json_seconds(evidence->length), "cpu_seconds", json_seconds(evidence->cpu),
                     "samples", (json_int_t)evidence->samples.samples, "cpu_shares", shares, "heap",
                     memory_use_json(&evidence->memory), "findings", lists[RULE_FOUND], "ruled_out",
                     lists[RULE_RULED_OUT], "not_examined", lists[RULE_NOT_EXAMINED]);
}
