// SPDX-License-Identifier: MIT
/*
 * ## Series
 *
 * Every series has a `pid` label, and a JVM's series go when it exits. Those of `exporter_`,
 * `history_` and `otlp_` have the exporter's own pid, and are left out with `pid=P`. A label of
 * over 512 characters is cut, and ends in a hash. The sum of `cpu_seconds_total` is the kernel's,
 * and so is exact.
 *
 * | Label | Values |
 * |---|---|
 * | `tier` | `interpreter`, `1` to `4`, `gc`, `compiler`, `native`, `kernel`, `unknown` |
 * | `compiler` | `baseline`, `optimiser` |
 * | `service_name` | The main class, or the jar's name |
 * | `method` | The innermost Java method of a sample |
 * | `id` | A finding, over the last minute. It has no series while it is not examined |
 * | `action` | `off`, `on`, `promote` |
 * | `part` | `process`, and `bpf` for the CPU clock |
 * | `cause` | `full`, `damaged`, `other` |
 * | `place` | `disk`, `memory` |
 * | `result` | `sent`, `rejected`, `dropped` |
 */
#include "exporter/metrics.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/lock.h"
#include "exporter/exposition.h"
#include "observe/method_times.h"

/* A figure that the VM does not show has no series. */
#define expose_known(out, known, ...)                                                              \
    do {                                                                                           \
        if ((known) != HEALTH_UNKNOWN)                                                             \
            expose(out, __VA_ARGS__);                                                              \
    } while (0)

static void info(struct exposition *out, const struct poller *poller)
{
    const struct jvm *jvm = poller->jvm;
    g_autofree char *service = poller_service_name(poller);
    expose(out, 1, "main", jvm->main, "service_name", service, "vm", jvm->vm, "version",
           jvm->version, "container", jvm->container.id, "pod", jvm->container.pod, "namespace",
           jvm->container.namespace);
}

static void up(struct exposition *out, const struct poller *poller)
{
    expose(out, poller_is_up(poller));
}

static void cpu_seconds(struct exposition *out, const struct poller *poller)
{
    for (enum category i = 0; i < CATEGORY_COUNT; i++)
        expose(out, to_seconds(poller->cpu.category_time[i]), "tier", category_name(i));
    expose(out, to_seconds(poller->cpu.unknown_time), "tier", "unknown");
}

static void counter_seconds(struct exposition *out, const struct poller *poller)
{
    if (poller->knows_sites && totals_know_counters(&poller->cpu.sampled))
        expose(out, to_seconds(poller->cpu.counter_time));
}

static void method_seconds(struct exposition *out, const struct poller *poller)
{
    g_autoptr(GPtrArray) top = method_times_sorted(poller->methods);
    for (guint i = 0; i < MIN(top->len, poller->commons->options->methods); i++) {
        const struct method_time *method = top->pdata[i];
        expose(out, to_seconds(method->time), "method", method->name);
    }
}

static void bodies(struct exposition *out, const struct poller *poller)
{
    for (enum category tier = CATEGORY_TIER1; tier <= CATEGORY_TIER4; tier++)
        expose_known(out, poller->stats.bodies[tier], poller->stats.bodies[tier], "tier",
                     category_name(tier));
}

static void queues(struct exposition *out, const struct poller *poller)
{
    const struct health *health = &poller->health;
    expose_known(out, health->baseline.queue, health->baseline.queue, "compiler", "baseline");
    expose_known(out, health->optimiser.queue, health->optimiser.queue, "compiler", "optimiser");
}

static void compiler_enabled(struct exposition *out, const struct poller *poller)
{
    expose(out, !poller->health.compiler_off);
}

static void code_used(struct exposition *out, const struct poller *poller)
{
    expose_known(out, poller->health.code.free,
                 poller->health.code.capacity - poller->health.code.free);
}

static void safepoint_seconds(struct exposition *out, const struct poller *poller)
{
    expose_known(out, poller->health.totals.safepoint_time,
                 to_seconds(poller->health.totals.safepoint_time));
}

static void gc_pause_seconds(struct exposition *out, const struct poller *poller)
{
    expose_known(out, poller->memory.pause_time, to_seconds(poller->memory.pause_time));
}

