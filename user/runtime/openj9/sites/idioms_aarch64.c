#include "runtime/openj9/openj9.h"

const struct habits *const openj9_habits = NULL;
