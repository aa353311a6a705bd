"""Support for the tests in tests/boot, whose servers boot."""
