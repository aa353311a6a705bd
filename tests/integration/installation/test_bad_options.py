"""The actions that roles call for a running cluster name a wrong option, and contact nothing."""

import yaml

from tests.support.commands import Command

CASES = {
    "kubernetes_login": ({"cluster": {}, "admin_conf": "text"}, "cluster: it is not from control_plane_info"),
    "kubernetes_roll_plan": (
        {"cluster": {}, "control_plane": {}, "cluster_file": {"slipway_cluster": "shop"}},
        "control_plane: it is not from the role kubernetes_access",
    ),
    "node_drain": ({"nodes": ["shop-cp-1"], "kubeconfig": "{}", "timeout": -1}, "timeout: it is -1"),
}


def test_the_message_names_the_option(tmp_path):
    tasks = [{f"slipway.cloud.{name}": options} for name, (options, _message) in CASES.items()]
    play = {"hosts": "localhost", "gather_facts": False, "ignore_errors": True, "tasks": tasks}
    (tmp_path / "play.yml").write_text(yaml.safe_dump([play]))
    output = Command(["ansible-playbook", tmp_path / "play.yml"], {}, tmp_path).wait().output
    assert [message for _options, message in CASES.values() if message not in output] == []
