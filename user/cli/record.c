// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/privilege.h"
#include "cli/cli.h"
#include "cli/select.h"
#include "fix/exact.h"
#include "formats/outname.h"
#include "formats/output.h"
#include "observe/session.h"
#include "profile/filter.h"
#include "runtime/facts.h"
#include "sources/table.h"
#include "target/spawn.h"

enum {
    SIGNALLED = 128 /* plus the signal's number, as a shell reports it */
};

/* Short, since what a JVM does in its last such stretch can no longer be looked up in it. But a
 * wake-up costs as much as a few samples, and a JVM that was running is unlikely to exit. */
static const nanos latency = 20 * MILLISECOND, longest_latency = 80 * MILLISECOND;
static const nanos default_period = 10 * MILLISECOND;
static const nanos tick = 250 * MILLISECOND;

struct recording {
    struct profiler_options options;
    nanos duration;         /* 0 for no limit */
    nanos loop, period_end; /* with a file for each period; or 0 */
    struct filter *filter;
    struct output *output;
    struct session *session;
    struct runtime *runtime; /* unless a command is run */
    pid_t pid;
    gboolean wants_exact;
    struct exact *exact;
    bool spawned;
    bool found_jvm;
};

static void clear_recording(struct recording *recording)
{
    filter_free(recording->filter);
    output_free(recording->output);
    session_close(recording->session);
    runtime_close(recording->runtime);
}

static void on_sample(const struct observation *observation, void *context)
{
    const struct recording *recording = context;
    const struct sample *sample = &observation->sample;
    if (filter_keeps(recording->filter, sample, (uint64_t)sample->repeats + 1))
        output_add(recording->output, sample);
}

static void on_loss(const struct loss *loss, void *recording)
{
    output_add_loss(((struct recording *)recording)->output, loss);
}

static void describe(const struct runtime *runtime, void *context)
{
    struct recording *recording = context;
    output_describe(recording->output, runtime_facts(runtime));
    recording->found_jvm = true;
}

static nanos until_next_tick(const struct recording *recording)
{
    return recording->loop ? CLAMP(recording->period_end - clock_now(), 1, tick) : tick;
}

/* Periods keep their beat, so that no two files get one name. A short rest joins the last. */
static bool end_period(struct recording *recording, nanos end, GError **error)
{
    nanos late = clock_now() - recording->period_end;
    if (!recording->loop || late < 0)
        return true;
    nanos start = recording->period_end + late - late % recording->loop;
    recording->period_end = start + recording->loop;
    return end - tick < start || output_next(recording->output, start, error);
}

static bool sample_until_end(struct recording *recording, GError **error)
{
    nanos end = recording->duration ? clock_now() + recording->duration : INT64_MAX;
    for (bool going = true, first = true; going; first = false) {
        going = session_run(recording->session, until_next_tick(recording), end);
        /* A JVM that was starting has filled in the rest of its facts by now. */
        if (first && recording->runtime && target_alive(recording->runtime->target))
            describe(recording->runtime, recording);
        if (!output_tick(recording->output, error) || (going && !end_period(recording, end, error)))
            return false;
    }
    end = clock_now();
    profiler_finish(session_profiler(recording->session),
                    &(struct profiler_handlers){on_sample, on_loss, recording});

    if (recording->runtime && !target_alive(recording->runtime->target))
        log_info("JVM %d has exited; the profile ends there", recording->pid);
    if (!recording->found_jvm)
        log_warning("no JVM that could be read ran under the command; if it hands its work to a "
                    "daemon that was running before, record that one");
    filter_log(recording->filter);
    return output_finish(recording->output, end, error);
}

static bool open_session(struct recording *recording, GError **error)
{
    recording->session = session_open(
        &(struct session_options){recording->options, .handlers = {on_sample, on_loss, recording}},
        error);
    output_start(recording->output, clock_now());
    return recording->session != NULL;
}

static void tell_of_limits(const struct recording *recording)
{
    const char *why = sampler_why_no_bpf(profiler_sampler(session_profiler(recording->session)));
    if (why)
        log_info("sampling without BPF, so stacks end at 64 KB: %s", why);
}

static bool name_output(struct recording *recording, pid_t pid, GError **error)
{
    nanos now = clock_now();
    recording->period_end = now + recording->loop;
    return output_name(recording->output, pid, now, error);
}

static bool attach(struct recording *recording, const char *argument, GError **error)
{
    if (recording->options.measures == MEASURE_BIT(MEASURE_CPU))
        recording->options.latency =
            CLAMP(8 * recording->options.interval.period, latency, longest_latency);
    recording->runtime = select_jvm(argument, error);
    if (recording->runtime && recording->wants_exact)
        recording->exact = exact_begin(recording->runtime, error);
    if (!recording->runtime || (recording->wants_exact && !recording->exact) ||
        !open_session(recording, error))
        return false;
    recording->pid = recording->runtime->target->pid;
    if (!name_output(recording, recording->pid, error) ||
        !session_add(recording->session, recording->runtime, NULL, error))
        return false;
    describe(recording->runtime, recording);
    tell_of_limits(recording);
    if (recording->duration)
        log_info("recording JVM %d for %s", recording->pid,
                 duration_text(recording->duration).text);
    else
        log_info("recording JVM %d until Ctrl-C", recording->pid);
    return true;
}

