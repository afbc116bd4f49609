// SPDX-License-Identifier: MIT
#pragma once

#include "observe/dumped.h"

/* Adds to the dump those cycles of its waits that the threads themselves confirm. */
void deadlocks_find(struct dump *dump, struct thread_reader *reader);
