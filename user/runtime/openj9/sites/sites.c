// SPDX-License-Identifier: MIT
/*
 * OpenJ9's counters: whether they may be touched, where they are, and recompilation requests.
 *
 * The short-lived profiling bodies of a default run are never edited, since only their counts get
 * them replaced. The VM does not number its bodies, so the id is a hash of the method, the
 * addresses of the code and its records, and their sizes. If most bodies fail the checks of the
 * offsets, as on a release with other ones, every command that writes refuses. A request opens one
 * body's gate, and writes no variable of the VM.
 */
#include "isa/isa.h"
#include "runtime/openj9/sites/describe.h"
#include "runtime/openj9/vm/bodies.h"
#include "runtime/openj9/vm/jprofile.h"

/* A body that the VM is making or freeing disagrees for a moment, so only most bodies are proof. */
static bool records_agree(const struct runtime *runtime, struct memory *memory, unsigned least)
{
    const struct openj9 *vm = openj9_of(runtime);
    g_autoptr(MemoryCache) cache = memory_cache_new(memory, 256);
    g_autoptr(GArray) bodies = openj9_bodies(runtime, cache);
    unsigned checked = 0, wrong = 0;
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        struct jprofile profile;
        enum jprofile_kind kind = jprofile_kind(vm, cache, body);
        checked += kind != JPROFILE_NONE;
        wrong += kind != JPROFILE_NONE && !jprofile_read(vm, cache, body, &profile);
    }
    return checked >= least && (wrong <= 1 || wrong <= checked / 2);
}

/* Unloading may free most bodies while they are read. Another layout disagrees every time. */
static bool may_patch(const struct runtime *runtime, struct memory *memory, GError **error)
{
    enum {
        TRIES = 3
    };
    bool agree = records_agree(runtime, memory, 0);
    for (int tries = 1; !agree && tries < TRIES; tries++) {
        clock_sleep(50 * MILLISECOND);
        agree = records_agree(runtime, memory, 2);
    }
    if (!agree)
        return fail(error,
                    "JVM %d has an unknown layout (its compiler's records are not those of "
                    "OpenJ9 0.49 and 0.59), so jitctl will not write to it",
                    runtime->target->pid);
    return true;
}

static bool has_jit_option(const struct openj9 *vm, struct memory *memory, const char *name)
{
    g_autoptr(GPtrArray) options = openj9_options(vm, memory);
    for (guint i = 0; i < options->len; i++)
        if (g_str_has_prefix(options->pdata[i], "-Xjit:") && strstr(options->pdata[i], name))
            return true;
    return false;
}

static bool never_optimises(const struct runtime *runtime, struct memory *memory)
{
    return has_jit_option(openj9_of(runtime), memory, "inhibitRecompilation");
}

static const char *why_no_counters(const struct runtime *runtime, struct memory *memory)
{
    const struct openj9 *vm = openj9_of(runtime);
    if (!vm->jit)
        return "its compiler is off (-Xint)";
    if (has_jit_option(vm, memory, "enableJProfiling"))
        return NULL;
    return "OpenJ9 keeps counters only with -Xjit:enableJProfiling, and in most methods only with "
           "TR_DisableFilterOnJProfiling=1 in its environment";
}

static bool find_sites(const struct code *code, enum site_kind kinds, struct sites *sites)
{
    return isa_host->find_increments(openj9_idioms, code, kinds, sites);
}

/* The counter that stands highest, leaving out `other`; 0 if none has counted. */
static taddr busiest(struct memory *memory, const struct jprofile *profile, taddr other,
                     uint32_t *most)
{
    taddr found = 0, word = profile->counters;
    *most = 0;
    for (uint32_t i = 0; i < profile->block_count; i++, word += sizeof(uint32_t)) {
        uint32_t count = memory_u32(memory, word);
        if (word != other && count > *most) {
            *most = count;
            found = word;
        }
    }
    return found;
}

/*
 * No one word counts calls or loops, so the two busiest stand for the body. They are named once the
 * profile is mature, when they are unlikely to change. Block 0 is the start of the flow graph: it
 * has no code, and serves where there is no second counter.
 */
static bool counters(const struct runtime *runtime, struct memory *memory, const struct body *body,
                     struct counter_words *words)
{
    struct jprofile profile;
    uint32_t first, second;
    if (!body->counted || !jprofile_read(openj9_of(runtime), memory, body, &profile))
        return false;
    *words = (struct counter_words){.invocations = busiest(memory, &profile, 0, &first),
                                    .promotable = true};
    words->loops = busiest(memory, &profile, words->invocations, &second) ?: profile.counters;
    return (uint64_t)first + second >= MATURE_COUNT && words->loops != words->invocations;
}

static enum freezing freezing(const struct runtime *runtime, struct memory *memory,
                              const struct body *body)
{
    struct counter_words words;
    if (never_optimises(runtime, memory))
        return FREEZE_UNREAD;
    return counters(runtime, memory, body, &words) ? FREEZE_RIPE : FREEZE_NOT_YET;
}

/* The VM has one switch that sends every counted body to the compiler. It is left alone. */
static bool request(const struct runtime *runtime, struct memory *memory, const struct body *body,
                    struct request *request, GError **error)
{
    struct counter_words words;
    g_autoptr(MemoryCache) cache = memory_cache_new(memory, 8);
    *request = (struct request){.by_gate = true};
    return counters(runtime, cache, body, &words) ||
           fail(error, "its profile is too thin: under %d counts", MATURE_COUNT);
}

static bool optimised(const struct runtime *runtime, struct memory *memory, const struct body *body)
{
    struct body now;
    return j9_current_body(openj9_of(runtime), memory, body->method, &now) &&
           !body_equal(&now, body) && !now.counted;
}

const struct site_ops openj9_site_ops = {
    .may_patch = may_patch,
    .why_no_counters = why_no_counters,
    .never_optimises = never_optimises,
    .freezing = freezing,
    .describe = openj9_describe,
    .find_sites = find_sites,
    .counters = counters,
    .request = request,
    .optimised = optimised,
};
