# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..module_utils.tasks.resources import cluster_protection
from ..modules.cluster_protection import SPEC
from ..plugin_utils.direct import DirectAction


class ActionModule(DirectAction):
    spec, work = SPEC, staticmethod(cluster_protection)
