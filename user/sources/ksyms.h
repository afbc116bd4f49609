// SPDX-License-Identifier: MIT
/* The frames of kernel addresses, shared by the whole process. Thread-safe. */
#pragma once

#include "profile/frame.h"

/* Loads the program that names them, as the first lookup would, while the privilege lasts. */
void ksyms_load(void);

/* The frame lives as long as the process. It is "[kernel]" if the address cannot be named. */
const struct frame *ksyms_frame(uint64_t address);

/* The frame for any code of the kernel that cannot be named. */
const struct frame *ksyms_unnamed(void);
