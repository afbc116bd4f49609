# SPDX-License-Identifier: MIT
"""The alert rules and the dashboard, in a real Prometheus on loopback."""

import json
import re
import socket
import subprocess
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

from harness import ROOT, Jvm, wait_until
from harness.exporter import Exporter, http_get
from harness.viewers import output_of

RULES = ROOT / "deploy/prometheus/alerts.yml"
FULL_CODE_CACHE = [
    # In segments, or the JVM could die for want of room for an adapter.
    "-XX:+SegmentedCodeCache",
    "-XX:ReservedCodeCacheSize=9m",
    "-XX:NonNMethodCodeHeapSize=8m",
    "-XX:ProfiledCodeHeapSize=512k",
    "-XX:NonProfiledCodeHeapSize=512k",
    "-XX:-UseCodeCacheFlushing",
    "-XX:IncreaseFirstTierCompileThresholdAt=99",
    "-Xbatch",
]


@contextmanager
def prometheus(directory, exporter):
    """Yields a function that calls its API. It takes none of Debian's settings or paths."""
    discovery = {"url": f"http://{exporter.address}/targets", "refresh_interval": "1s"}
    settings = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(RULES)],
        "scrape_configs": [
            {"job_name": "jitctl", "static_configs": [{"targets": [exporter.address]}]},
            {"job_name": "each", "honor_labels": True, "http_sd_configs": [discovery]},
        ],
    }
    (directory / "prometheus.yml").write_text(json.dumps(settings))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def api(name, **parameters):
        status, body = http_get(f"http://{address}/api/v1/{name}?{urlencode(parameters)}")
        assert status == 200, (parameters, body)
        return json.loads(body)["data"]

    def ready():
        assert server.poll() is None, "Prometheus has exited"
        with suppress(OSError):
            return http_get(f"http://{address}/-/ready")[0] == 200

    options = [f"--config.file={directory}/prometheus.yml", f"--storage.tsdb.path={directory}/data"]
    with subprocess.Popen(["prometheus", f"--web.listen-address={address}", *options]) as server:
        try:
            wait_until(ready, "Prometheus is ready")
            yield api
        finally:
            server.kill()


def test_alert_rules():
    output_of("promtool", "test", "rules", RULES.with_name("alerts_test.yml"))


def test_alert_fires_and_dashboard_has_data(any_jdk, jitctl, tmp_path):
    dashboard = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    with (
        Jvm(any_jdk, "ManyMethods", FULL_CODE_CACHE, [3000]) as jvm,
        Jvm(any_jdk, "Idle") as healthy,
        Exporter(jitctl, "--pid", jvm.pid, "--pid", healthy.pid, "--methods", 5) as exporter,
        prometheus(tmp_path, exporter) as api,
    ):
        assert "is full. Compiler has been disabled" in jvm.stderr()

        def firing():
            alerts = [alert for alert in api("alerts")["alerts"] if alert["state"] == "firing"]
            return {tuple(a["labels"][key] for key in ("alertname", "job", "pid")) for a in alerts}

        expected = {("JvmCodeCacheFull", job, str(jvm.pid)) for job in ("jitctl", "each")}
        wait_until(lambda: firing() == expected, "the alert fires, by both ways of scraping")

        for query in queries:
            filled = re.sub(r"\$instance|\$pid", ".*", query.replace("$__rate_interval", "1m"))
            wait_until(lambda: api("query", query=filled)["result"], f"{query} has data", 20)
        named = set(re.findall(r"jitctl_\w+", json.dumps(dashboard) + RULES.read_text()))
        assert named <= set(api("label/__name__/values"))
