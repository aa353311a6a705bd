---
# The playbook provision.yml sets this, and runs the role's show.yml at the end of its play.
provision_shows_result_later: false
