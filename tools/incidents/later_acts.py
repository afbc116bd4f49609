# SPDX-License-Identifier: MIT
"""Ways to plant the faults of the blind set."""

import os

from harness.workloads import library_jars

from .scene import Scene


def add_plugin(scene: Scene) -> None:
    """The build gets a task whose jar Ant opens with a new class loader each time."""
    script = scene.jvm.directory / "project0/build.xml"
    (jar,) = library_jars(["GroovyApp"])
    task = (
        f"<taskdef name='groovy' classname='org.codehaus.groovy.ant.Groovy' classpath='{jar}'/>"
        "<groovy>properties.version = '1.0'</groovy>"
    )
    draft = script.with_suffix(".draft")
    draft.write_text(script.read_text().replace("</target>", f"{task}</target>"))
    draft.rename(script)


def squeeze_page_cache(scene: Scene) -> None:
    """The heap grows until the container has room for only a part of the index."""
    scene.group("memory").limit_memory(560 << 20)
    scene.jvm.ask("plant grow 500")
    # Pages count against the group that first read them, so the index must be read anew.
    scene.jvm.ask("pause")
    scene.jvm.ask("close")
    for path in (scene.jvm.directory / "index").iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    scene.jvm.ask("open")
    scene.jvm.ask("resume")
