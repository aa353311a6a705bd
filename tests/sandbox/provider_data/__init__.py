"""Download the public material that the simulators are checked against, at pinned commits."""
