// SPDX-License-Identifier: MIT
/* Which waits hold up a task, and which may be for work. */
#include "unit.h"

#include "observe/wait_reason.h"

#define PARK "jdk.internal.misc.Unsafe.park "
#define TAKE PARK "java.util.concurrent.ArrayBlockingQueue.take "
#define READ "sun.nio.ch.SocketDispatcher.read0 java.net.Socket$SocketInputStream.read "
#define REQUEST " org.apache.catalina.connector.CoyoteAdapter.service"

static const struct example {
    enum java_state state;
    const char *stack; /* the leaf first */
    enum wait_reason reason;
    bool at_work;
} examples[] = {
    {JAVA_PARKED, TAKE "java.util.concurrent.ThreadPoolExecutor.getTask", REASON_NONE, false},
    {JAVA_PARKED, TAKE "org.apache.log.Appender.run", REASON_NONE, false},
    {JAVA_PARKED, TAKE "a.WorkerPool.take a.Worker.run", REASON_EMPTY_QUEUE, false},
    {JAVA_PARKED, TAKE "a.Shop.order" REQUEST, REASON_EMPTY_QUEUE, true},
    {JAVA_PARKED, TAKE "a.Clients.borrow a.Shop.order", REASON_POOL, true},
    {JAVA_WAITING, "java.lang.Object.wait a.Db.getConnection", REASON_POOL, true},
    {JAVA_PARKED, PARK "com.zaxxer.hikari.util.ConcurrentBag.borrow a.Shop.order", REASON_POOL,
     true},
    {JAVA_IO, READ "org.apache.pool.Pool.borrowObject a.Shop.order" REQUEST, REASON_SOCKET, true},
    {JAVA_IO, READ "a.Session.run", REASON_SOCKET, false},
    {JAVA_IO, "sun.nio.ch.Net.accept java.net.ServerSocket.accept a.Main.main", REASON_NONE, false},
    {JAVA_PARKED, PARK "java.util.concurrent.ArrayBlockingQueue.put a.Log.add", REASON_FULL_QUEUE,
     true},
    {JAVA_PARKED, PARK "org.apache.activemq.usage.Usage.waitForSpace", REASON_FULL_QUEUE, true},
    {JAVA_IO, READ "a.Orders.onMessage", REASON_SOCKET, true},
    {JAVA_SLEEPING, "java.lang.Thread.sleep a.Timer.run", REASON_NONE, false},
    {JAVA_SLEEPING, "java.lang.Thread.sleep a.Shop.order" REQUEST, REASON_SLEEP, true},
    {JAVA_RUNNING, "a.Clients.borrow" REQUEST, REASON_NONE, false},
};

static void each_stack_has_its_reason(void **state G_GNUC_UNUSED)
{
    g_autoptr(Dump) dump = dump_new(NULL);
    for (const struct example *it = examples; it < examples + G_N_ELEMENTS(examples); it++) {
        g_auto(GStrv) names = g_strsplit(it->stack, " ", 0);
        g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(frame_unref);
        for (char **name = names; *name; name++)
            g_ptr_array_add(frames,
                            (void *)frame_intern(&(struct frame){*name, .kind = FRAME_JAVA}));
        struct dumped_thread thread = {.state = it->state};
        dump_set_stack(dump, &thread, frames, true);
        bool at_work;
        enum wait_reason reason = wait_reason_of(&thread, &at_work);
        if (reason != it->reason || at_work != it->at_work)
            fail_msg("reason %d, at work %d: %s", reason, at_work, it->stack);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_stack_has_its_reason)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
