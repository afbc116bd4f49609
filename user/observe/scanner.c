// SPDX-License-Identifier: MIT
#include "observe/scanner.h"

#include "runtime/discover.h"

#define LONGEST_PAUSE (30 * SECOND)

struct process {
    nanos first_seen, last_seen, due;
};

Scanner *scanner_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static gboolean was_missed(G_GNUC_UNUSED void *pid, void *process, void *now)
{
    return ((const struct process *)process)->last_seen != *(const nanos *)now;
}

GArray *scanner_scan(Scanner *scanner)
{
    nanos now = clock_now();
    g_autoptr(GArray) pids = target_all_pids();
    GArray *jvms = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        struct process *process = g_hash_table_lookup(scanner, GINT_TO_POINTER(pid));
        if (!process) {
            process = g_memdup2(&(struct process){.first_seen = now}, sizeof *process);
            g_hash_table_insert(scanner, GINT_TO_POINTER(pid), process);
        }
        process->last_seen = now;
        if (now < process->due)
            continue;
        process->due = now + MIN(now - process->first_seen, LONGEST_PAUSE);
        if (discover_looks_like_jvm(pid))
            g_array_append_val(jvms, pid);
    }
    g_hash_table_foreach_remove(scanner, was_missed, &now);
    return jvms;
}
