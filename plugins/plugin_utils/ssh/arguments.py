"""Builds the inventory variables that tell ssh how to reach a server and how to recognise it.

A cloud gives an address to one server after another, and two clusters can have the same private addresses. So a host
key and a shared connection belong to the server's id, and never to its address.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...module_utils.model.marks import digest

# Ansible adds these options after `ssh_args` and `ssh_common_args`, and ssh keeps the first value of each setting.
# So whatever the user sets in those two wins.
EXTRA_ARGS = ("ssh_extra_args", "scp_extra_args", "sftp_extra_args")


class Template(str):
    """A template that is written here. All other text in an inventory comes from outside, and is never evaluated."""

    __slots__ = ()


@dataclass(frozen=True)
class SshSettings:
    """What the user says about SSH, apart from what the cloud records."""

    private_key_file: str | None = None
    # The run's own values of the options in EXTRA_ARGS. An inventory variable would hide them, so they are repeated.
    extra_args: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    """A server as ssh sees it. The users are valid login names, and a bastion's address is an IP address."""

    provider: str
    id: str
    address: str
    user: str | None
    image_user: str | None
    port: int | None = None  # only the SSH bastion of a NAT gateway has one

    @property
    def alias(self) -> str:
        """The server's name in known_hosts."""
        return re.sub(r"[^a-z0-9-]", "-", f"slipway-{self.provider}-{self.id}".lower())

    @property
    def socket_name(self) -> str:
        """The name of its shared connection. It is short, because a socket's whole path has about 100 characters."""
        return f"{digest(self.alias, 10)}-%r"


def cluster_variables(settings: SshSettings) -> dict[str, str | None]:
    """Return the variables that all servers share."""
    key = settings.private_key_file
    return {
        # Of the two names for this variable, this one loses. So the user can override it with either.
        "ansible_private_key_file": key and _escaped(key),
        **{f"ansible_{option}": Template("{{ slipway_ssh_args }}") for option in EXTRA_ARGS},
    }


def host_variables(target: Target, bastion: Target | None, settings: SshSettings) -> dict[str, str]:
    """Return the variables of one server. `bastion` is None for a server that is reached directly."""
    arguments = _arguments(target)
    if target.image_user and not target.user:
        arguments += f" -o User={target.image_user}"  # not ansible_user, because that would override `-u`
    variables = {
        "slipway_ssh_args": arguments,
        **{f"ansible_{option}": f"{given} {arguments}" for option, given in settings.extra_args.items() if given},
        "ansible_control_path": "%(directory)s/" + target.socket_name.replace("%", "%%"),
    }
    if bastion:
        variables["slipway_bastion_address"] = bastion.address
        if bastion.port:
            variables["slipway_bastion_port"] = str(bastion.port)
        variables["slipway_bastion_ssh"] = _bastion_command(bastion)
        variables["ansible_ssh_common_args"] = _proxy_command(target, bastion)
    return variables


def login_command(target: Target, bastion: Target | None, private_key_file: str | None) -> str:
    """Return a command with which a person logs in."""
    words = ["ssh"]
    if private_key_file:
        is_plain = _escaped(private_key_file) == private_key_file
        words += ["-i", private_key_file] if is_plain else ["-o", f'IdentityFile="{_escaped(private_key_file)}"']
    if bastion:
        user = bastion.user or bastion.image_user or "USER"
        if private_key_file:  # ProxyJump would not use it
            jump = shlex.join(words).replace("%", "%%")
            words += ["-o", f"ProxyCommand={jump}{_port_option(bastion)} -W %h:%p {user}@{bastion.address}"]
        else:
            port = f":{bastion.port}" if bastion.port else ""
            words += ["-o", f"ProxyJump={user}@{bracketed(bastion.address)}{port}"]
    return shlex.join([*words, f"{target.user or target.image_user or 'USER'}@{target.address}"])


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _port_option(bastion: Target) -> str:
    return f" -p {bastion.port}" if bastion.port else ""


def _escaped(path: str) -> str:
    """Return a path as ssh needs it between double quotes, which is where Ansible puts it."""
    return re.sub(r'(["\\])', r"\\\1", path).replace("%", "%%")


def _arguments(target: Target) -> str:
    options = [
        f"HostKeyAlias={target.alias}",
        "StrictHostKeyChecking=accept-new",
        "CheckHostIP=no",
        "UpdateHostKeys=no",  # it rewrites known_hosts, and so can lose a key that another fork has just added
        "ServerAliveInterval=15",  # otherwise a command on the shared connection to a lost server never ends
    ]
    return " ".join(f"-o {option}" for option in options)


def _setting(option: str, *variables: str) -> str:
    """Return a Jinja expression for an option of Ansible's ssh connection, wherever the user has set it.

    Older releases of ansible-core, which Kubespray needs, do not evaluate a variable that the lookup finds.
    """
    expression = f"lookup('ansible.builtin.config', '{option}', plugin_type='connection', plugin_name='ssh')"
    for variable in reversed(variables):
        expression = f"{variable} | default({expression})"
    return f"({expression})"


def _quoted_option(name: str, value: str) -> str:
    """Return a template for an ssh option in a shell command. It is empty if the Jinja expression `value` is."""
    return f"{{% set value = {value} %}}{{% if value %}}-o {{{{ ('{name}=\"' ~ value ~ '\"') | quote }}}}{{% endif %}}"


def _bastion_command(bastion: Target) -> Template:
    """Return the start of the ssh command for the bastion, with the settings that Ansible would use for it.

    ProxyJump inherits none of them. This is a template, because an inventory file is read by a later run, which has
    its own `--private-key` and configuration.
    """
    folder = f"{_setting('control_path_dir')} | expanduser | realpath"
    key = _setting("private_key_file", "ansible_ssh_private_key_file", "ansible_private_key_file")
    parts = [
        f"{{{{ {_setting('ssh_executable')} | quote }}}}",
        f"{{{{ {_setting('ssh_args', 'ansible_ssh_args')} or '' }}}}",
        f"{{{{ '' if {_setting('host_key_checking')} else '-o StrictHostKeyChecking=no' }}}}",
        _quoted_option("IdentityFile", f"({key} or '') | expanduser"),
        f"-o ConnectTimeout={{{{ {_setting('timeout')} | int }}}}",
        "-o PasswordAuthentication=no -o KbdInteractiveAuthentication=no",
        # All jumps share one connection, because by default sshd starts to drop logins when 10 are under way.
        "-o ControlMaster=auto -o ControlPersist=60s",
        _quoted_option("ControlPath", f"{folder} ~ '/{bastion.socket_name}'"),
        _arguments(bastion),
    ]
    return Template(" ".join(parts))


def _proxy_command(target: Target, bastion: Target) -> Template:
    # %r is the user on the server itself, who may come from `-u`.
    has_own_image_user = bastion.image_user and (target.user or target.image_user != bastion.image_user)
    user = bastion.user or (bastion.image_user if has_own_image_user else "%r")
    rest = f'-l {user}{_port_option(bastion)} -W "[%h]:%p" {bastion.address}'
    return Template(f"-o {{{{ ('ProxyCommand=' ~ slipway_bastion_ssh | replace('%', '%%') ~ ' {rest}') | quote }}}}")
