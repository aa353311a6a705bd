"""Plans the SSH key of new servers, on clouds where a key must be registered first."""

from __future__ import annotations

from ....model import names
from ....model.capabilities import KeyMode
from ....model.marks import Mark, Part, digest
from ....model.resources import SshKey
from .context import MemberContext


def ensure_ssh_key(context: MemberContext) -> str:
    """Return the id of the registered key, or "" if none is needed. The cluster's earlier keys are deleted."""
    plan, public_key, mode = context.plan, context.want.ssh_public_key, context.capabilities.keys
    if not public_key and context.capabilities.mails_root_password:
        plan.warn(
            f"The new servers get no SSH key, so {context.capabilities.cloud} mails a root password for each of them. "
            "Until someone logs in and changes it, Ansible cannot log in as root, and user data that adds users can "
            "fail. Set slipway_ssh.public_key, or the module's ssh_public_key."
        )
    if not public_key or mode is KeyMode.INLINE:
        return ""
    ours = context.state.owned_by(SshKey, context.cluster)
    usable = context.state.all(SshKey) if mode is KeyMode.REGISTERED_ONCE else ours
    have = next((ssh_key for ssh_key in usable if ssh_key.public_key == public_key), None)
    if have is None:
        mark = Mark(context.cluster, Part.SSH_KEY, name=digest(public_key))
        wanted = SshKey(name=names.stem(context.cluster), mark=mark, public_key=public_key)
        have = plan.create(wanted, f"the {public_key.split()[0]} public key for new servers").resource
    for ssh_key in ours:
        if ssh_key.public_key != public_key:
            plan.delete(ssh_key, "new servers get another key")
    return have.id
