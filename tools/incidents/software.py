# SPDX-License-Identifier: MIT
"""The programs of the trial: their jars, and how each is started and loaded."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Sequence

from harness import BUILD, ROOT, Jdk, nearest_jdk, retransformer_agent
from harness.workloads import JARS, LIBRARIES, SOURCES

SPARK = Path("/var/cache/jitctl/spark")
CLASSES = BUILD / "incidents"
AGENT = CLASSES / "agent.jar"


def _named(words: str, prefix: str = "") -> list[str]:
    return [f"{prefix}{word}.jar" for word in words.split()]


STORE = [
    *_named("h2 HikariCP slf4j-api slf4j-nop log4j-api log4j-core"),
    *_named("dbcp2 pool2 logging", "commons-"),
    *LIBRARIES["GroovyApp"],
]
NETTY = [*_named("buffer codec codec-http common handler resolver transport", "netty-")]
NETTY += ["jctools-core.jar"]
JASPER = _named("tomcat10-embed-jasper tomcat10-embed-el eclipse-jdt-core")
KEEPER = [*_named("zookeeper zookeeper-jute metrics-core snappy-java slf4j-api commons-io"), *NETTY]
BROKER = [
    *_named("broker client kahadb-store openwire-legacy protobuf", "activemq-"),
    *_named("jms_1.1_spec j2ee-management-1.1-spec", "geronimo-"),
    *_named("annotations core databind", "jackson-"),
    *_named("hawtbuf slf4j-api slf4j-nop"),
]


@dataclass(frozen=True)
class Program:
    title: str
    main: str
    jars: Sequence[str]  # patterns, from JARS
    load: "Program | str" = "own"  # its "own" workers, "http", or a client
    flags: Sequence[str] = ()
    warm_up: float = 15  # seconds at most

    def classpath(self, jdk: Jdk) -> str:
        if self.main == "Spark":
            _install_spark()
        jars = [path for pattern in self.jars for path in _matches(pattern)]
        return os.pathsep.join(map(str, [_classes(), *jars, *jdk.home.glob("lib/tools.jar")]))


def _matches(pattern: str) -> list[Path]:
    paths = sorted(JARS.glob(os.path.relpath(JARS / pattern, JARS)))
    if not paths:
        raise RuntimeError(f"no jar matches {JARS / pattern}")
    return [path.resolve() for path in paths]


def _install_spark() -> None:
    if (SPARK / "pyspark/jars").exists():
        return
    if not shutil.which("micromamba"):
        raise RuntimeError("micromamba is needed to install Spark")
    create = ["micromamba", "create", "--yes", "--no-deps", "--channel", "conda-forge"]
    subprocess.run([*create, "--prefix", SPARK, "pyspark=3.5"], check=True, capture_output=True)


CLIENT_FLAGS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
KEEPER_CLIENT = Program("", "KeeperClient", [*KEEPER, "slf4j-nop.jar"], flags=CLIENT_FLAGS)
BROKER_CLIENT = Program("", "BrokerClient", BROKER, flags=CLIENT_FLAGS)

TOMCAT = Program("Tomcat", "TomcatStore", [*LIBRARIES["TomcatApp"], *JASPER, *STORE], "http")
JETTY = Program("Jetty", "JettyStore", [*LIBRARIES["JettyApp"], *STORE], "http")
NETTY_STORE = Program("Netty", "NettyStore", [*NETTY, *STORE], "http")
ZOOKEEPER = Program(
    "ZooKeeper", "Keeper", [*KEEPER, *_named("classic core", "logback-")], KEEPER_CLIENT
)
ACTIVEMQ = Program("ActiveMQ", "Broker", BROKER, BROKER_CLIENT)
LUCENE = Program("Lucene", "LuceneApp", LIBRARIES["LuceneApp"], warm_up=20)
QUERIES = Program("H2", "H2", ["h2.jar"])
ACCOUNTS = Program("H2", "Accounts", ["h2.jar"])
ANT = Program("Ant", "Build", ["ant.jar", "ant-launcher.jar"], warm_up=20)
SPARK_SQL = Program(
    "Spark",
    "Spark",
    [f"{SPARK}/pyspark/jars/*.jar"],
    flags=["-Xmx1g", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED"],
)


@cache
def _classes() -> Path:
    programs = [TOMCAT, JETTY, NETTY_STORE, ZOOKEEPER, ACTIVEMQ, LUCENE, ANT]
    jars = {path for program in programs for pattern in program.jars for path in _matches(pattern)}
    sources = [*ROOT.glob("tests/incidents/*.java")]
    sources += [SOURCES / f"{program.main}.java" for program in (LUCENE, QUERIES, SPARK_SQL)]
    shutil.rmtree(CLASSES, ignore_errors=True)
    javac = [nearest_jdk(17).tool("javac"), "-J-XX:TieredStopAtLevel=1", "--release", "8", "-g"]
    javac += [
        "-nowarn",
        "-XDsuppressNotes",
        "-proc:none",
        "-cp",
        os.pathsep.join(map(str, sorted(jars))),
    ]
    subprocess.run([*javac, "-sourcepath", SOURCES, "-d", CLASSES, *sources], check=True)
    retransformer_agent(AGENT.parent)
    return CLASSES
