---
# An answer, even a blank one, comes before an inventory's variables. So no question sets a key that describes a cluster
# or that spares something: left blank, it would put that key back to its default in a whole fleet.
# A text question has no default, not even an empty one, because AWX turns a default into an extra variable.
awx_questions:
  cluster_file:
    variable: slipway_cluster_file
    question_name: Cluster file
    question_description: Its whole content, without secrets. Leave it blank for a fleet, or with extra variables.
    type: textarea
    required: false
    max: 262144
  prune:
    variable: slipway_prune
    question_name: Delete groups that are no longer in the file?
    type: multiplechoice
    choices: ["false", "true"]
    required: false
    default: "false"
  roll_groups:
    variable: slipway_roll_groups
    question_name: Groups to roll
    question_description: Names with commas between them. Blank means all.
    type: text
    required: false
  roll_control_plane:
    variable: slipway_roll_control_plane
    question_name: Replace control-plane servers too?
    type: multiplechoice
    choices: ["false", "true"]
    required: false
    default: "false"
  confirm:
    variable: slipway_confirm
    question_name: Name of the cluster to remove
    question_description: For a fleet, the name of each, with commas between them.
    type: textarea
    required: true
    min: 1
    max: 65536
  delete_data_volumes:
    variable: slipway_delete_data_volumes
    question_name: Delete the disks of PersistentVolumes too?
    type: multiplechoice
    choices: ["false", "true"]
    required: false
    default: "false"
  provider:
    variable: slipway_provider
    question_name: Cloud
    type: multiplechoice
    choices: [openstack, digitalocean, scaleway]
    required: true
  region:
    variable: slipway_region
    question_name: Region
    question_description: Optional on OpenStack.
    type: text
    required: false

awx_surveys:
  provision:
    name: Provision
    description: The cluster to create, repair or scale
    spec: "{{ ['cluster_file', 'prune'] | map('extract', awx_questions) }}"
  roll:
    name: Roll
    description: The cluster whose out-of-date servers to replace
    spec: "{{ ['cluster_file', 'roll_groups', 'roll_control_plane'] | map('extract', awx_questions) }}"
  teardown:
    name: Teardown
    description: The cluster to remove. Its name, provider and region are enough of a file
    spec: "{{ ['cluster_file', 'confirm', 'delete_data_volumes'] | map('extract', awx_questions) }}"
  audit:
    name: Audit
    description: The account to read
    spec: "{{ ['provider', 'region'] | map('extract', awx_questions) }}"
  throwaway:
    name: Throw-away cluster
    description: The cluster to copy. Its name is replaced
    spec: "{{ [awx_questions.cluster_file | combine({'required': true, 'min': 1, 'question_description': ''})] }}"
