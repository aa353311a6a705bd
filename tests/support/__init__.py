"""The harness that lets one test run against all three clouds. See docs/dev/testing.md."""
