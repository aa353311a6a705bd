"""kops' marks on DigitalOcean."""

from __future__ import annotations

from ...core.kops import KopsMarks


class DigitalOceanKops(KopsMarks):
    pass
