"""How a cloud's Kubernetes controllers mark what they create. Pure."""

from __future__ import annotations


class Evidence:
    """Each provider reads its own controllers' marks."""
