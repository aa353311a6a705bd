---
# Everything that can be done while the cluster still runs comes first.
- name: Put the backup's data in place
  when: restore_goes_on and not restore_tasks.is_continued
  block:
    - name: Mount the volumes of the control-plane servers
      ansible.builtin.include_role:
        name: slipway.cloud.volume_mounts
        rolespec_validate: false
      vars:
        volume_mounts_volumes: "{{ restore_tasks.volumes[inventory_hostname] }}"
      when: inventory_hostname in restore_tasks.control_plane

    - name: Prepare the first server
      ansible.builtin.include_tasks: prepare.yml
      when: restore_is_first and kubernetes_node_info.state != 'member'

    - name: Send the backup to the first server, and unpack it
      slipway.cloud.backup_file:
        state: unpacked
        cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
        backup_id: "{{ restore_file.backup.id }}"
        node: "{{ restore_plan.node }}"
      delegate_to: "{{ restore_plan.first | default(inventory_hostname) }}"
      connection: ssh
      become: true
      vars:
        ansible_python_interpreter: /usr/bin/python3
      when: not operation_is_node
      register: restore_unpacked
      no_log: true
      failed_when: false  # no_log would hide the reason, so the next task reports it

    - name: Say why the backup was not unpacked
      ansible.builtin.fail:
        msg: "The backup could not be unpacked, and this run has stopped nothing. {{ restore_unpacked.msg | default('') }}"
      when: not operation_is_node and restore_unpacked.backup is not defined

    - name: Stop the API servers
      slipway.cloud.restore_node:
        step: stop_api
      when: inventory_hostname in restore_tasks.control_plane

- name: Set etcd's data aside, and reset the servers that join again
  slipway.cloud.restore_node:
    step: leave
    etcd_folder: "{{ operation_etcd_folder }}"
    version: "{{ restore_tasks.version }}"
  when: restore_goes_on and inventory_hostname in restore_tasks.leaving

- name: Give the first server the backup's version of Kubernetes
  ansible.builtin.include_tasks: prepare.yml
  when: restore_is_first and restore_tasks.reinstalls and not restore_tasks.is_continued

- name: Start the control plane from the backup
  slipway.cloud.restore_node:
    step: start
    configuration: "{{ restore_tasks.node.configuration }}"
    etcd_folder: "{{ operation_etcd_folder }}"
    endpoint: "{{ restore_tasks.node.endpoint }}"
    certificate_names: "{{ restore_tasks.node.certificate_names }}"
    stale_nodes: "{{ restore_tasks.node.stale_nodes }}"
    settings: "{{ restore_tasks.node.settings }}"
  when: restore_is_first and not restore_tasks.is_continued

- name: Restart the workers' kubelets
  slipway.cloud.restore_node:
    step: reconnect
    endpoint: "{{ restore_tasks.node.endpoint }}"
  when: restore_goes_on and inventory_hostname in restore_tasks.staying

- name: Name the control-plane servers that have failed
  ansible.builtin.fail:
    msg: >-
      Cluster {{ operation_cloud.cluster }}: the restore has failed on
      {{ restore_plan.control_plane | reject('in', ansible_play_hosts) | join(', ') }}.
      The errors above name the step and the cause. Correct it, and run restore.yml again.
  when: not operation_is_node and not restore_goes_on
