"""Where a cluster's etcd runs, as far as Kubernetes shows it, and whether it survives the loss of members. Pure.

etcd counts a member towards its quorum until that member is removed, also when its server is gone.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import Enum, auto
from ipaddress import ip_address
from urllib.parse import urlsplit

from ..engine.placeholders import is_placeholder
from ..engine.plan import Action, Plan
from ..kubernetes.etcd import flag
from ..kubernetes.model import Node, Permission, Pod, pods_on
from ..model.resources import Role, Server
from ..options.roll_step import SHIPPED_LEAVE_TASKS
from . import membership
from .membership import Member
from .node_health import NodeHealth

ETCD_LABEL = "node-role.kubernetes.io/etcd"
SUBJECT = "The control plane"
_LOOPBACK = {"127.0.0.1", "::1", "localhost"}
_EXEC_VERBS = ("get", "create")
_HANDLED = "If etcd is taken care of in another way, set slipway_etcd_handled to true"
_OWN_TASKS = "Give slipway_leave_tasks a file of tasks that remove the member from etcd"


class Setup(Enum):
    K3S = auto()  # or RKE2. It removes a member when its Node is deleted
    KUBEADM = auto()  # in static pods on the control plane
    ON_SERVERS = auto()  # on the control plane in another way, such as Kubespray's systemd service
    EXTERNAL = auto()
    UNKNOWN = auto()


_SHIPPED_FOR = {Setup.KUBEADM: "kubeadm", Setup.K3S: "k3s"}


def setup(health: NodeHealth) -> Setup:
    members = membership.control_plane(health.all_members)
    nodes = _nodes(health, members)
    labelled = [node for node in nodes if ETCD_LABEL in node.labels]
    if any(map(k3s_name, labelled)):
        return Setup.K3S
    health.state.prefetch_queries(pods_on(node) for node in nodes)
    if any(static_pod(health, member, "etcd") for member in members):
        return Setup.KUBEADM
    api_servers = [pod for member in members if (pod := static_pod(health, member, "kube-apiserver"))]
    stores = {host for pod in api_servers for host in hosts(flag(pod, "etcd-servers").split(","))}
    own = _LOOPBACK.union(*(names_and_addresses(health, member) for member in members))
    if labelled or stores & own:
        return Setup.ON_SERVERS
    # A DNS name may stand for any server.
    return Setup.EXTERNAL if stores and all(map(_is_address, stores)) else Setup.UNKNOWN


def k3s_name(node: Node) -> str:
    """k3s or rke2 if the Node is one of theirs, or else empty. Their annotations have this name in them."""
    for name in ("k3s", "rke2"):
        annotated = any(key.startswith((f"etcd.{name}.cattle.io/", f"{name}.io/")) for key in node.annotations)
        if annotated or f"+{name}" in node.version or node.provider_id.startswith(f"{name}://"):
            return name
    return ""


def static_pod(health: NodeHealth, member: Member, component: str) -> Pod | None:
    """The mirror pod of one of kubeadm's components on this member."""
    for node in _nodes(health, [member]):
        for pod in health.state.read(pods_on(node)):
            named = pod.labels.get("component") == component or pod.name == f"{component}-{node.name}"
            if named and pod.namespace == "kube-system":
                return pod
    return None


def hosts(urls: Iterable[str]) -> set[str]:
    found = set()
    for url in urls:
        with suppress(ValueError):
            found.add(urlsplit(url).hostname or "")
    return found - {""}


def names_and_addresses(health: NodeHealth, member: Member) -> set[str]:
    server = member.server
    found = {server.name, server.private_ip, *server.private_ips, server.public_ip}
    for node in _nodes(health, [member]):
        found |= {node.name, node.hostname, *node.addresses}
    return found - {""}


def may_leave_with_node(health: NodeHealth, member: Member) -> bool:
    """Whether deleting its Node may remove its etcd member. If an earlier run has deleted that, the others tell."""
    if member.role is not Role.CONTROL_PLANE:
        return False
    nodes = _nodes(health, [member]) or _nodes(health, membership.control_plane(health.all_members))
    return any(ETCD_LABEL in node.labels for node in nodes)


def check_roll(
    plan: Plan, health: NodeHealth, leaving: Sequence[Member], leave_tasks: str | None, handled: bool
) -> None:
    if not _have_run(leaving):
        return
    if leave_tasks in SHIPPED_LEAVE_TASKS:
        _check_shipped_tasks(plan, health, leave_tasks)
    if leave_tasks or handled:
        return
    found = setup(health)
    tasks = f"Set slipway_leave_tasks to {_SHIPPED_FOR[found]}" if found in _SHIPPED_FOR else _OWN_TASKS
    all_members = _have_run(health.all_members)
    ids = {member.server.id for member in all_members}
    # A member and its successor count as one.
    if len(counted := [member for member in all_members if member.joining not in ids]) == 1:
        name = counted[0].server.name
        cause = f"{name} is its only member, so replacing it can lose etcd, and with it all of the cluster's data"
        plan.refuse(SUBJECT, cause, f"Back up the cluster's data first. {tasks}. {_HANDLED}")
    elif found in (Setup.KUBEADM, Setup.ON_SERVERS):
        cause = (
            f"etcd runs on it, and nothing would remove {_listed(_have_run(leaving))} from etcd. "
            "etcd would go on counting the deleted servers, and lose its quorum"
        )
        plan.refuse(SUBJECT, cause, f"{tasks}. {_HANDLED}")
    elif found is Setup.UNKNOWN:
        why = "Its Nodes do not show" if health.sees_nodes else "Without a kubeconfig, the roll cannot see"
        plan.warn(
            f"{SUBJECT}: {why} whether etcd runs on it. If it does, etcd can lose its quorum, because nothing removes "
            f"the old servers from etcd. {_OWN_TASKS}. {_HANDLED}."
        )


