"""The marks of Scaleway's cloud controller and CSI driver."""

from __future__ import annotations

from ...core.evidence import Evidence


class ScalewayEvidence(Evidence):
    pass
