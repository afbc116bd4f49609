#include "exporter/metrics.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/lock.h"
#include "exporter/exposition.h"

/* A figure that the VM does not show has no series. */
#define expose_known(out, known, ...)                                                              \
    do {                                                                                           \
        if ((known) != HEALTH_UNKNOWN)                                                             \
            expose(out, __VA_ARGS__);                                                              \
    } while (0)

static void info(struct exposition *out, const struct watch *watch)
{
    const struct jvm *jvm = watch->jvm;
    g_autofree char *service = watch_service_name(watch);
    expose(out, 1, "main", jvm->main, "service_name", service, "vm", jvm->vm, "version",
           jvm->version, "container", jvm->container.id, "pod", jvm->container.pod, "namespace",
           jvm->container.namespace);
}

static void up(struct exposition *out, const struct watch *watch)
{
    expose(out, watch_is_up(watch));
}

static void cpu_seconds(struct exposition *out, const struct watch *watch)
{
    for (enum category i = 0; i < CATEGORY_COUNT; i++)
        expose(out, to_seconds(watch->account.category_time[i]), "tier", category_name(i));
    expose(out, to_seconds(watch->account.unknown_time), "tier", "unknown");
}

static void counter_seconds(struct exposition *out, const struct watch *watch)
{
    if (watch->survey.knows_sites && totals_know_counters(&watch->account.sampled))
        expose(out, to_seconds(watch->account.counter_time));
}

static void method_seconds(struct exposition *out, const struct watch *watch)
{
    g_autoptr(GPtrArray) top =
        account_top_methods(&watch->account, watch->commons->options->methods);
    for (guint i = 0; i < top->len; i++) {
        const struct method_time *method = top->pdata[i];
        expose(out, to_seconds(method->time), "method", method->frame->name);
    }
}

static void samples(struct exposition *out, const struct watch *watch)
{
    expose(out, watch->account.sampled.samples);
}

static void failed_samples(struct exposition *out, const struct watch *watch)
{
    expose(out, watch->account.sampled.failed);
}

static void lost_samples(struct exposition *out, const struct watch *watch)
{
    expose(out, watch->account.sampled.lost);
}

static void bodies(struct exposition *out, const struct watch *watch)
{
    for (enum category tier = CATEGORY_TIER1; watch->survey.taken && tier <= CATEGORY_TIER4; tier++)
        expose(out, watch->survey.bodies[tier], "tier", category_name(tier));
}

static void deoptimisations(struct exposition *out, const struct watch *watch)
{
    if (watch->survey.knows_deoptimisations)
        expose(out, watch->survey.deoptimisations);
}

static void queues(struct exposition *out, const struct watch *watch)
{
    const struct health *health = &watch->health;
    expose_known(out, health->baseline.queue, health->baseline.queue, "compiler", "baseline");
    expose_known(out, health->optimiser.queue, health->optimiser.queue, "compiler", "optimiser");
}

static void compilations(struct exposition *out, const struct watch *watch)
{
    expose_known(out, watch->health.totals.compilations, watch->health.totals.compilations);
}

static void compiler_enabled(struct exposition *out, const struct watch *watch)
{
    expose(out, !watch->health.compiler_off);
}

static void code_capacity(struct exposition *out, const struct watch *watch)
{
    expose(out, watch->health.code.capacity);
}

static void code_used(struct exposition *out, const struct watch *watch)
{
    expose_known(out, watch->health.code.free,
                 watch->health.code.capacity - watch->health.code.free);
}

static void code_full(struct exposition *out, const struct watch *watch)
{
    expose_known(out, watch->health.code.times_full, watch->health.code.times_full);
}

static void safepoint_seconds(struct exposition *out, const struct watch *watch)
{
    expose_known(out, watch->health.totals.safepoint_time,
                 to_seconds(watch->health.totals.safepoint_time));
}

static void findings(struct exposition *out, const struct watch *watch)
{
    for (size_t i = 0; watch->diagnosis && i < watch->diagnosis->count; i++)
        if (watch->diagnosis->findings[i].outcome != RULE_NOT_EXAMINED)
            expose(out, i < watch->diagnosis->found, "id", watch->diagnosis->findings[i].id);
}

static void severities(struct exposition *out, const struct watch *watch)
{
    for (size_t i = 0; watch->diagnosis && i < watch->diagnosis->found; i++) {
        const struct finding *finding = &watch->diagnosis->findings[i];
        expose(out, finding->severity + 1, "id", finding->id);
    }
}

/* A tuner's figures are newer than the survey's. */
static bool tuner_patches(const struct watch *watch)
{
    return watch->tuning.active && !watch->commons->options->tuning->patcher.dry_run;
}

static void patched_bodies(struct exposition *out, const struct watch *watch)
{
    if (tuner_patches(watch))
        expose(out, watch->tuning.bodies_off);
    else if (watch->survey.journal_read)
        expose(out, watch->survey.patched_bodies);
}

static void patched_sites(struct exposition *out, const struct watch *watch)
{
    if (tuner_patches(watch))
        expose(out, watch->tuning.sites_off);
    else if (watch->survey.journal_read)
        expose(out, watch->survey.patched_sites);
}

static void tuned(struct exposition *out, const struct watch *watch)
{
    expose(out, watch->tuning.active);
}

