---
apiVersion: v2
name: sample
description: A chart for the tests. It stores its values and its version in a ConfigMap.
version: 1.0.0
