"""Decides what is wrong with a cluster, what differs from its file, and which playbook corrects each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...installation.kubeadm.configuration import has_own_etcd
from ...installation.kubeadm.existence import answers, names, running_nodes
from ...installation.kubeadm.lost import lost_nodes
from ...installation.kubeadm.model import Member
from ...installation.reconfigure import certificates
from ...installation.reconfigure.differences import difference_lines
from ...installation.upgrade.versions import is_half_upgraded
from ...installation.version_numbers import version_numbers
from ...model.errors import some
from ...model.words import natural_order
from ...on_server.etcd.health import label
from ...options.cluster_file import PREFIX
from ...results import change_text
from ...results.summary_text import api_url
from .model import Finding, Level
from .observed import Observed

PROBLEM, WARNING, DIFFERENCE = Level
_STATES = {
    "none": "Kubernetes is not installed on",
    "unfinished_init": "An earlier run has not finished starting the cluster on",
    "unfinished_join": "An earlier run has not finished joining",
}
_MOST_CHANGES = 10


def findings(seen: Observed) -> list[Finding]:
    """Return all findings, with the most serious first."""
    health = (_control_plane, _unfinished_roll, _servers, _etcd, _nodes, _certificates, _control_node)
    found = (finding for check in (*health, _versions, _settings, _cloud) for finding in check(seen))
    return sorted(found, key=lambda finding: list(Level).index(finding.level))


def _control_plane(seen: Observed) -> Iterator[Finding]:
    servers = [member for member in seen.cluster.members if member.is_control_plane]
    for member, info in answers(seen.cluster):
        if info["needs_recovery"]:
            cause = info["api_error"] or "A change of its configuration was interrupted."
            yield Finding(PROBLEM, f"Server {member.name} needs repair. {cause}", "provision")
        elif info["api_error"] and not (seen.etcd and not seen.etcd["has_quorum"]):
            cause = info["api_error"].strip().rpartition("\n")[2].rstrip(".")
            text = f"The API server on {member.name} does not answer ({cause}). Read journalctl -u kubelet there."
            yield Finding(PROBLEM, text)
        if info["stopped_static_pods"]:
            text = f"An interrupted run has left {some(info['stopped_static_pods'])} stopped on {member.name}."
            yield Finding(PROBLEM, f"{text} Run the playbook that was interrupted again.")
    if any(info.get("unfinished_restore") for _member, info in answers(seen.cluster)):
        yield _restore("A restore has begun and has not finished. No other playbook changes Kubernetes until it has.")
    elif seen.cluster.is_recorded and all(member.state == "none" for member in servers):
        text = "Kubernetes was installed, but no server with its control plane is left. Restore it from a backup."
        yield _restore(text)


def _restore(text: str) -> Finding:
    return Finding(PROBLEM, text, "restore", {f"{PREFIX}backup_file": "FILE"})


def _unfinished_roll(seen: Observed) -> Iterator[Finding]:
    if not seen.joining:
        return
    outside = [member for member in seen.cluster.members if _waits_for_roll(seen, member)]
    detail = f"Kubernetes is not yet running on {names(outside)}." if outside else ""
    text = f"A roll is under way or was interrupted. It has not finished with {some(seen.joining)}. {detail}"
    yield Finding(PROBLEM if outside else WARNING, text.strip(), "roll", _roll_variables(seen))


def _waits_for_roll(seen: Observed, member: Member) -> bool:
    """Return whether this is a roll's new server that has not joined the cluster yet."""
    return member.name in seen.joining and member.state in _STATES


def _servers(seen: Observed) -> Iterator[Finding]:
    by_state = defaultdict(list)
    for member in seen.cluster.members:
        status = seen.server_statuses.get(member.name, "active")
        if member.info is None and status in ("stopped", "error"):
            yield Finding(PROBLEM, f"The cloud shows server {member.name} with the status {status}.", "provision")
        elif member.info is None:
            yield Finding(PROBLEM, " ".join(seen.not_examined[member.name].split()))
        elif installer := member.info["other_installer"]:
            yield Finding(PROBLEM, f"Server {member.name} was set up by {installer['name']}, not by this collection.")
        elif (member.group and not _waits_for_roll(seen, member)) or member.state == "left":
            by_state[member.state].append(member)
    for state, words in _STATES.items():
        if by_state[state]:
            yield Finding(PROBLEM, f"{words} {names(by_state[state])}.", "provision")
    if by_state["left"]:
        text = f"An interrupted run has taken {names(by_state['left'])} out of the control plane."
        yield Finding(PROBLEM, f"{text} Run the playbook that was interrupted again.")


