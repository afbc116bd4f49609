// SPDX-License-Identifier: MIT
/*
 * ## patch and restore
 *
 * - `methods`, `bodies`, `sites`: those switched by this run.
 * - `refused_sites`, `references` (loads of a profile's address).
 * - `unchanged_bodies`, `gone_bodies`, `refused_bodies`, `immature_bodies` (left on for the
 *   optimiser).
 * - `repairs`: the flags that were put back.
 * - `stops`, `abandoned_stops`, `longest_pause_seconds`, `dry_run`.
 */
#include "cli/switching.h"

#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "report/tuning.h"

static void print_json(struct change_totals totals, struct pauses pauses, bool dry_run)
{
    g_autoptr(json_t) result = json_pack(
        "{si si si so si si si si si si si si sb si}", "methods", totals.methods, "sites",
        totals.sites, "refused_sites", totals.refused_sites, "longest_pause_seconds",
        json_seconds(pauses.longest), "bodies", totals.bodies, "unchanged_bodies", totals.needless,
        "gone_bodies", totals.gone, "refused_bodies", totals.refused, "immature_bodies",
        totals.early, "references", totals.references, "stops", pauses.stops, "abandoned_stops",
        pauses.abandoned, "dry_run", dry_run, "repairs", totals.steps);
    json_print(stdout, result);
}

static void print_text(struct change_totals totals, enum action action, struct pauses pauses,
                       bool dry_run)
{
    const char *state = action_name(action);
    g_autofree char *stops = pauses_describe(pauses);
    if (totals.sites)
        printf("%s %s %s site%s in %s method%s%s%s.\n", dry_run ? "Would switch" : "Switched",
               state, count_text(totals.sites).text, text_plural(totals.sites),
               count_text(totals.methods).text, text_plural(totals.methods),
               dry_run ? "" : ", with ", dry_run ? "" : stops);
    else if (!totals.steps)
        printf("Nothing to switch %s.\n", state);
    if (totals.steps)
        printf("%s back %u of the flags that repairs had changed.\n", dry_run ? "Would put" : "Put",
               totals.steps);
    if (totals.needless > totals.siteless)
        printf("Already %s: %s of the bodies.\n", state,
               count_text(totals.needless - totals.siteless).text);
    if (totals.siteless)
        printf("With no site to switch off: %s of the bodies.\n", count_text(totals.siteless).text);
    if (totals.gone)
        printf("Freed or replaced by the JVM meanwhile: %s of the bodies.\n",
               count_text(totals.gone).text);
    if (totals.early)
        printf("Left on, as the optimiser still needs their counts: %s of the bodies.\n",
               count_text(totals.early).text);
    if (totals.refused_sites)
        printf("Left on, as not proved safe: %s of the sites.\n",
               count_text(totals.refused_sites).text);
}

void switching_print(const GPtrArray *changes, enum action action, struct pauses pauses,
                     bool dry_run, bool json)
{
    if (json)
        print_json(changes_total(changes), pauses, dry_run);
    else
        print_text(changes_total(changes), action, pauses, dry_run);
}
