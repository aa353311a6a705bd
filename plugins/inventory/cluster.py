# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: cluster
short_description: List the servers of Kubernetes clusters, ready for Kubespray and k3s-ansible
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Lists the servers of O(cluster). Without O(cluster), it lists the servers of every cluster in the account.
    Clusters that kops built are included.
  - The name of the inventory file must end in C(slipway.yml) or C(slipway.yaml).
  - Each host is in the groups C(cluster_<name>), C(role_<role>), C(group_<name>) and C(zone_<zone>). It is also in the
    groups that Kubespray and k3s-ansible expect.
  - The options for the cloud may be templates. For example, a token can come from a lookup.
extends_documentation_fragment:
  - slipway.cloud.common.connection
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
options:
  plugin:
    description: Tells Ansible that the file is for this plugin.
    type: str
    required: true
    choices: [slipway.cloud.cluster]
  api_port:
    description: The port of the Kubernetes API. The default is the port of its load balancer, or 6443 without one.
    type: int
  dns_name:
    description:
      - The DNS name of the Kubernetes API, which the installer puts in the API server's certificate.
      - The default is the name of the record that was created for C(slipway_api.dns_zone), if there is one.
    type: str
  ssh_user:
    description:
      - The SSH user for servers whose marks do not name a user.
      - The default is C(root). On OpenStack it is the image's default user, where that is known.
    type: str
  private_key_file:
    description:
      - The path of the private SSH key, for the servers and for the bastion.
      - A relative path starts at the current directory, or else at the directory of the inventory file.
    type: str
    version_added: 0.2.0
"""

EXAMPLES = r"""
# shop.slipway.yml
plugin: slipway.cloud.cluster
provider: digitalocean
region: fra1
cluster: shop
keyed_groups:
  - {key: slipway_status, prefix: status}
compose:
  ansible_host: slipway_private_ip
"""

import json
import os
from dataclasses import fields
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable

from ..module_utils.model.errors import CloudError, suggest
from ..module_utils.model.marks import digest
from ..module_utils.options import bounded_yaml
from ..module_utils.options.connection import Connection
from ..module_utils.options.modules.info import InventoryOptions
from ..module_utils.providers import registry, token_cache
from ..module_utils.results.cluster_results import inventory_clusters
from ..module_utils.run.ansible_module import masked
from ..module_utils.run.missing_cluster import warn_if_no_cluster
from ..module_utils.run.module_run import ModuleRun
from ..plugin_utils import ansible_internals, variables
from ..plugin_utils.inventory import Inventory, build, trusted
from ..plugin_utils.ssh.arguments import EXTRA_ARGS, SshSettings

_OPTIONS = [spec.name for kind in (Connection, InventoryOptions) for spec in fields(kind)]
_CACHE_FORMAT = 3  # part of the key, so that an entry from an earlier release is not read


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):  # type: ignore[misc]
    NAME = "slipway.cloud.cluster"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith(("slipway.yml", "slipway.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        run = ModuleRun(self._options_in(path), check_mode=True, diff=False)
        try:
            provider = run.options(Connection).provider
            with run.cleanup, token_cache.enabled(ansible_internals.temporary_directory()):
                found = self._read_or_use_cache(run, path, cache)
        except CloudError as error:
            raise AnsibleParserError(masked(str(error), run.params)) from None
        taken = {}
        for name, group in inventory.groups.items():
            if cluster := group.vars.get("slipway_cluster"):
                taken[name] = cluster
        built = build(provider, found["clusters"], taken, self._ssh_settings(path))
        for warning in dict.fromkeys((*found["warnings"], *run.warnings, *built.warnings)):
            self.display.warning(warning)
        self._populate(built)
        self._construct(built)

    def _options_in(self, path: str) -> dict[str, Any]:
        """Return the plugin's options for the cloud, read from the inventory file and with templates evaluated."""
        written = self._read_config_data(path)
        try:
            bounded_yaml.check_size(written)
        except bounded_yaml.TooLarge as error:
            raise AnsibleParserError(f"{path}: {error.cause}. {error.remedy}.") from None
        known = self.get_options()
        # If a misspelt `cluster` were ignored, an installer would get the servers of every cluster.
        for name in written.keys() - known.keys():
            raise AnsibleParserError(f"{name}: no such option. {suggest(str(name), known)}.")
        options = {name: self.templar.template(known[name]) for name in _OPTIONS}
        options["provider"] = options["provider"] or os.environ.get("SLIPWAY_PROVIDER")
        return variables.prepared(options, [Path.cwd(), Path(path).resolve().parent])

    def _ssh_settings(self, path: str) -> SshSettings:
        key = self.templar.template(self.get_option("private_key_file"))
        if key:
            candidates = [folder / os.path.expanduser(key) for folder in (Path.cwd(), Path(path).resolve().parent)]
            key = str(next(filter(os.path.isfile, candidates), candidates[0]))
        return SshSettings(key, {option: ansible_internals.ssh_option(option) for option in EXTRA_ARGS})

    def _read_or_use_cache(self, run: ModuleRun, path: str, may_read_cache: bool) -> dict[str, Any]:
        want = run.options(InventoryOptions)
        if not self.get_option("cache"):
            return _read(run, want)
        key = f"{self.get_cache_key(path)}_{_CACHE_FORMAT}_{_account_digest(run)}"
        found: dict[str, Any] | None = self.cache.get(key) if may_read_cache else None
        if found is None:
            found = _read(run, want)
            # The API's address may be wrong or missing during an outage, and must not stay so for the cache's lifetime.
            if not run.ask(lambda state: any(map(state.has_outage, state.unreadable))):
                self.cache[key] = found
        return found

    def _populate(self, built: Inventory) -> None:
        for name in built.groups:
            self.inventory.add_group(name)
        for host, host_variables in built.hosts.items():
            self.inventory.add_host(host)
            self._set(host, host_variables)
        for name, group in built.groups.items():
            self._set(name, group.variables)
            for child in (*group.hosts, *group.children):
                self.inventory.add_child(name, child)

    def _construct(self, built: Inventory) -> None:
        """Apply the options `compose`, `groups` and `keyed_groups`."""
        strict = self.get_option("strict")
        for flat in built.flattened():
            host = flat.pop("name")
            del flat["groups"]
            self._set_composite_vars(self.get_option("compose"), flat, host, strict=strict)
            self._add_host_to_composed_groups(self.get_option("groups"), flat, host, strict=strict)
            self._add_host_to_keyed_groups(self.get_option("keyed_groups"), flat, host, strict=strict)

    def _set(self, entity: str, named: dict[str, Any]) -> None:
        for name, value in named.items():
            self.inventory.set_variable(entity, name, trusted(value))


def _read(run: ModuleRun, want: InventoryOptions) -> dict[str, Any]:
    """Read the clusters from the cloud, and return them with any warnings.

    The warnings are cached with the clusters, so that an empty inventory from the cache is explained too.
    """
    clusters = run.ask(lambda state: inventory_clusters(state, want))
    warnings = []
    if want.cluster and not clusters:
        warnings = warn_if_no_cluster(run, want.cluster) or [f"Cluster {want.cluster!r} has no server on {run.place}."]
    return {"clusters": clusters, "warnings": [*run.warnings, *warnings]}


def _account_digest(run: ModuleRun) -> str:
    """Return a digest of the options and the clouds' environment variables, for the cache key.

    So the hosts of one account are never returned for another. The digest is too short to reveal a secret.
    """
    environment = {name: value for name, value in os.environ.items() if name.startswith(registry.VARIABLE_PREFIXES)}
    return digest(json.dumps([run.params, environment], sort_keys=True, default=str), 6)
