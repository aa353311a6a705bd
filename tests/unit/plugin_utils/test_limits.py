"""A limit must include the servers on which Kubernetes is to be installed."""

import pytest

from ansible_collections.slipway.cloud.plugins.plugin_utils.limits import limit_problem


@pytest.mark.parametrize(
    "limit", ["eu,kubernetes_nodes", "eu:kubernetes_nodes", "eu, cluster_shop", "all", "!us", "eu,shop*", "~(eu|kube)"]
)
def test_a_limit_that_includes_the_nodes(limit):
    assert limit_problem(limit, "eu", "shop") is None


@pytest.mark.parametrize(
    ("limit", "advice"),
    [
        ("eu", "eu,kubernetes_nodes"),
        ("eu,us,awaiting_ssh", "eu,us,awaiting_ssh,kubernetes_nodes"),
        ("eu,shop-workers-1", "eu,shop-workers-1,kubernetes_nodes"),
        ("all,&europe", "eu,kubernetes_nodes"),
        ("!kubernetes_nodes", "eu,kubernetes_nodes"),
    ],
)
def test_a_limit_that_leaves_them_out(limit, advice):
    assert f"Use the limit {advice} instead" in limit_problem(limit, "eu", "shop")


def test_a_limit_from_a_file(tmp_path):
    path = tmp_path / "hosts"
    path.write_text("eu\n")
    assert limit_problem(f"@{path}", "eu", "shop")
    path.write_text("eu\nkubernetes_nodes\n")
    assert limit_problem(f"@{path}", "eu", "shop") is None
