// SPDX-License-Identifier: MIT
#include "diagnose/finding.h"

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {"info", "warning", "critical"};
    return names[severity];
}
