"""Explains why ssh could not log in to a server. ssh has one exit status for all failures, so its text is read."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass

# A refused key can mean that cloud-init has not installed it yet. It does that before or soon after sshd starts.
_KEY_SECONDS = 60
_NOISE = ("debug", "OpenSSH_", "@@", "Warning: Permanently added")
_FIREWALL = (
    "Check that slipway_ssh.allowed_cidrs has the public address that your connections come from, "
    "and that the server is running."
)
_GATEWAY_REFUSED = (
    "The SSH bastion of the NAT gateway refused the login. Check that slipway_ssh.private_key_file, --private-key or "
    "your SSH agent has the private key for slipway_ssh.public_key. If someone has reimported the gateway's SSH keys, "
    "turn its SSH bastion off in the cloud's console, and run provision.yml again."
)


@dataclass(frozen=True)
class Route:
    """How a host is reached."""

    address: str
    bastion: str | None = None  # its address
    is_private: bool = False
    is_through_gateway: bool = False  # the bastion is the NAT gateway's own


@dataclass(frozen=True)
class Failure:
    explanation: str  # the cause and the remedy, in full sentences
    # How many seconds the same failure may last on a server that is booting. None is the whole time limit.
    may_last: float | None = None


# The root account of many images only prints which user to log in as.
NO_SHELL = Failure(
    "The server accepted the login, but did not run the command. "
    "Set slipway_ssh.user, or the group's ssh_user, to a user that has a shell.",
    _KEY_SECONDS,
)


def explain(output: str, route: Route) -> Failure:
    """Return the likely cause of a failure, given what ssh and the ssh of its jump have printed."""
    if changed := re.search(r"[Hh]ost key for (\S+) has changed", output):
        return Failure(_changed_key(changed[1], output, route), may_last=0)
    if "Host key verification failed" in output:
        remedy = "If you set StrictHostKeyChecking or ansible_ssh_extra_args, check that they accept a new host key."
        return Failure(f"ssh does not know the host key, and did not accept it. {remedy}", may_last=0)
    if (unusable := re.search(r'Load key "(.*)": (.*\S)', output)) and "Permission denied" in output:
        remedy = "Give the private key, not the public one, and make it readable only by you with chmod 600."
        return Failure(f"ssh cannot use the key {unusable[1]}: {unusable[2]}. {remedy}", may_last=0)
    if "Too many authentication failures" in output:
        cause = "The server closed the connection, because ssh offered too many wrong keys."
        return Failure(f"{cause} Keep fewer keys in your SSH agent, and add the right one.", _KEY_SECONDS)
    if denied := re.search(r"(\S+)@(\S+): Permission denied", output):
        on_bastion = denied[2] == route.bastion
        is_gateway = on_bastion and route.is_through_gateway
        return Failure(_GATEWAY_REFUSED if is_gateway else _refused_login(denied[1], on_bastion), _KEY_SECONDS)
    if invalid := re.search(r"command-line.*|unix_listener: .*|ControlPath too long.*", output):
        return Failure(f"ssh cannot use one of its options: {invalid[0].strip()}. Check your SSH settings.", may_last=0)
    return Failure(_no_answer(output, route))


def last_lines(output: str) -> str:
    """Return the end of what ssh has printed, on one line and without its debug messages."""
    lines = [line.strip() for line in output.removeprefix("Failed to connect to the host via ssh:").splitlines()]
    return "; ".join([line for line in lines if line and not line.startswith(_NOISE)][-3:])


def _changed_key(alias: str, output: str, route: Route) -> str:
    # If the jump has refused the key, the outer ssh reports a closed connection.
    on_bastion = route.bastion and re.search(r"Connection closed by|kex_exchange_identification", output)
    subject = f"the bastion {route.bastion}" if on_bastion else "the server"
    file = re.search(r"Offending \S+ key in (.*):\d+", output)
    command = shlex.join(["ssh-keygen", *(["-f", file[1]] if file else []), "-R", alias])
    return (
        f"The host key of {subject} has changed, so another machine may be answering at its address. "
        f"Only if you have reinstalled {subject} or changed its host key, remove the old key with: {command}"
    )


def _refused_login(user: str, on_bastion: bool) -> str:
    return (
        f"{'The bastion' if on_bastion else 'The server'} refused the login as {user}. "
        "Check that slipway_ssh.user, or the group's ssh_user, is the user of the image. "
        "Check that slipway_ssh.private_key_file, --private-key or your SSH agent has the private key "
        "for the public key that the server was created with."
    )


def _no_answer(output: str, route: Route) -> str:
    if route.bastion and re.search(rf"(connect to host|Connection to) {re.escape(route.bastion)} port", output):
        return f"The bastion {route.bastion} does not answer. {_FIREWALL}"
    if "administratively prohibited" in output:
        return f"The bastion {route.bastion} does not forward connections. Set AllowTcpForwarding in its sshd_config."
    if route.bastion:
        return (
            f"The server does not answer through the bastion {route.bastion}. "
            "Check that both are running, and read the server's console log in the cloud."
        )
    if "Connection refused" in output:
        return "Nothing listens on the server's SSH port. Read the server's console log in the cloud."
    if route.is_private:
        return (
            "The server has no public address, and the cluster has no bastion. "
            "Add a group with role: bastion, or run Ansible from inside the cluster's network."
        )
    return f"The server does not answer. {_FIREWALL}"
