"""Which addons a run applies, given what the cluster has, and what it shows of a program's output."""

import base64
from dataclasses import replace

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.installation.addons import pod_networks
from ansible_collections.slipway.cloud.plugins.module_utils.installation.addons.plan import (
    Installed,
    new_cluster_lines,
    plan_addons,
)
from ansible_collections.slipway.cloud.plugins.module_utils.model.addons import ClusterFacts
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import CloudError
from ansible_collections.slipway.cloud.plugins.module_utils.on_server.addons import install, programs
from ansible_collections.slipway.cloud.plugins.module_utils.options.kubernetes import read_kubernetes
from tests.charts.support import CREDENTIALS, cluster_on

WEB = {"name": "web", "chart": "./web", "values": {"password": "one"}}
SETTINGS = {"name": "settings", "manifest": "https://example.com/settings.yml"}
FILE = {"version": "1.34.3", "addons": [WEB, SETTINGS]}
FILES = {"web": {"Chart.yaml": "b25l"}}
CONTROLLER = {"cloud_controller": {"credentials": CREDENTIALS["digitalocean"]}}


def plan(installed, files=None, **keys):
    files = FILES if files is None else files
    return plan_addons(read_kubernetes({**FILE, **keys}), ClusterFacts.of(cluster_on("digitalocean")), files, installed)


def after_first_run(**keys):
    addons, helm, counts = {}, [], {}
    for step in plan(Installed(), **keys).steps:
        name = step["name"]
        addons[name] = {key: step[key] for key in ("namespace", "is_helm_release", "digest", "version")}
        if step["is_helm_release"]:
            addons[name]["revision"] = 1
            helm.append({**addons[name], "name": name, "status": "deployed"})
        else:
            addons[name]["objects"], counts[name] = [{}, {}], 2
    return Installed("flannel", addons, helm, counts)


def with_helm(installed, name, **changes):
    changed = [{**one, **changes} if one["name"] == name else one for one in installed.helm_releases]
    return replace(installed, helm_releases=changed)


def unfinished(installed, name):
    return replace(installed, addons={**installed.addons, name: {**installed.addons[name], "digest": ""}})


DONE = after_first_run()


def test_a_new_cluster_gets_what_check_mode_lists_on_an_empty_account():
    listed = new_cluster_lines(read_kubernetes({**FILE, **CONTROLLER}), "digitalocean")
    assert (plan(Installed(), **CONTROLLER).lines, len(listed)) == (listed, 5)


@pytest.mark.parametrize(
    ("installed", "keys", "expected"),
    [
        pytest.param(DONE, {}, None, id="second-run"),
        pytest.param(DONE, {"mirror": {"charts": "http://mirror.test"}}, None, id="a-new-mirror"),
        pytest.param(DONE, {"pod_network_version": "0.28.9"}, None, id="the-same-version"),
        pytest.param(DONE, {"pod_network_version": "0.29.0"}, "flannel: its version changes from v0.28.9 to v0.29.0"),
        pytest.param(DONE, {"addons": [{**WEB, "values": {"password": "two"}}]}, "web: its values or its files"),
        pytest.param(DONE, {"files": {"web": {"Chart.yaml": "dHdv"}}}, "web: its values or its files"),
        pytest.param(unfinished(DONE, "settings"), {}, "settings: an earlier run did not finish it"),
        pytest.param(unfinished(with_helm(DONE, "web", status="pending-install"), "web"), {}, "web: an earlier run"),
        pytest.param(with_helm(DONE, "web", revision=2), {}, "web: someone has changed it with helm"),
        pytest.param(with_helm(DONE, "web", namespace="other"), {}, "+ install addon web"),
        pytest.param(replace(DONE, object_counts={"settings": 1}), {}, "settings: some of its objects are missing"),
        pytest.param(replace(DONE, addons={}), {"addons": []}, "flannel: a Helm release of that name exists"),
        pytest.param(
            Installed(), {"pod_network": "none", "addons": []}, "record in the cluster that pod_network is none"
        ),
    ],
)
def test_what_is_applied(installed, keys, expected):
    found = plan(installed, **keys)
    assert [expected in line for line in found.lines] == ([True] if expected else [])
    assert found.changed == bool(expected)


