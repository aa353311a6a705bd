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
  backup_file:
    variable: slipway_backup_file
    question_name: Backup file
    question_description: Its absolute path on a volume that is mounted into the job. Leave it blank for a fleet.
    type: text
    required: false
    max: 4096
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
  upgrade:
    name: Upgrade
    description: The cluster to upgrade, with the new version in its file
    spec: "{{ [awx_questions.cluster_file] }}"
  backup:
    name: Backup
    description: The cluster to back up
    spec: "{{ ['cluster_file', 'backup_file'] | map('extract', awx_questions) }}"
  restore:
    name: Restore
    description: The cluster to restore. Every change in Kubernetes since the backup is lost
    spec: >-
      {{ [awx_questions.cluster_file, awx_questions.backup_file,
          awx_questions.confirm | combine({'question_name': 'Name of the cluster to restore'})] }}
  status:
    name: Status
    description: The cluster to examine
    spec: "{{ [awx_questions.cluster_file] }}"
  audit:
    name: Audit
    description: The account to read
    spec: "{{ ['provider', 'region'] | map('extract', awx_questions) }}"
  throwaway:
    name: Throw-away cluster
    description: The cluster to copy. Its name is replaced
    spec: "{{ [awx_questions.cluster_file | combine({'required': true, 'min': 1, 'question_description': ''})] }}"
