# SPDX-License-Identifier: MIT
"""
The incidents. Write each one's cause here before its first run, and do not change it to fit a
result. A report is a path on github.com.
"""

from functools import partial

from . import acts
from .acts import DEBUGGABLE, plant, with_backend
from .incident import Incident
from .later import LATER
from .software import (
    ACCOUNTS,
    ACTIVEMQ,
    AGENT,
    ANT,
    JETTY,
    LUCENE,
    NETTY_STORE,
    QUERIES,
    SPARK_SQL,
    TOMCAT,
    ZOOKEEPER,
)

HUGE = ["-XX:-DontCompileHugeMethods"]
SLOW_CODE = ["counter-overhead", "compiler-backlog"]
EXCLUDE = "-XX:CompileCommand=exclude,org.apache.lucene.search.*::*"

# fmt: off
JIT = [
    Incident("huge generated method", SPARK_SQL, 17, "huge-method", ["GeneratedIterator"],
             cure=HUGE, report="apache/spark/pull/18810"),
    Incident("long JSP", TOMCAT, 17, "huge-method", ["_jspService"], mode=["jsp"], cure=HUGE),
    Incident("optimiser switched off", JETTY, 21, "tier-capped", ["TieredStopAtLevel"],
             flags=["-XX:TieredStopAtLevel=1"], cure=[]),
    Incident("held in tier 3", QUERIES, 25, "tier-capped", ["TieredStopAtLevel"], effects=SLOW_CODE,
             flags=["-XX:TieredStopAtLevel=3"], cure=[]),
    Incident("small code cache", ANT, 11, "code-cache-full", ["ReservedCodeCacheSize"], workers=1,
             effects=SLOW_CODE, flags=["-XX:ReservedCodeCacheSize=5m"], cure=[]),
    Incident("methods excluded", LUCENE, 21, "not-compilable", ["lucene.search", "exclu"],
             workers=1, flags=["-XX:CompileCommand=quiet", EXCLUDE], cure=[]),
    Incident("recompilation cutoff", LUCENE, 17, "not-compilable|deopt-storm",
             ["RecompilationCutoff"], workers=1, flags=["-XX:PerMethodRecompilationCutoff=0"],
             cure=[]),
]

waiting = partial(Incident, clients=32)

LOCKS = [
    waiting("remote call under a lock", JETTY, 17, "threads-blocked",
            ["Waits.refreshToken", "Waits.askBackend"], with_backend("Waits.lockedCall", 0.01)),
    waiting("slow cache loader", TOMCAT, 21, "threads-blocked", ["Waits.lookUpRate"],
            with_backend("Waits.cacheLoader", 0.01)),
    waiting("tables compared both ways", JETTY, 11, "deadlock", ["Waits.compareBaskets"],
            plant("Waits.baskets"), ["threads-blocked"]),
    Incident("one connection for all", ACCOUNTS, 17, "threads-blocked", ["Accounts.findByMail"],
             plant("shared"), workers=8),
    waiting("pinned virtual threads", TOMCAT, 21, "carriers-pinned", ["synchronized", "Waits"],
            with_backend("Waits.session", 0.02), ["threads-waiting"], mode=["virtual"]),
]

POOLS = [
    waiting("HikariCP too small", TOMCAT, 17, "threads-waiting", ["pool", "Waits.loadOrders"],
            plant("Waits.hikari", 2)),
    waiting("DBCP leak", JETTY, 21, "threads-waiting", ["never given back", "Waits.loadCustomer"],
            plant("Waits.leak")),
    waiting("executor too small", TOMCAT, 25, "threads-waiting", ["result", "Waits.fetchPrice"],
            with_backend("Waits.smallExecutor", 0.02)),
    Incident("slow consumer", ACTIVEMQ, 17, "threads-waiting|threads-blocked", ["waitForSpace"],
             plant("slow"), workers=8),
]

IO = [
    waiting("slow backend", JETTY, 8, "threads-waiting", ["socket", "Waits.askBackend"],
            with_backend("Waits.backend", 0.3)),
    waiting("event loops blocked", NETTY_STORE, 17, "threads-waiting",
            ["socket", "Waits.askBackend"], with_backend("Waits.backend", 0.02)),
    Incident("slow disk", ZOOKEEPER, 17, "threads-waiting", ["file", "FileTxnLog"], acts.slow_disk,
             workers=4, report="sitewhere/sitewhere/issues/966"),
]

COLLECTOR = [
    Incident("heap nearly full", ACCOUNTS, 21, "gc-bound", ["Xmx"], plant("leak", 6),
             flags=["-Xmx256m"]),
    Incident("System.gc in a library", TOMCAT, 11, "gc-bound", ["Pauses.closeWorkbook"],
             plant("Pauses.explicitCollections")),
    Incident("direct buffers dropped", NETTY_STORE, 21, "gc-bound",
             ["direct", "Pauses.stageUpload"],
             plant("Pauses.directBuffers"), flags=["-XX:MaxDirectMemorySize=96m"]),
    Incident("copies for each request", JETTY, 17, "gc-bound", ["Pauses.copyCatalogue"],
             plant("Pauses.copies"), ["threads-blocked"], flags=["-Xmx512m", "-Xmn32m"]),
]

