"""An Ansible callback that saves a test's playbook the work that is the same in every run. See docs/dev/testing.md."""

import gc
import importlib
import os
from importlib.machinery import SourceFileLoader
from pathlib import Path

from ansible.plugins.callback import CallbackBase
from ansible.utils.collection_loader._collection_finder import _AnsibleCollectionPkgLoaderBase as CollectionLoader

PLUGINS = Path(__file__).resolve().parents[3] / "plugins"
PROVIDER = os.environ.get("QUICK_START_PROVIDER")
compile_source = CollectionLoader.get_code


def cached_code(loader, name):
    """Return a file's code from `__pycache__`. Ansible's loader would compile every file of a collection again."""
    path = loader.get_filename(name)
    is_file = path and os.path.isfile(path)
    return SourceFileLoader(name, path).get_code(name) if is_file else compile_source(loader, name)


def import_folder(folder):
    """Import every file in a folder of `plugins`."""
    for file in sorted((PLUGINS / folder).glob("[!_]*.py")):
        importlib.import_module(f"ansible_collections.slipway.cloud.plugins.{folder.replace('/', '.')}.{file.stem}")


def prepare():
    """Use cached bytecode, and import the SDK now, so that each task's worker inherits it."""
    gc.disable()  # a garbage collection in a forked worker copies all of its parent's memory
    CollectionLoader.get_code = cached_code
    import_folder(f"module_utils/providers/{PROVIDER}")
    if PROVIDER == "scaleway":  # its adapters import each of these only when they first use it
        for api in ("instance.v1.custom_api", "block.v1", "vpc.v2", "ipam.v1", "lb.v1", "domain.v2beta1"):
            importlib.import_module(f"scaleway.{api}")


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "quick_start"

    def __init__(self):
        super().__init__()
        if PROVIDER:
            prepare()
