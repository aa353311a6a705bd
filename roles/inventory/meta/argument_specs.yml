---
argument_specs:
  main:
    short_description: Add a provisioned cluster's servers to the inventory
    description:
      - Runs after C(slipway.cloud.provision) in the same play, and asks the cloud nothing.
      - Check mode skips it, unless the cluster file has C(slipway_kubernetes).
    options:
      slipway_inventory_file: {type: raw, description: Where to write a static inventory as well.}
      slipway_wait_for_ssh: {type: raw, description: Whether to put the servers in the group awaiting_ssh.}
  wait:
    short_description: Wait for SSH and cloud-init
    description:
      - For a play on the servers themselves, such as the group C(awaiting_ssh).
    options:
      inventory_wait_seconds: {type: int, default: 600, description: "The limit for SSH, and again for cloud-init."}
      inventory_wait_running_seconds:
        type: int
        description:
          - The limit for SSH on a server that this run has not created or changed, and that is older than ten minutes.
          - The default is C(inventory_wait_seconds).
      inventory_wait_cloud_init_error:
        type: str
        choices: [fail, warn]
        default: fail
        description: What to do if cloud-init has finished with an error.
      inventory_wait_required:
        type: bool
        default: true
        description: With false, a server that is not ready does not fail. The variable C(inventory_wait) has the result.
