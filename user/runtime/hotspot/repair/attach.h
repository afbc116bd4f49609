// SPDX-License-Identifier: MIT
/* A client of HotSpot's attach mechanism, for two requests. */
#pragma once

#include "runtime/hotspot/hotspot.h"

struct library {
    const uint8_t *bytes;
    size_t size;
};

/* Fails with a clause if the VM's flags or state rule a load out. It only reads. */
bool attach_possible(const struct hotspot *vm, const struct library *library, GError **error);

/* Has the VM load the library and call it with `argument`. Fails with a clause unless that returned
 * 0. After a timeout, ERROR_BUSY, the VM may still do so later. */
bool attach_load(const struct hotspot *vm, const struct library *library, const char *argument,
                 GError **error);

/* Has the VM collect its heap, as `jcmd GC.run` does. Nothing is loaded. */
bool attach_collect(const struct hotspot *vm, GError **error);
