---
# The playbook provision.yml sets this, and runs the role's show.yml at the end of its play.
provision_shows_result_later: false
# The playbook sets this if it goes on to install Kubernetes. It then shows and publishes the result itself.
provision_installs_kubernetes: false
