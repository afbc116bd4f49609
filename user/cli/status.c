// SPDX-License-Identifier: MIT
/*
 * ## status
 *
 * - `pid`, `profiled_methods`, `sites`, `patched_methods`, `patched_sites`, `refused_sites`.
 * - `foreign_bodies`: those with edits that no journal explains.
 * - `unread_bodies`: those whose sites cannot be found. Their `sites` and `refused_sites` are
 *   `null`. So are the sums, if over 1% of the bodies are unread.
 * - `repairs`: as the `steps` of [`fix`](#fix).
 * - `bodies`: each with `method`, `tier`, `id`, `osr`, `entrant`, `code`, `code_size`, `sites`,
 *   `patched_sites`, `refused_sites` and `foreign_edits`.
 */
#include <stdlib.h>

#include "base/json.h"
#include "base/log.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/changing.h"
#include "cli/select.h"
#include "patch/plan.h"
#include "patch/state.h"
#include "patch/step.h"
#include "report/repairs.h"

enum {
    MAX_ROWS = 20
};

struct row {
    struct change *change; /* what `patch` would plan */
    unsigned sites, off;
    bool unread; /* its sites could not be found, so their number is unknown */
};

struct status {
    GArray *rows;
    GPtrArray *repairs; /* a change for each step that is in force */
    unsigned methods, sites, patched_methods, patched_sites, refused_sites;
    unsigned foreign_bodies, unread_bodies;
    unsigned by_tier[TIER_COUNT];
};

static void clear_row(void *row)
{
    change_free(((struct row *)row)->change);
}

static struct row examine(const struct runtime *runtime, struct memory *cache, GHashTable *journal,
                          const struct body *body)
{
    g_autofree char *name = runtime_method_name(runtime, cache, body->method);
    struct entry *known = g_hash_table_lookup(journal, body);
    struct row row = {.change = change_new(ACTION_OFF, body, name, NULL)};
    plan_survey(runtime, row.change, known);
    row.off = known ? entry_sites_off(known, runtime) : 0;
    row.sites = row.change->entry ? row.change->entry->sites : row.off;
    row.unread = row.change->outcome == OUTCOME_REFUSED && !row.change->foreign;
    g_clear_pointer(&row.change->entry, entry_unref);
    return row;
}

static void add_up(struct status *status)
{
    g_autoptr(GHashTable) profiled = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) patched = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < status->rows->len; i++) {
        const struct row *row = &g_array_index(status->rows, struct row, i);
        status->methods += g_hash_table_add(profiled, &row->change->body.method);
        status->patched_methods += row->off && g_hash_table_add(patched, &row->change->body.method);
        status->sites += row->sites;
        status->patched_sites += row->off;
        status->refused_sites += row->change->refused_sites;
        status->foreign_bodies += row->change->foreign;
        status->unread_bodies += row->unread;
    }
}

/* A few unread bodies are named beside the sum. More would make it misleading. */
static bool knows_sites(const struct status *status)
{
    return status->unread_bodies <= status->rows->len / 100;
}

static json_t *count_if(bool known, unsigned count)
{
    return known ? json_integer(count) : json_null();
}

static int most_off_first(const void *a, const void *b)
{
    const struct row *left = a, *right = b;
    if (left->off != right->off)
        return left->off > right->off ? -1 : 1;
    return strcmp(left->change->method, right->change->method);
}

static void gather(const struct runtime *runtime, GHashTable *journal, struct status *status)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 512);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        status->by_tier[body->tier] += body->entrant;
        if (body->counted && (body->entrant || state_sites_off(journal, runtime, body))) {
            struct row row = examine(runtime, cache, journal, body);
            g_array_append_val(status->rows, row);
        }
    }
    g_array_sort(status->rows, most_off_first);
    add_up(status);
}

static int by_step(const void *a, const void *b)
{
    const struct change *left = *(struct change *const *)a, *right = *(struct change *const *)b;
    return (int)left->step - (int)right->step ?: strcmp(left->method, right->method);
}

static GPtrArray *find_repairs(const struct runtime *runtime, GHashTable *journal)
{
    GPtrArray *repairs = change_list_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, journal);
    for (struct entry *entry; g_hash_table_iter_next(&iterator, (void **)&entry, NULL);)
        if (entry->step && step_is_in(runtime, entry))
            g_ptr_array_add(repairs, step_undo(runtime, entry));
    g_ptr_array_sort(repairs, by_step);
    return repairs;
}

static json_t *steps_json(const GPtrArray *repairs)
{
    json_t *list = json_array();
    for (guint i = 0; i < repairs->len; i++)
        json_array_append_new(list, step_json(repairs->pdata[i]));
    return list;
}

static void print_repairs(const GPtrArray *repairs, bool all)
{
    g_autoptr(Table) table = table_new("REPAIR", "UNDOABLE", "FLAG OR METHOD");
    for (guint i = 0; i < repairs->len && (all || i < MAX_ROWS); i++) {
        const struct change *change = repairs->pdata[i];
        table_cell(table, "%s", step_rules[change->step].done);
        table_cell(table, "%s", step_lasts(change->step) ? "no" : "yes");
        table_cell(table, "%s", change->method);
    }
    if (table_rows(table)) {
        putchar('\n');
        table_print(table, stdout, 0);
    }
    if (repairs->len > table_rows(table))
        printf("and %s more; --all lists them\n", count_text(repairs->len - MAX_ROWS).text);
}

