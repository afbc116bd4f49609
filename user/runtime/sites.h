// SPDX-License-Identifier: MIT
/* The counters in a body: where they are, which instructions feed them, and how to get rid of them.
 */
#pragma once

#include "isa/site.h"
#include "runtime/runtime.h"

/* Where a counted body keeps its method's totals. Each is a 32-bit word; a count is its value
 * shifted right by `shift`. The interpreter and the method's other bodies may feed them too. */
struct counter_words {
    taddr invocations, loops;
    unsigned shift;
    bool promotable; /* the optimiser works from this profile, so a request can speed it up */
};

/* Calls and loop iterations after which a profile is good enough to optimise from. */
enum {
    MATURE_COUNT = 1000
};

/* Whether a body's counters may go off. What the optimiser makes from a frozen profile stays. */
enum freezing {
    FREEZE_NOT_YET,  /* the optimiser still has to learn from them */
    FREEZE_RIPE,     /* the VM would itself stop counting here, if its optimiser had room */
    FREEZE_COMPLETE, /* they have nothing more to teach */
    FREEZE_UNREAD,   /* no optimiser will read them, so some may go off without the others */
};

/* The words to write so that the VM optimises a body's method at its next notification. */
enum {
    MAX_REQUEST_WORDS = 2
};
struct request {
    bool by_gate; /* no words: the body asks for itself once its SITE_GATE is edited */
    size_t count;
    struct {
        taddr address;
        int32_t value;
    } words[MAX_REQUEST_WORDS];
};

struct site_ops {
    bool (*may_patch)(const struct runtime *runtime, struct memory *memory, GError **error);
    /* NULL if that takes the same. */
    bool (*may_undo)(const struct runtime *runtime, struct memory *memory, GError **error);
    const char *(*why_no_counters)(const struct runtime *runtime, struct memory *memory);
    bool (*never_optimises)(const struct runtime *runtime, struct memory *memory);
    enum freezing (*freezing)(const struct runtime *runtime, struct memory *memory,
                              const struct body *body);
    bool (*describe)(const struct runtime *runtime, struct memory *memory, const struct body *body,
                     struct code *code);
    bool (*find_sites)(const struct code *code, enum site_kind kinds, struct sites *sites);
    bool (*counters)(const struct runtime *runtime, struct memory *memory, const struct body *body,
                     struct counter_words *words);
    bool (*request)(const struct runtime *runtime, struct memory *memory, const struct body *body,
                    struct request *request, GError **error);
    bool (*optimised)(const struct runtime *runtime, struct memory *memory,
                      const struct body *body);
};

/* Fails, saying why, if this VM's code must not be edited at all. */
static inline bool runtime_may_patch(const struct runtime *runtime, GError **error)
{
    return runtime->ops->sites->may_patch(runtime, runtime_memory(runtime), error);
}

/* The same for putting back what a journal holds, which another release of jitctl may have left. */
static inline bool runtime_may_undo(const struct runtime *runtime, GError **error)
{
    const struct site_ops *ops = runtime->ops->sites;
    return (ops->may_undo ?: ops->may_patch)(runtime, runtime_memory(runtime), error);
}

/* A clause that says which option keeps this VM from compiling with counters, or NULL. */
static inline const char *runtime_why_no_counters(const struct runtime *runtime)
{
    return runtime->ops->sites->why_no_counters(runtime, runtime_memory(runtime));
}

/* Whether an option keeps this VM from optimising its counted bodies, for the rest of its life. */
static inline bool runtime_never_optimises(const struct runtime *runtime)
{
    return runtime->ops->sites->never_optimises(runtime, runtime_memory(runtime));
}

/* Give it a cache: it makes many small reads. */
static inline enum freezing runtime_freezing(const struct runtime *runtime, struct memory *memory,
                                             const struct body *body)
{
    return runtime->ops->sites->freezing(runtime, memory, body);
}

/* Copies a counted body's instructions and what the VM knows of them, for runtime_find_sites. False
 * if the body is gone, changing, or not as expected. Either way, release `code` with code_clear.
 * Give it a reader that does not cache: it reads twice to see that nothing changed. */
static inline bool runtime_describe(const struct runtime *runtime, struct memory *memory,
                                    const struct body *body, struct code *code)
{
    return runtime->ops->sites->describe(runtime, memory, body, code);
}

/* As find_sites of struct isa, by the analysis that suits this VM's code. */
static inline bool runtime_find_sites(const struct runtime *runtime, const struct code *code,
                                      enum site_kind kinds, struct sites *sites)
{
    return runtime->ops->sites->find_sites(code, kinds, sites);
}

/* False if the body has no counters, or they cannot be found. The words are freed with the
 * method's class, so what they hold counts only while the body is not gone. */
static inline bool runtime_counters(const struct runtime *runtime, struct memory *memory,
                                    const struct body *body, struct counter_words *words)
{
    return runtime->ops->sites->counters(runtime, memory, body, words);
}

/* Fails with a clause that says why this body cannot be promoted now. The words are by address,
 * and safe to write only while the body is current. */
static inline bool runtime_request(const struct runtime *runtime, struct memory *memory,
                                   const struct body *body, struct request *request, GError **error)
{
    return runtime->ops->sites->request(runtime, memory, body, request, error);
}

/* Whether the optimiser has since made a body to take this one's place. */
static inline bool runtime_optimised(const struct runtime *runtime, struct memory *memory,
                                     const struct body *body)
{
    return runtime->ops->sites->optimised(runtime, memory, body);
}
