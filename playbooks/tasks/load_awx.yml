---
- name: Load the credential types
  awx.awx.credential_type:
    name: "{{ item.name }}"
    description: "{{ item.description }}"
    kind: cloud
    inputs: "{{ item.inputs }}"
    injectors: "{{ item.injectors }}"
  loop: "{{ awx_credential_types }}"
  loop_control: {label: "{{ item.name }}"}

- name: Load the execution environment
  awx.awx.execution_environment:
    name: "{{ awx_execution_environment }}"
    organization: "{{ awx_organization }}"
    image: "{{ awx_image }}"
    credential: "{{ awx_image_credential | default(omit) }}"

- name: Load the project
  awx.awx.project:
    name: "{{ awx_project }}"
    organization: "{{ awx_organization }}"
    scm_type: git
    scm_url: "{{ awx_project_url }}"
    scm_branch: "{{ awx_project_branch | default(omit) }}"
    credential: "{{ awx_project_credential | default(omit) }}"
    default_environment: "{{ awx_execution_environment }}"
    # Otherwise jobs and inventory syncs keep using the revision that the project last recorded.
    scm_update_on_launch: true
    update_project: true
    # AWX refuses a job template whose playbook it has not seen.
    wait: true

- name: Load the inventories
  awx.awx.inventory:
    name: "{{ item.name }}"
    description: "{{ item.description }}"
    organization: "{{ awx_organization }}"
  loop: "{{ awx_inventories.values() | list }}"
  loop_control: {label: "{{ item.name }}"}

- name: Load the fleet's source
  awx.awx.inventory_source:
    name: Fleet file
    organization: "{{ awx_organization }}"
    inventory: "{{ awx_inventories.fleet.name }}"
    source: scm
    source_project: "{{ awx_project }}"
    source_path: "{{ awx_fleet_file }}"
    execution_environment: "{{ awx_execution_environment }}"
    overwrite: true
    overwrite_vars: true
    update_on_launch: true
  when: awx_fleet_file is defined

# A job gets its inventory as a generated script, so Ansible's own inventory_dir is not the fleet file's folder.
- name: Record the folder of the fleet file
  awx.awx.inventory:
    name: "{{ awx_inventories.fleet.name }}"
    organization: "{{ awx_organization }}"
    variables: "{{ awx_fleet_variables | combine({'slipway_inventory_dir': awx_fleet_dir}) }}"
  vars:
    awx_fleet_dir: "{{ awx_fleet_file | dirname or '.' }}"
    awx_fleet_query: {name: "{{ awx_inventories.fleet.name }}", organization__name: "{{ awx_organization }}"}
    awx_fleet_variables: >-
      {{ query('awx.awx.controller_api', 'inventories', query_params=awx_fleet_query)
         | map(attribute='variables') | map('from_yaml') | select | combine }}
  when: awx_fleet_file is defined and awx_fleet_variables.slipway_inventory_dir | default('') != awx_fleet_dir

- name: Load an inventory of servers for each account
  awx.awx.inventory:
    name: "{{ awx_account_inventory }}"
    description: "{{ awx_inventories.servers.description }}"
    organization: "{{ awx_organization }}"
  loop: "{{ awx_accounts | default([]) }}"
  loop_control: {loop_var: account}
  when: awx_account_inventory != awx_inventories.servers.name

- name: Load a source of servers for each account
  awx.awx.inventory_source:
    name: "{{ awx_account_name }}"
    organization: "{{ awx_organization }}"
    inventory: "{{ awx_account_inventory }}"
    source: scm
    source_project: "{{ awx_project }}"
    source_path: "{{ awx_servers_file }}"
    source_vars:
      SLIPWAY_PROVIDER: "{{ account.provider }}"
      SLIPWAY_REGION: "{{ account.region | default('', true) }}"
    credential: "{{ account.credential }}"
    execution_environment: "{{ awx_execution_environment }}"
    overwrite: true
    overwrite_vars: true
    update_on_launch: true
  loop: "{{ awx_accounts | default([]) }}"
  loop_control: {loop_var: account}

