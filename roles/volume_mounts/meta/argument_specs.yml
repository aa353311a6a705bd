---
argument_specs:
  main:
    short_description: Format blank volumes and mount them
    description:
      - Runs M(slipway.cloud.volume_mounts) on a server. It needs C(become).
    options:
      volume_mounts_volumes:
        type: list
        elements: dict
        required: true
        description: The volumes, in any order.
        options:
          name: {type: str, required: true, description: "The volume's name, for messages."}
          device: {type: str, required: true, description: A path in /dev/disk/by-id.}
          mount: {type: str, required: true, description: The absolute path at which it is mounted.}
      volume_mounts_wait_seconds: {type: int, default: 120, description: How long to wait for the devices to appear.}
