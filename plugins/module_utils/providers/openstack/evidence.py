"""The marks of OpenStack's cloud controller and CSI driver."""

from __future__ import annotations

from ...core.evidence import Evidence


class OpenStackEvidence(Evidence):
    pass
