"""playbooks/awx.yml, and the image that its templates run in."""

import json
import os
import pwd
import subprocess
import sys
import zipfile

import pytest
import yaml

from tests.integration.awx import controller
from tests.support.commands import BIN, ROOT

# The last release for Python 3.11. It ships awx.awx 24.6.1.
BUNDLE = "ansible==12.3.0"
# In a process of its own, so that awx.awx is importable nowhere else. Each main() stops where it would connect.
VALIDATE = """
import importlib, json, sys
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

class Specified(Exception):
    pass

def specify(argument_spec, **rules):
    raise Specified(ArgumentSpecValidator(argument_spec, **rules))

problems = []
for name, options in json.load(sys.stdin):
    module = importlib.import_module(f"ansible_collections.awx.awx.plugins.modules.{name}")
    module.ControllerAPIModule = specify
    try:
        module.main()
    except Specified as stop:
        problems.append(stop.args[0].validate(options).error_messages)
print(json.dumps(problems))
"""
REFERENCES = {  # an option, and the module that must have loaded what it names
    "project": "project",
    "source_project": "project",
    "inventory": "inventory",
    "execution_environment": "execution_environment",
    "default_environment": "execution_environment",
    "unified_job_template": "job_template",
    "workflow_job_template": "workflow_job_template",
}
WAITING = [f"Slipway {name}" for name in ("provision", "roll", "teardown", "upgrade", "backup", "restore")]


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def real_collection(pytestconfig, tmp_path, monkeypatch):
    """A folder with awx.awx alone, downloaded once."""
    cache = pytestconfig.cache.mkdir(BUNDLE.replace("==", "-"))
    if not (cache / "ansible_collections").exists():
        monkeypatch.setenv("HOME", pwd.getpwuid(os.getuid()).pw_dir)  # for pip's configuration
        monkeypatch.delenv("XDG_CONFIG_HOME")
        output_of(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "-d", tmp_path, BUNDLE)
        with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
            wheel.extractall(cache / "new", [n for n in wheel.namelist() if n.startswith("ansible_collections/awx/")])
        (cache / "new" / "ansible_collections").rename(cache / "ansible_collections")
    return cache


def test_every_call_fits_the_real_argument_spec(loaded, real_collection):
    assert {module for module, _options in loaded} == set(controller.MODULES)
    calls = json.dumps([*loaded, ("job_template", {"name": "Wrong", "job_type": "plan", "surveys": True})])
    *problems, of_the_wrong_one = json.loads(
        output_of(sys.executable, "-c", VALIDATE, input=calls, cwd=real_collection)
    )
    assert problems == [[]] * len(loaded)
    assert len(of_the_wrong_one) == 2


def test_whatever_is_named_was_loaded_before_or_is_in_the_project(loaded):
    known = set()
    for module, options in loaded:
        named = {(kind, options[option]) for option, kind in REFERENCES.items() if option in options}
        links = [node for kind in ("success", "failure", "always") for node in options.get(f"{kind}_nodes", ())]
        assert named | {(options["workflow_job_template"], node) for node in links} <= known
        assert all((ROOT / options[key]).is_file() for key in ("playbook", "source_path") if key in options)
        known.add(
            (module, options["name"])
            if "name" in options
            else (options["workflow_job_template"], options["identifier"])
        )


def test_the_surveys_have_the_form_that_awx_demands(loaded):
    surveys = [options["survey_spec"] for _module, options in loaded if options.get("survey_enabled")]
    assert len(surveys) == 13
    for survey in surveys:
        assert {key: type(value) for key, value in survey.items()} == {"name": str, "description": str, "spec": list}
        for question in survey["spec"]:
            assert [type(question[key]) for key in ("question_name", "variable", "required")] == [str, str, bool]
            assert question["type"] in (["multiplechoice"] if "choices" in question else ["text", "textarea"])
            assert all(isinstance(word, str) for word in (question.get("default", ""), *question.get("choices", ())))


