apiVersion: v1
kind: ConfigMap
metadata:
  name: hello-manifest
  namespace: default
data:
  message: Hello from a manifest
