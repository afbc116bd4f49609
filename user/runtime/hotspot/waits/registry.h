// SPDX-License-Identifier: MIT
/* The class library's lists of virtual threads. The VM itself keeps none. */
#pragma once

#include "runtime/hotspot/waits/reader.h"

/* The objects (taddr) of the virtual threads that have started and not ended, by address. Takes
 * `most` and `lacks` as thread_ops does. Reads through reader->heap. */
GArray *registry_threads(struct thread_reader *reader, unsigned most, bool *lacks);
