"""Read YAML files from public GitHub repositories with git, which checks each file against the commit's id."""

import subprocess

import yaml


class Repositories:
    def __init__(self, folder):
        self._folder = folder

    def _git(self, commit, *arguments):
        return subprocess.check_output(["git", "-C", self._folder / commit, *arguments])

    def read(self, repository, commit, path, fetch_all=False):
        """Return a file's data. Without `fetch_all`, git downloads each file only when it is read."""
        if not (self._folder / commit).exists():
            (self._folder / commit).mkdir()
            self._git(commit, "init", "--quiet", "--bare")
            self._git(commit, "remote", "add", "origin", f"https://github.com/{repository}")
            only_names = () if fetch_all else ("--filter=blob:none",)
            self._git(commit, "fetch", "--quiet", "--depth=1", *only_names, "origin", commit)
        return yaml.load(self._git(commit, "show", f"{commit}:{path}"), Loader)


class Loader(yaml.CSafeLoader):
    """Reads times, and words such as `off`, as text. The files are YAML 1.2, and PyYAML follows 1.1."""

    def construct_bool_or_text(self, node):
        return {"true": True, "false": False}.get(node.value.lower(), node.value)


Loader.add_constructor("tag:yaml.org,2002:bool", Loader.construct_bool_or_text)
Loader.add_constructor("tag:yaml.org,2002:timestamp", Loader.construct_scalar)
