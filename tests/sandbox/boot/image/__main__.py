"""Check this machine and build the boot lab's image: python -m tests.sandbox.boot.image."""

import sys

from tests.sandbox.boot.image import CACHE, ImageError, ensure

try:
    ensure()
except ImageError as error:
    sys.exit(str(error))
print(f"The boot lab's image is ready in {CACHE}.")
