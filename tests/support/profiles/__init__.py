"""Other operators' OpenStack clouds. Each module makes one account of the lab behave like one kind of cloud.

A module has two functions:

- `apply(cloud)` changes the account and its proxy. It changes nothing that another project can see, because tests share
  the lab. Each difference names its source.
- `cluster_file(cloud, workers=1)` returns a file that works there, as docs/clouds/support.md recommends it.
"""

import importlib
import pkgutil

NAMES = sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))


def load(name):
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
