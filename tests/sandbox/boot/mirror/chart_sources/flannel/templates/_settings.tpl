{{- define "settings" }}
{{- if ne .Values.flannel.backend "vxlan" }}{{ fail "The lab's stand-in for Flannel has only the backend vxlan." }}{{ end }}
name: kube-flannel-ds
labels: {app: flannel}
image: ghcr.io/slipway-lab/pod-network:1
args: {{ toJson .Values.flannel.args }}
tolerations: {{ toJson .Values.flannel.tolerations }}
cniFolder: {{ quote .Values.flannel.cniConfDir }}
env:
  POD_RANGE: {{ quote .Values.podCidr }}
  PORT: {{ .Values.flannel.backendPort | default 8472 | quote }}
{{- end }}
