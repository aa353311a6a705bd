"""Builds the result of status.yml: its data, and its text for people."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime

from ...installation.kubeadm.existence import answers
from ...installation.kubeadm.model import CertificateDates, Member
from ...installation.reconfigure.certificates import RENEWABLE, first_to_end
from ...model.words import count
from ...on_server.etcd.health import EtcdHealth, label
from ...results.change_text import table
from ...results.summary_text import api_url
from .findings import findings
from .model import CertificateStatus, FindingEntry, Level, ServerStatus, Status
from .observed import Observed

# It returns the lines that say how to run a playbook with these variables.
Instruction = Callable[[str, Mapping[str, str]], list[str]]
_HEADINGS = {Level.PROBLEM: "Problems:", Level.WARNING: "Warnings:", Level.DIFFERENCE: "Differences from the file:"}


def status_of(seen: Observed) -> Status:
    found = findings(seen)
    authorities = filter(None, (first_to_end(info, "authority") for _member, info in answers(seen.cluster)))
    api_problem = seen.control_node.api_problem
    return {
        "healthy": all(finding.level is not Level.PROBLEM for finding in found),
        "matches_file": all(finding.level is not Level.DIFFERENCE for finding in found),
        "protected": seen.is_protected,
        "api": api_url(seen.cluster.api),
        "api_reachable": None if api_problem is None else not api_problem,
        "versions": {"file": seen.cluster.spec.version, "cluster": seen.version},
        "servers": [_server(seen, member) for member in seen.cluster.in_order().members],
        "etcd": seen.etcd,
        "authority": _certificate(min(authorities, key=lambda dates: dates["ends"], default=None)),
        "kubeconfig": _certificate(seen.control_node.kubeconfig),
        "cloud": seen.cloud,
        "findings": [
            {"level": one.level.value, "text": one.text, "playbook": one.playbook, "variables": one.variables}
            for one in found
        ],
    }


def _server(seen: Observed, member: Member) -> ServerStatus:
    versions = member.info["versions"] if member.info else {}
    return {
        "name": member.name,
        "role": "control_plane" if member.is_control_plane else "worker",
        "status": seen.server_statuses.get(member.name, "active"),
        "state": member.state,
        "node": seen.nodes.get(member.name),
        "kubelet": versions.get("running_kubelet"),
        "api_server": versions.get("api_server"),
        "certificate": _certificate(first_to_end(member.info, *RENEWABLE) if member.info else None),
    }


def _certificate(dates: CertificateDates | None) -> CertificateStatus | None:
    if dates is None:
        return None
    ends = datetime.fromtimestamp(dates["ends"], UTC).isoformat()
    return {"name": dates["name"], "ends": ends, "days_left": int(dates["seconds_left"] // 86400)}


def failure(cluster: str, status: Status, fail_on: str) -> str:
    """Return the message with which the playbook fails, or "" if no finding is as serious as `fail_on`."""
    levels = list(Level)
    failing = levels[: levels.index(Level(fail_on)) + 1] if fail_on in levels else []
    amounts = _amounts(status["findings"], failing)
    return amounts and f"Cluster {cluster}: it has {amounts}. The report above says what to do."


def _amounts(found: Sequence[FindingEntry], levels: Sequence[Level]) -> str:
    numbers = {level.value: sum(finding["level"] == level for finding in found) for level in levels}
    return " and ".join(count(number, word) for word, number in numbers.items() if number)


def status_lines(place: str, status: Status, instruction: Instruction) -> list[str]:
    versions, has_nodes = status["versions"], any(server["node"] for server in status["servers"])
    reached = {True: ", which this machine reaches", False: ", which this machine cannot reach", None: ""}
    lines = [place, ""]
    lines.append(f"Version: {versions['cluster'] or 'not known'} in the cluster, and {versions['file']} in the file")
    lines.append(f"API address: {status['api'] or 'none'}{reached[status['api_reachable']]}")
    for subject, certificate in (("Certificate authority", status["authority"]), ("Kubeconfig", status["kubeconfig"])):
        if certificate:
            lines.append(f"{subject}: {_time_left(certificate)} ({certificate['name']})")
    if status["servers"]:
        heading = ("SERVER", "ROLE", "CLOUD", "NODE", "KUBELET", "API SERVER", "CERTIFICATES")
        lines += ["", *table([heading, *(_server_row(server, has_nodes) for server in status["servers"])])]
    if status["etcd"]:
        lines += ["", *_etcd_table(status["etcd"])]
    for level, heading_text in _HEADINGS.items():
        if found := [finding for finding in status["findings"] if finding["level"] == level]:
            lines += ["", heading_text, *_finding_lines(found, instruction)]
    return [*lines, "", _conclusion(status)]


def _time_left(certificate: CertificateStatus) -> str:
    return "expired" if certificate["days_left"] < 0 else f"{count(certificate['days_left'], 'day')} left"


def _server_row(server: ServerStatus, has_nodes: bool) -> tuple[str, ...]:
    node, certificate, absent = server["node"], server["certificate"], "?" if server["state"] == "unknown" else "-"
    if node:
        node_text = ("Ready" if node["ready"] else "NotReady") + ("" if node["schedulable"] else ", cordoned")
    else:
        node_text = "-" if has_nodes else "?"
    return (
        server["name"],
        server["role"].replace("_", " "),
        server["status"],
        node_text,
        server["kubelet"] or absent,
        server["api_server"] or (absent if server["role"] == "control_plane" else "-"),
        _time_left(certificate) if certificate else absent,
    )


def _etcd_table(etcd: EtcdHealth) -> list[str]:
    rows = [
        (
            label(member),
            member["address"],
            "leader" if member["is_leader"] else "learner" if member["is_learner"] else "follower",
            "healthy" if member["is_healthy"] else "not healthy",
            member["version"] or "?",
            f"{member['database_bytes'] / 1e6:.1f} MB" if member["database_bytes"] else "?",
        )
        for member in etcd["members"]
    ]
    return table([("ETCD MEMBER", "ADDRESS", "ROLE", "HEALTH", "VERSION", "SIZE"), *rows])


def _finding_lines(found: Sequence[FindingEntry], instruction: Instruction) -> list[str]:
    """Return the findings. Those that one command corrects are listed together, before that command."""
    by_command = defaultdict(list)
    for finding in found:
        by_command[finding["playbook"], tuple(finding["variables"].items())].append(f"- {finding['text']}")
    lines = []
    # Those without a command come last, so that no command seems to belong to them.
    for (playbook, variables), texts in sorted(by_command.items(), key=lambda item: item[0][0] is None):
        lines += texts
        lines += [f"  {line}" for line in instruction(playbook, dict(variables))] if playbook else []
    return lines


def _conclusion(status: Status) -> str:
    if not status["healthy"]:
        return "The cluster is not healthy."
    if amounts := _amounts(status["findings"], [Level.WARNING, Level.DIFFERENCE]):
        return f"The cluster is healthy, with {amounts}."
    return "The cluster is healthy, and matches its file."
