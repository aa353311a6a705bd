"""examples/production.yml and examples/floating-ip.yml, on servers that boot."""

import pytest

from tests.integration.production import examples
from tests.sandbox.boot.description import OPERATOR_RANGE
from tests.support.boot import checks, production

pytestmark = pytest.mark.soak


def test_the_production_example(boot, provider, subtests):
    cloud = boot(provider)
    file = cloud.example(examples.production(cloud))
    cloud.playbook("provision", file).succeeded()
    checks.check_cluster(cloud, file, subtests)
    production.check_private_nodes(cloud, file, subtests)
    production.check_ingress(cloud, file, subtests)
    with subtests.test("the kubeconfig has the API's DNS name"):
        assert f"https://{examples.API_NAME}:6443" in cloud.kubeconfig.read_text()

    file["slipway_protected"] = False
    file["slipway_load_balancers"] = [examples.ingress(cloud, folder="renewed")]
    cloud.playbook("provision", file).succeeded()
    with subtests.test("a new certificate is served"):
        production.wait_for_answers(cloud, file, {"web-shop-web-1", "web-shop-web-2"})
    checks.check_teardown(cloud, file, subtests)


def test_the_floating_ip_answers_before_and_after_a_roll(boot, provider):
    cloud = boot(provider)
    file = cloud.example(examples.portable("floating-ip", provider))
    del file["slipway_kubernetes"]
    file["slipway_groups"][1]["rules"].append({"ports": [22], "cidrs": [OPERATOR_RANGE]})
    cloud.playbook("provision", file).succeeded()
    address, first = production.floating_ip_answers(cloud, "mail")

    file["slipway_groups"][1]["user_data"] = "#cloud-config\n"
    cloud.playbook("roll", file | {"slipway_roll_without_drain": True}).succeeded()
    same_address, second = production.floating_ip_answers(cloud, "mail")
    assert same_address == address
    assert second != first
