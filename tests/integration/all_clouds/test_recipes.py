"""The commands of docs/tasks/ad-hoc.md, as they stand there."""

import re

from tests.support.commands import ROOT
from tests.support.flows import provision


def test_the_recipes_run(digitalocean):
    provision(digitalocean, digitalocean.cluster_file(workers=2))
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/tasks/ad-hoc.md").read_text(), re.DOTALL)
    run = digitalocean.start("bash", "-ec", "".join(blocks)).wait().succeeded()
    assert run.output.count("localhost | CHANGED") == 5
    assert [server["name"] for server in digitalocean.servers()] == ["shop-cp-1", "shop-workers-1"]
    assert digitalocean.balancer("shop-web")["backends"] == [digitalocean.server("shop-workers-1")["private_ip"]]
    assert digitalocean.floating_ips() == []
