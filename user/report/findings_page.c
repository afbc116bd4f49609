// SPDX-License-Identifier: MIT
#include "base/table.h"
#include "formats/formats.h"
#include "formats/page.h"
#include "report/findings.h"
#include "report/memory_use.h"

static void write_paragraph(FILE *stream, const char *label, const char *text)
{
    page_printf(stream, *label ? "<p><b>%s</b> " : "<p>%s", label);
    page_write_prose(stream, text);
    fputs("</p>\n", stream);
}

void findings_write_card(FILE *stream, const struct finding *finding)
{
    const char *severity = severity_name(finding->severity);
    page_printf(stream, "<div class=\"card %s\">\n<h3>%s: %s, costs up to %s</h3>\n", severity,
                finding->id, severity, cost_text(finding).text);
    write_paragraph(stream, "", finding->summary->str);
    write_paragraph(stream, "Evidence.", finding->evidence->str);
    for (guint i = 0; i < finding->methods->len; i++)
        page_printf(stream, i == 0 ? "<p><b>Methods.</b> <code>%s</code>" : ", <code>%s</code>",
                    (const char *)finding->methods->pdata[i]);
    if (finding->methods->len > 0)
        fputs("</p>\n", stream);
    write_paragraph(stream, "Remedy.", finding->advice->str);
    fputs("</div>\n", stream);
}

static void write_findings(FILE *stream, const struct diagnosis *diagnosis)
{
    fputs("<h2>Findings</h2>\n", stream);
    for (size_t i = 0; i < diagnosis->found; i++)
        findings_write_card(stream, &diagnosis->findings[i]);
    fprintf(stream, "%s<details%s><summary>Ruled out, or not examined</summary>\n<table>\n",
            diagnosis->found ? "" : "<p>None.</p>\n", diagnosis->found ? "" : " open");
    for (size_t i = diagnosis->found; i < diagnosis->count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        page_printf(stream, "<tr><th>%s</th><td>%s</td><td>", finding->id,
                    finding->outcome == RULE_RULED_OUT ? "ruled out" : "not examined");
        page_write_prose(stream, finding->summary->str);
        fputs("</td></tr>\n", stream);
    }
    fputs("</table></details>\n", stream);
}

G_GNUC_PRINTF(3, 4)
static void write_row(FILE *stream, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *value = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (*value)
        page_printf(stream, "<tr><th>%s</th><td>%s</td></tr>\n", name, value);
}

static void write_compiler(FILE *stream, const char *name, const struct evidence *evidence,
                           const struct compiler_evidence *compiler)
{
    if (!compiler->present) {
        write_row(stream, name, "not running");
        return;
    }
    write_row(stream, name, "threads: %u; queue: %s; CPUs used: %.2f", compiler->threads,
              compiler->last_queue == HEALTH_UNKNOWN
                  ? "unknown"
                  : count_text((uint64_t)compiler->last_queue).text,
              evidence_cpus(evidence, compiler->cpu));
}

static void write_facts(FILE *stream, const struct evidence *evidence, const struct facts *facts)
{
    const struct code_space *code = &evidence->health.code;
    g_autoptr(GDateTime) end =
        g_date_time_new_from_unix_utc(clock_to_epoch(evidence->health.time) / SECOND);
    g_autofree char *time = g_date_time_format(end, "%F %T UTC");

    fputs("<h2>The JVM</h2>\n<table>\n", stream);
    write_row(stream, "Watched until", "%s, on %s", time, g_get_host_name());
    write_row(stream, "Running for", "%s", duration_text(evidence->uptime).text);
    if (facts && facts->started) {
        write_row(stream, "VM", "%s", facts->build ?: facts->name ?: "");
        write_row(stream, "Options", "%s", facts->options ?: "");
        write_row(stream, "Options from its file", "%s", facts->file_options ?: "");
    }
    write_row(stream, "CPUs", "%u", evidence->cpus);
    if (evidence->quota.cpus > 0)
        write_row(stream, "CPU quota", "%.3g", evidence->quota.cpus);
    if (evidence->waits->threads)
        write_row(stream, "Java threads", "%u", evidence->waits->threads);
    write_row(stream, "Code cache", "%s, with %s free", bytes_text((uint64_t)code->capacity).text,
              code->free == HEALTH_UNKNOWN ? "an unknown amount"
                                           : bytes_text((uint64_t)code->free).text);
    write_compiler(stream, "Baseline compiler", evidence, &evidence->baseline);
    write_compiler(stream, "Optimising compiler", evidence, &evidence->optimiser);
    fputs("</table>\n", stream);
}

/* Whoever is sent the page must learn this first, whatever the findings are. */
static void write_patched(FILE *stream, pid_t pid)
{
    g_autofree char *text = g_strdup_printf(
        "jitctl has changed it, and the report shows it in that state. On its host, `jitctl status "
        "%d` lists the changes and `sudo jitctl restore %d` undoes them; first stop any `jitctl "
        "tune` that is running. A restart of the JVM undoes them too.",
        pid, pid);
    fputs("<div class=\"card warning\" role=\"note\">\n", stream);
    write_paragraph(stream, "This JVM is patched.", text);
    fputs("</div>\n", stream);
}

void findings_write_page(FILE *stream, const struct incident *incident, const struct facts *facts,
                         const struct profile *profile)
{
    g_autofree char *title = incident_title(incident), *overview = incident_overview(incident);
    page_begin(stream, title);
    page_printf(stream, "<p class=\"muted\">%s</p>\n", overview);
    if (incident->evidence->has_edits)
        write_patched(stream, incident->evidence->pid);
    g_autofree char *memory = memory_use_text(&incident->evidence->memory);
    page_printf(stream, "<p class=\"muted\">%s</p>\n", memory);
    write_findings(stream, incident->diagnosis);
    write_facts(stream, incident->evidence, facts);
    if (profile) {
        fputs("<h2>Where the CPU time went</h2>\n", stream);
        flame_write(stream, profile);
    }
    page_end(stream);
}
