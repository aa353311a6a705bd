# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: cluster_file
short_description: Collect the slipway_ variables
version_added: 0.1.0
author: The slipway.cloud maintainers (!UNKNOWN)
description:
  - Returns every variable whose name begins with C(slipway_), so that M(slipway.cloud.cluster_plan) can check them all.
    Unknown ones, and those with a misspelt prefix, come without their values.
  - Lists and mappings that arrive as text, as they do from a survey, are parsed.
  - C(slipway_cluster_file) may hold a whole cluster file as text, and C(slipway_confirm) the names of several clusters.
  - A relative path is looked for in the current directory, beside the files given with C(-e), and beside the
    inventory and the playbook.
options:
  _terms:
    description: V(connection) returns only the options that every module shares, for C(module_defaults).
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Plan the cluster that the variables describe
  slipway.cloud.cluster_plan:
    cluster_file: "{{ lookup('slipway.cloud.cluster_file') }}"
"""

RETURN = r"""
_raw:
  description: One mapping.
  type: list
  elements: dict
"""

from collections.abc import Mapping
from typing import Any

from ansible import context
from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.template import trust_as_template

from ..module_utils.core.errors import CloudError
from ..plugin_utils import answers
from ..plugin_utils import variables as cluster_variables


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Mapping[str, Any], **kwargs: Any) -> list[dict[str, Any]]:
        if terms not in ([], ["connection"]):
            raise AnsibleLookupError(f"{terms!r} is not known. Give 'connection', or nothing.")
        found = cluster_variables.collected(map(str, variables), self._evaluate)
        extra_files = [
            str(given)[1:] for given in context.CLIARGS.get("extra_vars") or () if str(given).startswith("@")
        ]
        folders = [variables.get("inventory_dir"), variables.get("playbook_dir")]
        try:
            file = cluster_variables.prepared(
                answers.resolved(found), cluster_variables.search_path(extra_files, folders)
            )
        except CloudError as error:
            raise AnsibleLookupError(str(error)) from None
        return [cluster_variables.connection(file) if terms else file]

    def _evaluate(self, name: str) -> Any:
        return self._templar.evaluate_expression(trust_as_template(name))
