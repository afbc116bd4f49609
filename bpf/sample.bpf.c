// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Runs on each CPU's timer, and samples the interrupted thread if it belongs to a target. */
#include "capture.h"
#include "targets.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct cpu_ticks);
} ticks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 4096);
    __type(key, struct thread_key);
    __type(value, struct lost_total);
} lost SEC(".maps");

/* A constant, so that the verifier skips the other mode. Stacks are most of its work. */
const volatile bool whole_stacks;

/* Of the timers. */
__u64 period;

/* All that were lost, and those of them for which `lost` had no room. */
__u64 lost_count;
struct lost_total overflow;

/* The processes that targets have started, and those of them that could not be made targets. */
__u64 forks, missed_forks;

static __always_inline void count_lost(const struct sample_head *sample)
{
    struct thread_key key = {sample->pid, sample->inner_tid};
    struct lost_total first = {.count = 1, .value = sample->value, .tid = sample->tid};

    struct lost_total *total = bpf_map_lookup_elem(&lost, &key);
    if (!total && bpf_map_update_elem(&lost, &key, &first, BPF_NOEXIST))
        total = &overflow;
    if (total) {
        __sync_fetch_and_add(&total->count, 1);
        __sync_fetch_and_add(&total->value, sample->value);
    }
    __sync_fetch_and_add(&lost_count, 1);
}

static __always_inline bool capture_top(const struct sample_head *head)
{
    struct sample_head *sample =
        bpf_ringbuf_reserve(&ring, sizeof *sample + sizeof(struct sample_top), 0);
    if (!sample)
        return false;
    *sample = *head;
    struct sample_top *top = (void *)(sample + 1);
    void *sp = (void *)head->registers[STACK_POINTER_WORD];
    bool copied = may_copy(head) && !bpf_probe_read_user(top->bytes, sizeof top->bytes, sp);
    top->size = copied ? sizeof top->bytes : 0;
    bpf_ringbuf_submit(sample, wake_flag());
    return true;
}

/* The time that this tick stands for. Changing the period restarts the timer, so the first tick
 * after that also covers what had passed of the old period. */
static __always_inline __u64 tick(struct cpu_ticks *cpu, __u64 now)
{
    __u64 current = period, elapsed = now - cpu->last_time;
    bool restarted = cpu->last_period != current && elapsed <= cpu->last_period + current;
    cpu->count++;
    cpu->last_time = now;
    cpu->last_period = current;
    return restarted ? elapsed : current;
}

SEC("perf_event")
int jitctl_sample(struct bpf_perf_event_data *context)
{
    __u32 zero = 0;
    struct cpu_ticks *cpu = bpf_map_lookup_elem(&ticks, &zero);
    if (!cpu)
        return 0;
    __u64 now = bpf_ktime_get_ns(), duration = tick(cpu, now);

    struct task_struct *task = bpf_get_current_task_btf();
    const struct sampled_target *target = target_of(task);
    if (target) {
        struct sample_head sample = {.time = now, .value = duration};
        sample.flags = interrupted_kernel(context) ? SAMPLE_IN_KERNEL : 0;
        capture_thread(&sample, task, target->pid);

        if (!(whole_stacks ? capture_stacks(context, task, &sample) : capture_top(&sample)))
            count_lost(&sample);
    }
    cpu->spent += bpf_ktime_get_ns() - now;
    return 0;
}

/* Makes a target of each child of a target, before it first runs. A thread gets the entry too,
 * since it becomes its process's first if it calls exec. */
SEC("tp_btf/sched_process_fork")
int jitctl_follow(__u64 *arguments)
{
    struct task_struct *parent = bpf_get_current_task_btf(), *child = (void *)arguments[1];
    const struct sampled_target *target =
        bpf_task_storage_get(&targets, parent->group_leader, 0, 0);
    if (!target)
        return 0;

    bool is_process = child->tgid != parent->tgid;
    struct sampled_target inherited = {is_process ? thread_ids(child).visible : target->pid};
    bool kept = bpf_task_storage_get(&targets, child, &inherited, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (is_process)
        __sync_fetch_and_add(&forks, 1);
    if (is_process && !kept)
        __sync_fetch_and_add(&missed_forks, 1);
    return 0;
}
