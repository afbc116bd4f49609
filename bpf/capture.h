// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Copying a thread's registers and stacks into a ring buffer.
 *
 * Absent pages are copied as zeros. A second stack that the VM keeps for the thread, as OpenJ9
 * does, gets half of the room, or all of it while the thread runs on it. VM state that would be
 * stale by the time jitctl reads it is copied too: six ranges of 64 bytes, for up to 16,384
 * threads.
 */
#pragma once

#include "frozen.h"

enum {
    CACHE_LINE = 64,
    SMALLEST_CLASS = 4096,
    BLIND_COPY = 32 * 1024, /* of a stack whose end is unknown */
    SIDE_SLACK = 32 * 1024,
    LARGEST_STACK = 1 << 30,
};

/* So each stack is copied from the start of a cache line to the start of another. */
#define FILLS_LINES(type)                                                                          \
    ((BPF_RINGBUF_HDR_SZ + sizeof(struct sample_head) + sizeof(type)) % CACHE_LINE == 0)
_Static_assert(REGISTER_WORDS <= SAMPLE_REGISTER_WORDS, "room");
_Static_assert(FILLS_LINES(struct sample_stacks) && FILLS_LINES(struct sample_top), "padding");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, struct thread_key);
    __type(value, struct thread_description);
} threads SEC(".maps");

/* Waking the reader costs more than a sample, so it comes on a timer unless this much waits. */
const volatile __u64 wake_at;

/* See kernel_copy_can_deadlock. A thread that was interrupted in user mode holds no kernel lock. */
const volatile bool copy_can_deadlock;

/* Whether any user memory may be read for this sample. */
static __always_inline bool may_copy(const struct sample_head *sample)
{
    return !copy_can_deadlock || !(sample->flags & SAMPLE_IN_KERNEL);
}

/* Plain loads where they do: in an interrupt, each helper's code and data are cold. */
static __always_inline void capture_thread(struct sample_head *sample, struct task_struct *task,
                                           __u32 pid)
{
    struct thread_ids ids = thread_ids(task);
    sample->pid = pid;
    sample->tid = ids.visible;
    sample->inner_tid = ids.inner;

    const volatile __u32 *name = (const void *)task->comm;
    const volatile __u64 *registers = (const void *)bpf_task_pt_regs(task);
#pragma unroll
    for (unsigned i = 0; i < sizeof sample->thread_name / sizeof *name; i++)
        ((__u32 *)sample->thread_name)[i] = name[i];
#pragma unroll
    for (unsigned i = 0; i < REGISTER_WORDS; i++)
        sample->registers[i] = registers[FIRST_REGISTER_WORD + i];
}

static __always_inline __u64 wake_flag(void)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= wake_at ? BPF_RB_FORCE_WAKEUP
                                                                  : BPF_RB_NO_WAKEUP;
}

/* glibc and musl put a thread's local storage right above its stack. The main thread's stack is
 * the kernel's own doing. 0 if the thread is on neither. */
static __always_inline __u64 guess_stack_end(struct task_struct *task, __u64 sp)
{
    __u64 end = task->pid == task->tgid ? task->mm->start_stack : thread_pointer(task);
    return end - sp < LARGEST_STACK ? end : 0;
}

static __always_inline __u64 copy_range(struct reader reader, const struct sample_range *range,
                                        struct sample_copy *copy)
{
    __u64 address = range->address;
    if (!range->size)
        return 0;
    for (__u32 hop = 0; hop < SAMPLE_RANGE_HOPS && hop < range->hops; hop++) {
        if (read_user(reader, &address, sizeof address, (void *)address) || !address)
            return 0;
        address += range->offsets[hop];
    }
    copy->address = address;
    /* Loaded only now, since Linux 6.1 forgets the bound of a value that waits on the stack. */
    __u64 size = *(const volatile __u32 *)&range->size;
    barrier_var(size);
    return size <= SAMPLE_RANGE_SIZE && !read_user(reader, copy->bytes, size, (void *)address)
               ? size
               : 0;
}

static __always_inline void read_ranges(struct reader reader,
                                        const struct thread_description *thread,
                                        struct sample_stacks *stacks)
{
    for (int i = 0; thread && stacks && i < SAMPLE_RANGES; i++)
        stacks->copies[i].size = copy_range(reader, &thread->ranges[i], &stacks->copies[i]);
}

/* A global function cannot sleep. So that the verifier still checks their reading only once,
 * another thread's ranges are read before a size class is chosen. One thread is read at a time. */
