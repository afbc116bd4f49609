# SPDX-License-Identifier: MIT
"""Seven real applications, each on a JVM of a kind that people run. They need `setup.sh field`."""

import os
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Callable, Iterator, Optional

from .cgroup import Cgroup
from .jdk import Jdk, nearest_jdk
from .jvm import Jvm
from .paths import ROOT
from .program import Jitctl
from .workloads import SOURCES, library_jars, retransformer_agent, workload_classpath, workload_jar

WORKERS = 2
SCRATCH = tempfile.TemporaryDirectory(prefix="jitctl-field-")

LONGEST_SETTLING = 60
PREPARING = threading.Lock()  # twins start at once, and share what is built for them

Options = dict[str, Any]  # Jvm's


@dataclass(frozen=True)
class Application:
    name: str
    version: int  # of the JDK
    kind: str
    handler: str  # the method that serves one request
    options: Callable[["Application", ExitStack], Options]
    quota: Optional[float] = None  # in CPUs, while it warms up
    suffix: str = "App"

    @property
    def workload(self) -> str:
        return self.name + self.suffix

    @property
    def jdk(self) -> Jdk:
        return nearest_jdk(self.version)

    @contextmanager
    def start(self, *more_flags: str) -> Iterator["Running"]:
        with ExitStack() as stack:
            with PREPARING:
                options = self.options(self, stack)
                workload_classpath(self.workload)
            options = {**options, "flags": [*options.get("flags", ()), *more_flags]}
            group = stack.enter_context(Cgroup("cpu"))
            group.limit_cpu(self.quota)
            args = [WORKERS, SOURCES / "scripts"]
            with Jvm(self.jdk, self.workload, args=args, prefix=group.prefix, **options) as jvm:
                yield Running(jvm, group, self.quota is not None)


@dataclass
class Running:
    jvm: Jvm
    group: Cgroup
    limited: bool

    def lift_quota(self) -> None:
        self.group.limit_cpu(None)
        self.limited = False

    def settle(self, jitctl: Jitctl) -> None:
        """Ends the warm-up: returns once the compilers take under 3% of the JVM's CPU time."""
        self.lift_quota()
        deadline = time.monotonic() + LONGEST_SETTLING
        while time.monotonic() < deadline:
            (seen,) = jitctl.json("top", self.jvm.pid, "-d", 1.5)["jvms"]
            if seen["shares"]["compiler"] < 0.03:
                return


def flags(*words: str) -> Callable[[Application, ExitStack], Options]:
    return lambda application, stack: {"flags": words}


def with_agent(application: Application, stack: ExitStack) -> Options:
    directory = stack.enter_context(tempfile.TemporaryDirectory())
    return {"flags": [retransformer_agent(Path(directory))]}


@cache
def _archive(application: Application) -> Options:
    """Only classes from jars are archived."""
    name = application.workload
    jar = workload_jar(name, Path(SCRATCH.name, f"{name}.jar"), {})
    launch = ["-cp", os.pathsep.join([str(jar), *library_jars([name])]), name]
    archive = jar.with_suffix(".jsa")
    dump = [f"-XX:ArchiveClassesAtExit={archive}", *launch, "1", str(SOURCES / "scripts")]
    subprocess.run(
        [application.jdk.tool("java"), *dump], input=b"quit\n", capture_output=True, check=True
    )
    return {"flags": ["-Xshare:on", f"-XX:SharedArchiveFile={archive}"], "launch": launch}


def with_archive(application: Application, stack: ExitStack) -> Options:
    return _archive(application)


@cache
def _host(jdk: Jdk) -> Path:
    host, include = Path(SCRATCH.name, f"host{jdk.version}"), jdk.home / "include"
    command = ["gcc", "-O2", f"-I{include}", f"-I{include}/linux", "-pthread"]
    subprocess.run([*command, "-o", host, SOURCES / "host.c"], check=True)
    return host


def embedding(jdk: Jdk, workload: str) -> Options:
    """Runs the workload inside tests/workloads/host.c."""
    return {
        "java": [str(_host(jdk)), str(jdk.libjvm)],
        "launch": [f"-Djava.class.path={workload_classpath(workload)}", workload],
    }


def embedded(application: Application, stack: ExitStack) -> Options:
    return embedding(application.jdk, application.workload)


RECORDING = flags("-XX:StartFlightRecording=settings=profile,maxsize=20m", "-Djava.io.tmpdir=.")
COMPACT_HEADERS = flags("-XX:+UseCompactObjectHeaders")

APPLICATIONS = (
    Application("Tomcat", 21, "2,000 threads", "TomcatApp$Orders.doGet", flags()),
    Application("Jetty", 17, "JFR recording", "JettyApp$Orders.doGet", RECORDING),
    Application("Lucene", 25, "compact headers", "LuceneApp$Index.search", COMPACT_HEADERS),
    Application("Clojure", 17, "class data sharing", "orders$handle.invokeStatic", with_archive),
    Application("Groovy", 8, "embedded through JNI", "Orders.handle", embedded),
    Application("JRuby", 21, "half a CPU", "*.RUBY$method$handle$0", flags(), quota=0.5),
    Application("Scala", 11, "Java agent", "Orders.handle", with_agent),
)
DATABASE = Application("H2", 17, "default flags", "*.executeQuery", flags(), suffix="")


def chosen_applications(*more: Application) -> list[Application]:
    """Those that FIELD_APPLICATIONS names, or else all, after installing them."""
    subprocess.run([ROOT / "tools/setup.sh", "field"], check=True)
    names = os.environ.get("FIELD_APPLICATIONS", "").split()
    return [it for it in (*more, *APPLICATIONS) if not names or it.name in names]
