# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..modules.lb_cleanup import SPEC, lb_cleanup
from ..plugin_utils.in_process import InProcessAction


class ActionModule(InProcessAction):
    """Runs the module lb_cleanup, inside Ansible's worker process where that is possible."""

    spec, work = SPEC, staticmethod(lb_cleanup)