static json_t *row_json(const struct row *row)
{
    const struct body *body = &row->change->body;
    return json_pack("{so si sI sb sb sI si so si so sb}", "method", json_text(row->change->method),
                     "tier", body->tier, "id", (json_int_t)body->id, "osr", body->osr, "entrant",
                     body->entrant, "code", (json_int_t)body->code, "code_size", body->code_size,
                     "sites", count_if(!row->unread, row->sites), "patched_sites", row->off,
                     "refused_sites", count_if(!row->unread, row->change->refused_sites),
                     "foreign_edits", row->change->foreign);
}

static void print_json(pid_t pid, const struct status *status)
{
    json_t *bodies = json_array();
    for (guint i = 0; i < status->rows->len; i++)
        json_array_append_new(bodies, row_json(&g_array_index(status->rows, struct row, i)));
    g_autoptr(json_t) result = json_pack(
        "{si si so si si so si si so so}", "pid", pid, "profiled_methods", status->methods, "sites",
        count_if(knows_sites(status), status->sites), "patched_methods", status->patched_methods,
        "patched_sites", status->patched_sites, "refused_sites",
        count_if(knows_sites(status), status->refused_sites), "foreign_bodies",
        status->foreign_bodies, "unread_bodies", status->unread_bodies, "bodies", bodies, "repairs",
        steps_json(status->repairs));
    json_print(stdout, result);
}

static void print_rows(const struct status *status, bool all)
{
    g_autoptr(Table) table = table_new(">OFF", ">SITES", ">TIER", "METHOD");
    guint left_out = 0;
    for (guint i = 0; i < status->rows->len; i++) {
        const struct row *row = &g_array_index(status->rows, struct row, i);
        const struct change *change = row->change;
        bool notable = row->off || change->foreign;
        if (!all && (!notable || table_rows(table) == MAX_ROWS)) {
            left_out += notable;
            continue;
        }
        table_cell(table, "%u", row->off);
        table_cell(table, "%s", row->unread ? "?" : count_text(row->sites).text);
        table_cell(table, "%u", change->body.tier);
        table_cell(table, "%s%s%s%s", change->method, change->body.osr ? " (loop entry)" : "",
                   change->body.entrant ? "" : " (replaced)",
                   change->foreign ? " (edits that no journal explains)" : "");
    }
    if (table_rows(table)) {
        putchar('\n');
        table_print(table, stdout, 0);
    }
    if (left_out)
        printf("and %s more; --all lists every body\n", count_text(left_out).text);
}

static void print_sites(const struct status *status)
{
    if (!knows_sites(status)) {
        fputs("an unknown number of sites", stdout);
        return;
    }
    printf("%s site%s", count_text(status->sites).text, text_plural(status->sites));
    if (status->refused_sites)
        printf(" (and %s that cannot be switched off)", count_text(status->refused_sites).text);
}

static void print_text(const struct runtime *runtime, const struct status *status, bool all)
{
    g_autofree char *main = text_printable(runtime->main),
                    *version = text_printable(runtime->version);
    printf("JVM %d: %s (%s %s)\nBodies by tier:", runtime->target->pid, main, runtime->vm, version);
    for (unsigned tier = 1; tier < TIER_COUNT; tier++)
        printf("  %u: %s", tier, count_text(status->by_tier[tier]).text);
    printf("\nWith counters:   %s method%s, ", count_text(status->methods).text,
           text_plural(status->methods));
    print_sites(status);
    printf("\nSwitched off:    %s method%s, %s site%s\n", count_text(status->patched_methods).text,
           text_plural(status->patched_methods), count_text(status->patched_sites).text,
           text_plural(status->patched_sites));
    print_rows(status, all);
    print_repairs(status->repairs, all);
}

static bool show(const struct runtime *runtime, bool all, bool json, GError **error)
{
    g_autoptr(GHashTable) journal = state_read(runtime, error);
    if (!journal)
        return false;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct row));
    g_array_set_clear_func(rows, clear_row);
    g_autoptr(GPtrArray) repairs = find_repairs(runtime, journal);
    struct status status = {.rows = rows, .repairs = repairs};
    gather(runtime, journal, &status);
    if (!target_check_alive(runtime->target, error))
        return false;

    if (json)
        print_json(runtime->target->pid, &status);
    else
        print_text(runtime, &status, all);
    fflush(stdout);
    if (rows->len == 0)
        say_nothing_counts(runtime, "patch");
    g_autoptr(GError) unknown = NULL;
    if (status.unread_bodies && !runtime_knows(runtime, PART_SITES, &unknown))
        log_warning("%s", unknown->message);
    else if (status.unread_bodies)
        log_warning("%u of the bodies are not laid out as expected, so their sites are unknown",
                    status.unread_bodies);
    if (status.foreign_bodies)
        log_warning(
            "%u of the bodies have edits that no journal in %s explains; they are left alone",
            status.foreign_bodies, store_directory());
    return true;
}

static int run(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    gboolean all = FALSE, json = FALSE;
    const GOptionEntry options[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "List every body that has counters", NULL},
        CLI_JSON_OPTION(&json),
        {0},
    };
    if (!cli_parse(&status_command, options, &argc, &argv, 1, 1, &error))
        return cli_fail(error);
    g_autoptr(Runtime) runtime = select_jvm(argv[1], &error);
    return runtime && show(runtime, all, json, &error) ? EXIT_SUCCESS : cli_fail(error);
}

const struct command status_command = {
    .name = "status",
    .arguments = "[PID]",
    .summary = "Show what carries counters, what is switched off, and what is repaired",
    .examples = "  jitctl status 4242\n"
                "  jitctl status shop.jar --all\n",
    .run = run,
};
