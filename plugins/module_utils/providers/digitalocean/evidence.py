"""The marks of DigitalOcean's cloud controller and CSI driver."""

from __future__ import annotations

from ...core.evidence import Evidence


class DigitalOceanEvidence(Evidence):
    pass