- name: Load the job templates
  awx.awx.job_template:
    name: "{{ item.name }}"
    description: "{{ item.description }}"
    organization: "{{ awx_organization }}"
    project: "{{ awx_project }}"
    playbook: "{{ item.playbook }}"
    inventory: "{{ awx_inventories.single.name }}"
    credentials: "{{ awx_attached if awx_attached or (awx_credentials is defined and awx_uses_cloud) else omit }}"
    instance_groups: "{{ [awx_instance_group] if awx_instance_group is defined and awx_waits_its_turn else omit }}"
    job_type: "{{ item.job_type | default('run') }}"
    extra_vars: "{{ item.extra_vars | default(omit) }}"
    allow_simultaneous: "{{ item.allow_simultaneous | default(false) }}"
    survey_enabled: "{{ 'survey' in item }}"
    survey_spec: "{{ awx_surveys[item.survey] if 'survey' in item else omit }}"
    ask_credential_on_launch: "{{ awx_prompts }}"
    ask_variables_on_launch: "{{ awx_prompts }}"
    ask_inventory_on_launch: "{{ awx_prompts }}"
    ask_limit_on_launch: "{{ awx_prompts }}"
    ask_forks_on_launch: "{{ awx_prompts }}"
    ask_job_slice_count_on_launch: "{{ awx_prompts }}"
    ask_job_type_on_launch: "{{ awx_prompts and 'job_type' not in item }}"
  vars:
    awx_prompts: "{{ item.prompts | default(false) }}"
    awx_uses_cloud: "{{ item.needs_credentials | default(true) }}"
    awx_attached: >-
      {{ (awx_credentials | default([]) if awx_uses_cloud else [])
         + ([awx_machine_credential] if awx_machine_credential is defined and item.uses_ssh | default(false) else [])
         + ([awx_backup_credential] if awx_backup_credential is defined and item.uses_backup | default(false) else []) }}
    awx_waits_its_turn: "{{ not item.allow_simultaneous | default(false) }}"
  loop: "{{ awx_job_templates }}"
  loop_control: {label: "{{ item.name }}"}

- name: Load the workflows
  awx.awx.workflow_job_template:
    name: "{{ item.name }}"
    description: "{{ item.description }}"
    organization: "{{ awx_organization }}"
    allow_simultaneous: "{{ item.allow_simultaneous | default(false) }}"
    survey_enabled: true
    survey_spec: "{{ awx_surveys[item.survey] }}"
    ask_variables_on_launch: "{{ awx_prompts }}"
    ask_inventory_on_launch: "{{ awx_prompts }}"
    ask_limit_on_launch: "{{ awx_prompts }}"
  vars:
    awx_prompts: "{{ item.prompts | default(false) }}"
  loop: "{{ awx_workflows }}"
  loop_control: {label: "{{ item.name }}"}

- name: Load the workflows' nodes
  awx.awx.workflow_job_template_node:
    workflow_job_template: "{{ item.0.name }}"
    organization: "{{ awx_organization }}"
    identifier: "{{ item.1.identifier }}"
    lookup_organization: "{{ awx_organization }}"
    unified_job_template: "{{ item.1.job_template | default(omit) }}"
    approval_node: "{{ item.1.approval | default(omit) }}"
    job_type: "{{ item.1.job_type | default(omit) }}"
    extra_data: "{{ item.1.extra_data | default(omit) }}"
  loop: "{{ awx_workflows | subelements('nodes') }}"
  loop_control: {label: "{{ item.0.name }}: {{ item.1.identifier }}"}

- name: Link the nodes
  awx.awx.workflow_job_template_node:
    workflow_job_template: "{{ item.0.name }}"
    organization: "{{ awx_organization }}"
    identifier: "{{ item.1.identifier }}"
    success_nodes: "{{ item.1.success_nodes | default([]) }}"
    failure_nodes: "{{ item.1.failure_nodes | default([]) }}"
    always_nodes: "{{ item.1.always_nodes | default([]) }}"
  loop: "{{ awx_workflows | subelements('nodes') }}"
  loop_control: {label: "{{ item.0.name }}: {{ item.1.identifier }}"}

# AWX would start such a node at launch, since it has no parent, and its former children would wait for it.
- name: Delete the nodes that the definitions no longer have
  awx.awx.workflow_job_template_node:
    workflow_job_template: "{{ item.summary_fields.workflow_job_template.name }}"
    organization: "{{ awx_organization }}"
    identifier: "{{ item.identifier }}"
    state: absent
  vars:
    awx_workflow: "{{ awx_workflows | selectattr('name', 'eq', item.summary_fields.workflow_job_template.name) | list }}"
  loop: >-
    {{ query('awx.awx.controller_api', 'workflow_job_template_nodes', return_all=true,
             query_params={'workflow_job_template__organization__name': awx_organization}) }}
  loop_control: {label: "{{ item.summary_fields.workflow_job_template.name }}: {{ item.identifier }}"}
  when: awx_workflow | length > 0 and item.identifier not in awx_workflow[0].nodes | map(attribute='identifier')
