"""Records a load balancer's targets in its mark, so that a run without its options can keep its backends up to date.

The attribute is a list of digests, joined by dashes: one for each group and for the role. The word `others` stands for
servers and addresses that are named one by one.
"""

from __future__ import annotations

from ...cluster import api
from ...model.marks import TARGETS, Mark, digest
from ...model.resources import LoadBalancer, Role
from ...options.modules.load_balancer import TargetsSpec

_OTHERS = "others"
_MOST_WORDS = 16  # so that the attribute fits in one tag


def with_targets(mark: Mark, targets: TargetsSpec | None) -> Mark:
    """Return the mark with these targets. The API's load balancer needs no record: it follows the control plane."""
    if targets is None or not mark.cluster or mark == api.api_mark(mark.cluster):
        return mark
    words = {_group_word(name) for name in targets.groups}
    if targets.role:
        words.add(_role_word(targets.role))
    if targets.servers or targets.addresses or not words:
        words.add(_OTHERS)
    return mark.with_attributes(**{TARGETS: "-".join(sorted(words)) if len(words) <= _MOST_WORDS else ""})


def has_record(balancer: LoadBalancer) -> bool:
    return bool(_words(balancer))


def follows(balancer: LoadBalancer, group: str, role: Role | None = None) -> bool:
    """Return whether the record says that the members of this group, which have this role, are targets."""
    words = _words(balancer)
    return _group_word(group) in words or (role is not None and _role_word(role) in words)


def follows_any_group(balancer: LoadBalancer) -> bool:
    return bool(_words(balancer) - {_OTHERS})


def follows_only_groups(balancer: LoadBalancer) -> bool:
    return has_record(balancer) and _OTHERS not in _words(balancer)


def _words(balancer: LoadBalancer) -> set[str]:
    text = balancer.mark.attributes.get(TARGETS) if balancer.mark else None
    return set(text.split("-")) if text else set()


def _group_word(name: str) -> str:
    return digest(f"group {name}", 6)


def _role_word(role: Role) -> str:
    return digest(f"role {role}", 6)