static bool spawn(struct recording *recording, char *const *command, GError **error)
{
    /* If it were ignored, the kernel would discard the exit status. */
    signal(SIGCHLD, SIG_DFL);
    recording->options.of_command = true;
    /* The name is tried with jitctl's own pid, since a bad one must not start the command. */
    if (!name_output(recording, getpid(), error) || !open_session(recording, error))
        return false;
    recording->pid = profiler_spawn(session_profiler(recording->session), command,
                                    (struct jvm_handler){describe, recording}, error);
    recording->spawned = recording->pid > 0;
    if (recording->spawned)
        tell_of_limits(recording);
    return recording->spawned && name_output(recording, recording->pid, error);
}

/* Ctrl-C reaches the command by itself. A signal that only jitctl got is passed on as SIGTERM. */
static int wait_for_command(pid_t child)
{
    while (!spawn_has_exited(child) && interrupt_sleep(latency))
        continue;
    for (nanos end = clock_now() + SECOND; !spawn_has_exited(child) && clock_now() < end;)
        clock_sleep(latency);
    if (!spawn_has_exited(child))
        kill(child, SIGTERM);

    int status;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return EXIT_FAILURE;
    return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Cuts argv at "--", and returns what follows it or NULL. */
static char **split_command(int *argc, char **argv)
{
    for (int i = 1; i < *argc; i++) {
        if (g_str_equal(argv[i], "--")) {
            *argc = i;
            argv[i] = NULL;
            return argv + i + 1;
        }
    }
    return NULL;
}

/* "512k", "2m" or "4096". */
static bool parse_bytes(const char *text, uint64_t *bytes, GError **error)
{
    static const char prefixes[] = "kmg";
    char *end;
    uint64_t number = g_ascii_strtoull(text, &end, 10);
    const char *prefix = *end ? strchr(prefixes, g_ascii_tolower(*end)) : NULL;
    *bytes = MIN(number, UINT32_MAX) << (prefix ? 10 * (prefix - prefixes + 1) : 0);
    end += prefix != NULL;
    return (g_ascii_isdigit(*text) && (!*end || g_ascii_strcasecmp(end, "b") == 0) &&
            *bytes >= 1 << 10 && *bytes <= 1 << 30) ||
           fail_as(error, ERROR_USAGE,
                   "--interval: '%s' is not a number of bytes from 1k to 1g, such as 512k", text);
}

static bool choose_source(const char *event, const char *interval, struct profiler_options *options,
                          GError **error)
{
    options->interval.period = default_period;
    if (!sources_named(event, &options->measures, error))
        return false;
    /* Among several measures, "1m" is a minute. */
    if (interval &&
        (options->measures == MEASURE_BIT(MEASURE_ALLOC) ||
         (options->measures & MEASURE_BIT(MEASURE_ALLOC) && strpbrk(interval, "kKbBMG"))))
        return parse_bytes(interval, &options->alloc_interval, error);
    if (!interval_parse(interval, &options->interval, error))
        return false;
    if (sources_tick(options->measures) && options->interval.rate > 0)
        return fail_as(error, ERROR_USAGE,
                       "--interval: with -e %s give a time, such as 10ms, not a rate", event);
    return true;
}

static bool choose_loop(const char *text, const char *path, nanos *loop, GError **error)
{
    if (!cli_seconds("--loop", text, loop, error))
        return false;
    if (text && *loop < SECOND)
        return fail_as(error, ERROR_USAGE, "--loop must be 1s or more");
    return !text || outname_has(path, 't') ||
           fail_as(error, ERROR_USAGE, "--loop needs -o with %%t in the name, such as cpu-%%t.jfr");
}

static bool start(struct recording *recording, int argc, char **argv, GError **error)
{
    __attribute__((cleanup(output_options_clear))) struct output_options output = {0};
    g_autofree char *duration = NULL, *interval = NULL, *event = NULL, *loop = NULL;
    g_auto(FilterOptions) filter = {0};
    const GOptionEntry options[] = {
        {"event", 'e', 0, G_OPTION_ARG_FILENAME, &event,
         "cpu (the default), wall (all threads, running or not), lock, alloc; or several",
         "EVENT,..."},
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &duration,
         "How long to record; by default until Ctrl-C or the JVM's exit", "TIME"},
        {"interval", 'i', 0, G_OPTION_ARG_FILENAME, &interval,
         "Time between samples (10ms), or for cpu a rate (500/s); for alloc, bytes (512k)",
         "INTERVAL"},
        {"loop", 0, 0, G_OPTION_ARG_FILENAME, &loop,
         "Start a new file this often; name it with %t (the time) and perhaps %p (the pid)",
         "TIME"},
        {"exact", 0, 0, G_OPTION_ARG_NONE, &recording->wants_exact,
         "Have hot code recompiled first, for exact inlined methods and lines; changes the JVM",
         NULL},
        OUTPUT_OPTIONS(&output),
        FILTER_OPTIONS(&filter),
        {0},
    };
    char **command = split_command(&argc, argv);
    int operands = command ? 0 : 1;
    if (!cli_parse(&record_command, options, &argc, &argv, operands, operands, error) ||
        !cli_watch_time(duration, &recording->duration, error) ||
        !choose_loop(loop, output.path, &recording->loop, error) ||
        !(recording->filter = filter_new(&filter, error)) ||
        !choose_source(event, interval, &recording->options, error))
        return false;
    output.measures = recording->options.measures;
    output.is_partial = filter.include || filter.exclude || filter.threads;
    if (command && !*command)
        return fail_as(error, ERROR_USAGE, "no command after --; try `jitctl record -- java ...`");
    if (command && recording->wants_exact)
        return fail_as(error, ERROR_USAGE,
                       "--exact is for a running JVM; start a new one with "
                       "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints");

    recording->output = output_open(&output, error);
    if (!recording->output)
        return false;
    interrupt_catch();
    unsigned needless = PRIVILEGE_INHERITED | (output.path ? 0 : PRIVILEGE_OUTPUT);
    if (!recording->wants_exact)
        needless |= PRIVILEGE_HURRY | PRIVILEGE_JOURNAL | PRIVILEGE_FLUSH | PRIVILEGE_ATTACH;
    if (!command)
        privilege_drop(needless | PRIVILEGE_SIGNAL);
    bool started = command ? spawn(recording, command, error) : attach(recording, argv[1], error);
    privilege_drop(needless | PRIVILEGE_LOAD | PRIVILEGE_ATTACH);
    return started;
}

