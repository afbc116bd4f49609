// SPDX-License-Identifier: MIT
#include "check/checks.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "check/access.h"
#include "patch/patcher.h"
#include "patch/store.h"
#include "runtime/sites.h"
#include "sources/calls/probe.h"
#include "sources/calls/trace_method.h"
#include "sources/counters/sweep.h"
#include "sources/cpu/sampler.h"
#include "sources/kernel.h"
#include "sources/profiler.h"
#include "unwind/unwinder.h"

/* The same on every kernel. */
#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU

#define SAMPLE_WAIT (500 * MILLISECOND) /* of CPU time */

/* The text is "cause; remedy", as errors have it. */
G_GNUC_PRINTF(3, 4)
static void conclude(struct check *check, enum check_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    check->summary = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    check->status = status;

    char *remedy = status == CHECK_OK ? NULL : strstr(check->summary, "; ");
    if (remedy) {
        *remedy = '\0';
        check->remedy = g_strdup(remedy + 2);
    }
}

static void check_memory(struct check *check, pid_t pid G_GNUC_UNUSED)
{
    struct access_facts facts = access_read(0);
    g_autofree char *obstacle = access_obstacle(&facts);
    g_autofree char *suspect = access_suspect(&facts);
    facts.same_user = true;
    g_autofree char *even_own = access_obstacle(&facts);
    if (even_own)
        conclude(check, CHECK_BLOCKED, "%s", even_own);
    else if (obstacle)
        conclude(check, CHECK_LIMITED, "only this user's JVMs can be read, as %s", obstacle);
    else if (suspect)
        conclude(check, CHECK_LIMITED, "some JVMs may be out of reach, as %s", suspect);
    else
        conclude(check, CHECK_OK, "any process can be read");
}

static void check_files(struct check *check, pid_t pid G_GNUC_UNUSED)
{
    if (kernel_capable(CAP_DAC_READ_SEARCH) || kernel_capable(CAP_DAC_OVERRIDE))
        conclude(check, CHECK_OK, "any JVM's libraries can be read");
    else
        conclude(check, CHECK_LIMITED,
                 "native frames in libraries that this user cannot read will have no names; run "
                 "jitctl as root, or grant it CAP_DAC_READ_SEARCH");
}

static void check_namespace(struct check *check, pid_t pid G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) self = target_open(getpid(), &error);
    if (!self)
        conclude(check, CHECK_BLOCKED, "%s", error->message);
    else if (kernel_pid_namespace() == INITIAL_PID_NAMESPACE)
        conclude(check, CHECK_OK, "all of the host's processes are visible");
    else
        conclude(check, CHECK_LIMITED,
                 "only the processes in jitctl's own pid namespace are visible; for the others, "
                 "run it on the host, or with --pid=host or hostPID");
}

static void check_kernel(struct check *check, pid_t pid G_GNUC_UNUSED)
{
    struct utsname system = {0};
    uname(&system);
    g_autoptr(GError) error = NULL;
    struct sampler_options options = {{SECOND, 0}, SAMPLER_STACKS, .needs_bpf = true};
    g_autoptr(Sampler) sampler = sampler_open(&options, &error);
    if (sampler)
        conclude(check, CHECK_OK, "Linux %s with BTF%s", system.release,
                 kernel_lockdown() ? ", in a lockdown that allows BPF" : "");
    else
        conclude(check, CHECK_LIMITED, "%s", kernel_cause(error));
}

static void count_stack(const struct raw_sample *sample, void *context)
{
    *(unsigned *)context += sample->stack_size > 0;
}

static bool sample_self(bool *by_bpf, GError **error)
{
    struct sampler_options options = {.interval.period = MILLISECOND, .mode = SAMPLER_STACKS};
    g_autoptr(Sampler) sampler = sampler_open(&options, error);
    g_autoptr(Target) self = sampler ? target_open(getpid(), error) : NULL;
    if (!self || !sampler_add(sampler, self, error))
        return false;

    *by_bpf = !sampler_why_no_bpf(sampler);
    unsigned samples = 0;
    for (nanos end = target_cpu_time(self) + SAMPLE_WAIT; !samples && target_cpu_time(self) < end;)
        sampler_drain(sampler, &(struct sampler_handlers){count_stack, NULL, &samples});
    return samples > 0 || fail(error, "the CPU clock gives no samples; use a kernel with "
                                      "CONFIG_HIGH_RES_TIMERS, outside any sandbox");
}

