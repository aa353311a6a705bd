# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: fleet_problems
short_description: Find what confuses this host's cluster with another of the play
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Two hosts may not describe one cluster, since each would create what both find missing.
  - Clusters in different places may share a name, but then one extra variable cannot confirm their teardown.
  - A cluster file that is pasted as an extra variable would reach every host, so it is refused.
  - A C(slipway_) variable that is past the limits of P(slipway.cloud.cluster_file#lookup) is a problem too. The
    playbooks check this first, because Ansible expands every YAML alias when it validates a role's arguments.
options:
  _terms:
    description: V(teardown) also checks the confirmation. V(limits) checks only the size of the variables.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Check the fleet
  ansible.builtin.assert:
    that: query('slipway.cloud.fleet_problems') == []
"""

RETURN = r"""
_raw:
  description: A message for each problem.
  type: list
  elements: str
"""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase
from ansible.template import trust_as_template
from ansible.utils.vars import load_extra_vars

from ..module_utils.model.errors import CloudError
from ..module_utils.options.cluster_file import PREFIX
from ..module_utils.options.values import is_empty
from ..plugin_utils.survey import CONFIRM, PASTED, resolved
from ..plugin_utils.variables import collected

_CLUSTER = f"{PREFIX}cluster"
_PROVIDER = f"{PREFIX}provider"
_REGION = f"{PREFIX}region"
_CREDENTIALS = f"{PREFIX}credentials"


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Mapping[str, Any], **kwargs: Any) -> list[str]:
        try:
            collected(variables, lambda name: self._templar.evaluate_expression(trust_as_template(name)))
        except CloudError as error:
            return [str(error)]
        if "limits" in terms:
            return []
        for_all = {name for name, value in load_extra_vars(self._loader).items() if not is_empty(value)}
        if PASTED in for_all:
            return [f"{PASTED}: it is one cluster, but the inventory is a fleet. Leave it blank, or use no inventory."]
        hosts = {host: _identity(variables["hostvars"], host) for host in variables["ansible_play_hosts_all"]}
        name, place = hosts.pop(variables["inventory_hostname"])
        namesakes = {host: where for host, (cluster, where) in hosts.items() if name and cluster == name}
        if twins := [host for host, where in namesakes.items() if where == place]:
            return [
                f"Cluster {name!r}: {', '.join(twins)} describes it too. "
                f"Give each host its own {_CLUSTER}, and none with -e, which reaches every host."
            ]
        if namesakes and "teardown" in terms and CONFIRM in for_all:
            return [
                f"Cluster {name!r}: the cluster of {', '.join(namesakes)} has that name too, so {CONFIRM} does not "
                "say which is meant. Choose one with --limit, or set it in each host's variables."
            ]
        return []


def _identity(hostvars: Any, host: str) -> tuple[str, tuple[Any, ...]]:
    try:
        untemplated = hostvars.raw_get(host)
        names = [key for key in (_CLUSTER, _PROVIDER, _REGION, _CREDENTIALS, PASTED) if key in untemplated]
        file = resolved(collected({key: untemplated[key] for key in names}, hostvars[host].__getitem__))
        name, provider, region = (str(file.get(key) or "").strip() for key in (_CLUSTER, _PROVIDER, _REGION))
        return name, (provider.lower(), region, repr(file.get(_CREDENTIALS) or None))
    except (AnsibleError, CloudError):  # that host's own run reports it, and must not stop the others
        return "", ()
