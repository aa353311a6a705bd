{{- define "settings" }}
{{- if eq .Values.routingMode "native" }}{{ fail "The lab's stand-in for Cilium has only the routing mode tunnel." }}{{ end }}
{{- if not (has .Values.ipam.mode (list "kubernetes" "cluster-pool")) }}
{{- fail "The lab's stand-in for Cilium has only the IPAM modes kubernetes and cluster-pool." }}
{{- end }}
name: cilium
labels: {k8s-app: cilium}
image: quay.io/slipway-lab/pod-network:1
args: []
tolerations: {{ toJson .Values.tolerations }}
cniFolder: {{ quote .Values.cni.confPath }}
env:
  IPAM: {{ quote .Values.ipam.mode }}
  POOL: {{ first .Values.ipam.operator.clusterPoolIPv4PodCIDRList | quote }}
  PORT: {{ .Values.tunnelPort | default (eq .Values.tunnelProtocol "geneve" | ternary 6081 8472) | quote }}
  {{- with .Values.k8sServiceHost }}
  KUBERNETES_SERVICE_HOST: {{ quote . }}
  {{- end }}
  {{- with .Values.k8sServicePort }}
  KUBERNETES_SERVICE_PORT: {{ quote . }}
  {{- end }}
{{- end }}