static void check_scheduler(struct check *check, pid_t pid G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    struct profiler_options options = {.interval.period = SECOND,
                                       .measures = MEASURE_BIT(MEASURE_LOCK)};
    g_autoptr(Profiler) profiler = profiler_open(&options, &error);
    if (profiler)
        conclude(check, CHECK_OK, "waiting threads can be sampled");
    else
        conclude(check, CHECK_LIMITED, "%s", error->message);
}

static void check_sampling(struct check *check, pid_t pid G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *limit = file_read(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate", 64);
    long most = limit ? strtol(limit, NULL, 10) : G_MAXLONG;
    bool by_bpf;
    if (!sample_self(&by_bpf, &error))
        conclude(check, CHECK_BLOCKED, "%s", error->message);
    else if (!by_bpf)
        conclude(check, CHECK_LIMITED,
                 "CPU-time samples arrive without BPF, so stacks end at 64 KB%s; see `bpf` above",
                 kernel_allows_events(true) ? "" : " and time in the kernel has none");
    else if (kernel_copy_can_deadlock())
        conclude(check, CHECK_LIMITED,
                 "samples in the kernel lack their user stack, as copying it could freeze this "
                 "kernel; upgrade to Linux 6.1.36, or to 6.3.10 or later");
    else if (most < SECOND / SAMPLER_MIN_PERIOD)
        conclude(check, CHECK_LIMITED,
                 "the kernel drops samples beyond %ld a second on one CPU; for shorter intervals, "
                 "raise kernel.perf_event_max_sample_rate",
                 most);
    else
        conclude(check, CHECK_OK, "CPU-time samples with stacks arrive");
}

static void check_sweep(struct check *check, pid_t pid G_GNUC_UNUSED)
{
    g_autoptr(Sweeper) sweeper = sweeper_open();
    const char *why = sweeper_why_no_bpf(sweeper);
    if (why)
        conclude(check, CHECK_OK, "counters are read by process_vm_readv, as %s", why);
    else
        conclude(check, CHECK_OK, "counters are read by a BPF iterator");
}

static void check_breakpoints(struct check *check, pid_t pid G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    struct probe *probe =
        probe_open(&(struct probe_options){.max_overhead = 1, .latency = SECOND}, &error);
    if (probe)
        conclude(check, CHECK_OK, "hardware breakpoints work, at %s a hit",
                 duration_text(probe_hit_cost(probe)).text);
    else
        conclude(check, CHECK_LIMITED, "%s", error->message);
    probe_close(probe);
}

static void check_journal(struct check *check, pid_t pid G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    if (store_usable(&error))
        conclude(check, CHECK_OK, "journals can be kept in %s", store_directory());
    else
        conclude(check, CHECK_BLOCKED, "%s", error->message);
}

/* Permission is checked before the address is. */
static void check_access(struct check *check, pid_t pid)
{
    char byte;
    int code =
        process_vm_readv(pid, &(struct iovec){&byte, 1}, 1, &(struct iovec){NULL, 1}, 1, 0) < 0
            ? errno
            : EFAULT;
    struct access_facts facts = access_read(pid);
    g_autofree char *reason = access_obstacle(&facts) ?: access_suspect(&facts);
    if (code == EFAULT)
        conclude(check, CHECK_OK, "process %d can be read", pid);
    else if (code == ESRCH)
        conclude(check, CHECK_BLOCKED, "no such process: %d; `jitctl ps` lists the JVMs", pid);
    else
        conclude(check, CHECK_BLOCKED, "process %d cannot be read: %s", pid,
                 reason
                     ?: "it is outside jitctl's user namespace, or a security module protects "
                        "it; run jitctl on the host, and see the audit log");
}

static void check_jvm(struct check *check, pid_t pid)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Runtime) runtime = runtime_open(pid, &error);
    if (!runtime)
        conclude(check, CHECK_BLOCKED, "%s", error->message);
    else
        conclude(check, CHECK_OK, "%s %s, whose compiled code jitctl can list", runtime->vm,
                 runtime->version);
}

static void check_stop(struct check *check, pid_t pid)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = target_open(pid, &error);
    struct access_facts facts = access_read(pid);
    g_autofree char *obstacle = access_obstacle(&facts);
    if (!target || !patcher_can_write(target, &error))
        conclude(check, CHECK_BLOCKED, "%s", error->message);
    else if (facts.filtered)
        conclude(check, CHECK_BLOCKED, "%s", obstacle);
    else
        conclude(check, CHECK_OK, "it is running, and no debugger is attached");
}