def test_missing_settings_stop_the_loader_before_its_first_call(tmp_path):
    run, calls = controller.load(tmp_path, "-e", "awx_organization=Default")
    assert (run.rc, calls) == (2, [])
    assert "missing required arguments: awx_image, awx_project_url" in run.output


def test_the_image_gets_the_collection_and_every_sdk(tmp_path):
    context = tmp_path / "context"
    output_of(BIN / "ansible-builder", "create", "--context", context, "--output-filename", "Containerfile", cwd=ROOT)
    # What the image's galaxy stage does, with the context's folder in place of its /build.
    assert "COPY _build /build\n" in (context / "Containerfile").read_text()
    requirements = context / "_build" / "requirements.yml"
    requirements.write_text(requirements.read_text().replace("/build/", f"{context}/_build/"))
    installed = tmp_path / "collections"
    install = (BIN / "ansible-galaxy", "collection", "install", "--offline", "-r", requirements, "-p", installed)
    output_of(*install, cwd=tmp_path, stdin=subprocess.DEVNULL)
    assert (installed / "ansible_collections/slipway/cloud/plugins/inventory/cluster.py").is_file()

    found = yaml.safe_load(output_of(BIN / "ansible-builder", "introspect", installed))
    wanted = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if line and line[0] != "#"]
    assert [line.partition("#")[0].strip() for line in found["python"]] == wanted


def test_a_launch_uses_the_newest_commit(awx):
    project = awx.find("project", "Slipway")
    assert (project["scm_update_on_launch"], project["update_project"]) == (True, True)


def test_only_the_templates_that_change_a_named_cluster_wait_for_each_other(loaded):
    waiting = [options["name"] for _module, options in loaded if options.get("allow_simultaneous") is False]
    assert waiting == WAITING


def test_the_ssh_key_and_the_backups_password_go_only_to_the_templates_that_need_them(loaded):
    def having(credential):
        templates = [options for module, options in loaded if module == "job_template"]
        return {one["name"].removeprefix("Slipway ") for one in templates if credential in one.get("credentials", ())}

    assert having("Our SSH key") == {"plan", "provision", "roll", "teardown", "upgrade", "backup", "restore", "status"}
    assert having("Our backup password") == {"backup", "restore"}


def test_a_question_that_is_left_blank_sets_no_variable(awx):
    assert controller.answered(awx.find("job_template", "Slipway roll"), {}) == {"slipway_roll_control_plane": "false"}
    cloud = {"slipway_provider": "scaleway"}
    assert controller.answered(awx.find("job_template", "Slipway audit"), cloud) == cloud
    with pytest.raises(controller.BadRequest):
        controller.answered(awx.find("job_template", "Slipway provision"), {"slipway_prune": True})


def test_each_of_several_accounts_has_an_inventory_of_its_own(loaded):
    inventories = [options["inventory"] for _module, options in loaded if "source_vars" in options]
    assert len(set(inventories)) == len(inventories) == 3


def test_loading_again_deletes_old_nodes_and_keeps_the_rest(tmp_path):
    def node(workflow, identifier):
        return {"identifier": identifier, "summary_fields": {"workflow_job_template": {"name": workflow}}}

    throwaway = "Slipway throw-away cluster"
    holds = {
        "workflow_job_template_nodes": [node(throwaway, "use"), node(throwaway, "old"), node("Theirs", "old")],
        "inventories": [{"variables": '{"size": "small"}'}],
    }
    settings = {"awx_instance_group": "One job", "awx_accounts": [{"provider": "openstack", "credential": "Ours"}]}
    run, calls = controller.load(tmp_path, "-e", f"@{controller.SETTINGS}", "-e", json.dumps(settings), holds=holds)
    run.succeeded()

    def having(option):
        return [options for _module, options in calls if option in options]

    assert [(one["workflow_job_template"], one["identifier"]) for one in having("state")] == [(throwaway, "old")]
    assert [one["variables"] for one in having("variables")] == [{"size": "small", "slipway_inventory_dir": "examples"}]
    assert [one["inventory"] for one in having("source_vars")] == ["Slipway servers"]
    in_group = [one["name"] for one in having("instance_groups")]
    assert in_group == WAITING
