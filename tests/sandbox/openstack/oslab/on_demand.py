"""Wait for the first connection, then become the service: python -m oslab.on_demand NAME DESCRIPTOR.

The connection stays in the socket's queue until the service has started, so its client only sees a slow reply.
"""

import os
import select
import sys

select.select([int(sys.argv[2])], [], [])
os.execv(sys.executable, [sys.executable, "-m", "oslab.services", *sys.argv[1:]])