#define CHANGING "patch, restore, promote, tune"
#define SAMPLING "record, top, diagnose, tune, exporter"

static const struct {
    const char *id, *needed_by;
    void (*run)(struct check *check, pid_t pid);
    bool of_target; /* such a check is left out once one before it is blocked */
} all_checks[] = {
    {"memory", "every command", check_memory, false},
    {"processes", "every command", check_namespace, false},
    {"files", "record, trace", check_files, false},
    {"bpf", "record -e wall, lock and alloc, trace", check_kernel, false},
    {"sampling", SAMPLING, check_sampling, false},
    {"scheduler", "record -e wall and lock, exporter", check_scheduler, false},
    {"sweep", "counters, tune", check_sweep, false},
    {"breakpoints", "trace", check_breakpoints, false},
    {"journal", CHANGING, check_journal, false},
    {"access", "every command", check_access, true},
    {"jvm", "every command", check_jvm, true},
    {"stop", CHANGING, check_stop, true},
};

static bool can_read_stacks(const struct runtime *runtime, GError **error)
{
    g_autoptr(Unwinder) unwinder = unwinder_new(runtime->target, &(struct unwinder_options){0});
    return unwinder_set_runtime(unwinder, runtime, error);
}

/* What a JVM that can be opened may still deny. Those without a function are parts of a runtime. */
static const struct feature {
    const char *id, *needed_by;
    enum check_status without;
    enum runtime_part part;
    bool (*works)(const struct runtime *runtime, GError **error);
} features[] = {
    {"stacks", SAMPLING ", trace", CHECK_BLOCKED, .works = can_read_stacks},
    {"sites", "status, record, diagnose, exporter", CHECK_LIMITED, .part = PART_SITES},
    {"patching", CHANGING, CHECK_BLOCKED, .works = runtime_may_patch},
    {"counts", "counters, top, diagnose, exporter", CHECK_BLOCKED, .part = PART_COUNTS},
    {"compilers", "diagnose, tune, exporter", CHECK_BLOCKED, .part = PART_COMPILERS},
    {"totals", "top, diagnose, exporter", CHECK_LIMITED, .part = PART_TOTALS},
    {"calls", "trace", CHECK_LIMITED, .works = trace_supports},
    {"waits", "threads, record, diagnose", CHECK_LIMITED, .part = PART_WAITS},
    {"heap", "record, top, diagnose, exporter", CHECK_LIMITED, .part = PART_HEAP},
    {"repairs", "fix", CHECK_LIMITED, .part = PART_REPAIRS},
    {"details", "record, trace", CHECK_LIMITED, .part = PART_DETAILS},
};

/* Only those that are denied get a line. */
static void add_features(GArray *checks, pid_t pid)
{
    g_autoptr(Runtime) runtime = runtime_open(pid, NULL);
    for (size_t i = 0; runtime && i < G_N_ELEMENTS(features); i++) {
        const struct feature *feature = &features[i];
        g_autoptr(GError) error = NULL;
        if (feature->works ? feature->works(runtime, &error)
                           : runtime_knows(runtime, feature->part, &error))
            continue;
        struct check check = {feature->id, feature->needed_by, .of_target = true};
        conclude(&check, feature->without,
                 "%.*s; use HotSpot without experimental options: 8 to 28 to read, 8 to 25 to "
                 "patch, and 8, 11, 17, 21 or 25 to repair",
                 (int)strcspn(error->message, ";"), error->message);
        g_array_append_val(checks, check);
    }
}

static void check_clear(gpointer element)
{
    struct check *check = element;
    g_free(check->summary);
    g_free(check->remedy);
}

GArray *checks_run(pid_t pid)
{
    GArray *checks = g_array_new(FALSE, FALSE, sizeof(struct check));
    g_array_set_clear_func(checks, check_clear);
    for (size_t i = 0; i < G_N_ELEMENTS(all_checks) && (pid || !all_checks[i].of_target); i++) {
        struct check check = {.id = all_checks[i].id,
                              .needed_by = all_checks[i].needed_by,
                              .of_target = all_checks[i].of_target};
        all_checks[i].run(&check, pid);
        g_array_append_val(checks, check);
        if (check.of_target && check.status == CHECK_BLOCKED)
            break;
        if (all_checks[i].run == check_jvm)
            add_features(checks, pid);
    }
    return checks;
}
