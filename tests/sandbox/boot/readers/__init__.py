"""One reader for each local cloud. Each turns what the cloud holds into a Description."""
