---
# For ansible-test, which then leaves out older Pythons.
modules:
  python_requires: ">=3.11"
