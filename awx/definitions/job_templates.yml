---
# With `prompts`, a launch may choose credentials, extra variables, a fleet's inventory, a limit, forks and slices.
# AWX runs the jobs of one template one after the other, whatever their cluster, unless `allow_simultaneous` is set.
# A template with `uses_ssh` gets awx_machine_credential, and one with `uses_backup` gets awx_backup_credential.
awx_job_templates:
  - name: Slipway plan
    description: Show what provisioning would do, and write nothing
    playbook: provision.yml
    job_type: check
    allow_simultaneous: true
    survey: provision
    prompts: true
    uses_ssh: true
  - name: Slipway provision
    description: Create, repair and scale a cluster
    playbook: provision.yml
    survey: provision
    prompts: true
    uses_ssh: true
  - name: Slipway roll
    description: Replace out-of-date servers
    playbook: roll.yml
    survey: roll
    prompts: true
    uses_ssh: true
  - name: Slipway teardown
    description: Remove a cluster and what Kubernetes created for it
    playbook: teardown.yml
    survey: teardown
    prompts: true
    uses_ssh: true
  - name: Slipway upgrade
    description: Bring a cluster to the version of Kubernetes in its file
    playbook: upgrade.yml
    survey: upgrade
    prompts: true
    uses_ssh: true
  - name: Slipway backup
    description: Write etcd's snapshot and the cluster's keys to an encrypted file on a mounted volume
    playbook: backup.yml
    survey: backup
    prompts: true
    uses_ssh: true
    uses_backup: true
  - name: Slipway restore
    description: Replace a cluster's data with that of a backup
    playbook: restore.yml
    survey: restore
    prompts: true
    uses_ssh: true
    uses_backup: true
  - name: Slipway status
    description: Show a cluster's health and what differs from its file, and fail if it is not healthy
    playbook: status.yml
    allow_simultaneous: true
    survey: status
    prompts: true
    uses_ssh: true
  - name: Slipway audit
    description: List an account's clusters, and what dead ones left
    playbook: audit.yml
    allow_simultaneous: true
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
  - name: Slipway throw-away failure
    description: Only for the workflow Slipway throw-away cluster, which it marks as failed
    playbook: awx/playbooks/fail_workflow.yml
    allow_simultaneous: true
    needs_credentials: false

# AWX sets awx_workflow_job_id only for the jobs that a workflow starts, so a relaunched job has none.
awx_throwaway_name: !unsafe >-
  throwaway-{{ awx_workflow_job_id | default(undef(hint='This template runs only inside its workflow, and cannot be
  relaunched. To remove a throw-away cluster, launch Slipway teardown with its name, which is throwaway- and the id
  of the workflow job.')) }}

# These come before the pasted file's keys, so pasting the file of a lasting cluster can never remove that cluster.
# They also come before the variable that a kubeconfig credential sets.
awx_throwaway_variables:
  slipway_cluster: "{{ awx_throwaway_name }}"
  slipway_confirm: "{{ awx_throwaway_name }}"
  slipway_throwaway: true
  slipway_delete_data_volumes: true
  slipway_protected: false
  slipway_approved_plan: null
  slipway_keep: null
  slipway_kube_context: null
  slipway_kubeconfig: null
  slipway_kubernetes_name: null
  slipway_subnet: null
