# SPDX-License-Identifier: MIT
"""
A blind set: written without reading or running jitctl. As in the catalogue, do not change a cause
to fit a result. A report is about the same mechanism or a near one, mostly in other software.
"""

from dataclasses import replace

from . import acts, later_acts
from .acts import DEBUGGABLE, plant
from .incident import Incident
from .software import ACCOUNTS, ACTIVEMQ, ANT, JETTY, LUCENE, NETTY_STORE, TOMCAT, ZOOKEEPER

GLOSSARY = replace(LUCENE, main="Glossary")
ARCHIVE = replace(LUCENE, main="Archive")
INVOICES = replace(ACCOUNTS, main="Invoices")
WATCHED_BROKER = replace(ACTIVEMQ, main="WatchedBroker")

GET_DATA = "org.apache.zookeeper.server.DataTree.getData"

# fmt: off
LATER = [
    Incident("job in a static initialiser", GLOSSARY, 11, "deopt-storm|not-compilable",
             [r"Glossary.Terms", r"(?i)initiali[sz]|clinit"], effects=["compiler-backlog"],
             flags=["-Deager=true"], cure=[],
             report="ballerina-platform/ballerina-lang/issues/44100"),
    Incident("one row for all transactions", INVOICES, 25, "threads-blocked|threads-waiting",
             [r"Invoices\.(takeNumber|chargeCard)|Accounts\.change"], plant("one-counter"),
             workers=16, report="h2database/h2database/pull/2499"),
    Incident("tasks wait for their own pool", TOMCAT, 21, "threads-waiting|deadlock",
             [r"Habits\.quote(Basket|Shipping)"], plant("Habits.nestedTasks"), clients=32,
             report="StarRocks/starrocks/pull/56993"),
    Incident("file read without a buffer", TOMCAT, 11, "hot-code", [r"Habits\.readRates"],
             plant("Habits.unbuffered"), report="embulk/embulk/pull/140"),
    Incident("finalisers on short-lived objects", JETTY, 8, "gc-bound",
             [r"(?i)finali[sz]|Habits.(openCursors|Cursor)"], plant("Habits.finalisers"),
             ["threads-blocked"], flags=["-Xmx512m"], report="http4s/http4s/pull/1060"),
    Incident("heap histograms for metrics", WATCHED_BROKER, 17, "safepoint-pauses|gc-bound",
             [r"(?i)histogram|inspection|WatchedBroker\.sampleHeap"],
             lambda scene: scene.jvm.ask("plant monitor 40"), flags=["-Xmx512m"],
             report="DataDog/dd-trace-java/pull/6240"),
    Incident("plugin loaded anew for each build", ANT, 8, "class-loading",
             [r"AntClassLoader|tools\.ant|(?i:groovy)"], later_acts.add_plugin,
             ["compiler-backlog", "counter-overhead", "gc-bound"], workers=1,
             report="diffplug/spotless/issues/61"),
    Incident("paranoid leak detection", NETTY_STORE, 17, "exception-storm|hot-code",
             [r"ResourceLeakDetector|LeakAware"], plant("Frames.paranoid"),
             report="netty/netty/issues/10508"),
    Incident("breakpoint whose condition never holds", ZOOKEEPER, 21, "debugger", [],
             acts.debug("monitor cont", f"stop in {GET_DATA}"),
             ["safepoint-pauses", "threads-blocked", "threads-waiting"], workers=4,
             flags=[DEBUGGABLE], report="eclipse-jdt/eclipse.jdt.debug/pull/43"),
    Incident("no memory left for the page cache", ARCHIVE, 21, "memory-limit|threads-waiting",
             [r"(?i)limit|cgroup|page|Archive\.fetchScan"], later_acts.squeeze_page_cache,
             workers=4, flags=["-Xms700m", "-Xmx700m", "-Xmn32m", "-XX:+UseSerialGC"],
             report="elastic/elasticsearch-docker/issues/122"),
]
# fmt: on
