# SPDX-License-Identifier: MIT
"""What a JVM's tables lack is named, and what depends on it is refused or unknown, never zero."""

import json
import re

import pytest
from tables import Tables

from harness import TIER3, Jvm
from harness.exporter import Exporter
from harness.perf import debug_registers
from harness.viewers import pprof
from releases.support import denied_checks

# Without these, `check` skips its slow trials of the kernel.
NO_BPF = ["setpriv", "--bounding-set", "-bpf,-perfmon,-sys_admin"]
FOR_SITES = "oopDesc::_metadata._klass"

# jitctl has these only as the names of blobs, classes and Java fields, or as parts of longer names.
NOT_LOOKED_UP = re.compile(r"nmethod|\w+Blob|Thread|Compressed(Oops|KlassPointers)|RUNNABLE")
# Each may be missing as long as the other is there.
ALTERNATIVES = {
    "CodeBlob::_code_end": "CodeBlob::_data_offset",
    "CodeBlob::_kind": "CodeBlob::_name",
    "ConstantPoolCache": "ResolvedMethodEntry",
    "Deoptimization::Reason_LIMIT": "Deoptimization::Reason_tenured",
    "Method::_intrinsic_id": "JVM_ACC_NOT_C2_OSR_COMPILABLE",
    "MethodData::_arg_returned": "MethodData::_tenure_traps",
    "ZGlobalsForVMStructs::_ZPointerLoadGoodMask": "ZGlobalsForVMStructs::_ZPointerLoadShift",
}
VIRTUAL, GENERATIONS = "JavaThread::_vthread", "ZGlobalsForVMStructs::_ZPointerLoadShift"
# Each is used only in the releases that have the other.
ONLY_WITH = {
    "ClassLoaderData::_klasses": VIRTUAL,
    "ClassLoaderData": VIRTUAL,
    "ClassLoaderData::_class_loader": VIRTUAL,
    "ClassLoaderData::_has_class_mirror_holder": VIRTUAL,
    "ClassLoaderData::_is_anonymous": VIRTUAL,
    "ClassLoaderData::_next": VIRTUAL,
    "ClassLoaderDataGraph::_head": VIRTUAL,
    "JvmtiExport::_can_walk_any_space": VIRTUAL,
    "Klass::_class_loader_data": VIRTUAL,
    "Klass::_next_link": VIRTUAL,
    "Symbol::_vm_symbols[0]": VIRTUAL,
    "ParallelScavengeHeap::_young_gen": "CodeCache::_heap",
    "PSYoungGen::_eden_space": "CodeCache::_heap",
    "MutableSpace::_top": "CodeCache::_heap",
    "GenCollectedHeap::_gch": "CodeCache::_heap",
    "GenCollectedHeap::_gens": "CodeCache::_heap",
    "DefNewGeneration::_eden_space": "CodeCache::_heap",
    "ContiguousSpace::_top": "CodeCache::_heap",
    "ZHeap::_page_allocator": GENERATIONS,
    "ZHeap::_page_table": GENERATIONS,
    "ZPage::_type": "ZForwardingTable::_table",
    "ZPage::_virtual": "ZForwardingTable::_table",
}


def complaints(jitctl, jvm):
    checks = jitctl.json("check", jvm.pid, status=None, prefix=NO_BPF)["checks"]
    first = [check["id"] for check in checks].index("jvm")
    return {check["id"]: check["summary"] for check in checks[first:] if check["status"] != "ok"}


def test_check_names_each_entry_that_is_missing(jdk, jitctl):
    with Jvm(jdk, "Idle") as jvm:
        assert complaints(jitctl, jvm).keys() == denied_checks(jdk.version)
        tables = Tables(jvm.pid)
        present = tables.looked_up_by(jitctl.path)
        names = [name for name in present if not NOT_LOOKED_UP.fullmatch(name)]
        names = [name for name in names if ONLY_WITH.get(name, name) in present]
        assert len(names) > 140
        unnoticed = []
        for name in names:
            with tables.without(name):
                said = " ".join(complaints(jitctl, jvm).values())
            if not re.search(rf" {re.escape(name)}[ )]", said):
                unnoticed.append(name)
    assert [name for name in unnoticed if ALTERNATIVES.get(name) not in present] == []


@pytest.fixture
def jvm(any_jdk):
    with Jvm(any_jdk, "Loop", [TIER3, "-Xbatch"], [1]) as loop:
        loop.run_operations(1000)
        yield loop


