#include <stdlib.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/privilege.h"
#include "cli/cli.h"
#include "cli/select.h"
#include "diagnose/observer.h"
#include "formats/outfile.h"
#include "report/findings.h"
#include "sources/cpu/profiler.h"

static const nanos poll_period = 100 * MILLISECOND;
static const nanos sample_period = 4 * MILLISECOND;

struct watch {
    const struct runtime *runtime;
    struct profiler *profiler; /* NULL if samples cannot be taken */
    struct observer *observer;
    struct profile *profile; /* NULL unless a page is wanted */
    struct evidence *evidence;
};

static void watch_clear(struct watch *watch)
{
    evidence_free(watch->evidence);
    if (watch->profile)
        profile_free(watch->profile);
    observer_free(watch->observer);
    if (watch->profiler)
        profiler_close(watch->profiler);
}

static void on_sample(const struct observation *observation, void *context)
{
    struct watch *watch = context;
    observer_sample(watch->observer, observation);
    if (watch->profile)
        profile_add(watch->profile, &observation->sample);
}

static void on_loss(const struct loss *loss, void *context)
{
    struct watch *watch = context;
    if (watch->profile)
        profile_add_loss(watch->profile, loss);
}

/* Much can be told without samples, so their lack is no error. */
static struct profiler *start_sampling(const struct runtime *runtime)
{
    /* The rate bounds the work on a JVM with many busy CPUs. */
    struct profiler_options options = {.interval = {.period = sample_period, .rate = 2000}};
    g_autoptr(GError) error = NULL;
    g_autoptr(Profiler) profiler = profiler_open(&options, &error);
    if (profiler && profiler_add(profiler, runtime, &error))
        return g_steal_pointer(&profiler);
    log_warning("going on without CPU samples: %s", error->message);
    return NULL;
}

static bool pass_time(struct watch *watch, nanos time)
{
    const struct profiler_handlers handlers = {on_sample, on_loss, watch};
    if (!watch->profiler)
        return interrupt_sleep(time);
    bool whole = profiler_run(watch->profiler, time, &handlers);
    profiler_drain(watch->profiler, &handlers);
    return whole;
}

static bool observe(struct watch *watch, nanos duration, bool for_page, GError **error)
{
    const struct target *target = watch->runtime->target;
    if (!runtime_knows(watch->runtime, PART_COMPILERS, error) ||
        !runtime_knows(watch->runtime, PART_COUNTS, error))
        return false;
    watch->profiler = start_sampling(watch->runtime);
    privilege_drop(PRIVILEGE_LOAD | (for_page ? 0 : PRIVILEGE_OUTPUT));
    watch->observer = observer_new(watch->runtime, duration, watch->profiler != NULL);
    if (for_page && watch->profiler)
        watch->profile = profile_new(MEASURE_CPU, clock_now(), false);
    if (isatty(STDERR_FILENO))
        log_info("watching JVM %d for %s; Ctrl-C ends early", target->pid,
                 duration_text(duration).text);

    nanos end = clock_now() + duration;
    for (bool more = true; more;) {
        more = pass_time(watch, CLAMP(end - clock_now(), 0, poll_period));
        more &= observer_poll(watch->observer) && clock_now() < end;
    }
    if (watch->profile)
        profile_finish(watch->profile, clock_now());
    watch->evidence = observer_evidence(watch->observer);
    return target_alive(target) ||
           fail_as(error, ERROR_GONE, "JVM %d exited during the watch; try a shorter -d",
                   target->pid);
}

static bool write_page(const struct watch *watch, const struct incident *incident,
                       struct outfile *page, GError **error)
{
    g_autoptr(Facts) facts = runtime_facts(watch->runtime);
    findings_write_page(outfile_stream(page), incident, facts, watch->profile);
    return outfile_commit(page, error);
}

static bool report(const struct watch *watch, struct outfile *page, bool json, GError **error)
{
    g_autoptr(Diagnosis) diagnosis = diagnose(watch->evidence);
    const struct incident incident = {watch->runtime, watch->evidence, diagnosis};
    if (json) {
        g_autoptr(json_t) document = findings_json(&incident);
        json_print(stdout, document);
    } else if (!page || !outfile_is_stdout(page)) {
        findings_print(stdout, &incident);
    }
    return !page || write_page(watch, &incident, page, error);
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
        !open_page(path, json, &page, &error))
        return cli_fail(error);

    g_autoptr(Runtime) runtime = select_jvm(argv[1], &error);
    if (!runtime)
        return cli_fail(error);
    interrupt_catch();
    __attribute__((cleanup(watch_clear))) struct watch watch = {.runtime = runtime};
    if (!observe(&watch, duration, page != NULL, &error) || !report(&watch, page, json, &error))
        return cli_fail(error);
    return EXIT_SUCCESS;
}

const struct command diagnose_command = {
    .name = "diagnose",
    .arguments = "PID",
    .summary = "Say why a JVM is slow, with the evidence and the remedy",
    .examples = "  jitctl diagnose 4242\n"
                "  jitctl diagnose 4242 -d 30 -o report.html\n"
                "  jitctl diagnose shop.jar --json | jq -r '.findings[].id'\n",
    .run = run,
};