static void allocators(struct exposition *out, const struct poller *poller)
{
    for (const struct allocator *thread = poller->memory.allocators; thread->rate > 0; thread++)
        expose(out, thread->rate, "thread", thread->name);
}

static void threads(struct exposition *out, const struct poller *poller)
{
    for (enum java_state state = 0; poller->threads.known && state < JAVA_STATE_COUNT; state++)
        expose(out, poller->threads.by_state[state], "state", java_state_name(state));
}

static void deadlocked(struct exposition *out, const struct poller *poller)
{
    if (poller->threads.deadlocked || (poller->threads.known && !poller->threads.lacks_virtual))
        expose(out, poller->threads.deadlocked);
}

static void findings(struct exposition *out, const struct poller *poller)
{
    for (size_t i = 0; poller->diagnosis && i < poller->diagnosis->count; i++)
        if (poller->diagnosis->findings[i].outcome != RULE_NOT_EXAMINED)
            expose(out, i < poller->diagnosis->found, "id", poller->diagnosis->findings[i].id);
}

static void severities(struct exposition *out, const struct poller *poller)
{
    for (size_t i = 0; poller->diagnosis && i < poller->diagnosis->found; i++) {
        const struct finding *finding = &poller->diagnosis->findings[i];
        expose(out, finding->severity + 1, "id", finding->id);
    }
}

static void tuned(struct exposition *out, const struct poller *poller)
{
    expose(out, poller->tuned);
}

static void decisions(struct exposition *out, const struct poller *poller)
{
    for (enum action action = 0; action < ACTION_REPAIR; action++)
        expose(out, poller->tuning.done[action], "action", action_name(action));
}

static void pauses(struct exposition *out, const struct poller *poller)
{
    const struct pauses *all = &poller->tuning.pauses;
    for (size_t i = 0; i < PAUSE_BUCKETS; i++) {
        char bound[16];
        g_ascii_formatd(bound, sizeof bound, "%g", to_seconds(pause_bounds[i]));
        expose_part(out, "_bucket", all->within[i], "le", bound);
    }
    expose_part(out, "_bucket", all->stops, "le", "+Inf");
    expose_part(out, "_sum", to_seconds(all->total));
    expose_part(out, "_count", all->stops);
}

/* A family has a function, or else one series with a 64-bit figure of the poller's. */
#define WRITER(function) function, 0
#define FIGURE(member) NULL, offsetof(struct poller, member)

