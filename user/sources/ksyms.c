// SPDX-License-Identifier: MIT
#include "sources/ksyms.h"

#include <bpf/bpf.h>

#include "base/lock.h"
#include "ksym.skel.h"
#include "sources/kallsyms.h"
#include "sources/kernel.h"

enum {
    MAX_ADDRESSES = 1 << 15
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ksym_bpf *program; /* NULL if the kernel refused it */
static struct kallsyms *listed;  /* in its place */
static GHashTable *by_address;
static GHashTable *frames; /* holds one reference to each; the kernel's functions bound it */

/* "name" or "name [module]", or a number if there is no symbol. */
static char *name_of(uint64_t address)
{
    if (!program)
        return g_strdup(kallsyms_name(listed, address));
    LIBBPF_OPTS(bpf_test_run_opts, run);
    program->bss->address = address;
    if (bpf_prog_test_run_opts(bpf_program__fd(program->progs.jitctl_ksym), &run) || run.retval)
        return NULL;
    const char *name = program->bss->name;
    return g_ascii_isdigit(*name) ? NULL : g_strndup(name, strcspn(name, " "));
}

static const struct frame *new_frame(uint64_t address)
{
    g_autofree char *name = name_of(address);
    void *frame =
        (void *)frame_intern(&(struct frame){.name = name ?: "[kernel]", .kind = FRAME_KERNEL});
    if (!g_hash_table_add(frames, frame))
        frame_unref(frame);
    if (g_hash_table_size(by_address) >= MAX_ADDRESSES)
        g_hash_table_remove_all(by_address);
    g_hash_table_insert(by_address, GSIZE_TO_POINTER(address), frame);
    return frame;
}

static void load(void)
{
    frames = g_hash_table_new(NULL, NULL);
    by_address = g_hash_table_new(NULL, NULL);
    kernel_quiet_libbpf();
    program = kernel_bpf_is_unwanted() ? NULL : ksym_bpf__open_and_load();
    listed = program ? NULL : kallsyms_read();
}

void ksyms_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
}

const struct frame *ksyms_frame(uint64_t address)
{
    ksyms_load();
    HOLD(&lock);
    return g_hash_table_lookup(by_address, GSIZE_TO_POINTER(address)) ?: new_frame(address);
}

const struct frame *ksyms_unnamed(void)
{
    return ksyms_frame(0);
}
