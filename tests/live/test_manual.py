# SPDX-License-Identifier: MIT
"""
Each command in the README and the manual runs as printed, with only the pid replaced. Each section
gets a JVM on a host of its own, made of namespaces: the commands see no other JVM, and no network
but loopback. What cannot run there is tied to the test that runs it, or checked in part.
"""

import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

import pytest
from manual import PAGES, sections, words

import reference
from harness import ROOT, TIER3, Background, Jvm
from harness.exporter import Exporter
from harness.perf import debug_registers
from harness.process import descendants

# The changelog tells of commands as they once were.
SECTIONS = [part for page in PAGES if page.name != "CHANGELOG.md" for part in sections(page)]
EXAMPLE_PID = re.compile(r"\b(4242|24253)\b")
RUN_HERE = {"jitctl", "curl", "jcmd", "setpriv"}
MOST_WORDS = 15_000

# What these print once they are at work. They run until Ctrl-C, unless they are given -d.
UNTIL_CTRL_C = {"top": "SHARE", "tune": "Tuning"}

# Commands that change the host or need a cluster, and the test that does the same.
RUN_ELSEWHERE = {
    "make (-j4|V=1|install)": "test_packages.py::test_an_installed_program_tunes",
    "make uninstall": "test_packages.py::test_uninstall_leaves_no_file",
    "make deb": "test_packages.py::test_the_package_passes_lintian",
    "make (-j4 dist|static)": "test_packages.py::test_the_tarball_works_in_an_empty_root",
    "make demo": "test_demo.py::test_the_demo_shows_a_gain_that_ends_with_tune",
    "make reference": "test_manual.py::test_the_reference_is_current",
    r"apt install \S+\.deb": "guest/test_systemd.py::test_installing_does_not_start_it",
    "systemctl enable --now jitctl-exporter": (
        "guest/test_systemd.py::test_the_service_reads_another_user_s_jvm"
    ),
    "docker (build|run) .*": "guest/test_containers.py::test_the_manual_s_command",
    "kubectl apply -f .*": "guest/test_containers.py::test_the_daemonset_s_exporter",
}

CHECKOUT = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Ledger::book"]
# The JVM would take minutes to optimise a method by itself, but believes a short profile.
RELUCTANT = ["-XX:ProfileMaturityPercentage=1"]
RELUCTANT += [f"-XX:Tier4{name}Threshold=50000" for name in ("Invocation", "Compile")]
FLAGS = {
    "cures#relieve-a-jvm-that-is-stuck-in-tier-3": [TIER3],
    "cures#switch-counters-by-hand": [TIER3],
    "cures#have-a-method-optimised-now": RELUCTANT,
}
WITH_A_HUGE_METHOD = {"README#jitctl", "cures#repair-what-diagnose-found"}
# What a section's commands must have printed, beyond their exit status.
EXPECTED = {
    "README#jitctl": ["huge-method: critical", "It worked"],
    "slow#is-it-hung": ["Ledger.book(Checkout.java:"],
    "slow#what-is-it-waiting-for": ["Ledger.book:49", "Ledger.book in java.lang.Thread.sleep"],
    "slow#why-are-some-requests-slow": ["Watching Ledger.book"],
    "cures#switch-counters-by-hand": ["Switched off", "Switched on"],
    "safety#how-do-i-undo-everything": ["Switched off: 0 methods"],
}


def runs_here(command):
    return words(command)[0] in RUN_HERE


@contextmanager
def example_jvm(jdk, section, pid):
    """It has that pid in its own namespace."""
    script = f"""
        ip link set lo up
        mkdir -p /tmp/hsperfdata_root
        mount -t tmpfs -o mode=755 none /tmp/hsperfdata_root
        mount -t tmpfs -o mode=755 none /var/lib
        echo {pid - 1} >/proc/sys/kernel/ns_last_pid
        "$@"
        exit"""
    prefix = ["unshare", "--pid", "--net", "--fork", "--kill-child", "--mount-proc"]
    prefix += ["sh", "-ec", script, "sh"]
    workload = ("Checkout", [*CHECKOUT, *FLAGS.get(str(section), [])], [4])
    if str(section) in WITH_A_HUGE_METHOD:
        workload = ("Troubles", [], ["huge"])
    try:
        with Jvm(jdk, *workload, prefix=prefix) as jvm:
            jvm.run_operations(1500 if RELUCTANT[0] in workload[1] else 500)
            yield jvm
            jvm.run_operations(10)
    finally:
        Path(f"/tmp/.java_pid{pid}").unlink(missing_ok=True)


