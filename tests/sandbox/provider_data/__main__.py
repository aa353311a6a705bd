"""python -m tests.sandbox.provider_data FOLDER: fill the folder that SLIPWAY_PROVIDER_DATA names."""

import argparse
import tempfile
from pathlib import Path

from tests.sandbox import outside
from tests.sandbox.provider_data import digitalocean, scaleway
from tests.sandbox.provider_data.github import Repositories

parser = argparse.ArgumentParser(description="Download DigitalOcean's API description and Scaleway's recordings.")
parser.add_argument("folder", type=Path)
folder = parser.parse_args().folder
folder.mkdir(parents=True, exist_ok=True)
with tempfile.TemporaryDirectory() as scratch:
    repositories = Repositories(Path(scratch))
    digitalocean.write_description(repositories, folder / outside.DIGITALOCEAN)
    scaleway.write_recordings(repositories, folder / "scaleway-recordings")
