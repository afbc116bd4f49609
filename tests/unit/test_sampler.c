// SPDX-License-Identifier: MIT
/* The sampler on the real kernel. Its targets are children that spin in known ways. */
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "isa/host.h"
#include "sources/cpu/sampler.h"
#include "sources/kallsyms.h"
#include "sources/kernel.h"

#include "fork.h"
#include "unit.h"

enum {
    MARK = 0x5eed1e55,
    PAGE = 4096
};

/* In memory that a child shares with the test. */
struct spinner {
    size_t depth; /* bytes of stack under the mark */
    bool touched; /* whether those pages are present */
    bool in_kernel;
    _Atomic taddr mark; /* set once it spins */
    _Atomic pid_t tid;
};

static struct utsname pretended;

/* Stands in for the C library's. */
int uname(struct utsname *name)
{
    *name = pretended;
    return *pretended.release ? 0 : (int)syscall(SYS_uname, name);
}

/* An emulator misses ticks of a fast timer. There, as many samples are spread over more time. */
static nanos slowdown(void)
{
    return g_getenv("JITCTL_TEST_EMULATED") ? 20 : 1;
}

static void *spin(void *argument)
{
    struct spinner *spinner = argument;
    volatile uint32_t mark = MARK;
    volatile char *filler = __builtin_alloca(spinner->depth + 1);
    for (size_t i = 0; i <= spinner->depth; i += spinner->touched ? 64 : spinner->depth + 1)
        filler[i] = 1;
    prctl(PR_SET_NAME, "spinner");
    spinner->tid = gettid();
    spinner->mark = (taddr)&mark;
    while (mark == MARK)
        if (spinner->in_kernel)
            syscall(SYS_getppid);
    return NULL;
}

struct run {
    struct spinner *spinner;
    struct target *target;
    struct sampler *sampler;

    uint64_t samples, lost, marked, in_kernel, with_kernel_frames, copied_in_kernel;
    nanos cpu_time;
    struct raw_sample last;
    struct loss last_lost;
    struct sample_copy copies[SAMPLE_RANGES];
};

static void on_sample(const struct raw_sample *sample, void *context)
{
    struct run *run = context;
    run->samples++;
    run->cpu_time += sample->value;
    run->in_kernel += (sample->flags & SAMPLE_IN_KERNEL) != 0;
    run->with_kernel_frames += sample->kernel_depth > 0;
    run->copied_in_kernel +=
        sample->flags & SAMPLE_IN_KERNEL && (sample->stack_size || sample->copies);
    run->last = *sample;
    if (sample->copies)
        memcpy(run->copies, sample->copies, sizeof run->copies);

    uint64_t offset = run->spinner->mark - sample->stack_address;
    if (offset < sample->stack_size)
        run->marked += *(const uint32_t *)(const void *)(sample->stack + offset) == MARK;
}

static void on_lost(const struct loss *lost, void *context)
{
    struct run *run = context;
    run->lost += lost->count;
    run->cpu_time += lost->value;
    run->last_lost = *lost;
}

static void drain(struct run *run)
{
    sampler_drain(run->sampler, &(struct sampler_handlers){on_sample, on_lost, run});
}

static void wait_and_drain(struct run *run)
{
    assert_int_equal(poll(&(struct pollfd){sampler_fd(run->sampler), POLLIN, 0}, 1, 30000), 1);
    drain(run);
}

static void collect(struct run *run, uint64_t count)
{
    nanos deadline = clock_now() + 30 * SECOND;
    for (uint64_t enough = run->samples + count; run->samples < enough; wait_and_drain(run))
        assert_true(clock_now() < deadline);
}

static int set_up(void **state)
{
    struct run *run = *state = g_new0(struct run, 1);
    run->spinner = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return 0;
}

static int tear_down(void **state)
{
    struct run *run = *state;
    if (run->target) {
        kill(run->target->pid, SIGKILL);
        waitpid(run->target->pid, NULL, 0);
    }
    sampler_close(run->sampler);
    target_close(run->target);
    munmap(run->spinner, PAGE);
    g_free(run);
    pretended = (struct utsname){0};
    return 0;
}

static void open_sampler(struct run *run, struct interval interval, enum sampler_mode mode)
{
    if (kernel_bpf_obstacle())
        skip();
    g_autoptr(GError) error = NULL;
    struct sampler_options options = {interval, mode, .latency = 20 * MILLISECOND};
    run->sampler = sampler_open(&options, &error);
    assert_string_equal(error ? error->message : "", "");
}

