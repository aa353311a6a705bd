"""How kops marks a cluster's resources on a cloud. Pure; these marks are only ever read."""

from __future__ import annotations


class KopsMarks:
    """Each provider reads kops' marks on its own resources."""
