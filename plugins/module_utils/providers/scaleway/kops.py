"""kops' marks on Scaleway."""

from __future__ import annotations

from ...core.kops import KopsMarks


class ScalewayKops(KopsMarks):
    pass