static struct sample_stacks remote_ranges;
static struct chunks remote_chunks;

/* Global, so that the verifier checks it once rather than for each size class. */
__noinline int copy_ranges(const struct thread_description *thread, struct sample_stacks *stacks)
{
    read_ranges((struct reader){0}, thread, stacks);
    return 0;
}

/* One absent page fails a whole read, so then each is read alone. `to` has room for a page more
 * than `class`, which the verifier needs to see that no read overruns it. */
static __always_inline __u32 copy_stack(struct reader reader, __u8 *to, __u64 from, __u64 size,
                                        __u64 class)
{
    if (!read_user(reader, to, size, (void *)from))
        return 0;

    __u64 first = PAGE_SIZE - (from & (PAGE_SIZE - 1));
    read_user(reader, to, first, (void *)from);
    for (__u64 pages = 0; pages < class; pages += PAGE_SIZE) {
        __u64 offset = first + pages;
        barrier_var(offset);
        if (offset >= size)
            break;
        read_user(reader, to + offset, PAGE_SIZE, (void *)(from + offset));
    }
    return SAMPLE_HOLES;
}

struct span {
    __u64 start, end;
};

/* The used part of the side stack; empty if there is none. */
static __always_inline int read_side(struct reader reader, const struct side_stack *side, __u64 sp,
                                     struct span *used)
{
    if (!side->start)
        return 0;
    __u64 start = pointer_at(reader, side->start),
          end = pointer_at(reader, start + side->end_offset);
    __u64 top = pointer_at(reader, side->tops[0]), other = pointer_at(reader, side->tops[1]);
    if (other < top)
        top = other;
    if (end - start > LARGEST_STACK)
        return 0;
    if (sp >= start && sp < end)
        *used = (struct span){sp, end};
    else if (top >= start && top < end) /* from a page's start, since any page may be absent */
        *used = (struct span){
            (top - start > SIDE_SLACK ? top - SIDE_SLACK : start) & -(__u64)PAGE_SIZE, end};
    return 0;
}

/* What is to be copied of a thread's stacks. */
struct extent {
    __u64 from, side_from; /* the same while the thread runs on its side stack */
    __u32 size, side_size; /* the latter is then 0 */
};

static struct extent remote_extent;

static __always_inline int measure_stacks(struct reader reader,
                                          const struct thread_description *thread,
                                          struct sample_head *head, volatile struct extent *extent)
{
    if (!head || !extent)
        return 0;
    __u64 limit = reader.is_remote || may_copy(head) ? SAMPLE_MAX_STACK : 0;
    __u64 sp = head->registers[STACK_POINTER_WORD], end;
    struct span side = {0, 0};
    if (thread)
        read_side(reader, &thread->side, sp, &side);
    head->flags |= SAMPLE_HAS_STACKS | (side.end ? SAMPLE_DESCRIBED : 0);
    bool on_side = side.end && side.start == sp;
    if (on_side) {
        end = side.end;
    } else if (thread && sp >= thread->stack_start && sp < thread->stack_end) {
        head->flags |= SAMPLE_DESCRIBED;
        end = thread->stack_end;
    } else if (!(end = guess_stack_end(reader.task, sp))) {
        head->flags |= SAMPLE_CUT;
        end = sp + BLIND_COPY;
    }

    __u64 from = (sp - RED_ZONE) & -(__u64)CACHE_LINE, size = end - from;
    __u64 side_size = on_side ? 0 : side.end - side.start;
    if (side_size > limit / 2) {
        head->flags |= SAMPLE_CUT;
        side_size = limit / 2;
    }
    if (size > limit - side_size) {
        head->flags |= SAMPLE_CUT;
        size = limit - side_size;
    }
    extent->from = from;
    extent->size = size;
    extent->side_from = on_side ? from : side.start;
    extent->side_size = side_size;
    return 0;
}

/* Global, or the verifier would check each size class again for each way through it. */
__noinline int measure_own_stacks(const struct thread_description *thread, struct sample_head *head,
                                  struct extent *extent)
{
    return measure_stacks((struct reader){false, bpf_get_current_task_btf()}, thread, head, extent);
}

/* After the `taken` bytes at `to`, a page at a time for the verifier's sake. */
static __always_inline void copy_side(struct reader reader, __u8 *to, __u64 taken, __u64 from,
                                      __u64 size, __u64 class)
{
    for (__u64 done = 0; done < class && done < size; done += PAGE_SIZE) {
        /* By a mask, since Linux 6.1 would follow a comparison into a branch that cannot be. */
        __u64 offset = taken + done, length = size & (PAGE_SIZE - 1);
        if (done + PAGE_SIZE <= size)
            length = PAGE_SIZE;
        barrier_var(offset);
        if (offset > class)
            break;
        read_user(reader, to + offset, length, (void *)(from + done));
    }
}

