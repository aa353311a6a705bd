---
# The playbook provision.yml sets this, because it has already read admin.conf.
kubeconfig_admin_text: ""
