rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a deadlock fires at once, and only under its own name
    interval: 1m
    input_series:
      - series: 'jitctl_deadlocked_threads{instance="a", pid="7"}'
        values: 0 2x15
      - series: 'jitctl_finding_severity{instance="a", pid="7", id="deadlock"}'
        values: _ 3x15
    alert_rule_test:
      - alertname: JvmDeadlock
        eval_time: 0m
      - alertname: JvmDeadlock
        eval_time: 1m
        exp_alerts:
          - exp_labels: {instance: a, pid: "7", severity: critical}
            exp_annotations:
              summary: "JVM 7 on a has 2 deadlocked threads."
              description: Run `jitctl threads 7` there for their stacks, then restart it.
      - alertname: JvmSlow
        eval_time: 14m

  - name: a full code cache fires at once, unless it does no harm
    interval: 1m
    input_series:
      - series: 'jitctl_finding_severity{instance="a", pid="7", id="code-cache-full"}'
        values: 1 1 3 3
      - series: 'jitctl_finding_severity{instance="a", pid="8", id="gc-bound"}'
        values: 3 3 3 3
    alert_rule_test:
      - alertname: JvmCodeCacheFull
        eval_time: 1m
      - alertname: JvmCodeCacheFull
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: a, pid: "7", id: code-cache-full, severity: critical}
            exp_annotations:
              summary: "JVM 7 on a has no room for compiled code."
              description: Run `jitctl diagnose 7` there for the size that it needs.

  - name: a code cache that stays nearly full
    interval: 1m
    input_series:
      - series: 'jitctl_code_cache_used_bytes{instance="a", pid="7"}'
        values: 95x20
      - series: 'jitctl_code_cache_capacity_bytes{instance="a", pid="7"}'
        values: 100x20
      - series: 'jitctl_code_cache_used_bytes{instance="a", pid="8"}'
        values: 80x20
      - series: 'jitctl_code_cache_capacity_bytes{instance="a", pid="8"}'
        values: 100x20
    alert_rule_test:
      - alertname: JvmCodeCacheFilling
        eval_time: 14m
      - alertname: JvmCodeCacheFilling
        eval_time: 16m
        exp_alerts:
          - exp_labels: {instance: a, pid: "7", severity: warning}
            exp_annotations:
              summary: "JVM 7 on a uses 95% of its code cache."
              description: Raise -XX:ReservedCodeCacheSize at its next start.

  - name: a finding that lasts, even as its severity changes
    interval: 1m
    input_series:
      - series: 'jitctl_finding_severity{instance="a", pid="7", id="counter-overhead"}'
        values: 2x5 3x10
      - series: 'jitctl_finding_severity{instance="a", pid="8", id="warming-up"}'
        values: 1x15
    alert_rule_test:
      - alertname: JvmSlow
        eval_time: 9m
      - alertname: JvmSlow
        eval_time: 11m
        exp_alerts:
          - exp_labels: {instance: a, pid: "7", id: counter-overhead, severity: warning}
            exp_annotations:
              summary: "JVM 7 on a is slowed down: counter-overhead."
              description: Run `jitctl diagnose 7` there for the evidence and the remedy.

  - name: a JVM that stays unreadable
    interval: 1m
    input_series:
      - series: 'jitctl_jvm_up{instance="a", pid="7"}'
        values: 0x10
      - series: 'jitctl_jvm_up{instance="a", pid="8"}'
        values: 0 0 1x8
    alert_rule_test:
      - alertname: JvmUnreadable
        eval_time: 4m
      - alertname: JvmUnreadable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, pid: "7", severity: warning}
            exp_annotations:
              summary: "jitctl cannot read JVM 7 on a."
              description: Run `jitctl check 7` there.

  - name: many lost samples, but not a few
    interval: 1m
    input_series:
      - series: 'jitctl_samples_total{instance="a", pid="7"}'
        values: 0+1000x20
      - series: 'jitctl_samples_lost_total{instance="a", pid="7"}'
        values: 0+100x20
      - series: 'jitctl_samples_total{instance="a", pid="8"}'
        values: 0+1000x20
      - series: 'jitctl_samples_lost_total{instance="a", pid="8"}'
        values: 0+10x20
    alert_rule_test:
      - alertname: JitctlLosingSamples
        eval_time: 9m
      - alertname: JitctlLosingSamples
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, pid: "7", severity: info}
            exp_annotations:
              summary: "jitctl on a loses samples of JVM 7."
              description: Give the exporter more CPU time, or lower its rate with --interval.

  - name: one long pause among short ones
    interval: 1m
    input_series:
      - series: 'jitctl_pause_seconds_count{instance="a", pid="7"}'
        values: 0 1 2 3 4
      - series: 'jitctl_pause_seconds_bucket{instance="a", pid="7", le="0.25"}'
        values: 0 1 2 2 3
    alert_rule_test:
      - alertname: JitctlLongPauses
        eval_time: 2m
      - alertname: JitctlLongPauses
        eval_time: 4m
        exp_alerts:
          - exp_labels: {instance: a, pid: "7", severity: warning}
            exp_annotations:
              summary: "jitctl stopped JVM 7 on a for over 250 ms."
              description: Check the CPU quotas of both, and --max-pause.

  - name: a disk that is full for a moment, and later for good
    interval: 1m
    input_series:
      - series: 'jitctl_history_up{instance="a", pid="9"}'
        values: 1 0 0 1 0x10
    alert_rule_test:
      - alertname: JitctlHistoryNotSaved
        eval_time: 7m
      - alertname: JitctlHistoryNotSaved
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, pid: "9", severity: warning}
            exp_annotations:
              summary: jitctl on a cannot save its history.
              description: Its page and its log say why.
