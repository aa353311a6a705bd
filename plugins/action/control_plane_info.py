# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..modules.control_plane_info import SPEC, control_plane_info
from ..plugin_utils.in_process import InProcessAction


class ActionModule(InProcessAction):
    """Runs the module control_plane_info, inside Ansible's worker process where that is possible."""

    spec, work = SPEC, staticmethod(control_plane_info)
