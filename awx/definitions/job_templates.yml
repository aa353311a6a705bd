---
# With `prompts`, a launch may choose credentials, extra variables, a fleet's inventory, a limit, forks and slices.
awx_job_templates:
  - name: Slipway plan
    description: Show what provisioning would do, and write nothing
    playbook: provision.yml
    job_type: check
    survey: provision
    prompts: true
  - name: Slipway provision
    description: Create, repair and scale a cluster
    playbook: provision.yml
    survey: provision
    prompts: true
  - name: Slipway roll
    description: Replace out-of-date servers
    playbook: roll.yml
    survey: roll
    prompts: true
  - name: Slipway teardown
    description: Remove a cluster and what Kubernetes created for it
    playbook: teardown.yml
    survey: teardown
    prompts: true
  - name: Slipway audit
    description: List an account's clusters, and what dead ones left
    playbook: audit.yml
    survey: audit
    prompts: true
  - name: Slipway throw-away provision
    description: Only for the workflow Slipway throw-away cluster
    playbook: provision.yml
    extra_vars: "{{ awx_throwaway_variables }}"
    allow_simultaneous: true
  - name: Slipway throw-away teardown
    description: Only for the workflow Slipway throw-away cluster
    playbook: teardown.yml
    extra_vars: "{{ awx_throwaway_variables }}"
    allow_simultaneous: true

# These come before the pasted file's keys, so pasting the file of a lasting cluster can never remove that cluster.
awx_throwaway_variables:
  slipway_cluster: !unsafe "throwaway-{{ awx_workflow_job_id }}"
  slipway_confirm: !unsafe "throwaway-{{ awx_workflow_job_id }}"
  slipway_delete_data_volumes: true
  slipway_keep: null
  slipway_kubeconfig: null
  slipway_kubernetes_name: null
  slipway_subnet: null
