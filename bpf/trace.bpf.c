// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Times the calls of one method, from hardware breakpoints on its entry and its exits.
 *
 * An exit belongs to the last entry of that thread with that stack pointer. This is exact as long
 * as no entry is missed, whichever exits are: a frame that leaves from there was entered there, and
 * that entry replaced what an earlier call left behind. So jitctl starts a new round whenever the
 * entry has gone unwatched.
 *
 * That does not serve at a call site, to which other callees return too, nor on a virtual thread,
 * whose frames move, even to where another was. There the rule is that a call which cannot end
 * unnoticed is ended by the next exit: at its stack pointer, or of its virtual thread, whose one
 * open call is the innermost. So such a call is timed only under one seal, and only if its thread
 * has meanwhile deoptimised no frame of the body, which then passes no exit, and none at the call
 * site, which then goes on elsewhere.
 *
 * call_gaps.h takes over when the calls are too many for this.
 */
#include "call_waits.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile struct virtual_threads virtuals;
const volatile struct deoptimiser deoptimiser;

struct call_key {
    __u64 thread; /* the kernel's id, or a virtual thread's */
    __u64 sp;     /* 0 for a virtual thread */
};

struct call {
    __u64 start; /* 0 once it has ended */
    __u64 start_error;
    __u64 off_cpu, runnable;
    __u32 round, seal, body;
    __u32 depth; /* a virtual thread's calls whose exits are to come, so that each counts once */
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 32768);
    __type(key, struct call_key);
    __type(value, struct call);
} calls SEC(".maps");

/* Calls by return address, while `state.by_callers`. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, TRACE_CALLERS);
    __type(key, __u64);
    __type(value, __u64);
} callers SEC(".maps");

/* The sample being made, for which the stack has no room. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct sample_head);
} samples SEC(".maps");

struct hit {
    __u64 now, sp; /* the stack pointer is as the body found it */
    __u64 link;
    __u64 virtual_id, virtual_object;
    struct probe_point point;
    struct call_key key;
    __u32 tid;
};

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
    __u64 word;
    bpf_probe_read_user(&word, sizeof word, (void *)address);
    return word;
}

static __always_inline __u64 return_address(const struct hit *hit)
{
    return RETURN_POP ? user_word(hit->sp) : hit->link;
}

static __always_inline __u64 thread_object(__u64 member)
{
    __u64 reference = user_word(user_word(member));
    if (!virtuals.colour_bit)
        return reference;
    __u64 colour = reference >> virtuals.colour_bit & 0xf; /* 1, 2, 4 or 8 */
    return reference >> (virtuals.colour_bit + 1 + (colour >> 1) - (colour >> 3));
}

static __always_inline void identify_thread(struct hit *hit, __u64 vm_thread)
{
    hit->key = (struct call_key){hit->tid, hit->sp};
    if (!virtuals.current)
        return;
    __u64 current = thread_object(vm_thread + virtuals.current);
    __u64 carrier = thread_object(vm_thread + virtuals.carrier);
    if (current == carrier)
        return;
    /* While a collector moves an object, it has two addresses. */
    __u64 id = user_word(current + virtuals.id);
    if (id == user_word(carrier + virtuals.id))
        return;
    hit->virtual_id = id;
    hit->virtual_object = current;
    hit->key = (struct call_key){id, 0};
}

static __always_inline struct history *own_history(const struct hit *hit)
{
    struct history *history = bpf_map_lookup_elem(&histories, &hit->tid);
    if (history) {
        note_running(history, bpf_get_current_task_btf(), hit->now);
        return history;
    }
    bpf_map_update_elem(&histories, &hit->tid, &(struct history){.deoptimised_at = hit->now},
                        BPF_NOEXIST);
    return bpf_map_lookup_elem(&histories, &hit->tid);
}

/* A frame at the outermost call's stack pointer, or above it, shows that call to be over. */
static __always_inline void note_outermost(const struct hit *hit, struct history *history)
{
    if (history && hit->key.sp && (hit->sp >= history->call_sp || history->call_sp == ANY_DEPTH)) {
        history->call_sp = hit->point.role == ROLE_ENTRY ? hit->sp : 0;
        history->call_start = hit->now;
    }
}

static __always_inline bool is_within_a_call(const struct hit *hit, const struct history *history)
{
    if (!hit->key.sp || hit->sp >= history->call_sp)
        return false;
    const struct call *outer =
        bpf_map_lookup_elem(&calls, &(struct call_key){hit->tid, history->call_sp});
    return outer && outer->start && outer->round == state.round && outer->body == hit->point.body;
}

