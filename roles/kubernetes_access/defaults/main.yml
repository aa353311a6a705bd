---
kubernetes_access_required: true
kubernetes_access_needs_api: true
kubernetes_access_wait_seconds: 30
