---
# A cluster that is dead or cannot be reached must still be deleted, so no error here stops the teardown.
- name: Get the kubeconfig from a control-plane server
  ignore_unreachable: true
  block:
    - name: Read the kubeconfig
      ansible.builtin.import_role:
        name: slipway.cloud.kubernetes_access
      vars:
        kubernetes_access_required: false
        kubernetes_access_wait_seconds: 10
  rescue:
    - name: Go on without the kubeconfig
      slipway.cloud.show:
        lines: [The kubeconfig could not be fetched. The teardown goes on without it.]

- name: Plan with the cluster's Services
  slipway.cloud.cluster_plan:
    cluster_file: "{{ teardown_file }}"
    goal: teardown
    control_plane: "{{ kubernetes_access_result | default(omit) }}"
  diff: false
  register: teardown_plan