/* Global, like the next two, so that the verifier checks it once. Also counts the call. */
__noinline int caller_is_watched(__u64 address)
{
    __u64 *count = bpf_map_lookup_elem(&callers, &address);
    if (count)
        ++*count;
    else
        bpf_map_update_elem(&callers, &address, &(__u64){1}, BPF_NOEXIST);

    for (int i = 0; i < TRACE_POINTS; i++)
        if (state.points[i].address == address)
            return true;
    state.strays++;
    return false;
}

__noinline int find_point(__u64 pc, struct probe_point *point)
{
    for (int i = 0; point && i < TRACE_POINTS; i++) {
        *point = state.points[i];
        if (point->address == pc)
            return true;
    }
    return false;
}

__noinline int bucket_of(__u64 duration)
{
    return (int)trace_bucket(duration);
}

static __always_inline void enter(const struct hit *hit)
{
    struct history *history = own_history(hit);
    if (history && is_within_a_call(hit, history))
        state.saw_recursion = true;
    note_outermost(hit, history);
    struct call call = {
        .start = hit->now,
        .off_cpu = history ? history->off_cpu : 0,
        .runnable = history ? history->runnable : 0,
        .round = state.round,
        .seal = state.seal,
        .body = hit->point.body,
    };
    /* A virtual thread may return by way of the VM, and so miss the call site. */
    if (state.by_callers && (!hit->key.sp || !caller_is_watched(return_address(hit))))
        call.start = 0;

    struct call *last = bpf_map_lookup_elem(&calls, &hit->key);
    if (!hit->key.sp) {
        bool nested = last && last->round == call.round && last->body == call.body;
        call.depth = nested ? last->depth + 1 : 1;
        if (!state.saw_virtual)
            state.saw_virtual = true;
    }
    if (last)
        *last = call;
    else
        bpf_map_update_elem(&calls, &hit->key, &call, BPF_ANY);
}

static __always_inline bool may_hide_an_exit(__u64 pc)
{
    struct probe_point point = {0};
    return pc < deoptimiser.code_low || pc >= deoptimiser.code_high ||
           (pc >= state.body && pc <= state.body_end) || find_point(pc, &point);
}

static __always_inline void note_deoptimisation(const struct hit *hit, __u64 vm_thread)
{
    if (!may_hide_an_exit(user_word(user_word(vm_thread + deoptimiser.frame) + deoptimiser.pc)))
        return;
    struct history *history = bpf_map_lookup_elem(&histories, &hit->tid);
    if (history)
        history->deoptimised_at = hit->now;
    struct call *call = hit->key.sp ? NULL : bpf_map_lookup_elem(&calls, &hit->key);
    if (call) {
        call->start = 0;
        call->depth -= call->depth > 0;
    }
}

/* A body that is out of use may send a call that has entered it on to another. */
static __always_inline bool sealed(const struct call *call)
{
    return call->seal && call->seal == state.seal && user_word(state.body_word) == state.body;
}

static __always_inline bool belongs(const struct hit *hit, const struct call *call)
{
    if (hit->point.role != ROLE_CALLER)
        return hit->key.sp || sealed(call);
    const struct history *history = bpf_map_lookup_elem(&histories, &hit->tid);
    return history && history->deoptimised_at <= call->start && sealed(call);
}

/* False unless the exit ends a call whose entry was seen. That call is then in *ended. */
static __always_inline bool leave(const struct hit *hit, struct trace_counts *cpu,
                                  struct call *ended)
{
    note_outermost(hit, bpf_map_lookup_elem(&histories, &hit->tid));
    struct call *call = bpf_map_lookup_elem(&calls, &hit->key);
    if (!call || call->round != state.round || call->body != hit->point.body ||
        (!call->start && !call->depth)) {
        cpu->orphans += !state.by_callers;
        return false;
    }
    *ended = *call;
    call->start = 0;
    call->depth -= call->depth > 0;
    return ended->start && belongs(hit, ended);
}

static __always_inline void count_timed(struct trace_counts *cpu, __u64 duration)
{
    __u64 bucket = (__u32)bucket_of(duration);
    cpu->timed++;
    cpu->total += duration;
    barrier_var(bucket);
    cpu->buckets[bucket < TRACE_BUCKETS ? bucket : TRACE_BUCKETS - 1]++;
}

