---
# These tasks are included once for each server that joins, and only that server runs them.
- name: Join one control-plane server
  when: inventory_hostname == install_joining_host
  block:
    - name: Wait until etcd is healthy
      slipway.cloud.etcd_member:
        state: healthy
      delegate_to: "{{ install_plan.primary }}"
      vars:
        ansible_python_interpreter: /usr/bin/python3
      connection: ssh
      become: true
      when: install_plan.has_own_etcd

    - name: Run kubeadm join
      ansible.builtin.include_role: {name: slipway.cloud.kubeadm, rolespec_validate: false}
