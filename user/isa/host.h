// SPDX-License-Identifier: MIT
/* The facts of this machine's ISA, which is also that of its JVMs. */
#pragma once

#if defined(__x86_64__)
#include "isa/x86_64/numbers.h"
#elif defined(__aarch64__)
#include "isa/aarch64/numbers.h"
#elif defined(__s390x__)
#include "isa/s390x/numbers.h"
#else
#error "jitctl runs on x86-64, AArch64 and s390x"
#endif

#define REGISTER_BIT(number) ((register_set)1 << (number))
