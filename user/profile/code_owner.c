// SPDX-License-Identifier: MIT
#include "profile/code_owner.h"

#include "base/text.h"

// clang-format off
static const char *const parking[] = {
    "java.lang.Object.wait", "java.lang.Thread.sleep", "java.util.concurrent.locks.",
    "java.util.concurrent.ForkJoinPool.managedBlock",
    "java.util.concurrent.ForkJoinPool.unmanagedBlock",
    "jdk.internal.misc.Unsafe.park", "sun.misc.Unsafe.park", NULL,
};

static const char *const jdk[] = {"java.", "javax.", "jdk.", "sun.", "com.sun.", "openj9.", NULL};

static const char *const libraries[] = {
    "akka.", "ch.qos.logback.", "clojure.", "com.amazonaws.", "com.google.common.", "com.mchange.",
    "com.microsoft.sqlserver.", "com.mongodb.", "com.mysql.", "com.rabbitmq.", "com.zaxxer.",
    "feign.", "groovy.", "io.agroal.", "io.grpc.", "io.lettuce.", "io.micronaut.", "io.netty.",
    "io.quarkus.", "io.undertow.", "io.vertx.", "jakarta.", "kotlin.", "kotlinx.", "okhttp3.",
    "okio.", "oracle.", "org.apache.", "org.codehaus.groovy.", "org.eclipse.jetty.",
    "org.glassfish.", "org.h2.", "org.hibernate.", "org.jboss.", "org.jooq.", "org.jruby.",
    "org.mariadb.", "org.postgresql.", "org.slf4j.", "org.springframework.", "org.xnio.",
    "reactor.", "redis.clients.", "scala.", "software.amazon.", NULL,
};
// clang-format on

enum code_owner code_owner_of(const char *method)
{
    if (text_has_prefix(method, jdk))
        return text_has_prefix(method, parking) ? CODE_PARKING : CODE_JDK;
    return text_has_prefix(method, libraries) ? CODE_LIBRARY : CODE_APPLICATION;
}

bool naming_prefers(struct naming *naming, const char *method)
{
    enum code_owner owner = code_owner_of(method);
    if (naming->has_frame && owner <= naming->owner)
        return false;
    *naming = (struct naming){true, owner};
    return true;
}

const struct frame *stack_own_method(const struct stack *stack)
{
    const struct frame *found = stack->frame;
    struct naming naming = {0};
    for (const struct stack *at = stack; at && !naming_is_settled(&naming); at = at->caller)
        if (at->frame->kind == FRAME_JAVA && naming_prefers(&naming, at->frame->name))
            found = at->frame;
    return found;
}

char *stack_place(const struct stack *stack, bool with_line)
{
    const struct frame *own = stack_own_method(stack), *callee = NULL;
    for (const struct stack *at = stack; at->frame != own; at = at->caller)
        callee = at->frame->kind == FRAME_JAVA ? at->frame : callee;
    GString *text = g_string_new(own->name);
    if (own->line && with_line)
        g_string_append_printf(text, ":%u", own->line);
    if (callee)
        g_string_append_printf(text, " in %s", callee->name);
    return g_string_free(text, FALSE);
}
