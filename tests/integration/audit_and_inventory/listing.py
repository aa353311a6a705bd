"""The real ansible-inventory."""

import json

import yaml


def source(cloud, name="test.slipway.yml", **options):
    path = cloud.folder / name
    options = {"plugin": "slipway.cloud.cluster", "provider": cloud.provider, "region": cloud.region, **options}
    path.write_text(yaml.safe_dump({key: value for key, value in options.items() if value is not None}))
    return path


def run(cloud, path, *arguments, **environment):
    command = ("ansible-inventory", "-i", str(path), *arguments)
    return cloud.start(*command, ANSIBLE_INVENTORY_UNPARSED_FAILED="1", **environment).wait()


def listed(cloud, path, *arguments, **environment):
    """{group: hosts} and {host: variables}."""

    def as_text(value):
        return value.get("__ansible_unsafe", value)

    output = cloud.folder / "listed.json"
    run(cloud, path, "--list", "--output", str(output), *arguments, **environment).succeeded()
    found = json.loads(output.read_text(), object_hook=as_text)
    hosts = found.pop("_meta")["hostvars"]
    return {name: group["hosts"] for name, group in found.items() if group.get("hosts")}, hosts