// clang-format off
static const struct family {
    void (*write)(struct exposition *out, const struct poller *poller);
    size_t figure;
    const char *name, *type, *help;
} families[] = {
    {WRITER(info), "jvm_info", "gauge", "Names the JVM. Always 1."},
    {WRITER(up), "jvm_up", "gauge", "Whether the JVM can be read."},

    /* The rest are only for a JVM that is being read. */
    {WRITER(cpu_seconds), "cpu_seconds_total", "counter",
     "The process's CPU time, split by samples. Time from before the first sample is unknown."},
    {WRITER(counter_seconds), "site_cpu_seconds_total", "counter",
     "The part of the CPU time that was spent feeding the JIT's profile."},
    {WRITER(method_seconds), "method_cpu_seconds_total", "counter",
     "Sampled CPU time of the hottest methods, with --methods."},
    {FIGURE(cpu.sampled.samples), "samples_total", "counter", "CPU samples, with the failed ones."},
    {FIGURE(cpu.sampled.failed), "samples_failed_total", "counter",
     "Samples whose stack is incomplete."},
    {FIGURE(cpu.sampled.lost), "samples_lost_total", "counter",
     "Samples that found the buffer full."},
    {WRITER(bodies), "bodies", "gauge", "Compiled bodies in use."},
    {FIGURE(stats.deoptimisations), "deoptimisations_total", "counter",
     "Optimised bodies that the VM discarded: a lower bound."},
    {WRITER(queues), "compile_queue_length", "gauge", "Methods that wait for a compiler."},
    {FIGURE(health.totals.compilations), "compilations_total", "counter",
     "Compilations that have ended."},
    {WRITER(compiler_enabled), "compiler_enabled", "gauge",
     "0 once the VM has switched its compiler off."},
    {FIGURE(health.code.capacity), "code_cache_capacity_bytes", "gauge", "The room for bodies."},
    {WRITER(code_used), "code_cache_used_bytes", "gauge", "The part of that room that is taken."},
    {FIGURE(health.code.times_full), "code_cache_full_total", "counter",
     "Times that code found no room."},
    {WRITER(safepoint_seconds), "safepoint_seconds_total", "counter",
     "Time in safepoints, with that taken to reach them."},
    {FIGURE(memory.heap.used), "heap_used_bytes", "gauge", "The Java heap's objects and garbage."},
    {FIGURE(memory.heap.capacity), "heap_capacity_bytes", "gauge", "The heap's present size."},
    {FIGURE(memory.heap.limit), "heap_max_bytes", "gauge", "The size to which it may grow."},
    {FIGURE(memory.heap.live), "heap_live_bytes", "gauge", "What the last collection left."},
    {FIGURE(memory.allocated), "heap_allocated_bytes_total", "counter",
     "Bytes allocated since the exporter found the JVM."},
    {WRITER(allocators), "thread_allocation_bytes_per_second", "gauge",
     "Of the five threads that allocated most in the last minute or two."},
    {FIGURE(memory.collections), "gc_collections_total", "counter",
     "Collections; for a concurrent collector, their pauses or phases."},
    {WRITER(gc_pause_seconds), "gc_pause_seconds_total", "counter", "Time in their pauses."},
    {FIGURE(memory.heap.metaspace), "metaspace_used_bytes", "gauge", "What describes classes."},
    {FIGURE(memory.heap.classes), "loaded_classes", "gauge", "Classes that are loaded now."},
    {FIGURE(memory.process.resident), "resident_memory_bytes", "gauge", "The process's memory."},
    {FIGURE(memory.process.held), "cgroup_memory_used_bytes", "gauge",
     "What counts against the next and cannot be dropped."},
    {FIGURE(memory.process.limit), "cgroup_memory_limit_bytes", "gauge",
     "The limit with the least room, of the JVM's cgroup or one above."},
    {WRITER(threads), "threads", "gauge", "Platform threads, by their state in the last dump."},
    {WRITER(deadlocked), "deadlocked_threads", "gauge", "Threads that wait for each other."},
    {WRITER(findings), "finding", "gauge", "Whether diagnose makes this finding, if it can tell."},
    {WRITER(severities), "finding_severity", "gauge",
     "Of each finding: 1 info, 2 warning, 3 critical."},
    {FIGURE(stats.patched_bodies), "patched_bodies", "gauge", "Bodies whose counters are off."},
    {FIGURE(stats.patched_sites), "patched_sites", "gauge", "Counter sites that are off."},
    {WRITER(tuned), "jvm_tuned", "gauge", "Whether this exporter is tuning the JVM."},
    {WRITER(decisions), "decisions_total", "counter",
     "Bodies that --tune switched off or on, or promoted."},
    {WRITER(pauses), "pause_seconds", "histogram", "How long --tune stopped the JVM."},
};
// clang-format on

static void write_family(struct exposition *out, const struct family *family,
                         const struct poller *poller)
{
    out->pid = poller->pid;
    if (!poller->target && family->write != info && family->write != up)
        return;
    const int64_t *figure = (const void *)((const char *)poller + family->figure);
    if (family->write)
        family->write(out, poller);
    else
        expose_known(out, *figure, *figure);
}

static void write_jvms(struct exposition *out, struct fleet *fleet, pid_t pid)
{
    HOLD(&fleet->commons.lock);
    g_autoptr(GPtrArray) pollers = fleet_pollers(fleet, pid);
    for (guint i = 0; i < pollers->len; i++) {
        struct poller *poller = pollers->pdata[i];
        if (poller->target)
            cpu_split_settle(&poller->cpu, target_cpu_time(poller->target));
    }

    for (const struct family *family = families; family < families + G_N_ELEMENTS(families);
         family++) {
        expose_family(out, family->name, family->type, family->help);
        for (guint i = 0; i < pollers->len; i++)
            write_family(out, family, pollers->pdata[i]);
    }
}

