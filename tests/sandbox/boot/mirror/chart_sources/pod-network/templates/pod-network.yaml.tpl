{{- $settings := include "settings" . | fromYaml }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Chart.Name }}
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Chart.Name }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Chart.Name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Chart.Name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Chart.Name }}, namespace: {{ .Release.Namespace }}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Chart.Name }}-scripts
  namespace: {{ .Release.Namespace }}
data:
  {{- (.Files.Glob "scripts/*").AsConfig | nindent 2 }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $settings.name }}
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {{ toJson $settings.labels }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 100%}
  template:
    metadata:
      labels: {{ toJson $settings.labels }}
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      serviceAccountName: {{ .Chart.Name }}
      terminationGracePeriodSeconds: 2
      tolerations: {{ toJson $settings.tolerations }}
      containers:
        - name: pod-network
          image: {{ $settings.image }}
          command: [sh, /scripts/main.sh]
          args: {{ toJson $settings.args }}
          env:
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            {{- range $name, $value := $settings.env }}
            - {name: {{ $name }}, value: {{ quote $value }}}
            {{- end }}
          securityContext:
            capabilities:
              add: [NET_ADMIN, NET_RAW]
          volumeMounts:
            - {name: scripts, mountPath: /scripts}
            - {name: cni, mountPath: /cni}
      volumes:
        - name: scripts
          configMap: {name: {{ .Chart.Name }}-scripts}
        - name: cni
          hostPath: {path: {{ quote $settings.cniFolder }}, type: DirectoryOrCreate}
