# The read-only exporter on every x86-64 node. Build deploy/docker/Dockerfile, and name it below.
apiVersion: v1
kind: Namespace
metadata:
  name: jitctl
  labels:
    # The other levels forbid hostPID and these capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jitctl
  namespace: jitctl
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: jitctl
  template:
    metadata:
      labels:
        app.kubernetes.io/name: jitctl
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9470"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      tolerations:
        - operator: Exists
          effect: NoSchedule
      containers:
        - name: exporter
          image: jitctl:0.1.0
          # To tune, add --tune and --match here, and SYS_NICE below; on arm64, DAC_OVERRIDE too.
          args: [exporter, "--listen=:9470", "--storage=/var/lib/jitctl"]
          ports:
            - name: metrics
              containerPort: 9470
          readinessProbe:
            httpGet:
              path: /healthz
              port: metrics
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          # No CPU limit: with --tune, throttling would stretch a JVM's pause.
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            # Kubernetes passes capabilities on to root only.
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # The exporter drops SYS_ADMIN as it starts, unless kernel.perf_event_paranoid is
              # above 2, as it is on Debian and Ubuntu. Elsewhere you can leave it out under
              # containerd. Podman's seccomp profile, which CRI-O shares, allows bpf and
              # perf_event_open only to a container that is granted it.
              add: [SYS_PTRACE, BPF, PERFMON, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYS_ADMIN]
            seccompProfile:
              type: RuntimeDefault
            # A container's default profile and type keep it from processes outside them.
            # Before Kubernetes 1.30, AppArmor is set by an annotation instead.
            appArmorProfile:
              type: Unconfined
            seLinuxOptions:
              type: spc_t
          volumeMounts:
            - name: journals
              mountPath: /run/jitctl
            - name: history
              mountPath: /var/lib/jitctl
            - name: pod-names
              mountPath: /var/log/pods
              readOnly: true
      volumes:
        - name: journals
          hostPath:
            path: /run/jitctl
            type: DirectoryOrCreate
        - name: history
          hostPath:
            path: /var/lib/jitctl
            type: DirectoryOrCreate
        - name: pod-names
          hostPath:
            path: /var/log/pods
---
# The routes have no authentication, so only the namespace "monitoring" may reach them.
# --otlp needs an egress rule for the Collector.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jitctl
  namespace: jitctl
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: metrics
