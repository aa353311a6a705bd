---
inventory_wait_seconds: 600
# The playbook provision.yml sets this, and runs the role's show.yml at the end of its play.
inventory_shows_result_later: false
