---
- name: Refuse a report that another host would overwrite
  ansible.builtin.fail:
    msg: >-
      slipway_audit_file: {{ audit_sharers | join(' and ') }} all write to '{{ audit_file }}'.
      Put inventory_hostname in the path.
  when: audit_file | length > 0 and audit_sharers | length > 1

- name: Read the whole account
  slipway.cloud.cluster_info:
    cluster: ""
    cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
  module_defaults:
    group/slipway.cloud.all: "{{ lookup('slipway.cloud.cluster_file', 'connection') }}"
  register: audit_result

- name: Show the clusters and what was left
  slipway.cloud.show:
    lines: "{{ audit_result.lines }}"

- name: Write the report
  when: audit_file | length > 0
  block:
    - name: Create the report's folder
      ansible.builtin.file:
        path: "{{ audit_file | expanduser | realpath | dirname }}"
        state: directory
        mode: u+rwx
      when: audit_file | expanduser | realpath | dirname is not directory

    - name: Write the report as JSON
      ansible.builtin.copy:
        content: "{{ audit_report | to_nice_json }}\n"
        dest: "{{ audit_file | expanduser | realpath }}"
        mode: "0644"

- name: Publish the result
  ansible.builtin.import_role:
    name: slipway.cloud.artifacts
  vars:
    artifacts_action: audit
    artifacts_result: "{{ audit_result }}"