SAFEPOINTS = [
    Incident("thread dumps for metrics", TOMCAT, 17, "safepoint-pauses",
             ["Pauses.countThreadStates"], plant("Pauses.monitoring"),
             report="elastic/logstash/issues/6603"),
    Incident("loop that cannot pause", JETTY, 8, "safepoint-pauses", ["Pauses.simulateDemand"],
             plant("Pauses.forecast"), flags=["-Xmn32m"]),
]

CLASSES = [
    Incident("absent classes looked up", JETTY, 17, "class-loading", ["Work.findCodec"],
             plant("Work.optionalClasses"), ["exception-storm"],
             report="adaptris/interlok/pull/583"),
    Incident("XML factory for each use", TOMCAT, 21, "class-loading|hot-code", ["Work.readBasket"],
             plant("Work.xmlFactories")),
    Incident("script compiled for each use", JETTY, 8, "class-loading|hot-code",
             ["Work.applyDiscount"], plant("Work.scripts"), ["compiler-backlog"]),
]

EXCEPTIONS = [
    Incident("types guessed by parsing", TOMCAT, 17, "exception-storm", ["Work.parseCell"],
             plant("Work.guessingTypes")),
    Incident("duplicate keys as a test", ACCOUNTS, 25, "exception-storm",
             [r"Accounts\.(register|change)"], plant("duplicates"), workers=1),
]

AGENTS = [
    Incident("debugger traces methods", LUCENE, 17, "debugger", [],
             acts.debug("exclude *", "trace go methods"), ["threads-blocked"], workers=1,
             flags=[DEBUGGABLE], report="microsoft/java-debug/pull/115"),
    Incident("agent retransforms a class", QUERIES, 17, "class-redefinition", [],
             acts.retransform("org.h2.value.Value", 0.5),
             [*SLOW_CODE, "deopt-storm", "safepoint-pauses"], flags=[f"-javaagent:{AGENT}"]),
]

LOGGING = [
    waiting("slow reader of the log", TOMCAT, 17, "threads-blocked", ["Logging.audit", "log4j"],
            acts.slow_log_reader, report="apache/logging-log4j2/issues/2447"),
    Incident("line numbers in the log", JETTY, 8, "hot-code", ["Logging.audit", "log4j"],
             plant("Logging.withLines", "/dev/null"),
             report="aliyun/aliyun-log-logback-appender/issues/37"),
    Incident("debug logging left on", ZOOKEEPER, 21, "hot-code", ["logback|slf4j"],
             lambda scene: scene.jvm.ask("plant logging TRACE"), workers=4),
]

OWN_CODE = [
    Incident("regular expression backtracks", TOMCAT, 21, "hot-code", ["Work.isName", "regex"],
             plant("Work.backtracking"), ["cpu-starved"], clients=16,
             report="grobidOrg/grobid/issues/867"),
    Incident("replaceAll in a loop", NETTY_STORE, 11, "hot-code", ["Work.escape", "replaceAll"],
             plant("Work.replacing")),
    Incident("missing index", ACCOUNTS, 17, "hot-code", ["Accounts.findByMail"],
             acts.plant_paused("no-index")),
]

QUOTAS = [
    Incident("CPU quota", JETTY, 25, "cpu-throttled", ["0.3"], acts.quota(0.3), clients=8),
    Incident("busy neighbours", LUCENE, 25, "cpu-starved", ["Other processes"], acts.neighbours,
             workers=1),
]

FAULTS = [*JIT, *LOCKS, *POOLS, *IO, *COLLECTOR, *SAFEPOINTS, *CLASSES, *EXCEPTIONS, *AGENTS,
          *LOGGING, *OWN_CODE, *QUOTAS]

HEALTHY = [
    Incident("busy", TOMCAT, 21, clients=32),
    Incident("idle", TOMCAT, 17, clients=0),
    Incident("busy", JETTY, 8, clients=4),
    Incident("busy", NETTY_STORE, 25, clients=32),
    Incident("busy", ZOOKEEPER, 11, workers=4),
    Incident("busy", ACTIVEMQ, 21),
    Incident("idle", ACTIVEMQ, 17, plant=lambda scene: scene.meter.ask("pause"), workers=8),
    Incident("busy", LUCENE, 17),
    Incident("busy", ACCOUNTS, 21),
    Incident("busy", ANT, 17, workers=1),
    Incident("busy", SPARK_SQL, 17, flags=["-Dterms=10"]),
]
# fmt: on

SETS = {"faults": FAULTS, "healthy": HEALTHY, "later": LATER}
