// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Names one kernel address. jitctl runs it directly, which spares it reading all of kallsyms. */
#include "kernel.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

__u64 address;
char name[256];

SEC("raw_tp")
int jitctl_ksym(void *context)
{
    static const char format[] = "%ps";
    __u64 arguments[] = {address};
    return bpf_snprintf(name, sizeof name, format, arguments, sizeof arguments) < 0;
}