def test_a_newer_pinned_version_does_not_replace_the_one_that_runs(monkeypatch):
    installed = after_first_run(**CONTROLLER)
    monkeypatch.setitem(pod_networks.VERSIONS, "flannel", "v9.0.0")
    unchanged = plan(installed, version="1.35.0", **CONTROLLER)
    assert not unchanged.changed
    assert "flannel stays at version v0.28.9, although a new cluster would get v9.0.0" in unchanged.notices[0]
    assert "set slipway_kubernetes.cloud_controller.version" in unchanged.notices[1]
    [step] = plan(installed, pod_network_values={"new": 1}, **CONTROLLER).steps
    assert "/v0.28.9/" in step["chart"]["url"]


def test_an_upgrade_by_hand_is_not_undone():
    [step] = plan(with_helm(DONE, "flannel", revision=2, version="v0.30.0")).steps
    assert step["version"] == "v0.30.0"


def test_a_download_without_a_checksum_is_mentioned():
    found = plan(DONE, cloud_controller={**CONTROLLER["cloud_controller"], "version": "0.1.99"})
    assert [notice.split(" of ")[0] for notice in found.notices] == ["No checksum is known for version v0.1.99"]


@pytest.mark.parametrize(
    ("installed", "keys", "expected"),
    [
        (DONE, {"pod_network": "cilium"}, "installed with flannel"),
        (DONE, {"pod_network": "none"}, "installed with flannel"),
        (Installed("none"), {}, "installed with none"),
        (DONE, {"addons": [{**WEB, "namespace": "shop"}]}, "cannot move from the namespace default"),
        (DONE, {"addons": [{**SETTINGS, "name": "web"}]}, "cannot change between a chart and a manifest"),
        (with_helm(DONE, "web", status="pending-upgrade"), {}, "helm rollback -n default web"),
    ],
)
def test_what_is_refused(installed, keys, expected):
    with pytest.raises(CloudError, match=expected):
        plan(installed, **keys)


def test_values_and_credentials_are_hidden_in_every_form():
    values = {"list": [{"key": 'line "one"\nline-two'}], "pin": 987654, "short": "ab", "flag": True}
    found = plan(Installed(), addons=[{**WEB, "values": values}], **CONTROLLER)
    token = CREDENTIALS["digitalocean"]["api_token"]
    encoded = [base64.b64encode(text.encode()).decode() for text in (token, f"[Global]\npassword = {token}")]
    output = " ".join([token, *encoded, r"line \"one\"\nline-two", "line-two", "987654", "ab", "about True"])
    assert programs.end_of(output, found.steps[0]["secrets"]) == "******** " * 7 + "about True"
    assert token not in repr(found)
    assert programs.end_of("\n".join(map(str, range(100))), []).split() == list(map(str, range(85, 100)))


@pytest.mark.parametrize(
    ("error", "kinds_may_appear", "seconds"),
    [
        (programs.AddonError("", "Internal error occurred: failed calling webhook"), False, 600),
        (programs.AddonError("", 'no matches for kind "Issuer"'), True, 90),
        (programs.AddonError("", 'no matches for kind "Issuer"'), False, 0),
        (programs.AddonError("", "dial tcp: connection refused"), False, 30),
        (install.ControllerFailed("", "dial tcp: connection refused"), False, 0),
        (programs.AddonError("", "parse error in a template"), True, 0),
    ],
)
def test_only_a_failure_that_may_pass_is_tried_again(error, kinds_may_appear, seconds, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    monkeypatch.setattr("time.monotonic", lambda: sum(pauses))

    def attempt():
        raise error

    with pytest.raises(programs.AddonError):
        install.retrying(attempt, 600, kinds_may_appear=kinds_may_appear)
    assert seconds <= sum(pauses) <= seconds * 1.25
