# SPDX-License-Identifier: MIT
"""What real deployments do to a JVM, without the applications of tools/bench/field.py."""

import time

import pytest

from harness import Jvm, wait_until, workload_jar
from harness.applications import embedding
from stacks import Profile, count


@pytest.mark.needs("host-libc")
def test_an_embedded_jvm_goes_by_its_program(jdk, jitctl):
    options = embedding(jdk, "Loop")
    with Jvm(jdk, "Loop", args=[1], **options) as jvm:
        (entry,) = [it for it in jitctl.json("ps")["jvms"] if it["pid"] == jvm.pid]
        assert entry["main"] == options["java"][0].rpartition("/")[2]
        jvm.run_operations(100)
        assert jitctl.json("status", jvm.pid)["profiled_methods"] > 0


def test_a_generated_class_is_accepted_as_a_profile_shows_it(any_jdk, jitctl):
    with Jvm(any_jdk, "Troubles", ["-XX:TieredStopAtLevel=3"], ["megamorphic"]) as jvm:
        jvm.run_operations(200)
        stacks = jitctl.json("record", jvm.pid, "-d", "0.3", "-i", "1ms")["stacks"]
        names = {frame["name"] for stack in stacks for frame in stack["frames"]}
        shown = "Troubles$$Lambda.applyAsInt"
        assert shown in names
        assert len(jitctl.json("counters", jvm.pid, shown, "-d", "0.1")["methods"]) >= 4


@pytest.mark.jdks(only=[17])
def test_a_method_that_was_archived_while_it_was_queued(jdk, jitctl, tmp_path):
    launch = ["-cp", str(workload_jar("Troubles", tmp_path / "troubles.jar", {})), "Troubles"]
    archive = tmp_path / "troubles.jsa"
    # The compiler is not done with the method when the JVM exits.
    endless = "-XX:CompileCommand=RepeatCompilation,Troubles::plain,1000000"
    flags = ["-XX:+UnlockDiagnosticVMOptions", endless, f"-XX:ArchiveClassesAtExit={archive}"]
    with Jvm(jdk, "Troubles", flags, ["plain"], launch=launch) as jvm:
        wait_until(lambda: "Troubles.plain" in jvm.jcmd("Compiler.queue").replace("::", "."))
        jvm.send("quit")
        jvm.process.wait(60)

    def finding():
        found = jitctl.json("diagnose", jvm.pid, "-d", 0.5)["findings"]
        found = [it for it in found if it["id"] == "not-compilable"]
        return next((it for it in found if "Troubles.plain" in it["methods"]), None)

    # Inlined, the method would need no body of its own.
    flags = [f"-XX:SharedArchiveFile={archive}", "-XX:-Inline"]
    with Jvm(jdk, "Troubles", flags, ["plain"], launch=launch) as jvm:
        found = wait_until(finding, "diagnose finds it", 30)
        assert not {it.name for it in jvm.codelist()} & set(found["methods"])
        (repair,) = jitctl.json("fix", jvm.pid, "not-compilable", "-d", 1)["repairs"]
        assert repair["worked"] and not repair["helper"]
        assert "Troubles.plain" in {it.name for it in jvm.codelist()}
    assert found["methods"][0] == "Troubles.plain"  # others may have waited behind it
    assert "marked it as queued" in found["evidence"]
    assert "without -XX:SharedArchiveFile" in found["advice"]
    with Jvm(jdk, "Troubles", flags[1:], ["plain"], launch=launch) as jvm:
        wait_until(lambda: "Troubles.plain" in {it.name for it in jvm.codelist()}, "it is compiled")


def test_code_in_the_place_of_long_unused_code_loses_no_sample(any_jdk, jitctl):
    with Jvm(any_jdk, "Reload", ["-XX:+UseSerialGC"]) as jvm:
        with jitctl.start("record", "--json", "-i", "100us", jvm.pid) as run:
            run.wait_for("recording JVM")
            for _ in range(4):
                jvm.ask("reload")
                time.sleep(1)  # the age that the old code must have
            profile = Profile(run.stop().json())
    assert count(profile.having("Reload.command")) > 100
    profile.assert_few_failed()
