// SPDX-License-Identifier: MIT
#include "runtime/allocated.h"

static const int64_t largest_rise = INT64_C(1) << 44, largest_total = INT64_C(1) << 62;

static int by_bytes(gconstpointer left, gconstpointer right)
{
    const struct thread_bytes *a = left, *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

/* A torn list leaves threads out, which would then seem to be new. So each is kept for one more
 * reading, with no address. */
static gboolean has_ended(G_GNUC_UNUSED void *tid, void *thread, G_GNUC_UNUSED void *unused)
{
    bool missed = ((struct thread_bytes *)thread)->thread == 0;
    ((struct thread_bytes *)thread)->thread = 0;
    return missed;
}

void allocated_read(struct allocated *allocated, struct allocation_reader *reader)
{
    bool first = !allocated->last;
    if (first) {
        allocated->last = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        allocated->rises = g_array_new(FALSE, FALSE, sizeof(struct thread_bytes));
    }
    g_array_set_size(allocated->rises, 0);
    g_autoptr(GArray) threads = allocation_ops(reader)->threads(reader);
    for (guint i = 0; i < threads->len; i++) {
        struct thread_bytes now = g_array_index(threads, struct thread_bytes, i), rise = now;
        void *tid = GINT_TO_POINTER(now.inner_tid);
        const struct thread_bytes *before = g_hash_table_lookup(allocated->last, tid);
        now.bytes = MAX(now.bytes, before ? before->bytes : 0);
        rise.bytes = now.bytes - (before ? before->bytes : 0);
        g_hash_table_insert(allocated->last, tid, g_memdup2(&now, sizeof now));
        if (first || rise.bytes == 0 || rise.bytes > largest_rise)
            continue;
        g_array_append_val(allocated->rises, rise);
        allocated->total = MIN(allocated->total + rise.bytes, largest_total);
    }
    g_hash_table_foreach_remove(allocated->last, has_ended, NULL);
    g_array_sort(allocated->rises, by_bytes);
}

void allocated_clear(struct allocated *allocated)
{
    g_clear_pointer(&allocated->rises, g_array_unref);
    g_clear_pointer(&allocated->last, g_hash_table_unref);
    allocated->total = 0;
}
