# Alerts on `jitctl exporter`. Tested by `promtool test rules alerts_test.yml`.
groups:
  - name: jitctl
    rules:
      # A deadlock is confirmed before it is counted, and never ends.
      - alert: JvmDeadlock
        expr: jitctl_deadlocked_threads > 0
        labels:
          severity: critical
        annotations:
          summary: JVM {{ $labels.pid }} on {{ $labels.instance }} has {{ $value }} deadlocked threads.
          description: Run `jitctl threads {{ $labels.pid }}` there for their stacks, then restart it.

      # It does not heal by itself, and the finding already speaks of a whole minute.
      - alert: JvmCodeCacheFull
        expr: jitctl_finding_severity{id="code-cache-full"} >= 2
        labels:
          severity: critical
        annotations:
          summary: JVM {{ $labels.pid }} on {{ $labels.instance }} has no room for compiled code.
          description: Run `jitctl diagnose {{ $labels.pid }}` there for the size that it needs.

      - alert: JvmCodeCacheFilling
        expr: jitctl_code_cache_used_bytes / jitctl_code_cache_capacity_bytes > 0.9
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: JVM {{ $labels.pid }} on {{ $labels.instance }} uses {{ $value | humanizePercentage }} of its code cache.
          description: Raise -XX:ReservedCodeCacheSize at its next start.

      # Ten minutes outlast an ordinary warm-up.
      - alert: JvmSlow
        expr: jitctl_finding_severity{id!~"code-cache-full|deadlock"} >= 2
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "JVM {{ $labels.pid }} on {{ $labels.instance }} is slowed down: {{ $labels.id }}."
          description: Run `jitctl diagnose {{ $labels.pid }}` there for the evidence and the remedy.

      - alert: JvmUnreadable
        expr: jitctl_jvm_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: jitctl cannot read JVM {{ $labels.pid }} on {{ $labels.instance }}.
          description: Run `jitctl check {{ $labels.pid }}` there.

      - alert: JitctlLosingSamples
        expr: rate(jitctl_samples_lost_total[5m]) > 0.05 * rate(jitctl_samples_total[5m])
        for: 10m
        labels:
          severity: info
        annotations:
          summary: jitctl on {{ $labels.instance }} loses samples of JVM {{ $labels.pid }}.
          description: Give the exporter more CPU time, or lower its rate with --interval.

      - alert: JitctlLongPauses
        expr: |
          increase(jitctl_pause_seconds_count[10m])
            - ignoring (le) increase(jitctl_pause_seconds_bucket{le="0.25"}[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: jitctl stopped JVM {{ $labels.pid }} on {{ $labels.instance }} for over 250 ms.
          description: Check the CPU quotas of both, and --max-pause.

      - alert: JitctlHistoryNotSaved
        expr: jitctl_history_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: jitctl on {{ $labels.instance }} cannot save its history.
          description: Its page and its log say why.