static void decisions(struct exposition *out, const struct watch *watch)
{
    for (enum action action = 0; action < ACTION_COUNT; action++)
        expose(out, watch->tuning.decisions[action], "action", action_name(action));
}

static void pauses(struct exposition *out, const struct watch *watch)
{
    const struct tuning_figures *figures = &watch->tuning;
    for (size_t i = 0; i < PAUSE_BUCKETS; i++)
        expose_part(out, "_bucket", figures->pauses_within[i], "le", pause_bounds[i]);
    expose_part(out, "_bucket", figures->pauses, "le", "+Inf");
    expose_part(out, "_sum", to_seconds(figures->pause_time));
    expose_part(out, "_count", figures->pauses);
}

// clang-format off
static const struct family {
    void (*write)(struct exposition *out, const struct watch *watch);
    const char *name, *type, *help;
} families[] = {
    {info, "jvm_info", "gauge", "Names the JVM. Always 1."},
    {up, "jvm_up", "gauge", "Whether the JVM can be read."},

    /* The rest are only for a JVM that is being read. */
    {cpu_seconds, "cpu_seconds_total", "counter",
     "The process's CPU time, split by samples. Time from before the first sample is unknown."},
    {counter_seconds, "site_cpu_seconds_total", "counter",
     "The part of the CPU time that was spent feeding the JIT's profile."},
    {method_seconds, "method_cpu_seconds_total", "counter",
     "Sampled CPU time of the hottest methods, with --methods."},
    {samples, "samples_total", "counter", "CPU samples, with the failed ones."},
    {failed_samples, "samples_failed_total", "counter", "Samples whose stack is incomplete."},
    {lost_samples, "samples_lost_total", "counter", "Samples that found the buffer full."},
    {bodies, "bodies", "gauge", "Compiled bodies in use."},
    {deoptimisations, "deoptimisations_total", "counter",
     "Optimised bodies that the VM discarded: a lower bound."},
    {queues, "compile_queue_length", "gauge", "Methods that wait for a compiler."},
    {compilations, "compilations_total", "counter", "Compilations that have ended."},
    {compiler_enabled, "compiler_enabled", "gauge", "0 once the VM has switched its compiler off."},
    {code_capacity, "code_cache_capacity_bytes", "gauge", "The room for bodies."},
    {code_used, "code_cache_used_bytes", "gauge", "The part of that room that is taken."},
    {code_full, "code_cache_full_total", "counter", "Times that code found no room."},
    {safepoint_seconds, "safepoint_seconds_total", "counter",
     "Time in safepoints, with that taken to reach them."},
    {findings, "finding", "gauge", "Whether diagnose makes this finding, if it can tell."},
    {severities, "finding_severity", "gauge", "Of each finding: 1 info, 2 warning, 3 critical."},
    {patched_bodies, "patched_bodies", "gauge", "Bodies whose counters are off."},
    {patched_sites, "patched_sites", "gauge", "Counter sites that are off."},
    {tuned, "jvm_tuned", "gauge", "Whether this exporter is tuning the JVM."},
    {decisions, "decisions_total", "counter", "Bodies that --tune switched off or on, or promoted."},
    {pauses, "pause_seconds", "histogram", "How long --tune stopped the JVM."},
};
// clang-format on

static void write_jvms(struct exposition *out, struct fleet *fleet, pid_t pid)
{
    HOLD(&fleet->commons.lock);
    g_autoptr(GPtrArray) watches = fleet_watches(fleet, pid);
    for (guint i = 0; i < watches->len; i++) {
        struct watch *watch = watches->pdata[i];
        if (watch->target)
            account_settle(&watch->account, target_cpu_time(watch->target));
    }

    for (const struct family *family = families; family < families + G_N_ELEMENTS(families);
         family++) {
        expose_family(out, family->name, family->type, family->help);
        for (guint i = 0; i < watches->len; i++) {
            const struct watch *watch = watches->pdata[i];
            out->pid = watch->pid;
            if (watch->target || family->write == info || family->write == up)
                family->write(out, watch);
        }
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

static void write_own(struct exposition *out, const struct sampling *sampling)
{
    out->pid = getpid();
    expose_family(out, "exporter_build_info", "gauge", "Names jitctl's version. Always 1.");
    expose(out, 1, "version", JITCTL_VERSION);

    nanos cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    expose_family(out, "exporter_cpu_seconds_total", "counter",
                  "CPU time of the exporter and of its BPF program.");
    expose(out, to_seconds(cpu), "part", "process");
    expose(out, to_seconds(sampling_kernel_time(sampling)), "part", "bpf");

    expose_family(out, "exporter_resident_memory_bytes", "gauge", "The exporter's memory.");
    expose(out, resident_bytes());
    expose_family(out, "exporter_open_fds", "gauge", "The exporter's open descriptors.");
    expose(out, open_descriptors());
    expose_family(out, "exporter_sample_period_seconds", "gauge", "The CPU time between samples.");
    expose(out, to_seconds(sampling_period(sampling)));
}

void metrics_write(FILE *stream, struct fleet *fleet, pid_t pid)
{
    struct exposition out = {.stream = stream};
    write_jvms(&out, fleet, pid);
    if (!pid)
        write_own(&out, fleet->commons.sampling);
}
