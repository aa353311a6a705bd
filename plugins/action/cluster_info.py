# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..modules.cluster_info import SPEC, cluster_info
from ..plugin_utils.report_action import ReportAction


class ActionModule(ReportAction):
    """Runs the module cluster_info, inside Ansible's worker process where that is possible."""

    spec, work = SPEC, staticmethod(cluster_info)
