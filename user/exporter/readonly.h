// SPDX-License-Identifier: MIT
/* A seccomp filter for an exporter that is never to change a JVM. */
#pragma once

#include "base/error.h"

/* From now on ptrace and process_vm_writev fail with EPERM, in every thread and for good. */
bool readonly_enter(GError **error);
