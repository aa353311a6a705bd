"""A stateful simulator of DigitalOcean's API. README.md lists where it differs from the real one."""

from .application import Simulator
from .settings import Fault, Settings

__all__ = ["Fault", "Settings", "Simulator"]
