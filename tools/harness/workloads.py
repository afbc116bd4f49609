# SPDX-License-Identifier: MIT
"""Compiles tests/workloads/NAME.java on demand, each into a directory of its own."""

import fcntl
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path
from typing import Iterable, Mapping

from .jdk import Jdk, nearest_jdk
from .paths import BUILD, ROOT

SOURCES = ROOT / "tests/workloads"
JARS = Path("/usr/share/java")
# For "surprises" in Troubles. Half way to the cutoff, the VM stops recompiling and takes the trap
# every time.
ALWAYS_TRAPPING = [
    "-XX:PerMethodRecompilationCutoff=4",
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=dontinline,Troubles::surprising",  # or its caller traps too
]
LIBRARIES = {  # patterns, from JARS
    "H2": ["h2.jar"],
    "Rhino": ["js.jar"],
    "TomcatApp": ["tomcat10-embed-core.jar", "jakarta-annotation-api.jar"],
    "JettyApp": ["servlet-api.jar"]
    + [f"jetty9-{part}.jar" for part in "http io security server servlet util util-ajax".split()],
    "LuceneApp": ["lucene-core-8*.jar"],
    "ClojureApp": ["clojure-1.11.jar"],
    "GroovyApp": ["../groovy/embeddable/groovy-all-*-indy.jar"],
    "JRubyApp": ["../jruby/lib/jruby.jar"],
    "ScalaApp": ["../scala-2.11/lib/*.jar"],
}
LIBRARIES["Servers"] = [
    *(jar for name in ("TomcatApp", "JettyApp", "H2") for jar in LIBRARIES[name]),
    *(f"commons-{part}.jar" for part in "dbcp2 pool2 logging".split()),
    *(f"netty-{part}.jar" for part in "buffer codec codec-http common resolver transport".split()),
    "jctools-core.jar",
]


def library_jars(workloads: Iterable[str]) -> list[str]:
    """The installed jars that those workloads need."""
    patterns = [pattern for name in workloads for pattern in LIBRARIES.get(name, [])]
    return [str(jar.resolve()) for pattern in patterns for jar in sorted(JARS.glob(pattern))]


def application(jdk: Jdk) -> str:
    """The workload that stands for a real application: H2, or Rhino where H2 cannot run."""
    return "H2" if jdk.version >= 11 else "Rhino"


def _is_fresh(classes: Path, stamp: Path) -> bool:
    if not stamp.exists():
        return False
    sources = (SOURCES / f"{path.stem}.java" for path in classes.glob("*.class"))
    return all(path.stat().st_mtime < stamp.stat().st_mtime for path in sources if path.exists())


def _compile(source: Path, classes: Path) -> None:
    asked = re.match(r"// release (\d+)", source.read_text())
    release = int(asked[1]) if asked else 8
    jdk = nearest_jdk(least=release)
    command = [jdk.tool("javac"), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-g"]
    command += ["--release", str(release)] if jdk.version > 8 else []
    # A workload may extend another, whose library it then needs.
    jars = library_jars(name for name in LIBRARIES if name in source.stem + source.read_text())
    command += ["-encoding", "UTF-8", "-proc:none", "-cp", os.pathsep.join([str(classes), *jars])]
    command += ["-sourcepath", str(SOURCES), "-d", str(classes), str(source)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{source.name} does not compile:\n{done.stderr}")


def workload_classes(name: str) -> Path:
    """The directory with the classes of NAME.java and of the other workload files it uses."""
    classes = BUILD / "workloads" / name
    stamp = classes / "compiled"
    classes.parent.mkdir(parents=True, exist_ok=True)
    with open(classes.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _is_fresh(classes, stamp):
            shutil.rmtree(classes, ignore_errors=True)
            classes.mkdir()
            _compile(SOURCES / f"{name}.java", classes)
            stamp.touch()
    return classes


def workload_classpath(name: str) -> str:
    classes = workload_classes(name)
    jars = library_jars(user for user in LIBRARIES if (classes / f"{user}.class").exists())
    return os.pathsep.join([str(classes), *jars])


def workload_jar(name: str, jar: Path, manifest: Mapping[str, str]) -> Path:
    """Packs a workload as `jar`, with a manifest such as {"Premain-Class": name}."""
    classes = workload_classes(name)
    lines = [f"{key}: {value}\n" for key, value in {"Manifest-Version": "1.0", **manifest}.items()]
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", "".join(lines))
        for path in classes.rglob("*.class"):
            archive.write(path, path.relative_to(classes))
    return jar


def retransformer_agent(directory: Path) -> str:
    """Packs the Retransformer as agent.jar there, and returns the flag that loads it."""
    manifest = {"Premain-Class": "Retransformer", "Can-Retransform-Classes": "true"}
    return f"-javaagent:{workload_jar('Retransformer', directory / 'agent.jar', manifest)}"
