"""Join the files of DigitalOcean's OpenAPI description into one JSON file."""

import functools
import json
import posixpath
from pathlib import Path

import yaml

SOURCE = Path(__file__).with_name("digitalocean.yml")


class Bundle:
    """Collects what `$ref` points to in other files, under names that one file can use."""

    def __init__(self, read):
        self._read = read
        self.parts = {}

    def add(self, reference, file):
        """Copy what a reference in `file` points to, and return the reference to the copy."""
        path, _separator, pointer = reference.partition("#")
        target = posixpath.normpath(posixpath.join(posixpath.dirname(file), path)) if path else file
        name = f"{target}{pointer}".replace("/", ".")
        if name not in self.parts:
            self.parts[name] = None  # a schema may refer to itself
            value = self._read(target)
            for key in filter(None, pointer.split("/")):
                value = value[key]
            self.parts[name] = self.copy(value, target)
        return f"#/components/x-bundled/{name}"

    def copy(self, value, file):
        """Return the value with every reference in it made local."""
        if isinstance(value, list):
            return [self.copy(item, file) for item in value]
        if not isinstance(value, dict):
            return value
        copied = {key: self.copy(item, file) for key, item in value.items() if key != "x-codeSamples"}
        if "$ref" in value:
            copied["$ref"] = self.add(value["$ref"], file)
        if "propertyName" in value and "mapping" in value:  # a discriminator
            copied["mapping"] = {key: self.add(reference, file) for key, reference in value["mapping"].items()}
        return copied


def write_description(repositories, destination):
    source = yaml.safe_load(SOURCE.read_text())
    read = functools.cache(functools.partial(repositories.read, source["repository"], source["commit"], fetch_all=True))
    root, bundle = read(source["file"]), Bundle(read)
    paths = {}
    for path, methods in source["operations"].items():
        paths[path] = {method: root["paths"][path][method] for method in methods}
    description = {
        "openapi": root["openapi"],
        "info": {key: root["info"][key] for key in ("title", "version", "license")},
        "servers": root["servers"],
        "security": root["security"],
        "paths": bundle.copy(paths, source["file"]),
        "components": {"securitySchemes": root["components"]["securitySchemes"], "x-bundled": bundle.parts},
    }
    destination.write_text(json.dumps(description))
