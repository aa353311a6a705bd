# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..modules.kubernetes_record import SPEC, kubernetes_record
from ..plugin_utils.in_process import InProcessAction


class ActionModule(InProcessAction):
    """Runs the module kubernetes_record, inside Ansible's worker process where that is possible."""

    spec, work = SPEC, staticmethod(kubernetes_record)