/* Until its next exit is seen, the thread may be in a call at any depth. */
static __always_inline void open_gap(const struct hit *hit)
{
    __u32 slot = own_gap_slot();
    volatile struct gap *gap = gap_at(slot);
    struct history *history = own_history(hit);
    if (!gap)
        return;
    gap->opened++;
    gap->opened_at = hit->now;
    gap->tid = hit->tid;
    if (!history)
        return;
    gap->off_cpu = history->off_cpu;
    gap->runnable = history->runnable;
    history->gap_slot = slot;
    history->call_sp = ANY_DEPTH;
    history->call_start = hit->now;
}

/* As `leave`, but only for a slow call. */
static __always_inline bool leave_from_gap(const struct hit *hit, struct call *ended)
{
    __u32 slot = own_gap_slot();
    volatile struct gap *gap = gap_at(slot);
    struct start start = {0};
    if (!gap || state.saw_virtual || !leave_gap(slot, hit->now, &start))
        return false;
    *ended = (struct call){start.time, start.error, gap->off_cpu, gap->runnable};
    return true;
}

/* The stack is as it was at the entry, so the sample is made to look as if it was taken there. */
static __always_inline void report(struct bpf_perf_event_data *context, const struct hit *hit,
                                   const struct call *call, struct trace_counts *cpu)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct sample_head *sample = bpf_map_lookup_elem(&samples, &(__u32){0});
    const struct history *history = own_history(hit);
    if (!sample || !history)
        return;
    sample->time = hit->now;
    sample->value = history->runnable - call->runnable;
    sample->flags = 0;
    sample->call = (struct call_details){
        call->start,         history->off_cpu - call->off_cpu, hit->virtual_id,
        hit->virtual_object, hit->point.role == ROLE_THROW,    (call->start_error + 999) / 1000};
    capture_thread(sample, task, target_pid);
    sample->registers[STACK_POINTER_WORD] = hit->sp;
    sample->registers[PC_WORD] = state.entry;

    cpu->slow++;
    if (!capture_stacks(context, task, sample))
        cpu->lost++;
    charge(cpu, hit->now, (bpf_ktime_get_ns() - hit->now) * state.debt_factor);
}

/* The breakpoints are the CPU's, and another process may have code at the same address. */
static __always_inline bool in_target(__u32 tgid)
{
    if (!target_tgid && thread_ids(bpf_get_current_task_btf()->group_leader).visible == target_pid)
        target_tgid = tgid;
    return tgid == target_tgid;
}

/* The entry's breakpoint leads its thread's others, so they all go off with it. */
static __always_inline int hit_in_gaps(const struct hit *hit, struct trace_counts *cpu)
{
    if (!hit->key.sp)
        state.saw_virtual = true;
    if (hit->point.role != ROLE_ENTRY)
        return 0;
    open_gap(hit);
    charge(cpu, hit->now, (TRACE_GAP_HITS - 1) * state.hit_debt);
    return 1;
}

/* Returning 1 uses up the breakpoint's one overflow, and the kernel switches it off. So the guard
 * holds even while jitctl is stopped. */
SEC("perf_event")
int jitctl_trace(struct bpf_perf_event_data *context)
{
    struct hit hit = {.now = bpf_ktime_get_ns(), .sp = interrupted_sp(context)};
    struct trace_counts *cpu = cpu_counts();
    if (!cpu)
        return 0;
    charge(cpu, hit.now, state.hit_debt);
    if (state.paused_at)
        return 1;

    __u64 ids = bpf_get_current_pid_tgid();
    if (!find_point(interrupted_pc(context), &hit.point) || !in_target(ids >> 32))
        return 0;
    hit.tid = (__u32)ids;
    hit.link = interrupted_link(context);
    hit.sp -= hit.point.role == ROLE_CALLER ? RETURN_POP : 0;
    identify_thread(&hit, interrupted_vm_thread(context));

    bool in_gaps = state.in_gaps;
    if (in_gaps && hit_in_gaps(&hit, cpu))
        return 1;
    if (hit.point.role == ROLE_ENTRY) {
        cpu->entered++;
        enter(&hit);
        return 0;
    }
    if (hit.point.role == ROLE_DEOPTIMISER) {
        note_deoptimisation(&hit, interrupted_vm_thread(context));
        return 0;
    }

    struct call call;
    if (!(in_gaps ? leave_from_gap(&hit, &call) : leave(&hit, cpu, &call)))
        return 0;
    __u64 duration = hit.now - call.start;
    cpu->longest = duration > cpu->longest ? duration : cpu->longest;
    if (in_gaps)
        cpu->slow_from_gaps++;
    else
        count_timed(cpu, duration);
    if (duration >= threshold)
        report(context, &hit, &call, cpu);
    return 0;
}