static void start(struct run *run, struct spinner spinner, unsigned long namespaces)
{
    *run->spinner = spinner;
    pid_t pid = namespaces ? fork_into(namespaces) : fork();
    if (pid == 0) {
        pthread_t thread;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pthread_create(&thread, NULL, spin, run->spinner);
        pthread_join(thread, NULL);
        _exit(0);
    }
    assert_true(pid > 0);
    while (!run->spinner->mark)
        clock_sleep(MILLISECOND);
    run->target = target_open(pid, NULL);
    assert_true(sampler_add(run->sampler, run->target, NULL));
}

static void sample_stacks(struct run *run, struct spinner spinner)
{
    open_sampler(run, (struct interval){.period = MILLISECOND * slowdown()}, SAMPLER_STACKS);
    start(run, spinner, 0);
    collect(run, 30);
}

/* Counts a thread's time on a CPU. Unlike CPU time, that includes what a hypervisor steals. */
static int start_task_clock(pid_t tid)
{
    struct perf_event_attr task = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
    int event = kernel_open_event(task, tid, -1, -1);
    assert_int_equal(ioctl(event, PERF_EVENT_IOC_ENABLE, 0), 0);
    return event;
}

static nanos end_task_clock(int event)
{
    nanos time;
    assert_int_equal(read(event, &time, sizeof time), sizeof time);
    close(event);
    return time;
}

/* Samples until the target has used a second of CPU time, and compares their sum with that.
 * Stolen time is sampled too, unless it comes in pieces longer than the period. */
static void assert_follows_cpu_time(struct run *run, bool draining)
{
    int task_clock = start_task_clock(run->spinner->tid);
    drain(run);
    nanos sampled = run->cpu_time, before = target_cpu_time(run->target);
    while (target_cpu_time(run->target) - before < SECOND * slowdown())
        draining ? wait_and_drain(run) : clock_sleep(10 * MILLISECOND);
    sampler_stop(run->sampler);
    nanos used = target_cpu_time(run->target) - before;
    nanos with_stolen = end_task_clock(task_clock);
    drain(run);
    assert_in_range(run->cpu_time - sampled, used * 97 / 100, with_stolen * 103 / 100);
}

static void registers_follow_cpu_time(void **state)
{
    struct run *run = *state;
    open_sampler(run, (struct interval){.period = MILLISECOND / 2 * slowdown()}, SAMPLER_REGISTERS);
    start(run, (struct spinner){0}, 0);
    assert_follows_cpu_time(run, true);

    assert_int_equal(run->last.pid, run->target->pid);
    assert_int_equal(run->last.tid, run->spinner->tid);
    assert_string_equal(run->last.thread_name, "spinner");
    assert_in_range(run->last.registers.pc, (taddr)spin, (taddr)spin + PAGE);
    assert_in_range(run->spinner->mark - run->last.registers.sp, 0, PAGE);
    assert_int_equal(run->last.stack_size, SAMPLE_STACK_TOP);
    assert_in_range(sampler_kernel_time(run->sampler), 1, SECOND / 2 * slowdown());
}

static void a_full_buffer_counts_the_lost(void **state)
{
    struct run *run = *state;
    sample_stacks(run, (struct spinner){.depth = 100000, .touched = true});
    assert_follows_cpu_time(run, false);
    assert_true(run->lost > run->samples);
    assert_int_equal(run->last_lost.tid, run->spinner->tid);
    assert_int_equal(run->last_lost.pid, run->target->pid);
}

static void an_unknown_thread_gets_its_whole_stack(void **state)
{
    struct run *run = *state;
    sample_stacks(run, (struct spinner){.depth = 400000, .touched = true});
    assert_int_equal(run->marked, run->samples);
    assert_false(run->last.flags & (SAMPLE_CUT | SAMPLE_DESCRIBED));
}

static void absent_pages_are_skipped(void **state)
{
    struct run *run = *state;
    sample_stacks(run, (struct spinner){.depth = 100000});
    assert_int_equal(run->marked, run->samples);
    assert_true(run->last.flags & SAMPLE_HOLES);
}

static void a_deeper_stack_is_cut(void **state)
{
    struct run *run = *state;
    sample_stacks(run, (struct spinner){.depth = SAMPLE_MAX_STACK + PAGE, .touched = true});
    assert_int_equal(run->last.stack_size, SAMPLE_MAX_STACK);
    assert_in_range(run->last.registers.sp - run->last.stack_address, RED_ZONE, RED_ZONE + 64);
    assert_true(run->last.flags & SAMPLE_CUT);
}

static void kernel_frames_come_with_kernel_samples(void **state)
{
    struct run *run = *state;
    sample_stacks(run, (struct spinner){.in_kernel = true});
    collect(run, 100);
    assert_true(run->in_kernel > 0);
    assert_int_equal(run->with_kernel_frames, run->in_kernel);
    assert_int_equal(run->marked, run->samples);
}

