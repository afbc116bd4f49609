// SPDX-License-Identifier: MIT
/*
 * What each part of jitctl needs of the VM's tables, beyond the layout that all of them do.
 *
 * No entry of the tables is silently optional. If one is missing, `check` names it, and that part
 * refuses or says "unknown".
 */
#pragma once

#include "runtime/hotspot/hotspot.h"

/* Fills in `lacks` of the VM's runtime, and gives its sites up if they need what is missing. */
void parts_check(struct hotspot *vm);

/* What parts_check asks of other files. Each fails with a clause that names what is missing. */
bool allocation_check(const struct tables *tables, GError **error);
bool census_check(const struct tables *tables, GError **error);
bool inspect_check(const struct tables *tables, GError **error);
bool objects_check(const struct tables *tables, GError **error);
bool threads_check_tasks(const struct tables *tables, GError **error);
bool repairs_check(const struct hotspot *vm, GError **error);
bool waits_check(const struct tables *tables, GError **error);
struct trace_layout *trace_layout_new(const struct tables *tables, GError **error); /* for g_free */
