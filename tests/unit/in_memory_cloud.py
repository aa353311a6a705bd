"""An in-memory cloud for testing planners. It answers their queries and applies their plans, without any I/O."""

from collections import defaultdict
from dataclasses import replace
from itertools import count

from ansible_collections.slipway.cloud.plugins.module_utils.engine import placeholders
from ansible_collections.slipway.cloud.plugins.module_utils.engine.executor import dependencies
from ansible_collections.slipway.cloud.plugins.module_utils.engine.state import CloudState, NotLoaded
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Image, Network, Size, Zone
from ansible_collections.slipway.cloud.plugins.module_utils.options.cluster_file import read_cluster_file
from ansible_collections.slipway.cloud.plugins.module_utils.providers.digitalocean import capabilities as digitalocean
from ansible_collections.slipway.cloud.plugins.module_utils.providers.openstack import capabilities as openstack
from ansible_collections.slipway.cloud.plugins.module_utils.providers.scaleway import capabilities as scaleway

CLOUDS = {
    "openstack": replace(openstack.CAPABILITIES, region="here"),
    "digitalocean": replace(digitalocean.CAPABILITIES, region="here"),
    "scaleway": replace(scaleway.CAPABILITIES, region="here", default_zone="z1"),
}


class InMemoryCloud:
    """Holds the resources that plans have created, with invented ids and addresses."""

    def __init__(self, provider, *resources, **capabilities):
        self.capabilities = replace(CLOUDS[provider], **capabilities)
        self.resources = [
            Size(name="small", id="size-1"),
            Image(name="ubuntu", id="image-1"),
            *(Zone(name=name, id=name) for name in ("z1", "z2", "z3")),
            *([Network(name="public", id="public", external=True)] if self.capabilities.has_subnets else []),
            *resources,
        ]
        self._numbers = count(10)

    def ask(self, question, *arguments):
        """Run a planner, and answer its queries from the resources."""
        by_kind = defaultdict(list)
        for resource in self.resources:
            by_kind[type(resource)].append(resource)
        loaded = {}
        while True:
            try:
                return question(CloudState(self.capabilities, loaded), *arguments)
            except NotLoaded as missing:
                loaded |= {
                    query: [] if query.search and query.kind is Network else by_kind[query.kind]
                    for query in missing.queries
                }

    def apply(self, plan):
        """Make the plan's changes, in order."""
        plan.raise_errors()
        dependencies(plan.changes)  # refuses a placeholder that no change provides
        real_values = {}
        for change in plan.changes:
            for field, placeholder in change.provides.items():
                real_values.setdefault(placeholder, self._invented_value(change.resource, field))
            before, after = placeholders.filled((change.before, change.after), real_values)
            if before:
                self.resources = [resource for resource in self.resources if resource.id != before.id]
            if after:
                self.resources.append(after)

    def all(self, kind):
        return [resource for resource in self.resources if isinstance(resource, kind)]

    def _invented_value(self, resource, field):
        number = next(self._numbers)
        if field == "cidr":
            return "10.6.0.0/20"
        if field == "public_ip" or (field == "address" and resource.kind != "port"):
            return f"100.64.{number // 250}.{number % 250}"
        return f"id-{number}" if field.endswith("id") else f"10.6.{number // 250}.{number % 250}"


def cluster_file(**keys):
    groups = [{"name": "cp", "role": "control_plane", "size": "small", "image": "ubuntu"}]
    problems = []
    file = read_cluster_file(
        {f"slipway_{key}": value for key, value in {"cluster": "shop", "groups": groups, **keys}.items()}, problems
    )
    assert problems == []
    return file
