"""The sealed network and its servers. This code runs in the watcher, and names no cloud."""
