---
volume_mounts_wait_seconds: 120
