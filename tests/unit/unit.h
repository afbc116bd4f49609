// SPDX-License-Identifier: MIT
/* cmocka, made to get along with base/error.h. Include it before the headers under test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

/* Both define fail(). Tests keep jitctl's, and fail with fail_msg. */
#undef fail
#undef fail_msg
#define fail_msg(format, ...)                                                                      \
    (print_error("ERROR: " format "\n", ##__VA_ARGS__), _fail(__FILE__, __LINE__), abort())

#include "base/error.h"
