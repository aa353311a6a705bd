"""kops' marks on OpenStack."""

from __future__ import annotations

from ...core.kops import KopsMarks


class OpenStackKops(KopsMarks):
    pass
