{{- if .Values.fail }}{{ fail (printf "cannot use %s or %s" .Values.fail (b64enc .Values.fail)) }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  version: {{ .Chart.Version | quote }}
  values: {{ toJson .Values | quote }}
{{- range .Values.objects }}
---
{{ toYaml . }}
{{- end }}