static uint64_t resident_bytes(void)
{
    g_autofree char *status = file_read(AT_FDCWD, "/proc/self/status", 1 << 20);
    return 1024 * strtoull(file_field(status ?: "", "VmRSS:") ?: "0", NULL, 10);
}

static int open_descriptors(void)
{
    struct stat status; /* from Linux 6.2 on, the size is their number */
    if (stat("/proc/self/fd", &status) == 0 && status.st_size > 0)
        return (int)status.st_size;

    g_autoptr(GDir) directory = g_dir_open("/proc/self/fd", 0, NULL);
    int count = 0;
    while (directory && g_dir_read_name(directory))
        count++;
    return count;
}

static void write_own(struct exposition *out, struct sampler *sampler)
{
    out->pid = getpid();
    expose_family(out, "exporter_build_info", "gauge", "Names jitctl's version. Always 1.");
    expose(out, 1, "version", JITCTL_VERSION);

    nanos cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    expose_family(out, "exporter_cpu_seconds_total", "counter",
                  "CPU time of the exporter and of its BPF program.");
    expose(out, to_seconds(cpu), "part", "process");
    expose(out, to_seconds(sampler_kernel_time(sampler)), "part", "bpf");

    expose_family(out, "exporter_resident_memory_bytes", "gauge", "The exporter's memory.");
    expose(out, resident_bytes());
    expose_family(out, "exporter_open_fds", "gauge", "The exporter's open descriptors.");
    expose(out, open_descriptors());
    expose_family(out, "exporter_sample_period_seconds", "gauge", "The CPU time between samples.");
    expose(out, to_seconds(sampler_period(sampler)));
}

static void write_history(struct exposition *out, const struct fleet *fleet)
{
    static const char *const causes[HISTORY_FAULTS] = {"full", "damaged", "other"};
    const struct recorder *recorder = fleet->commons.recorder;
    struct history_state state = history_state(recorder_history(recorder));
    bool hangs = clock_read(CLOCK_REALTIME) - recorder_saved(recorder) >
                 fleet->commons.options->period + 60 * SECOND;
    expose_family(out, "history_up", "gauge",
                  "Whether the history is being saved where it should be.");
    expose(out, !*state.trouble && !hangs);
    expose_family(out, "history_errors_total", "counter",
                  "Failures to open, write or read the history.");
    for (enum history_fault i = 0; i < HISTORY_FAULTS; i++)
        expose(out, state.faults[i], "cause", causes[i]);
    expose_family(out, "history_lost_seconds_total", "counter", "Time that could not be saved.");
    expose(out, to_seconds(recorder_lost(recorder)));
    expose_family(out, "history_size_bytes", "gauge", "What the history takes.");
    expose(out, state.size, "place", state.on_disk ? "disk" : "memory");
    expose_family(out, "history_start_time_seconds", "gauge",
                  "How far back it reaches, since the epoch.");
    if (state.oldest)
        expose(out, floor(to_seconds(state.oldest)));
}

static void write_push(struct exposition *out, struct push *push)
{
    static const char *const results[PUSH_RESULTS] = {"sent", "rejected", "dropped"};
    struct push_state state = push_state(push);
    expose_family(out, "otlp_up", "gauge", "0 if the Collector did not take the last request.");
    expose(out, !state.failing);
    expose_family(out, "otlp_profiles_total", "counter",
                  "Profiles for the Collector, by their fate.");
    for (enum push_result i = 0; i < PUSH_RESULTS; i++)
        expose(out, state.profiles[i], "result", results[i]);
    expose_family(out, "otlp_retries_total", "counter", "Requests that were sent again.");
    expose(out, state.retries);
}

void metrics_write(FILE *stream, struct fleet *fleet, pid_t pid)
{
    struct exposition out = {.stream = stream};
    write_jvms(&out, fleet, pid);
    if (pid)
        return;
    write_own(&out, profiler_sampler(session_profiler(fleet->commons.session)));
    write_history(&out, fleet);
    if (recorder_push(fleet->commons.recorder))
        write_push(&out, recorder_push(fleet->commons.recorder));
}
