---
# This is not a handler, because the text belongs right after the summary of the cluster.
- name: Show how to use the inventory file  # noqa: no-handler
  slipway.cloud.show:
    lines:
      - The inventory for Kubespray or k3s-ansible was written to {{ inventory_written_file_path }}
      - "To install Kubernetes with Kubespray, run this in Kubespray's folder:"
      - "  ansible-playbook -i {{ inventory_written_file_path | quote }} --become cluster.yml"
  vars:
    inventory_written_file_path: "{{ provision_plan.cluster_file.slipway_inventory_file | expanduser | realpath }}"
  when: inventory_added is changed and not provision_plan.kubernetes