def shell_environment(jitctl, jdk, directory):
    """The tests are root already, so sudo need only run its command."""
    programs = directory / "bin"
    programs.mkdir(mode=0o755)
    shutil.copy(jitctl.path, programs / "jitctl")
    (programs / "sudo").write_text('#!/bin/sh\nexec env "$@"\n')
    (programs / "sudo").chmod(0o755)
    path = f"{programs}:{jdk.home}/bin:/usr/bin:/bin"
    return {"PATH": path, "JITCTL_STATE_DIR": str(jitctl.state_dir)}


def press_ctrl_c(run):
    os.kill(descendants(run.pid)[0], signal.SIGINT)
    return run.wait()


@pytest.mark.parametrize(
    "section", [part for part in SECTIONS if any(map(runs_here, part.commands()))], ids=str
)
def test_the_examples_run(section, any_jdk, jitctl, public_dir):
    pid = os.getpid()  # no other test's JVM has it, and the attach socket is named after it
    env = shell_environment(jitctl, any_jdk, public_dir)
    # curl exits with 0 on any answer, unless this tells it otherwise.
    (public_dir / ".curlrc").write_text("fail\n")
    env["CURL_HOME"] = str(public_dir)
    printed, exporters = "", []
    with example_jvm(any_jdk, section, pid) as jvm, ExitStack() as started:
        enter = ["nsenter", f"--target={jvm.pid}", "-p", "-n", "-m", f"--wd={public_dir}"]
        for command in filter(runs_here, section.commands()):
            print("$", command)
            name = words(command)[1]
            shell = [*enter, "sh", "-c", f"exec {EXAMPLE_PID.sub(str(pid), command)}"]
            with debug_registers() if name in ("check", "trace") else nullcontext():
                run = started.enter_context(Background(shell, env, public_dir))
                if name == "exporter":
                    run.wait_for("Serving")
                    exporters.append(run)
                elif name in UNTIL_CTRL_C and "-d" not in words(command):
                    run.wait_for(UNTIL_CTRL_C[name])
                    press_ctrl_c(run)
                else:
                    run.wait(timeout=120)
            printed += run.stdout() + run.stderr()
            for output in re.findall(r" -o (\S+)", command):
                assert (public_dir / output).stat().st_size > 0
        for exporter in exporters:
            press_ctrl_c(exporter)
    for text in EXPECTED.get(str(section), []):
        assert text in " ".join(printed.split())


def test_each_special_case_names_a_section():
    assert {*FLAGS, *WITH_A_HUGE_METHOD, *EXPECTED} <= set(map(str, SECTIONS))


def check_make(command):
    """Even with -n, make would run some of these goals' lines, so this asks only what it knows."""
    known = subprocess.check_output(["make", "-npRr", "clean"], cwd=ROOT, text=True)
    for word in words(command)[1:]:
        name, _, value = word.partition("=")
        if name == "ONLY":
            assert (ROOT / f"tools/bench/{value}.py").exists()
        elif value:
            assert f"$({name})" in known or f"\n{name} " in known or name == "V", command
        elif not word.startswith("-j"):
            assert re.search(rf"(?m)^{word}:", known), command


def check_setup(command):
    purposes = re.findall(r"(?m)^[\w-]+", (ROOT / "tools/packages.txt").read_text())
    assert set(words(command)[1:]) <= set(purposes)


def check_kubectl_exec(command):
    """No test has a cluster. The command in the pod is one that the examples run."""
    assert words(command)[1:4] == ["-n", "jitctl", "exec"]
    assert "namespace: jitctl" in (ROOT / "deploy/kubernetes/daemonset.yaml").read_text()
    inner = command.split(" -- ")[1]
    assert any(f"sudo {inner}" in other for part in SECTIONS for other in part.commands())


CHECKED = {
    "make( .*)?": check_make,
    "tools/setup.sh .*": check_setup,
    "kubectl .* exec .*": check_kubectl_exec,
    r"\.ci/run": lambda command: subprocess.run(["bash", "-n", ROOT / command], check=True),
}


