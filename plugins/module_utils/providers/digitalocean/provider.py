from __future__ import annotations

from ...core.cloud import Cloud, Task
from ...core.errors import CloudError
from ...inputs.connection import Connection


def connect(connection: Connection, task: Task) -> Cloud:
    raise CloudError("Provider digitalocean", "it is not supported yet")
