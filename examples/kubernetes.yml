---
# Add this file to one of the clouds' examples, and provision.yml also installs Kubernetes. Put your own SSH key and
# address ranges in that example first. Give both files to every later run too, or copy this key into your own file.
# docs/tasks/install-kubernetes.md describes the other keys.
#   ansible-playbook provision.yml -e @examples/openstack.yml -e @examples/kubernetes.yml
slipway_kubernetes:
  version: "1.34.3"
