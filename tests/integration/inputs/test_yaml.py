"""YAML that expands without bound, and numbers that YAML reads differently from how they look."""

import json
import subprocess
import sys

import pytest
import yaml

from tests.support.commands import BIN, ROOT

# Each process of the run gets 1 GiB of address space and 20 s of CPU time. Past either, it dies without our message.
CAPPED = ("bash", "-c", 'ulimit -v 1048576 -t 20 && exec "$@"', "capped")


def repeated(first, following):
    levels = [f"&a0 {first}", *(f"&a{n + 1} " + following % ", ".join([f"*a{n}"] * 10) for n in range(9))]
    return f"[{', '.join(levels)}]"


TOO_LARGE = {
    "aliases": (repeated("[x]", "[%s]"), "limit of 100,000 keys and values"),
    "merge-keys": (repeated("{a: 1}", "{<<: [%s]}"), "limit of 100,000 keys and values"),
    "long-text": (repeated("x" * 10_000, "[%s]"), "limit of 4,000,000 characters"),
    "cycle": ("&a [*a]", "refers to the value that contains it"),
    "merged-cycle": ("&a {<<: *a}", "refers to the value that contains it"),
    "nesting": ("[" * 2000 + "]" * 2000, "limit of 32 levels"),
}
LOOK_UP_EACH = """
import json, sys
from ansible.errors import AnsibleLookupError
from tests.support.lookups import cluster_file

for variables in json.load(sys.stdin):
    try:
        cluster_file(variables)
    except AnsibleLookupError as error:
        print(error)
"""


def words(run):
    return " ".join(run.output.split())


def test_text_past_a_limit_is_refused_within_a_cap_on_memory_and_time():
    cases = [
        (variables, message)
        for text, message in TOO_LARGE.values()
        for variables in (
            {"slipway_cluster_file": f"slipway_groups: {text}"},
            {"slipway_groups": text},
            {"slipway_cluster_file": json.dumps({"slipway_api": text})},
            {"slipway_cluster_file": json.dumps({"slipway_kubeconfig": f"{{users: {text}}}"})},
        )
    ]
    done = subprocess.run(
        (*CAPPED, sys.executable, "-c", LOOK_UP_EACH),
        input=json.dumps([variables for variables, _message in cases]),
        env={"PYTHONPATH": f"{ROOT}:{ROOT / 'collections'}", "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    for line, (_variables, message) in zip(done.stdout.splitlines(), cases, strict=True):
        assert line.startswith("slipway_")
        assert message in line


@pytest.mark.parametrize(
    ("playbook", "case", "source"),
    [
        ("provision", "aliases", "extra"),
        pytest.param("provision", "aliases", "pasted", marks=pytest.mark.soak),
        pytest.param("roll", "cycle", "extra", marks=pytest.mark.soak),
        pytest.param("teardown", "long-text", "extra", marks=pytest.mark.soak),
        pytest.param("audit", "aliases", "extra", marks=pytest.mark.soak),
    ],
)
def test_a_playbook_refuses_such_a_variable_within_the_cap(digitalocean, tmp_path, playbook, case, source):
    text, message = TOO_LARGE[case]
    line, file = f"slipway_credentials: {text}", tmp_path / "cluster.yml"
    file.write_text(json.dumps({"slipway_cluster_file": line}) if source == "pasted" else line)
    with digitalocean.recording() as seen:
        run = digitalocean.start(*CAPPED, BIN / "ansible-playbook", f"{playbook}.yml", "-e", f"@{file}").wait()
    assert (run.rc, seen.requests) == (2, []), run.output[-2000:]
    assert message in words(run)


@pytest.mark.soak
def test_an_inventory_source_past_a_limit_is_refused_within_the_cap(digitalocean, tmp_path):
    text, message = TOO_LARGE["aliases"]
    source = tmp_path / "shop.slipway.yml"
    source.write_text(f"plugin: slipway.cloud.cluster\nprovider: digitalocean\nregion: fra1\nauth: {{a: {text}}}\n")
    run = digitalocean.start(*CAPPED, BIN / "ansible-inventory", "-i", source, "--list").wait()
    assert message in words(run)


@pytest.mark.soak
def test_scaleways_config_file_past_a_limit_is_refused_within_the_cap(scaleway, tmp_path):
    text, message = TOO_LARGE["merge-keys"]
    config = tmp_path / "config.yaml"
    config.write_text(f"profiles: {text}\n")
    task = ("localhost", "-m", "slipway.cloud.cluster_info", "-a", "provider=scaleway region=fr-par cluster=shop")
    run = scaleway.start(*CAPPED, BIN / "ansible", *task, SCW_CONFIG_PATH=str(config)).wait()
    assert (run.rc, message in words(run)) == (2, True), run.output[-2000:]


def test_a_number_that_yaml_reads_differently_gets_a_warning_from_every_source(digitalocean, tmp_path):
    group = f"name: cp, role: control_plane, size: {digitalocean.size}, image: {digitalocean.image}"
    rule = 'ports: [0443, 20:21, 80, "0444"], cidrs: [198.51.100.0/24]'
    (tmp_path / "cluster.yml").write_text(f"slipway_groups:\n  - {{{group}, rules: [{{{rule}}}]}}\n")
    host = digitalocean.cluster_file(groups=None, timeout="TIMEOUT", cluster_file="slipway_drain_timeout: 0100")
    inventory = yaml.safe_dump({"slipway_clusters": {"hosts": {"shop": host}}})
    (tmp_path / "fleet.yml").write_text(inventory.replace("TIMEOUT", "0600"))
    sources = (
        "-i",
        tmp_path / "fleet.yml",
        "-e",
        f"@{tmp_path / 'cluster.yml'}",
        "-e",
        "{slipway_ready_timeout: 0x10}",
    )
    run = digitalocean.start(
        "ansible-playbook", "provision.yml", "--check", *sources, "-e", "slipway_api='port: 06443'"
    )
    output = words(run.wait().succeeded())
    for warning in (
        "slipway_groups[cp].rules[0].ports[0]: YAML reads 0443 as 291, because a leading zero",
        "slipway_groups[cp].rules[0].ports[1]: YAML reads 20:21 as 1221, because a colon",
        "slipway_timeout: YAML reads 0600 as 384",
        "slipway_drain_timeout: YAML reads 0100 as 64",
        "slipway_ready_timeout: YAML reads 0x10 as 16",
        "slipway_api.port: YAML reads 06443 as 3363",
    ):
        assert warning in output
    assert output.count("YAML reads") == 6
