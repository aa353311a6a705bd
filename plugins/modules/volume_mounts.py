#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: volume_mounts
short_description: Format blank volumes and mount them
version_added: 0.2.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Runs on a server, as root. It mounts each volume now, and adds it to C(/etc/fstab) with the option C(nofail).
  - It formats a volume with ext4 only if the volume is blank. That means that C(blkid) finds no signature, and that
    the first 16 MiB, the last 4 MiB and the place of the first backup superblock hold only zeros.
  - A volume with ext4 or xfs is mounted as it is. An ext4 file system is grown if its volume has grown.
  - Any other content is refused. So is a mount that would hide files or another mount.
  - It never unmounts a volume.
options:
  volumes:
    description: The volumes, in any order.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: The volume's name, for messages.
        type: str
        required: true
      device:
        description:
          - A path of the device that stays the same after a reboot, such as one in C(/dev/disk/by-id).
          - For a missing C(virtio-SERIAL), the module also accepts QEMU's SCSI disk with that serial number.
        type: str
        required: true
      mount:
        description: The absolute path at which the volume is mounted.
        type: str
        required: true
  timeout:
    description: How many seconds to wait for the devices to appear.
    type: int
    default: 120
attributes:
  check_mode:
    description: Reads the devices, and returns the plan.
    support: full
  diff_mode:
    description: Shows the plan.
    support: full
"""

EXAMPLES = r"""
- name: Mount etcd's volume
  slipway.cloud.volume_mounts:
    volumes:
      - {name: etcd, device: /dev/disk/by-id/virtio-0b7c3f1e-52a4-4c1d-9, mount: /var/lib/etcd}
  become: true
"""

RETURN = r"""
plan:
  description: One line for each change that was made, or in check mode would be made.
  returned: always
  type: list
  elements: str
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.on_server.volumes.disks import Disks
from ..module_utils.on_server.volumes.plan import Volume, VolumeError


def main() -> None:
    keys = {name: {"type": "str", "required": True} for name in ("name", "device", "mount")}
    spec = {
        "volumes": {"type": "list", "elements": "dict", "required": True, "options": keys},
        "timeout": {"type": "int", "default": 120},
    }
    module = AnsibleModule(spec, supports_check_mode=True)

    def run(command: list[str]) -> tuple[int, str, str]:
        program = module.get_bin_path(command[0], required=True)
        status, output, errors = module.run_command([program, *command[1:]], expand_user_and_vars=False)
        return status, output, errors

    volumes = [Volume(**volume) for volume in module.params["volumes"]]
    done: list[str] = []
    try:
        Disks(run).ensure(volumes, module.params["timeout"], module.check_mode, done)
    except (VolumeError, OSError) as error:
        module.fail_json(msg=str(error), changed=bool(done), plan=done)
    if done and not module.check_mode and os.path.isdir("/run/systemd/system"):
        run(["systemctl", "daemon-reload"])  # systemd makes its mount units from fstab
    module.exit_json(changed=bool(done), plan=done, diff={"prepared": "\n".join(done)})


if __name__ == "__main__":
    main()
