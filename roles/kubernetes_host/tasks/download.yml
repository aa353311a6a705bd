---
- name: Download the programs
  block:
    - name: Download the programs and verify their checksums
      ansible.builtin.get_url:
        url: "{{ item.url }}"
        checksum: sha256:{{ item.url }}.sha256
        dest: "{{ item.dest }}"
        mode: "{{ item.mode }}"
        tmp_dest: /var/cache/slipway  # /tmp can be a small file system in memory
        timeout: 30
      loop: "{{ kubernetes_host_files }}"
      loop_control:
        label: "{{ item.name }}"
        break_when: kubernetes_host_downloads is failed
      register: kubernetes_host_downloads
      retries: 2
      delay: 2
  rescue:
    - name: Explain the failed download
      ansible.builtin.fail:
        msg: >-
          Server {{ kubernetes_host_name }}: it could not download {{ kubernetes_host_failed.item.url }} and verify it
          with the .sha256 file beside it ({{ kubernetes_host_failed.response | default(kubernetes_host_failed.msg) }}).
          {{ kubernetes_host_failed.item.remedy }}.
      vars:
        kubernetes_host_failed: "{{ kubernetes_host_downloads.results | select('failed') | first }}"
