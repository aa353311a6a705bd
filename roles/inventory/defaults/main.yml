---
inventory_wait_seconds: 600