def top_row(jitctl, jvm):
    rows = jitctl.json("top", jvm.pid, "-d", "1")["jvms"][0]["methods"]
    return next(row for row in rows if row.get("method") == "Loop.sum")


def test_sites_that_cannot_be_found(jvm, jitctl, tmp_path):
    def record(*options):
        return jitctl("record", jvm.pid, "-d", "0.5", "-i", "2ms", *options).stdout

    assert json.loads(record("--json"))["counter_seconds"] > 0
    with Tables(jvm.pid).without(FOR_SITES):
        assert complaints(jitctl, jvm).keys() == {"sites", "patching"}
        with debug_registers():
            report = jitctl.json("check", jvm.pid, status=1)
        (blocked,) = [check for check in report["checks"] if check["status"] == "blocked"]
        assert not report["ok"] and "tune" in blocked["affects"] and "17" in blocked["remedy"]
        status = jitctl.json("status", jvm.pid)
        assert (status["sites"], status["refused_sites"]) == (None, None)
        assert status["unread_bodies"] == len(status["bodies"]) > 10
        assert {body["sites"] for body in status["bodies"]} == {None}
        text = jitctl("status", jvm.pid, "--all")
        assert "an unknown number of sites" in text.stdout and FOR_SITES in text.stderr
        assert re.search(r"^ *0 +\? +3 +Loop\.sum$", text.stdout, re.MULTILINE)

        profile = json.loads(record("--json"))
        assert profile["counter_seconds"] is None
        in_tier_3 = {s["in_counter_site"] for s in profile["stacks"] if s["tier"] == "3"}
        assert None in in_tier_3 and True not in in_tier_3
        summary = record()
        assert "time in counter sites is unknown" in summary and "sites took" not in summary
        assert re.search(r"% +\? +tier 3.* Loop\.sum$", summary, re.MULTILINE)
        record("-o", tmp_path / "a.html")
        assert re.search(r'"times":\[[\d,]+,null\]', (tmp_path / "a.html").read_text())
        record("-o", tmp_path / "a.pb.gz")
        assert set(re.findall(r"counter_site:\[(\w+)\]", pprof(tmp_path / "a.pb.gz", "-raw"))) == {
            "unknown"
        }

        with Exporter(jitctl, "--pid", jvm.pid) as exporter:
            scrape = exporter.wait_for("cpu_seconds_total", 0.1, tier=3)
        assert scrape.find("site_cpu_seconds_total") == []
        for command in (["tune"], ["tune", "--dry-run"], ["patch", "--all"]):
            assert FOR_SITES in jitctl.fails(*command, jvm.pid)
        (method,) = jitctl.json("counters", jvm.pid, "Loop.sum", "-d", "10ms")["methods"]
        assert method["invocations"] >= 1000


def test_counts_that_cannot_be_read(jvm, jitctl):
    name = "InvocationCounter::count_shift"
    assert top_row(jitctl, jvm)["invocations_per_second"] > 0
    with Tables(jvm.pid).without(name):
        for command in ("counters", "diagnose", "tune"):
            assert name in jitctl.fails(command, jvm.pid)
        row = top_row(jitctl, jvm)
        assert (row["counters"], row["invocations_per_second"]) == ("on", None)
        with Exporter(jitctl, "--pid", jvm.pid) as exporter:
            scrape = exporter.wait_for("bodies", tier=3)
        assert scrape.find("deoptimisations_total") == scrape.find("finding") == []


def test_totals_that_cannot_be_read(jvm, jitctl):
    with Tables(jvm.pid).without("PerfDataEntry::data_offset"):
        with Exporter(jitctl, "--pid", jvm.pid) as exporter:
            scrape = exporter.wait_for("bodies", tier=3)
    assert scrape.find("compilations_total") == scrape.find("safepoint_seconds_total") == []
    assert scrape.find("deoptimisations_total")


@pytest.mark.parametrize(
    "name, command",
    [
        ("CompileTask::_compile_id", "diagnose PID"),
        ("CompileTask::_compile_id", "tune PID"),
        ("nmethod::_dependencies_offset", "record PID"),
        ("vframeArray::_original", "trace PID Loop.sum"),
        ("ObjectMonitor::_owner", "threads PID"),
    ],
)
def test_a_command_that_needs_it_is_refused(jvm, jitctl, name, command):
    with Tables(jvm.pid).without(name):
        assert name in jitctl.fails(*command.replace("PID", str(jvm.pid)).split())
