// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/privilege.h"
#include "cli/cli.h"
#include "cli/select.h"
#include "diagnose/gather.h"
#include "formats/outfile.h"
#include "formats/outname.h"
#include "observe/session.h"
#include "report/findings.h"

static const nanos poll_period = 100 * MILLISECOND;
static const nanos sample_period = 4 * MILLISECOND;

enum {
    LOOKS = 5 /* at the collector, during a watch */
};

struct examination {
    const struct runtime *runtime;
    struct session *session; /* NULL if samples cannot be taken */
    struct observer *observer;
    struct profile *profile;     /* NULL unless a page is wanted */
    struct profile *allocations; /* NULL unless the collector is busy */
    struct evidence *evidence;
};

static void examination_clear(struct examination *exam)
{
    evidence_free(exam->evidence);
    if (exam->profile)
        profile_free(exam->profile);
    if (exam->allocations)
        profile_free(exam->allocations);
    observer_free(exam->observer);
    session_close(exam->session);
}

static void on_sample(const struct observation *observation, void *context)
{
    struct examination *exam = context;
    if (observation->sample.measure == MEASURE_ALLOC) {
        profile_add(exam->allocations, &observation->sample);
        return;
    }
    if (observation->sample.measure == MEASURE_LOCK) {
        observer_sample_lock(exam->observer, &observation->sample);
        return;
    }
    observer_sample(exam->observer, observation);
    if (exam->profile)
        profile_add(exam->profile, &observation->sample);
}

static void on_loss(const struct loss *loss, void *context)
{
    struct examination *exam = context;
    if (exam->profile && loss->measure == MEASURE_CPU)
        profile_add_loss(exam->profile, loss);
}

/* Much can be told without samples, so their lack is no error. */
static struct session *start_sampling(struct examination *exam)
{
    /* The rate bounds the work on a JVM with many busy CPUs. */
    const struct session_options options = {{.interval = {.period = sample_period, .rate = 2000},
                                             .measures = MEASURE_BIT(MEASURE_CPU) |
                                                         MEASURE_BIT(MEASURE_LOCK) |
                                                         MEASURE_BIT(MEASURE_ALLOC),
                                             .tick_share = 0.05,
                                             .alloc_on_demand = true},
                                            .optional = MEASURE_BIT(MEASURE_LOCK),
                                            .handlers = {on_sample, on_loss, exam}};
    g_autoptr(GError) error = NULL;
    g_autoptr(Session) session = session_open(&options, &error);
    if (session && session_add(session, exam->runtime, NULL, &error))
        return g_steal_pointer(&session);
    log_warning("going on without CPU samples: %s", error->message);
    return NULL;
}

/* A JVM is probed only once its collector has been seen to be busy. */
static void consider_allocations(struct examination *exam)
{
    g_autoptr(Evidence) so_far = gather_evidence(exam->observer);
    g_autoptr(GError) error = NULL;
    if (!gc_needs_allocators(so_far))
        return;
    exam->allocations = profile_new(MEASURE_ALLOC, clock_now(), false);
    if (!session_demand(exam->session, so_far->pid, INT64_MAX, &error))
        log_warning("going on without naming who allocates: %s", error->message);
}

static bool observe(struct examination *exam, nanos duration, bool for_page, GError **error)
{
    const struct target *target = exam->runtime->target;
    if (!runtime_knows(exam->runtime, PART_COMPILERS, error) ||
        !runtime_knows(exam->runtime, PART_COUNTS, error))
        return false;
    exam->session = start_sampling(exam);
    privilege_drop(PRIVILEGE_LOAD | (for_page ? 0 : PRIVILEGE_OUTPUT));
    exam->observer = observer_new(exam->runtime, duration, exam->session != NULL);
    exam->observer->keeps_own_work = true;
    if (for_page && exam->session)
        exam->profile = profile_new(MEASURE_CPU, clock_now(), false);
    if (isatty(STDERR_FILENO))
        log_info("watching JVM %d for %s; Ctrl-C ends early", target->pid,
                 duration_text(duration).text);

    nanos end = clock_now() + duration;
    nanos next_look = clock_now() + duration / LOOKS;
    for (bool more = true; more;) {
        more = session_run(exam->session, poll_period, end);
        more &= observer_poll(exam->observer);
        if (more && exam->session && !exam->allocations && clock_now() >= next_look) {
            consider_allocations(exam);
            next_look += duration / LOOKS;
        }
    }
    if (exam->profile)
        profile_finish(exam->profile, clock_now());
    exam->evidence = gather_evidence(exam->observer);
    if (exam->allocations) {
        session_remove(exam->session, target->pid);
        gather_allocations(exam->allocations, exam->evidence);
    }
    return target_alive(target) ||
           fail_as(error, ERROR_GONE, "JVM %d exited during the watch; try a shorter -d",
                   target->pid);
}

