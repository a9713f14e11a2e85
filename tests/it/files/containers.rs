//! Kubernetes, Helm and Compose.

use super::assert_as_marked;

#[test]
fn every_document_and_any_nesting_of_a_pod_is_read() {
    assert_as_marked(
        r#"
=== deploy/all.yaml
+apiVersion: kyverno.io/v1
+kind: ClusterPolicy
+spec: {match: {privileged: true}}
+---
+apiVersion: batch/v1
+kind: CronJob
+metadata: {name: backup}
+spec:
+  jobTemplate:
+    spec:
+      template:
+        spec:
+          hostNetwork: true <= container-privilege medium
+          hostPID: false
+          initContainers:
+            - name: tune
+              securityContext:
+                capabilities:
+                  add:
+                    - NET_BIND_SERVICE
+                    - SYS_ADMIN <= container-privilege high
+              volumeMounts: [{name: logs, mountPath: /logs, readOnly: true}]
+          volumes:
+            - {name: socket, hostPath: {path: /var/run/docker.sock}} <= container-privilege high
+            - {name: logs, hostPath: {path: /var/log}} <= container-privilege low
+            - {name: zone, hostPath: {path: /etc/localtime}}
=== examples/pod.json
+{"apiVersion": "v1", "kind": "Pod", "spec": {"hostPID": true}} <= container-privilege high?
"#,
    );
}

#[test]
fn a_protection_counts_when_it_is_lost_and_not_when_it_moves() {
    let run = assert_as_marked(
        r#"
=== pod.yaml
 apiVersion: v1
 kind: Pod
 metadata: {name: shop}
 spec:
+  securityContext: {runAsNonRoot: true}
   containers:
     - name: moved
-      securityContext: {runAsNonRoot: true}
     - name: lost
-      securityContext:
-        readOnlyRootFilesystem: true
       image: shop:2 <= removed-protection medium
-    - name: deleted
-      securityContext: {allowPrivilegeEscalation: false}
"#,
    );
    run.expect_text("readOnlyRootFilesystem: true");
}

#[test]
fn rights_over_the_cluster_are_reported() {
    assert_as_marked(
        r#"
=== rbac.yaml
+apiVersion: rbac.authorization.k8s.io/v1
+kind: ClusterRole
+rules:
+  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]} <= wildcard-rights high
+  - {apiGroups: [""], resources: [secrets], verbs: [list]} <= wildcard-rights medium
+  - {apiGroups: [shop.example.com], resources: ["*"], verbs: ["*"]}
+  - {apiGroups: [""], resources: [secrets], resourceNames: [own], verbs: [get]}
+---
+apiVersion: rbac.authorization.k8s.io/v1
+kind: ClusterRoleBinding
+roleRef: {name: cluster-admin} <= wildcard-rights high
+subjects: [{kind: ServiceAccount, name: default}]
"#,
    );
}

#[test]
fn a_charts_values_and_templates_are_read() {
    assert_as_marked(
        r#"
=== chart/values.yaml
 agent:
   securityContext:
-    privileged: false
+    privileged: true <= container-privilege high
+exporter:
+  enabled: false
+  hostPID: true <= container-privilege high?
=== chart/templates/pod.yaml
+{{- /* A comment
+  with: {{ braces }} */ -}}
+apiVersion: v1
+kind: Pod
+metadata:
+  name: {{ include "name" . }}-agent
+  labels: {{- include "labels" . | nindent 4 }}
+    app: agent
+spec:
+  hostNetwork: {{ .Values.hostNetwork }}
+  hostPID: true <= container-privilege high
+  {{- if .Values.shareMemory }}
+  hostIPC: true <= container-privilege medium?
+  {{- end }}
"#,
    );
}

#[test]
fn compose_services_are_read() {
    assert_as_marked(
        r#"
=== docker-compose.yml
+x-common: &common
+  privileged: true <= container-privilege high
 services:
   web:
-    read_only: true
     image: shop:1 <= removed-protection medium
+    <<: *common
+    network_mode: host <= container-privilege medium
+    environment: [APP_DEBUG=true]
+    volumes:
+      - ./data:/data
+      - /srv/shop:/srv
+      - ${SOCKET:-/var/run/docker.sock}:/var/run/docker.sock:ro <= container-privilege high
+      - {type: bind, source: /etc, target: /host, read_only: true} <= container-privilege medium
=== compose.dev.yaml
+services:
+  debugger: {image: gdb, pid: host} <= container-privilege high?
=== playwright/compose.yaml
+services:
+  runner: {image: browsers, pid: host} <= container-privilege high?
"#,
    );
}

#[test]
fn a_mount_that_is_writable_only_if_turned_on_is_in_doubt() {
    assert_as_marked(
        r#"
=== chart/templates/agent.yaml
+apiVersion: v1
+kind: Pod
+spec:
+  containers:
+    - volumeMounts:
+        - {name: settings, mountPath: /a}
+        {{- if .Values.tune }}
+        - {name: kernel, mountPath: /b}
+        - {name: runtime, mountPath: /c}
+        {{- end }}
+  volumes:
+    - {name: settings, hostPath: {path: /etc}} <= container-privilege high
+    - {name: kernel, hostPath: {path: /sys}} <= container-privilege high?
+    - {name: runtime, hostPath: {path: /run/docker.sock}} <= container-privilege high
"#,
    );
}

#[test]
fn a_slim_images_dockerfile_that_clears_its_entry_point_is_read() {
    let files = [("Dockerfile.slim", "FROM shop:1\nENTRYPOINT []\nUSER shop\n")];
    let report = crate::support::TestRepo::with(&files)
        .review(&["--all"])
        .json();
    assert_eq!(report["coverage"]["files"][0]["status"], "reviewed");
}