def _check_shipped_tasks(plan: Plan, health: NodeHealth, name: str) -> None:
    if not health.sees_nodes:
        cause = f"the tasks for {name} reach etcd through the Kubernetes API, and there is no kubeconfig"
        plan.refuse("slipway_leave_tasks", cause, "Give slipway_kubeconfig")
    elif health.matches.proven and (fitting := _SHIPPED_FOR.get(setup(health))) != name:
        cause = f"it is {name}, but the control plane's Nodes show no etcd that {name} runs"
        remedy = f"Set it to {fitting}" if fitting else f"{_OWN_TASKS}. {_HANDLED} instead"
        plan.refuse("slipway_leave_tasks", cause, remedy)
    elif name == "kubeadm":
        # A WebSocket begins with a GET, and newer API servers also ask for the right to create.
        needed = [Permission(name="", verb=verb, resource="pods/exec", namespace="kube-system") for verb in _EXEC_VERBS]
        if any(answer.denied for permission in needed for answer in health.state.read(permission.query)):
            cause = "its user may not run etcdctl in etcd's pods, as the leave tasks for kubeadm do"
            plan.refuse("kubeconfig", cause, "Allow that user to get and create pods/exec in namespace kube-system")


def check_removal(
    plan: Plan, health: NodeHealth, lost: Sequence[Member], replaced: Sequence[Member], meant: bool
) -> None:
    """For members that are deleted or replaced outside a roll, where no leave tasks run.

    `meant` is shrink_control_plane, by which the user says that they are out of etcd.
    """
    going, all_members = _have_run([*lost, *replaced]), _have_run(health.all_members)
    if not going or len(going) == len(all_members):
        return
    found, listed = setup(health), _listed(going)
    if found in (Setup.K3S, Setup.EXTERNAL):
        return
    remove = f"Remove {listed} from etcd first (etcdctl member remove)"
    cause = f"etcd runs on it, and would lose its quorum without {listed}"
    if found is not Setup.UNKNOWN and not meant and 2 * len(going) >= len(all_members):
        option = "shrink_control_plane (slipway_shrink_control_plane in a playbook)"
        plan.refuse(SUBJECT, cause, f"{remove}, then set {option}")
    elif found is Setup.KUBEADM and _takes_the_quorum(health, going, all_members):
        plan.refuse(SUBJECT, cause, f"{remove}. Run again when the etcd pod there is no longer Ready")
    else:
        where = "If etcd runs on it, then" if found is Setup.UNKNOWN else "etcd runs on it, and"
        plan.warn(
            f"{SUBJECT}: {where} etcd counts {listed} towards its quorum until you run etcdctl member remove. "
            "This run does not do that for you."
        )


def _takes_the_quorum(health: NodeHealth, going: Sequence[Member], all_members: Sequence[Member]) -> bool:
    """A removed member's etcd stops, so one whose pod is Ready is still a member."""
    ids = {member.server.id for member in going}
    pods = {member.server.id: pod for member in all_members if (pod := static_pod(health, member, "etcd"))}
    voting = sum(pod.ready for server_id, pod in pods.items() if server_id in ids)
    return voting > 0 and voting >= len(pods.keys() - ids)


def warn_of_blank_members(plan: Plan, health: NodeHealth) -> None:
    """For the control-plane servers that the plan creates in a cluster that is there already."""
    created = [change.resource for change in plan.changes if change.action is Action.CREATE]
    new = membership.control_plane(
        [Member(server, server.mark) for server in created if isinstance(server, Server) and server.mark]
    )
    earlier = [
        member for member in health.all_members if member.server.has_run and not is_placeholder(member.server.id)
    ]
    if not new or all(member.role is Role.BASTION for member in earlier):
        return
    if any(member.server.id not in plan.deletions for member in membership.control_plane(earlier)):
        advice = (
            "If Kubernetes is installed, a new server must join the existing cluster, and must not be the installer's "
            "first server. If it replaces a lost one, remove the lost member from etcd before it joins."
        )
    else:
        advice = (
            "No earlier control-plane server is left. If Kubernetes was installed, restore etcd from its volume or "
            "from a backup. Otherwise the installer starts a new, empty cluster."
        )
    servers = "a new server, which is not a member" if len(new) == 1 else "new servers, which are not members"
    plan.warn(f"{SUBJECT} gets {servers} of etcd yet: {_listed(new)}. {advice}")


def _nodes(health: NodeHealth, members: Sequence[Member]) -> list[Node]:
    """Only if the kubeconfig is proven to be this cluster's."""
    return [node for member in members if (node := health.node(member)) and health.matches.proven]


def _have_run(members: Sequence[Member]) -> list[Member]:
    return [member for member in membership.control_plane(members) if member.server.has_run]


def _listed(members: Sequence[Member]) -> str:
    return ", ".join(dict.fromkeys(member.server.name for member in members))


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