static bool write_page(const struct examination *exam, const struct incident *incident,
                       struct outfile *page, GError **error)
{
    g_autoptr(Facts) facts = runtime_facts(exam->runtime);
    findings_write_page(outfile_stream(page), incident, facts, exam->profile);
    return outfile_commit(page, error);
}

static bool report(const struct examination *exam, struct outfile *page, bool json, GError **error)
{
    g_autoptr(Diagnosis) diagnosis = diagnose(exam->evidence);
    const struct incident incident = {exam->runtime, exam->evidence, diagnosis};
    if (json) {
        g_autoptr(json_t) document = findings_json(&incident);
        json_print(stdout, document);
    } else if (!page || !outfile_is_stdout(page)) {
        findings_print(stdout, &incident);
    }
    return !page || write_page(exam, &incident, page, error);
}

static bool open_page(const char *path, bool json, struct outfile **page, GError **error)
{
    if (!path)
        return true;
    const char *extension = strrchr(strrchr(path, '/') ?: path, '.');
    if (extension && g_ascii_strncasecmp(extension, ".htm", strlen(".htm")) != 0)
        return fail_as(error, ERROR_USAGE,
                       "-o writes a page, so name it like report.html; for JSON, use --json");
    *page = outfile_open(path, error);
    if (*page && json && outfile_is_stdout(*page))
        return fail_as(error, ERROR_USAGE,
                       "the page and --json cannot share standard output; give -o a file");
    return *page;
}

static int run(int argc, char **argv)
{
    g_autofree char *duration_option = NULL, *path = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &duration_option, "How long to watch (5s)",
         "TIME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
         "Also write a page with the findings, the JVM's facts and a flame graph", "FILE.html"},
        CLI_JSON_OPTION(&json),
        {NULL},
    };
    nanos duration = 5 * SECOND;
    g_autoptr(GError) error = NULL;
    g_autoptr(Outfile) page = NULL;
    if (!cli_parse(&diagnose_command, options, &argc, &argv, 1, 1, &error) ||
        !cli_watch_time(duration_option, &duration, &error) ||
        (!outname_varies(path) && !open_page(path, json, &page, &error)))
        return cli_fail(error);

    g_autoptr(Runtime) runtime = select_jvm(argv[1], &error);
    g_autofree char *name = runtime ? outname_fill(path, runtime->target->pid, clock_now()) : NULL;
    if (!runtime || (!page && !open_page(name, json, &page, &error)))
        return cli_fail(error);
    interrupt_catch();
    __attribute__((cleanup(examination_clear))) struct examination exam = {.runtime = runtime};
    if (!observe(&exam, duration, page != NULL, &error) || !report(&exam, page, json, &error))
        return cli_fail(error);
    return EXIT_SUCCESS;
}

const struct command diagnose_command = {
    .name = "diagnose",
    .arguments = "[PID]",
    .summary = "Say why a JVM is slow, with the evidence and the remedy",
    .notes = "Exit status:\n"
             "  0 whatever is found. Ctrl-C ends the watch early, and still gives the result.\n",
    .examples = "  jitctl diagnose 4242\n"
                "  jitctl diagnose 4242 -d 30 -o report.html\n"
                "  jitctl diagnose shop.jar --json | jq -r '.findings[].id'\n",
    .run = run,
};
