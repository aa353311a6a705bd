"""Serve the mirror's files and charts: python -m tests.sandbox.boot.mirror ADDRESS."""

import argparse
from pathlib import Path

from tests.sandbox.boot import image
from tests.sandbox.boot.mirror.server import Mirror

parser = argparse.ArgumentParser(prog="python -m tests.sandbox.boot.mirror", description="Serve the lab's mirror.")
parser.add_argument("address", help="the address to listen on")
parser.add_argument("--port", type=int, default=80)
parser.add_argument("--files", type=Path, help="the folder tools/srv/files of a build; by default, of this checkout's")
options = parser.parse_args()
Mirror((options.address, options.port), options.files or image.current().files).serve_forever()
