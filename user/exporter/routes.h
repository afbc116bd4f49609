// SPDX-License-Identifier: MIT
/* What the exporter serves. No route writes to a JVM. */
#pragma once

#include "exporter/fleet.h"
#include "exporter/http.h"

bool routes_serve(struct http *http, struct fleet *fleet, GError **error);