static void a_description_is_followed_in_another_namespace(void **state)
{
    struct run *run = *state;
    open_sampler(run, (struct interval){.period = MILLISECOND}, SAMPLER_STACKS);
    start(run, (struct spinner){0}, CLONE_NEWPID);
    taddr mark = run->spinner->mark, pointer = (taddr)&run->spinner->mark;
    struct thread_description description = {
        .stack_start = mark - PAGE,
        .stack_end = mark + 4,
        .ranges =
            {
                {.address = pointer, .size = 8},
                {pointer, 2, .hops = 1, .offsets = {2}},
                {(taddr)&run->spinner->depth, 8, .hops = 1},
            },
    };
    sampler_describe_thread(run->sampler, run->target->pid, run->spinner->tid, &description);
    collect(run, 30);

    assert_int_equal(run->last.inner_tid, 2);
    assert_int_equal(target_inner_tid(run->target, run->last.tid), 2);
    assert_int_equal(run->last.stack_address + run->last.stack_size, mark + 4);
    assert_memory_equal(run->copies[0].bytes, &mark, sizeof mark);
    assert_int_equal(run->copies[1].address, mark + 2);
    assert_memory_equal(run->copies[1].bytes, &(uint16_t){MARK >> 16}, 2);
    assert_int_equal(run->copies[2].size, 0); /* a null pointer */
    assert_int_equal(run->copies[3].size, 0);
}

static void a_removed_target_gives_no_more(void **state)
{
    struct run *run = *state;
    sample_stacks(run, (struct spinner){0});

    /* Another target keeps the timers running. */
    g_autoptr(Target) self = target_open(getpid(), NULL);
    assert_true(sampler_add(run->sampler, self, NULL));
    sampler_remove(run->sampler, run->target->pid);
    nanos removed = clock_now(), before = target_cpu_time(run->target);
    while (target_cpu_time(run->target) - before < 50 * MILLISECOND) {
        drain(run);
        assert_true(run->last.pid == self->pid || run->last.time < removed);
    }
}

static void a_command_is_sampled_from_its_exec(void **state)
{
    struct run *run = *state;
    open_sampler(run, (struct interval){.period = SAMPLER_MIN_PERIOD}, SAMPLER_REGISTERS);
    int status;
    pid_t pid = sampler_spawn(run->sampler, (char *[]){"sh", "-c", "exit 7", NULL}, NULL);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(WEXITSTATUS(status), 7);
    drain(run);
    assert_int_equal(run->last.pid, pid);
    assert_string_equal(run->last.thread_name, "sh");

    g_autoptr(GError) error = NULL;
    assert_int_equal(sampler_spawn(run->sampler, (char *[]){"/no/such", NULL}, &error), -1);
    assert_non_null(strstr(error->message, "cannot run '/no/such'"));
}

static void a_rate_follows_cpu_time(void **state)
{
    struct run *run = *state;
    open_sampler(run, (struct interval){.rate = 2000.0 / (double)slowdown()}, SAMPLER_REGISTERS);
    start(run, (struct spinner){0}, 0);
    assert_follows_cpu_time(run, true);
}

static void time_without_a_target_does_not_raise_the_rate(void **state)
{
    struct run *run = *state;
    open_sampler(run, (struct interval){.rate = 100}, SAMPLER_REGISTERS);
    clock_sleep(250 * MILLISECOND);
    nanos begun = clock_now();
    start(run, (struct spinner){0}, 0);
    drain(run);
    /* The first measurement takes 200 ms. One made now would find the target nearly idle. */
    assert_true(sampler_period(run->sampler) >= 10 * MILLISECOND ||
                clock_now() - begun >= 200 * MILLISECOND);
}

static void a_rate_holds_when_many_timers_tick_together(void **state G_GNUC_UNUSED)
{
    const nanos cpus = 64, drain = 20 * MILLISECOND, length = 10 * SECOND;
    struct rate_keeper keeper;
    rate_start(&keeper, (struct interval){.rate = 500}, (double)cpus, 0);
    nanos tick = keeper.period, total = 0;
    for (nanos now = drain; now <= length; now += drain) {
        nanos samples = 0;
        for (; tick <= now; tick += keeper.period)
            samples += cpus;
        total += samples;
        if (rate_update(&keeper, (uint64_t)samples, samples * keeper.period, now))
            tick = now + keeper.period;
    }
    assert_in_range(total, 4500, 5500);
}

