"""The sentences in which the audit says what a command deletes."""

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.audit.report import _losses
from ansible_collections.slipway.cloud.plugins.module_utils.model.resources import Volume


@pytest.mark.parametrize(("sizes", "amount"), [([10], "1 volume (10 GB)"), ([10, 5], "2 volumes (15 GB)")])
def test_volumes_are_counted_in_the_singular_and_in_the_plural(sizes, amount):
    volumes = [Volume(name="data", size_gb=size) for size in sizes]
    assert _losses("The teardown", volumes) == [f"The teardown deletes {amount}. The data cannot be recovered."]
