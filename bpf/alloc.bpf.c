// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Runs when an object does not fit in what is left of its thread's allocation buffer, and so
 * either starts a new buffer or is put outside. That object counts with its own size. The larger
 * an object, the likelier it is to be the one that overflows, so it also stands for those that went
 * into the buffer unseen, but only while one of its own size would still have fitted. So an array
 * of megabytes is never charged for the small objects around it.
 */
#include "alloc.h"
#include "capture.h"
#include "targets.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define LARGEST_OBJECT (1ULL << (ALLOC_SIZE_CLASSES - 1))
#define LARGEST_STEP (1ULL << 40)

struct pt_regs;

struct alloc_jvm jvms[ALLOC_MAX_JVMS];

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, ALLOC_MAX_JVMS);
    __type(key, __u32);   /* a pid */
    __type(value, __u32); /* its index in `jvms` */
} slots SEC(".maps");

struct request {
    __u64 thread, class, size;
    __u64 start, used, free; /* of its buffer */
    __u64 position;          /* all that it has allocated */
};

struct account {
    __u64 since, window;
    __u64 thread;           /* a native thread gets a new one each time it attaches */
    __u64 position;         /* how many of the thread's bytes are accounted for */
    __s64 until;            /* its next sample, in scaled bytes */
    struct request request; /* the one in hand, for which a program's stack has no room */
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct account);
} accounts SEC(".maps");

static __always_inline __u64 word_at(__u64 address)
{
    return pointer_at((struct reader){0}, address);
}

static __always_inline __u64 least(__u64 a, __u64 b)
{
    return a < b ? a : b;
}

static __always_inline bool read_request(struct pt_regs *context, const struct alloc_layout *layout,
                                         struct request *request)
{
    __u64 first = probed_argument(context, 0);
    *request = (struct request){probed_argument(context, 1), first, probed_argument(context, 2)};
    if (layout->request &&
        bpf_probe_read_user(request, 3 * sizeof(__u64), (void *)(first + layout->request)))
        return false;
    request->size *= sizeof(__u64);
    return true;
}

static __always_inline bool read_buffer(const struct alloc_layout *layout, struct request *request)
{
    __u64 thread = request->thread, top = word_at(thread + layout->top);
    request->start = word_at(thread + layout->start);
    request->used = top - request->start;
    request->free = word_at(thread + layout->end) - top;
    request->position = word_at(thread + layout->allocated) + request->used;
    return request->free < request->size && request->size < LARGEST_OBJECT &&
           request->used < LARGEST_OBJECT;
}

/* The function was found by what it refers to, so make sure that it is the right one. */
static __always_inline bool is_own_thread(const struct alloc_layout *layout, __u64 thread, __u64 sp)
{
    return word_at(thread + layout->stack_end) - sp < word_at(thread + layout->stack_size);
}

static __always_inline __u64 random_below(__u64 limit)
{
    return (limit >> 8) * (bpf_get_prandom_u32() >> 16) >> 8;
}

/* An old thread's present buffer counts, as the last one of the recording will not. */
static __always_inline void open_account(struct account *account, const struct alloc_jvm *jvm,
                                         const struct task_struct *task,
                                         const struct request *request)
{
    bool is_new = task->start_time > jvm->since;
    account->since = jvm->since;
    account->window = 0;
    account->thread = request->thread;
    account->position = is_new ? 0 : request->position - request->used;
    account->until = random_below(jvm->interval);
}

/* The bytes that this object stands for. */
static __always_inline __u64 charge(struct account *account, struct alloc_jvm *jvm,
                                    const struct request *request)
{
    __u64 behind = request->position - account->position;
    if (behind > LARGEST_STEP) /* its last allocation failed */
        behind = 0;
    __u64 in_buffer = least(behind, request->used), unseen = behind - in_buffer;
    __u64 too_late = least(in_buffer, request->size - request->free);
    __u64 bytes = request->size + in_buffer - too_late;

    /* A collection took its buffer away. If it allocates little, this is all that is seen of it. */
    if (request->used == 0 && account->window == jvm->window && request->size <= unseen &&
        unseen <= 4 * sizeof(__u64) * word_at(request->thread + jvm->layout.desired)) {
        bytes += unseen;
        unseen = 0;
    }
    account->window = jvm->window;
    account->position = request->position - too_late + request->size;
    __sync_fetch_and_add(&jvm->seen, bytes);
    if (unseen)
        __sync_fetch_and_add(&jvm->unseen, unseen);
    return bytes;
}

/* The value of a sample, or 0 for none. Uneven steps keep clear of the application's rhythm. */
static __always_inline __u64 draw(struct account *account, __u64 bytes, __u64 interval)
{
    if (bytes >= interval)
        return bytes;
    __u64 value = 0;
    account->until -= bytes;
    for (int i = 0; i < 2 && account->until < 0; i++) {
        __u64 step = interval / 2 + random_below(interval);
        account->until += step;
        value += interval;
    }
    return value;
}

