"""An Ansible callback that spares a test's playbook the work that is the same in every run. See docs/testing.md."""

import gc
import importlib
import os
from importlib.machinery import SourceFileLoader

from ansible.plugins.callback import CallbackBase
from ansible.utils.collection_loader._collection_finder import _AnsibleCollectionPkgLoaderBase as CollectionLoader

PROVIDER = os.environ.get("QUICK_START_PROVIDER")
compile_source = CollectionLoader.get_code


def cached_code(loader, name):
    """Ansible's loader compiles every file of a collection anew. Python's own loader reads `__pycache__`."""
    path = loader.get_filename(name)
    is_file = path and os.path.isfile(path)
    return SourceFileLoader(name, path).get_code(name) if is_file else compile_source(loader, name)


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "quick_start"

    def __init__(self):
        super().__init__()
        if PROVIDER:
            gc.disable()  # a collection in a forked worker copies all of its parent's memory
            CollectionLoader.get_code = cached_code
            # Each task's worker inherits this, and need not import the SDK again.
            importlib.import_module(
                f"ansible_collections.slipway.cloud.plugins.module_utils.providers.{PROVIDER}.provider"
            )
