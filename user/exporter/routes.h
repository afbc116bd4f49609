// SPDX-License-Identifier: MIT
/* What the exporter serves. No route writes to a JVM; that of allocations has it probed. */
#pragma once

#include "exporter/fleet.h"
#include "exporter/http.h"

bool routes_serve(struct http *http, struct fleet *fleet, GError **error);