/* Reserves a sample with `head` and the thread's user stacks. NULL if there is no room. */
static __always_inline struct sample_head *copy_stacks(struct reader reader,
                                                       struct sample_head *head)
{
    bool readable = reader.is_remote || may_copy(head);
    struct thread_key key = {head->pid, head->inner_tid};
    const struct thread_description *thread = readable ? bpf_map_lookup_elem(&threads, &key) : NULL;
    struct chunks own_chunks = {0}, *chunks = reader.is_remote ? &remote_chunks : &own_chunks;
    struct extent own_extent = {0};
    volatile struct extent *extent = reader.is_remote ? &remote_extent : &own_extent;
    if (reader.is_remote) {
        read_chunks(reader, thread, chunks);
        read_ranges(reader, thread, &remote_ranges);
        measure_stacks(reader, thread, head, extent);
    } else {
        find_chunks(thread, chunks);
        measure_own_stacks(thread, head, &own_extent);
    }
    __u64 needed = ((__u64)extent->size + extent->side_size + chunks->total)
                   << (chunks->mounted & 1);

    /* The verifier wants a constant size. It follows each way out of this loop, and finds one. */
    __u64 class = SMALLEST_CLASS;
    while (class < needed && class < SAMPLE_MAX_STACK) {
        class *= 2;
        barrier_var(class);
    }
    struct sample_head *sample = bpf_ringbuf_reserve(
        &ring, sizeof *sample + sizeof(struct sample_stacks) + class + PAGE_SIZE, 0);
    if (!sample)
        return NULL;

    struct sample_stacks *stacks = (void *)(sample + 1);
    __u64 size = extent->size;
    barrier_var(size);
    if (size > class)
        size = class;
    *sample = *head;
    stacks->stack_address = extent->from;
    stacks->stack_size = size;
    stacks->side_address = extent->side_from;
    stacks->side_size = extent->side_from == extent->from ? size : extent->side_size;
    if (readable)
        sample->flags |= copy_stack(reader, (void *)(stacks + 1), extent->from, size, class);
    copy_side(reader, (void *)(stacks + 1), stacks->stack_size, extent->side_from,
              extent->side_size, class);
    __u64 taken = *(volatile __u32 *)&stacks->stack_size;
    if (chunks->total && taken + chunks->total <= class / 2) {
        copy_chunks(reader, (void *)(stacks + 1), taken, chunks, class / 2);
        stacks->side_size = chunks->total;
    }
    if (reader.is_remote)
        bpf_probe_read_kernel(stacks->copies, sizeof stacks->copies, remote_ranges.copies);
    else
        copy_ranges(thread, stacks);
    return sample;
}

static __always_inline void set_kernel_depth(struct sample_head *sample, long length)
{
    ((struct sample_stacks *)(sample + 1))->kernel_depth =
        length > 0 ? (__u64)length / sizeof(__u64) : 0;
}

/* As copy_stacks, for a thread that has no CPU or is leaving it. */
static __always_inline struct sample_head *copy_off_cpu(struct reader reader,
                                                        struct sample_head *head)
{
    struct sample_head *sample = copy_stacks(reader, head);
    if (!sample)
        return NULL;
    struct sample_stacks *stacks = (void *)(sample + 1);
    long length = 0;
    if (sample->flags & SAMPLE_IN_KERNEL)
        length =
            bpf_get_task_stack(reader.task, stacks->kernel_frames, sizeof stacks->kernel_frames, 0);
    set_kernel_depth(sample, length);
    return sample;
}

/* Sends `head` with the stacks of the thread that a perf event interrupted. False if there is no
 * room. */
static __always_inline bool capture_stacks(struct bpf_perf_event_data *context,
                                           struct task_struct *task, struct sample_head *head)
{
    struct sample_head *sample = copy_stacks((struct reader){false, task}, head);
    if (!sample)
        return false;
    struct sample_stacks *stacks = (void *)(sample + 1);
    long length = 0;
    if (sample->flags & SAMPLE_IN_KERNEL)
        length = bpf_get_stack(context, stacks->kernel_frames, sizeof stacks->kernel_frames, 0);
    set_kernel_depth(sample, length);
    bpf_ringbuf_submit(sample, wake_flag());
    return true;
}
