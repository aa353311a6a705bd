---
inventory_wait_seconds: 600
inventory_wait_running_seconds: "{{ inventory_wait_seconds }}"
inventory_wait_cloud_init_error: fail
inventory_wait_required: true
# The playbook provision.yml sets this, and runs the role's show.yml at the end of its play.
inventory_shows_result_later: false