@pytest.mark.parametrize("page", sorted({part.page for part in SECTIONS}), ids=lambda p: p.stem)
def test_each_other_command_is_run_elsewhere_or_checked(page):
    for command in (c for part in sections(page) for c in part.commands() if not runs_here(c)):
        line = " ".join(words(command))
        tests = [test for pattern, test in RUN_ELSEWHERE.items() if re.fullmatch(pattern, line)]
        checks = [check for pattern, check in CHECKED.items() if re.fullmatch(pattern, line)]
        assert tests or checks, f"nothing runs or checks `{command}`"
        for file, name in (test.split("::") for test in tests):
            assert f"def {name}(" in (ROOT / "tests/live" / file).read_text()
        for check in checks:
            check(command)
        for path in re.findall(r"\b(?:deploy|tools|user)/\S+", line):
            assert (ROOT / path).exists()


def test_options_and_files_in_sentences_exist(jitctl):
    names = re.findall(r"(?m)^  ([a-z]+)  ", jitctl("--help").stdout)
    helps = {name: jitctl(name, "--help").stdout for name in names}
    for part in SECTIONS:
        for span in part.code_spans():
            first = span.split()[0]
            if first in helps or first.startswith("--"):
                text = helps.get(first) or "".join(helps.values())
                for option in re.findall(r"(?<!\S)--?[a-z][\w-]*", span):
                    assert re.search(rf" {option}[,= ]", text), f"{part}: {span}"
            elif re.fullmatch(r"(deploy|docs|tests|tools|user)/[a-z0-9_/.-]*", span):
                assert (ROOT / span).exists(), f"{part}: {span}"


def assert_resolves(start, link):
    name, _, anchor = link.partition("#")
    target = start.parent / name if name else start
    assert target.exists(), f"{start.name}: {link}"
    if anchor:
        assert anchor in [part.anchor for part in sections(target)], f"{start.name}: {link}"


def test_links_resolve():
    for page in PAGES:
        for link in (link for part in sections(page) for link in part.links()):
            if not link.startswith("https://"):
                assert_resolves(page, link)


def test_the_code_names_only_pages_that_exist():
    broken = []
    for top in ("bpf", "debian", "deploy", "helper", "include", "share", "tests", "tools", "user"):
        for path in (ROOT / top).rglob("*"):
            if path.is_file() and path.suffix != ".pyc":
                text = path.read_text(errors="replace")
                named = re.findall(r"\bdocs/[\w/]+\.md", text)
                broken += [f"{path.name}: {page}" for page in named if not (ROOT / page).exists()]
    assert broken == []


def test_the_manual_is_short():
    assert sum(len(page.read_text().split()) for page in ROOT.glob("docs/*.md")) < MOST_WORDS


def test_the_reference_is_current(jitctl):
    saved = {path.name: path.read_text() for path in reference.DIRECTORY.iterdir()}
    assert saved == reference.pages(jitctl.path), "run `make reference`"


def test_the_reference_has_the_series_that_are_served(any_jdk, jitctl):
    listed = {name.strip("`"): labels for name, _, labels, _ in reference.series()}
    with Jvm(any_jdk, "Checkout") as jvm:
        with Exporter(jitctl, "--pid", jvm.pid, "--methods", 1) as exporter:
            scrape = exporter.wait_for("method_cpu_seconds_total", least=1e-9)
    served = set(re.findall(r"(?m)^# HELP (\w+)", scrape.text))
    assert served == {name for name in listed if not name.startswith("jitctl_otlp_")}
    for sample in scrape.samples:
        family = re.sub(r"^pause_seconds_\w+", "pause_seconds", sample.name)
        assert all(f"`{key}`" in listed[f"jitctl_{family}"] for key in set(sample.labels) - {"pid"})


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_of, value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


def test_the_reference_has_the_json_keys_that_are_printed(any_jdk, jitctl):
    parts = {part.heading: part.code_spans() for part in sections(reference.DIRECTORY / "json.md")}
    brief = ["-d", "0.3"]
    commands = {
        "threads": ["threads"],
        "top": ["top", "--threads", *brief],
        "diagnose": ["diagnose", *brief],
        "record and report": ["record", "-e", "lock", *brief],
        "counters": ["counters", "Cart.*", *brief],
        "status": ["status", "--all"],
        "patch and restore": ["patch", "--all", "--dry-run"],
        "fix": ["fix", "--dry-run", *brief],
    }
    with Jvm(any_jdk, "Checkout", [TIER3]) as jvm:
        jvm.run_operations(100)
        missing = {}
        for heading, (name, *options) in commands.items():
            printed = keys_of(jitctl.json(name, jvm.pid, *options))
            missing[heading] = printed - {*parts[heading], *parts["heap"], *parts["JSON keys"]}
    assert missing == dict.fromkeys(commands, set())