static __always_inline bool is_surveyed(struct alloc_jvm *jvm, const struct request *request)
{
    if (request->used == 0 ||
        request->free / sizeof(__u64) > word_at(request->thread + jvm->layout.waste))
        return false;
    __sync_fetch_and_add(&jvm->refills, 1);
    return bpf_get_prandom_u32() % jvm->survey_period == 0;
}

static __always_inline bool is_wanted(struct alloc_jvm *jvm, const struct request *request)
{
    if (request->class != jvm->wanted_class || request->size >> jvm->wanted_size_class != 1)
        return false;
    jvm->wanted_class = 0;
    return true;
}

static __always_inline struct alloc_jvm *jvm_of(const struct sampled_target *target)
{
    __u32 pid = target ? target->pid : 0, *slot = bpf_map_lookup_elem(&slots, &pid);
    __u64 index = slot ? *slot : ALLOC_MAX_JVMS;
    barrier_var(index);
    if (index >= ALLOC_MAX_JVMS)
        return NULL;
    barrier_var(index); /* Linux 6.1 bounds only an address that is worked out after the test */
    return &jvms[index];
}

static __always_inline struct account *account_of(struct task_struct *task)
{
    return bpf_task_storage_get(&accounts, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* Returns the bytes that it has seen. */
static __always_inline __u64 count(struct alloc_jvm *jvm, struct task_struct *task, __u32 pid,
                                   __u64 sp, struct account *account)
{
    const struct request *request = &account->request;
    if (account->since != jvm->since || account->thread != request->thread) {
        if (!is_own_thread(&jvm->layout, request->thread, sp))
            return 0;
        open_account(account, jvm, task, request);
    }

    __u64 bytes = charge(account, jvm, request);
    __u64 value = draw(account, bytes * jvm->scale / ALLOC_UNIT_SCALE, jvm->interval);
    bool surveyed = is_surveyed(jvm, request);
    if (!is_wanted(jvm, request) && !value && !surveyed)
        return bytes;

    struct sample_head head = {.time = bpf_ktime_get_ns(), .value = value};
    head.flags = SAMPLE_ALLOCATES;
    head.allocation =
        (struct alloc_details){request->class, request->size, bytes, surveyed ? request->start : 0,
                               request->start + request->used};
    capture_thread(&head, task, pid);
    struct sample_head *sample = copy_stacks((struct reader){false, task}, &head);
    if (sample) {
        set_kernel_depth(sample, 0);
        /* A buffer must be read before the next collection. */
        bpf_ringbuf_submit(sample, surveyed ? BPF_RB_FORCE_WAKEUP : wake_flag());
    } else {
        __sync_fetch_and_add(&jvm->lost, 1);
        __sync_fetch_and_add(&jvm->lost_bytes, value);
    }
    return bytes;
}

SEC("uprobe")
int jitctl_allocate(struct pt_regs *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct sampled_target *target = target_of(task);
    struct alloc_jvm *jvm = jvm_of(target);
    if (!target || !jvm || !jvm->is_open)
        return 0;
    __sync_fetch_and_add(&jvm->hits, 1);
    struct account *account = account_of(task);
    if (account && read_request(context, &jvm->layout, &account->request) &&
        read_buffer(&jvm->layout, &account->request))
        count(jvm, task, target->pid, probed_sp(context), account);
    return 0;
}

#ifdef __TARGET_ARCH_x86
#include "eden_x86_64.h"

static __always_inline __u64 size_of(const struct alloc_layout *layout,
                                     const struct eden_take *take)
{
    __s32 helper = (__s32)word_at(take->class + layout->class_layout);
    __u64 size = helper >= 0 ? helper & ~1 : (helper >> 16 & 0xff) + (take->length << (helper & 3));
    return (size + 7) & ~7ULL;
}

static __always_inline bool read_taking(struct bpf_perf_event_data *context,
                                        const struct alloc_layout *layout, struct request *request)
{
    struct eden_take take;
    __u64 pc = interrupted_pc(context);
    if (pc < layout->code_start || pc >= layout->code_end || !read_eden_take(context, &take))
        return false;
    *request = (struct request){interrupted_vm_thread(context), take.class,
                                take.size ?: size_of(layout, &take)};
    bool overflows = read_buffer(layout, request);
    if (!take.size) /* the old buffer has been counted already */
        request->position -= request->used;
    return overflows;
}
#else
#define read_taking(context, layout, request) false
#endif

/* Runs after each write of eden's top. Returning 1 switches the watchpoint off. */
SEC("perf_event")
int jitctl_take(struct bpf_perf_event_data *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct sampled_target *target = target_of(task);
    struct alloc_jvm *jvm = jvm_of(target);
    if (!target || !jvm || context->addr != jvm->layout.eden_top)
        return 0;
    __sync_fetch_and_add(&jvm->hits, ALLOC_WATCHPOINT_COST);
    struct account *account = jvm->is_open ? account_of(task) : NULL;
    if (account && read_taking(context, &jvm->layout, &account->request))
        __sync_fetch_and_add(&jvm->taken,
                             count(jvm, task, target->pid, interrupted_sp(context), account));
    if (bpf_ktime_get_ns() < jvm->deadline)
        return 0;
    __sync_fetch_and_add(&jvm->expiries, 1);
    return 1;
}
