---
# The types are raw because cluster_plan converts and checks the values, and reports all their problems together.
argument_specs:
  main:
    short_description: Find the servers of an installed cluster
    description:
      - It takes the whole cluster file, which must have C(slipway_kubernetes). Later tasks find the cluster in
        C(operation_cloud).
    options:
      operation_goal:
        type: str
        required: true
        choices: [upgrade, backup, restore, status]
        description: The playbook that runs.
      slipway_backup_file: {type: raw, description: "The file that a backup writes, and that a restore reads."}
      slipway_backup_password: {type: raw, description: The password with which that file is encrypted.}
      slipway_status_fail_on:
        type: raw
        description: "The least serious finding for which status.yml fails: problem, warning, difference or never."