static int run_record(int argc, char **argv)
{
    struct recording recording = {.options = {.latency = latency}};
    g_autoptr(GError) error = NULL;
    bool done = start(&recording, argc, argv, &error) && sample_until_end(&recording, &error);
    g_autoptr(GError) left = NULL;
    if (recording.exact && !exact_end(recording.exact, done ? &error : &left))
        done = false;
    if (left)
        log_warning("%s", left->message);
    clear_recording(&recording);
    int status = done ? EXIT_SUCCESS : cli_fail(error);
    return recording.spawned ? wait_for_command(recording.pid) ?: status : status;
}

const struct command record_command = {
    .name = "record",
    .arguments = "[PID] | -- COMMAND...",
    .summary = "Profile CPU time, elapsed time, locks or allocations",
    .notes = "Ending:\n"
             "  Ctrl-C, SIGTERM and the JVM's exit end it early, and still give the profile.\n"
             "  After a signal, a COMMAND that has not ended within 1s gets SIGTERM.\n"
             "  With -d, jitctl writes the profile on time, and then waits for COMMAND.\n"
             "  Processes that COMMAND leaves get 5s to start a JVM. None is signalled.\n\n"
             "Limits:\n"
             "  The shortest interval is 100us. Among several events, write megabytes as 2M.\n"
             "  For alloc, the interval grows to keep to 1,000 samples a second, or 10,000 at\n"
             "    50k or less. From the seventh second on, it keeps to 40% of that. JDK 8\n"
             "    without G1 has 500.\n"
             "  A stack is cut at 4,096 frames or 512 KB, and a kernel stack at 79 frames.\n"
             "  A virtual thread's frames in the heap are cut at 128 KB or four chunks.\n"
             "  For wall and lock, the first 32,768 threads are followed.\n"
             "  Copying the stacks of short waits takes at most 3% of a CPU.\n"
             "  A rate is not reached below a quarter of one busy CPU.\n"
             "  With --loop, no file is deleted.\n\n"
             "Exit status:\n"
             "  That of COMMAND, or 128 plus the number of the signal that killed it.\n",
    .examples = "  jitctl record -d 30 4242                    a summary of 30 seconds\n"
                "  jitctl record -o profile.html Shop          a flame graph, until Ctrl-C\n"
                "  jitctl record -e wall -d 30 Shop            where its threads run and wait\n"
                "  jitctl record -e lock -d 30 Shop            who waits for locks, and for whom\n"
                "  jitctl record -e alloc -d 30 Shop           who allocates, and which classes\n"
                "  jitctl record --loop 1m -o cpu-%t.jfr Shop  a file for each minute\n"
                "  jitctl record --exact -d 30 4242            with exact inlining and lines\n"
                "  jitctl record -i 1ms -o start.jfr -- java -jar shop.jar\n"
                "  jitctl record -o build.html -- ant test     every JVM that it starts\n",
    .run = run_record,
};
