---
# Takes one server out of the control plane. Drain its Node first, and delete the Node afterwards.
# Every task is delegated, so this runs on any host. After an interruption, run it again.
- name: Take a server out of the control plane
  connection: ssh
  become: true
  vars:
    ansible_python_interpreter: /usr/bin/python3
    ansible_pipelining: true
  block:
    - name: Check that etcd can do without {{ kubeadm_leaving_name }}
      slipway.cloud.etcd_member:
        state: absent
        member: "{{ kubeadm_leaving_member }}"
      delegate_to: "{{ kubeadm_staying_host }}"
      check_mode: true
      changed_when: false

    # An API server without its etcd member accepts connections and then hangs, so it stops first.
    - name: Stop the API server of {{ kubeadm_leaving_name }}
      slipway.cloud.kubeadm_leave:
        state: api_stopped
      delegate_to: "{{ kubeadm_leaving_host or kubeadm_staying_host }}"
      when: kubeadm_leaving_host is truthy

    - name: Hand over etcd's leadership, and remove the member of {{ kubeadm_leaving_name }}
      slipway.cloud.etcd_member:
        state: absent
        member: "{{ kubeadm_leaving_member }}"
        lost: "{{ kubeadm_leaving_host is falsy }}"
      delegate_to: "{{ kubeadm_staying_host }}"

    - name: Stop the kubelet of {{ kubeadm_leaving_name }}
      slipway.cloud.kubeadm_leave:
        state: kubelet_stopped
      delegate_to: "{{ kubeadm_leaving_host or kubeadm_staying_host }}"
      when: kubeadm_leaving_host is truthy
