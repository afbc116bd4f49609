// SPDX-License-Identifier: MIT
#include "cli/tuning.h"

bool tuning_flags_parse(struct tuning_flags *flags, struct coordinator_options *options,
                        unsigned *workers, GError **error)
{
    g_autofree char *count = flags->recompile_count, *age = flags->age_cutoff;
    g_autofree char *batch = flags->batch, *overhead = flags->min_overhead, *pool = flags->workers;
    *options = (struct coordinator_options){.policy = default_policy, .keep = flags->keep};
    struct policy *policy = &options->policy;
    uint64_t pool_size = 2;
    bool parsed =
        change_flags_parse(&flags->change, &options->patcher, error) &&
        cli_count("--recompile-count", count, 1, INT32_MAX, &policy->recompile_count, error) &&
        cli_duration("--age-cutoff", age, &policy->age_cutoff, error) &&
        cli_count("--batch", batch, 1, INT32_MAX, &policy->batch, error) &&
        cli_share("--min-overhead", overhead, &policy->min_overhead, error) &&
        cli_count("--workers", pool, 1, MAX_WORKERS, &pool_size, error);
    *workers = (unsigned)pool_size;
    *flags = (struct tuning_flags){0};
    return parsed;
}
