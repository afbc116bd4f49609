// SPDX-License-Identifier: MIT
#include "observe/wait_reason.h"

#include "base/text.h"
#include "sources/waits/reason.h"

// clang-format off
/* Below these a server handles one request, or a client makes one. */
static const char *const requests[] = {
    "org.apache.catalina.connector.CoyoteAdapter.service",
    "org.eclipse.jetty.server.Server.handle",
    "io.netty.channel.AbstractChannelHandlerContext.fireChannelRead",
    "io.netty.channel.DefaultChannelPipeline.fireChannelRead",
    "io.undertow.server.Connectors.executeRootHandler",
    "io.grpc.stub.ServerCalls$UnaryServerCallHandler",
    "com.sun.net.httpserver.Filter$Chain.doFilter",
    "sun.net.www.protocol.http.HttpURLConnection.getInputStream",
    "jdk.internal.net.http.HttpClientImpl.send",
    "org.apache.http.protocol.HttpRequestExecutor.execute",
    "okhttp3.internal.connection.RealCall.execute",
    "org.apache.activemq.broker.TransportConnection.service",
    "org.apache.thrift.ProcessFunction.process",
    "kafka.server.KafkaApis.handle",
    "sun.rmi.server.UnicastServerRef.dispatch",
    NULL,
};

/* The innermost frame that one of these matches decides, up to the application's first. */
static const struct sign {
    const char *pattern;
    enum wait_reason reason;
    bool at_work; /* no thread waits for work in this way */
} signs[] = {
    {"*.borrow*", REASON_POOL, true},
    {"*Pool*.acquire*", REASON_POOL, true},
    {"*Pool*.lease*", REASON_POOL, true},
    {"*.getConnection", REASON_POOL, true},
    {"*Pool*.getPoolEntryBlocking", REASON_POOL, true},
    {"*Pool*.check?ut*", REASON_POOL, true},
    {"*ConnectionPool.take", REASON_POOL, true},
    {"*ConnectionPool.get", REASON_POOL, true},
    {"java.util.concurrent.*Queue.put", REASON_FULL_QUEUE, true},
    {"java.util.concurrent.*Queue.offer", REASON_FULL_QUEUE, true},
    {"java.util.concurrent.*Deque.put*", REASON_FULL_QUEUE, true},
    {"*.waitForSpace", REASON_FULL_QUEUE, true},
    {"org.apache.kafka.*.BufferPool.allocate", REASON_FULL_QUEUE, true},
    {"com.lmax.disruptor.*Sequencer.next", REASON_FULL_QUEUE, true},
    {"java.util.concurrent.*.take*", REASON_EMPTY_QUEUE, false},
    {"java.util.concurrent.*.poll*", REASON_EMPTY_QUEUE, false},
    {"java.util.concurrent.Semaphore.*", REASON_PERMIT, false},
    {"java.util.concurrent.*Future*.get", REASON_RESULT, false},
    {"java.util.concurrent.*.join", REASON_RESULT, false},
    {"java.net.InetAddress.getAllByName*", REASON_LOOKUP, true},
    {"java.net.Socket.connect", REASON_SOCKET, true},
    {"java.net.Socket*Stream.write", REASON_SOCKET, true},
    {"java.net.Socket*Stream.read", REASON_SOCKET, false},
    {"sun.nio.ch.SocketChannelImpl.*", REASON_SOCKET, false},
    {"java.io.FileOutputStream.write", REASON_FILE, true},
    {"java.io.FileDescriptor.sync", REASON_FILE, true},
    {"java.io.RandomAccessFile.*", REASON_FILE, true},
    {"sun.nio.ch.FileChannelImpl.*", REASON_FILE, true},
    {"java.io.FileInputStream.*", REASON_FILE, false},
};
// clang-format on

size_t application_frame(const struct dumped_stack *stack)
{
    size_t found = 0;
    struct naming naming = {0};
    for (size_t i = 0; i < stack->depth && !naming_is_settled(&naming); i++)
        if (naming_prefers(&naming, stack->frames[i]->name))
            found = i;
    return found;
}

static bool is_in_request(const struct dumped_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const char *name = stack->frames[i]->name;
        if (text_has_prefix(name, requests) || strstr(name, "Statement.execute") ||
            g_str_has_suffix(name, ".onMessage"))
            return true;
    }
    return false;
}

bool is_event_loop(const struct dumped_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const char *name = stack->frames[i]->name;
        if (g_str_has_prefix(name, "io.netty.channel.") && g_str_has_suffix(name, "EventLoop.run"))
            return !strstr(name, "DefaultEventLoop") && !strstr(name, "ThreadPerChannel");
    }
    return false;
}

/* How many frames lead from the leaf up to the application's first. */
static size_t reach(const struct dumped_stack *stack)
{
    size_t count = 0;
    while (count < stack->depth && !is_application(stack->frames[count++]->name))
        continue;
    return count;
}

static bool waits_for_work(const struct dumped_stack *stack)
{
    for (size_t i = 0, count = MIN(reach(stack), REASON_NEAR_LEAF); i < count; i++)
        if (reason_takes_work(stack->frames[i]->name))
            return true;
    return false;
}

/* A pool waits in a queue or for a semaphore, so it overrules those. One that opens a connection is
 * not exhausted, so nothing overrules a socket. */
static const struct sign *sign_in(const struct dumped_stack *stack)
{
    const struct sign *found = NULL;
    for (size_t i = 0, count = reach(stack); i < count; i++) {
        for (const struct sign *sign = signs; sign < signs + G_N_ELEMENTS(signs); sign++) {
            bool overrules =
                found && sign->reason == REASON_POOL &&
                (found->reason == REASON_EMPTY_QUEUE || found->reason == REASON_PERMIT);
            if ((!found || overrules) &&
                g_pattern_match_simple(sign->pattern, stack->frames[i]->name))
                found = sign;
        }
    }
    return found;
}

enum wait_reason wait_reason_of(const struct dumped_thread *thread, bool *at_work)
{
    const struct dumped_stack *stack = thread->stack;
    bool for_lock = wait_is_for_lock(thread->wait.kind);
    *at_work = for_lock;
    if (thread->mounted || (!for_lock && (thread->state < JAVA_PARKED || thread->in_vm_wait ||
                                          thread->state == JAVA_SAFEPOINT)))
        return REASON_NONE;
    if (waits_for_work(stack))
        return REASON_NONE;
    if (for_lock)
        return lock_reason(thread->wait.kind);
    /* Any other I/O or sleep inside a pool may be the making of a new item. */
    const struct sign *sign = sign_in(stack);
    if (sign && sign->reason == REASON_POOL &&
        (thread->state == JAVA_IO || thread->state == JAVA_SLEEPING))
        sign = NULL;
    *at_work = (sign && sign->at_work) || is_in_request(stack);
    enum wait_reason reason = sign                             ? sign->reason
                              : thread->state == JAVA_SLEEPING ? REASON_SLEEP
                                                               : REASON_OTHER;
    if (*at_work || !stack->whole)
        return reason;
    bool is_own = stack->depth > 0 && is_application(stack->frames[application_frame(stack)]->name);
    return is_own && reason != REASON_SLEEP ? reason : REASON_NONE;
}
