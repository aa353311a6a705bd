"""The kubeconfig is written by Ansible's own process, and no verbosity shows it."""

import yaml

from tests.support.commands import Command

KEY = "a2V5LW9mLXRoZS1hZG1pbmlzdHJhdG9y"


def test_the_file_is_written_without_a_connection_and_its_content_is_never_printed(tmp_path):
    user = {"client-certificate-data": "CERT", "client-key-data": KEY}
    admin = {"clusters": [{"cluster": {"certificate-authority-data": "CA"}}], "users": [{"user": user}]}
    (tmp_path / "admin.conf").write_text(yaml.safe_dump(admin))
    (tmp_path / "taken").write_text("notes")
    options = {
        "cluster": "shop",
        "endpoint": "https://203.0.113.10",
        "admin_conf": "{{ lookup('file', 'admin.conf') }}",
    }
    task = {
        "slipway.cloud.kubeconfig_file": {**options, "path": "{{ playbook_dir }}/{{ item }}"},
        "loop": ["shop.kubeconfig", "shop.kubeconfig", "taken"],
    }
    # A command that ran as this user would fail.
    play = {"hosts": "localhost", "gather_facts": False, "become": True, "become_user": "no-such-user", "tasks": [task]}
    (tmp_path / "play.yml").write_text(yaml.safe_dump([play]))

    run = Command(["ansible-playbook", tmp_path / "play.yml", "-vvvv", "--diff"], {}, tmp_path).wait()
    assert [(item["changed"], item["failed"]) for item in run.result["results"]] == [
        (True, False),
        (False, False),
        (False, True),
    ]
    assert "is not a kubeconfig, so it is not replaced" in run.output
    assert KEY in (tmp_path / "shop.kubeconfig").read_text()
    assert KEY not in run.output
