// SPDX-License-Identifier: MIT
/* The security modules that a test machine cannot switch on and off again. */
#include "unit.h"

#include "check/access.h"

static void each_obstacle_is_named(void **state G_GNUC_UNUSED)
{
    const struct {
        struct access_facts facts;
        const char *obstacle, *suspect;
    } cases[] = {
        {{.can_ptrace = true, .yama_scope = 2}, NULL, NULL},
        {{.can_ptrace = true, .yama_scope = 3}, "ptrace_scope is 3", NULL},
        {{.same_user = true, .yama_scope = 1}, "Yama asks", "CAP_SYS_PTRACE"},
        {{.same_user = true}, NULL, "CAP_SYS_PTRACE"},
        {{.yama_scope = 1}, "lacks CAP_SYS_PTRACE", "CAP_SYS_PTRACE"},
        {{.can_ptrace = true, .filtered = true}, "seccomp", NULL},
        {{.can_ptrace = true, .selinux_denies_ptrace = true}, NULL, NULL},
        {{.can_ptrace = true, .selinux_enforcing = true}, NULL, "SELinux"},
        {{.can_ptrace = true, .selinux_enforcing = true, .selinux_denies_ptrace = true},
         "deny_ptrace",
         "SELinux"},
        {{.can_ptrace = true, .apparmor_profile = "docker-default"}, NULL, "docker-default"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *wanted[] = {cases[i].obstacle, cases[i].suspect};
        char *found[] = {access_obstacle(&cases[i].facts), access_suspect(&cases[i].facts)};
        for (size_t n = 0; n < 2; n++) {
            if (wanted[n] ? !found[n] || !strstr(found[n], wanted[n]) || !strstr(found[n], "; ")
                          : found[n] != NULL)
                fail_msg("case %zu gave: %s", i, found[n] ?: "nothing");
            g_free(found[n]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_obstacle_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
