// SPDX-License-Identifier: MIT
/* Where control goes after an instruction, on any ISA. */
#pragma once

enum control {
    CONTROL_NEXT,
    CONTROL_BRANCH,
    CONTROL_JUMP,
    CONTROL_CALL,
    CONTROL_RETURN,
    CONTROL_TRAP,    /* an instruction that only faults */
    CONTROL_UNKNOWN, /* an indirect jump */
};