def _etcd(seen: Observed) -> Iterator[Finding]:
    if seen.etcd is None:
        running = [member for member, _info in running_nodes(seen.cluster) if member.is_control_plane]
        if running and has_own_etcd(seen.cluster.spec):
            yield Finding(PROBLEM, f"etcd does not answer on {names(running)}. Read journalctl -u kubelet there.")
        return
    members = seen.etcd["members"]
    if not seen.etcd["has_quorum"]:
        yield _restore(
            f"etcd has no quorum of its {len(members)} members, so the API does not work. Start or repair the "
            "control-plane servers that still exist. Restore a backup only if most of them are lost for good.",
        )
        return
    # A new server can have the address of the one that it replaces.
    servers = {m.private_ip: m for m in seen.cluster.members if m.is_control_plane and m.state != "none"}
    for member in members:
        if not member["is_healthy"] and member["address"] not in servers:
            yield Finding(PROBLEM, f"etcd still has the member {label(member)}, whose server is gone.", "provision")
        elif not member["is_healthy"]:
            yield Finding(PROBLEM, f"The etcd member {label(member)} is not healthy ({member['problem']}).")
    addresses = {member["address"] for member in members}
    if outside := [m for address, m in servers.items() if address not in addresses and m.state == "member"]:
        remedy = "Delete such a server in the cloud, and let provision.yml replace it"
        yield Finding(PROBLEM, f"etcd has no member on {names(outside)}. {remedy}.")
    for alarm in seen.etcd["alarms"]:
        yield Finding(
            PROBLEM, f"etcd has raised the alarm {alarm}, and refuses writes until you disarm it with etcdctl."
        )


def _nodes(seen: Observed) -> Iterator[Finding]:
    if not seen.served:
        return
    lost = lost_nodes(seen.cluster, dict.fromkeys(seen.nodes, ""))
    nodes = {name: seen.nodes[name] for name in sorted(seen.nodes.keys() - lost, key=natural_order)}
    if lost:
        yield Finding(PROBLEM, f"These Nodes have no server: {some(sorted(lost, key=natural_order))}.", "provision")
    if missing := [m for m in seen.cluster.members if m.state == "member" and m.name not in nodes]:
        remedy = "To register a Node again, run systemctl restart kubelet on its server"
        yield Finding(PROBLEM, f"These servers have no Node: {names(missing)}. {remedy}.")
    if not_ready := [name for name, node in nodes.items() if not node["ready"]]:
        remedy = f"To see why, run: kubectl describe node {not_ready[0]}"
        yield Finding(PROBLEM, f"These Nodes are not Ready: {some(not_ready)}. {remedy}")
    for name, node in nodes.items():
        if node["conditions"]:
            yield Finding(WARNING, f"Node {name} reports {some(node['conditions'])}.")
    if cordoned := [name for name, node in nodes.items() if not node["schedulable"]]:
        remedy = f"If no upgrade or roll is under way, run: kubectl uncordon {' '.join(cordoned)}"
        yield Finding(WARNING, f"These Nodes take no new pods: {some(cordoned)}. {remedy}")


def _certificates(seen: Observed) -> Iterator[Finding]:
    infos = answers(seen.cluster)
    for kind, subject in {"authority": "a certificate authority", **certificates.RENEWABLE}.items():
        firsts = [(member, certificates.first_to_end(info, kind)) for member, info in infos]
        if expired := [member for member, first in firsts if first and first["seconds_left"] <= 0]:
            text = f"The end date of {subject} has passed on {names(expired)}."
            yield Finding(PROBLEM, text, None if kind == "authority" else "provision")
    # The last sentence of each warning says whether provision.yml renews the certificate yet.
    yield from (Finding(WARNING, text) for text in certificates.warnings(seen.cluster, renews=True))
    due = [member for member, info in infos if certificates.due(seen.cluster.spec, info) and not _has_expired(member)]
    if due:
        yield Finding(WARNING, f"Certificates are near their end on {names(due)}.", "provision")