static void a_rate_holds_as_the_busy_cpus_change(void **state G_GNUC_UNUSED)
{
    const double busy[] = {1, 64, 0.5, 8, 2};
    const nanos step = 100 * MILLISECOND;
    struct rate_keeper keeper;
    nanos now = 0;
    rate_start(&keeper, (struct interval){.rate = 500}, 4, now);
    assert_int_equal(keeper.period, 8 * MILLISECOND);
    for (size_t i = 0; i < G_N_ELEMENTS(busy); i++) {
        for (int turn = 0; turn < 5; turn++) {
            nanos used = (nanos)(busy[i] * (double)step);
            rate_update(&keeper, (uint64_t)(used / keeper.period), used, now += step);
        }
        assert_in_range(busy[i] * SECOND / (double)keeper.period, 475, 525);
    }
    rate_update(&keeper, 0, 0, now + step);
    assert_int_equal(keeper.period, 500 * MICROSECOND);
}

static void intervals_parse(void **state G_GNUC_UNUSED)
{
    struct interval interval;
    assert_true(interval_parse("100us", &interval, NULL));
    assert_true(interval.period == 100 * MICROSECOND && interval.rate == 0);
    assert_true(interval_parse("500/s", &interval, NULL));
    assert_true(interval.period == 0 && interval.rate == 500);

    const char *bad[] = {"99us", "10",    "0",    "",      "/s", "0/s",
                         "-5/s", "nan/s", "5x/s", "1e9/s", "2h"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(GError) error = NULL;
        assert_false(interval_parse(bad[i], &interval, &error));
        assert_true(error_is(error, ERROR_USAGE));
    }
}

static void kernels_that_can_deadlock_are_known(G_GNUC_UNUSED void **state)
{
    static const struct {
        struct utsname name;
        bool can;
    } cases[] = {
        {{.release = "5.19.0-50-generic"}, true},
        {{.release = "6.0.18"}, true},
        {{.release = "6.1.4"}, true},
        {{.release = "6.1.35"}, true},
        {{.release = "6.1.36"}, false},
        {{.release = "6.1.112-122.189.amzn2023.x86_64"}, false},
        {{.release = "6.1.0-9-amd64", .version = "#1 SMP Debian 6.1.27-1 (2023-05-08)"}, true},
        {{.release = "6.1.0-10-amd64", .version = "#1 SMP Debian 6.1.38-1 (2023-07-14)"}, false},
        {{.release = "6.2.0-39-generic"}, true},
        {{.release = "6.3.9-arch1-1"}, true},
        {{.release = "6.3.10"}, false},
        {{.release = "6.20.0"}, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        pretended = cases[i].name;
        assert_int_equal(kernel_copy_can_deadlock(), cases[i].can);
    }
    /* This kernel has the function that came with the fault, and so looks like a backport. */
    pretended = (struct utsname){.release = "5.14.0-284.el9.x86_64"};
    assert_true(kernel_copy_can_deadlock());
    assert_false(kallsyms_may_export("find_vmap_are"));
}

static void such_a_kernel_copies_nothing_while_interrupted(void **state)
{
    struct run *run = *state;
    pretended = (struct utsname){.release = "6.2.0"};
    sample_stacks(run, (struct spinner){.in_kernel = true});
    struct thread_description thread = {.stack_end = run->spinner->mark + 8,
                                        .ranges = {{.address = run->spinner->mark, .size = 4}}};
    sampler_describe_thread(run->sampler, run->target->pid, run->spinner->tid, &thread);
    while (run->with_kernel_frames < 30 || run->marked < 30)
        collect(run, 30);

    sampler_close(run->sampler);
    open_sampler(run, (struct interval){.period = MILLISECOND}, SAMPLER_REGISTERS);
    assert_true(sampler_add(run->sampler, run->target, NULL));
    while (run->in_kernel < run->with_kernel_frames + 10)
        collect(run, 30);
    assert_int_equal(run->copied_in_kernel, 0);
}

#define LIVE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_parse),
        cmocka_unit_test(a_rate_holds_when_many_timers_tick_together),
        cmocka_unit_test(a_rate_holds_as_the_busy_cpus_change),
        LIVE(registers_follow_cpu_time),
        LIVE(a_rate_follows_cpu_time),
        LIVE(time_without_a_target_does_not_raise_the_rate),
        LIVE(a_full_buffer_counts_the_lost),
        LIVE(an_unknown_thread_gets_its_whole_stack),
        LIVE(absent_pages_are_skipped),
        LIVE(a_deeper_stack_is_cut),
        LIVE(kernel_frames_come_with_kernel_samples),
        LIVE(kernels_that_can_deadlock_are_known),
        LIVE(such_a_kernel_copies_nothing_while_interrupted),
        LIVE(a_description_is_followed_in_another_namespace),
        LIVE(a_removed_target_gives_no_more),
        LIVE(a_command_is_sampled_from_its_exec),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
