"""Seeded random walks. A failure prints the seed and the steps; repeat one with `-k "scaleway-7]"`."""

import pytest

from tests.integration.walks.walk import Walk

SIMULATORS = ("digitalocean", "scaleway")


@pytest.mark.parametrize("provider", SIMULATORS)
def test_a_short_walk(make_cloud, provider):
    Walk(make_cloud, provider, seed=0).run(steps=2, roll_every=2)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(1, 21))
@pytest.mark.parametrize("provider", SIMULATORS)
def test_a_long_walk(make_cloud, provider, seed):
    Walk(make_cloud, provider, seed).run(steps=12, roll_every=3)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(1, 4))
def test_a_walk_on_openstack(make_cloud, seed):
    Walk(make_cloud, "openstack", seed).run(steps=6, roll_every=3)
