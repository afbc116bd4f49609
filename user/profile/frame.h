// SPDX-License-Identifier: MIT
/*
 * Frames. Equal frames are one object in the whole process, so they are compared by address, and
 * so are their names. They are counted by reference and never change. All of this is thread-safe.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum frame_kind {
    FRAME_JAVA,   /* a Java method; see `tier` and `inlined` */
    FRAME_STUB,   /* code that the VM generated for no one method */
    FRAME_NATIVE, /* a function of the VM or of a library */
    FRAME_KERNEL,
    FRAME_MARK, /* no code: "[cut]", "[failed]", the method that a compiler works on */
};

/* In place of a tier, where a saved profile does not tell it. */
enum {
    FRAME_TIER_COMPILED = 5, /* any but the interpreter */
    FRAME_TIER_UNKNOWN
};

struct frame {
    const char *name;      /* "java.util.HashMap.get"; any UTF-8 */
    const char *signature; /* a Java method's descriptor, or NULL */
    const char *file;      /* a Java method's source file or a function's library, or NULL */
    enum frame_kind kind;
    uint8_t tier; /* of a Java frame; an inlined one has its body's */
    bool inlined;
    bool native_method; /* a Java method that is declared native */
    bool lacks_bci;     /* in a saved profile */
    uint32_t line;      /* 0 if unknown */
    uint32_t bci;
};

/*
 * The one frame that equals `model`, with a new reference. The strings are copied, and the names of
 * generated classes are made stable (base/stable.h). It takes a lock and hashes the strings, so
 * keep the result rather than ask again for each sample.
 */
const struct frame *frame_intern(const struct frame *model);

const struct frame *frame_ref(const struct frame *frame);
void frame_unref(void *frame); /* as a GDestroyNotify */

/* "interpreted", "compiled", "inlined", "java" (any of those), "stub", "native", "kernel" or
 * "mark". */
const char *frame_kind_name(const struct frame *frame);

/* Whether it is the mark "[inlined in] METHOD". */
bool frame_is_inlined_code(const struct frame *frame);