def _has_expired(member: Member) -> bool:
    first = member.info and certificates.first_to_end(member.info)
    return bool(first and first["seconds_left"] <= 0)


def _control_node(seen: Observed) -> Iterator[Finding]:
    kubeconfig = seen.control_node.kubeconfig
    if kubeconfig and certificates.ends_soon(seen.cluster.spec, kubeconfig):
        text = f"The certificate in the kubeconfig {kubeconfig['name']} {certificates.end_text(kubeconfig)}."
        yield Finding(WARNING, text, "provision")
    if problem := seen.control_node.api_problem:
        yield Finding(
            WARNING,
            f"The API answers on its servers, but this machine cannot reach it at {api_url(seen.cluster.api)} "
            f"({problem}). Check slipway_api.allowed_cidrs, the API's DNS name and its load balancer.",
        )


def _versions(seen: Observed) -> Iterator[Finding]:
    wanted, running = seen.cluster.spec.version, seen.version
    members = running_nodes(seen.cluster)
    if unfinished := [(member, info) for member, info in members if is_half_upgraded(member)]:
        servers, version = names(member for member, _info in unfinished), unfinished[0][1]["upgrade"].get("version")
        yield Finding(PROBLEM, f"The upgrade to {version} has not finished on {servers}.", "upgrade")
    elif running and version_numbers(wanted) > version_numbers(running):
        yield Finding(DIFFERENCE, f"The file has version {wanted}, and the cluster runs {running}.", "upgrade")
    elif running and wanted != running:
        text = f"The file has version {wanted}, but the cluster already runs {running}, and cannot be downgraded."
        yield Finding(DIFFERENCE, f"{text} Set slipway_kubernetes.version to {running}.")
    elif running and (behind := [m for m, info in members if {*info["versions"].values()} - {None, running}]):
        yield Finding(DIFFERENCE, f"Version {running} has not reached {names(behind)}.", "upgrade")


def _settings(seen: Observed) -> Iterator[Finding]:
    yield from (Finding(DIFFERENCE, text, "provision") for text in difference_lines(seen.cluster))
    if unmounted := [m for m in seen.cluster.members if m.state == "member" and m.group and m.missing_mounts]:
        yield Finding(DIFFERENCE, f"A volume is not mounted on {names(unmounted)}.", "provision")


def _cloud(seen: Observed) -> Iterator[Finding]:
    for refusal in seen.cloud["refusals"]:
        yield Finding(DIFFERENCE, f"provision.yml would refuse this file. {' '.join(refusal.split())}")
    if rows := change_text.change_rows(seen.cloud["plan"]):
        changes = [f"{row.action} {change_text.kind_name(row.kind)} {row.name}" for row in rows]
        text = f"The cloud differs from the file. These changes are missing: {some(changes, _MOST_CHANGES)}."
        if seen.joining:
            yield Finding(DIFFERENCE, f"{text} The unfinished roll may be the cause, so finish it first.")
        else:
            yield Finding(DIFFERENCE, text, None if seen.cloud["refusals"] else "provision")
    if seen.unmatched_groups:
        text = f"These groups are not in the file: {some(seen.unmatched_groups)}. Pruning deletes their servers."
        yield Finding(DIFFERENCE, text, "provision", {f"{PREFIX}prune": "true"})
    if outdated := seen.cloud["outdated"]:
        listed = some([f"{name} ({', '.join(fields)})" for name, fields in outdated.items()])
        yield Finding(DIFFERENCE, f"These servers are out of date: {listed}.", "roll", _roll_variables(seen))


def _roll_variables(seen: Observed) -> dict[str, str]:
    """Return the variables with which one run of roll.yml finishes its work and replaces all outdated servers."""
    rolled = {*seen.cloud["outdated"], *seen.joining}
    members = [member for member in seen.cluster.members if member.name in rolled]
    variables = {f"{PREFIX}roll_control_plane": "true"} if any(m.is_control_plane for m in members) else {}
    if bastions := [group for name, group in seen.bastion_groups.items() if name in rolled]:
        groups = [*(member.group.name for member in members if member.group), *bastions]
        variables[f"{PREFIX}roll_groups"] = ",".join(dict.fromkeys(groups))  # a roll skips a bastion that is not named
    return variables
