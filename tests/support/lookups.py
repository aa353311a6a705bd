"""Runs the collection's lookup in this process."""

from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar

from ansible_collections.slipway.cloud.plugins.lookup.cluster_file import LookupModule


def cluster_file(variables):
    loader, variables = DataLoader(), {"inventory_hostname": "localhost", **variables}
    return LookupModule(loader=loader, templar=Templar(loader, variables)).run([], variables)[0]
