"""Stands in for AWX: takes what playbooks/awx.yml loads, and launches its templates through ansible-runner.

Surveys, the precedence of variables, credentials, slices and workflows follow the source of AWX 24.6.1.
"""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import ansible_runner
import yaml
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tests.support.cloud import only
from tests.support.commands import BIN, ROOT, Command

SETTINGS = ROOT / "awx" / "settings.example.yml"
LINKS = ("success_nodes", "failure_nodes", "always_nodes")
RECORDER = """
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"module": self._task.action.rpartition(".")[2], "options": self._task.args}
"""
LOOKUP = """
import json, os
from ansible.plugins.lookup import LookupBase

class LookupModule(LookupBase):
    def run(self, terms, variables=None, **options):
        return json.loads(os.environ["AWX_HOLDS"]).get(terms[0], [])
"""
MODULES = (
    "credential_type",
    "execution_environment",
    "project",
    "inventory",
    "inventory_source",
    "job_template",
    "workflow_job_template",
    "workflow_job_template_node",
)


def load(folder, *arguments, holds=None):
    """Run the loader with an awx.awx that only records. Returns the run, and each call's module and options.

    `holds` has the objects that AWX lists, by endpoint.
    """
    plugins = folder / "ansible_collections" / "awx" / "awx" / "plugins"
    for path, text in {"lookup/controller_api": LOOKUP, **{f"action/{name}": RECORDER for name in MODULES}}.items():
        (plugins / path).parent.mkdir(parents=True, exist_ok=True)
        (plugins / f"{path}.py").write_text(text)
    environment = {
        "ANSIBLE_COLLECTIONS_PATH": f"{folder}{os.pathsep}{ROOT / 'collections'}",
        "AWX_HOLDS": json.dumps(holds or {}),
    }
    run = Command(("ansible-playbook", "slipway.cloud.awx", *arguments), environment, folder).wait()
    results = [one for task in run.tasks for one in task["result"].get("results", [task["result"]])]
    return run, [(result["module"], result["options"]) for result in results if "module" in result]


class Unsafe(yaml.SafeDumper):
    def represent_str(self, data):
        return self.represent_scalar("!unsafe", data)


Unsafe.add_representer(str, Unsafe.represent_str)


@dataclass
class Job:
    status: str
    output: str
    artifacts: dict

    def succeeded(self):
        assert self.status == "successful", self.output
        return self


class Workflow(dict):
    """The jobs by node, in the order in which they ran."""

    status = "successful"


class BadRequest(Exception):
    """AWX answers the launch with HTTP 400."""


class Controller:
    def __init__(self, calls, folder):
        self.calls, self.folder = calls, folder
        self.environment, self.injected = {}, {}

    def find(self, module, name):
        return only([options for called, options in self.calls if called == module], name=name)

    def attach(self, type_name, **inputs):
        """Give every job a credential of one of the shipped types."""
        kind = self.find("credential_type", type_name)
        assert set(kind["inputs"]["required"]) <= inputs.keys() <= {field["id"] for field in kind["inputs"]["fields"]}
        injectors, file = kind["injectors"], self.folder / f"credential-{type_name.split()[-1]}"

        def render(template):
            jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
            return jinja.from_string(template).render(**inputs, tower={"filename": str(file)})

        if "file" in injectors:
            file.write_text(render(injectors["file"]["template"]))
        self.environment |= {name: render(value) for name, value in injectors.get("env", {}).items()}
        self.injected |= {name: render(value) for name, value in injectors.get("extra_vars", {}).items()}

    def attach_cloud(self, cloud):
        """Returns the secret. Beside the credential, a job gets only the simulator's address and pace."""
        env = cloud.env
        self.environment |= cloud.quick_start
        self.environment |= {name: env[name] for name in env if name.endswith(("_API_URL", "_END_POINT", "_PACE"))}
        if cloud.provider == "digitalocean":
            self.attach("Slipway DigitalOcean", token=env["DIGITALOCEAN_ACCESS_TOKEN"])
            return env["DIGITALOCEAN_ACCESS_TOKEN"]
        if cloud.provider == "scaleway":
            keys = {"access_key": env["SCW_ACCESS_KEY"], "secret_key": env["SCW_SECRET_KEY"]}
            self.attach("Slipway Scaleway", **keys, project_id=cloud.project_id)
            return keys["secret_key"]
        auth = {key: cloud.auth[key] for key in ("auth_url", "username", "password", "project_name")}
        auth |= {"project_domain_name": "Default", "domain_name": "Default"}
        file = self.folder / "openstack-credential"
        file.write_text(yaml.safe_dump({"clouds": {"devstack": {"auth": auth, "verify": True}}}))
        self.environment["OS_CLIENT_CONFIG_FILE"] = str(file)
        return auth["password"]

    def launch(self, name, answers=None, *, inherited=None, inventory=None, check=False, limit=None, meta=None):
        """`inherited` is what a workflow hands down, which no survey checks."""
        template = self.find("job_template", name)
        assert not check or template["ask_job_type_on_launch"]
        assert not inventory or template["ask_inventory_on_launch"]
        assert not limit or template["ask_limit_on_launch"]
        own = template.get("extra_vars", {})
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        # The credentials' file comes first on the command line, so the job's own variables win.
        injected = extra_vars_file(folder / "injected.yml", self.injected, trusted={})
        given = {**own, **answered(template, answers or {}), **(inherited or {}), **(meta or {})}
        variables = extra_vars_file(folder / "variables.yml", given, trusted=own)
        flags = " --check" if check or template["job_type"] == "check" else ""
        runner = ansible_runner.run(
            private_data_dir=str(folder),
            project_dir=str(ROOT),
            playbook=template["playbook"],
            inventory=str(script(folder, inventory or {"all": {"hosts": []}})),
            cmdline=f"-e @{injected} -e @{variables}{flags}",
            limit=limit,
            envvars={"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "ANSIBLE_NOCOLOR": "1", **self.environment},
            quiet=True,
            timeout=900,
        )
        stats = [event["event_data"] for event in runner.events if event["event"] == "playbook_on_stats"]
        with runner.stdout as output:
            return Job(runner.status, output.read(), stats[0].get("artifact_data", {}) if stats else {})

    def nodes(self, workflow):
        nodes = {}
        for module, options in self.calls:
            if module == "workflow_job_template_node" and options["workflow_job_template"] == workflow:
                nodes.setdefault(options["identifier"], {}).update(options)
        return nodes

    def run_workflow(self, name, answers, approve, job_id=41, inventory=None):
        """`approve` gets the jobs so far. Our workflows never branch into parallel paths.

        `inventory` is called for each job, since AWX syncs the inventory before each.
        """
        variables, nodes = answered(self.find("workflow_job_template", name), answers), self.nodes(name)
        children = {child for node in nodes.values() for kind in LINKS for child in node[kind]}
        jobs, artifacts, due = Workflow(), {}, [identifier for identifier in nodes if identifier not in children]
        while due:
            (node,) = map(nodes.get, due)
            if "approval_node" in node:
                went_well = approve(jobs)
            else:
                template = self.find("job_template", node["unified_job_template"])
                assert "extra_data" not in node or template["ask_variables_on_launch"]
                job = self.launch(
                    template["name"],
                    inherited=node.get("extra_data", {}) | artifacts | variables,
                    check=node.get("job_type") == "check",
                    inventory=inventory and inventory(),
                    meta={"awx_workflow_job_id": job_id},
                )
                jobs[node["identifier"]], went_well = job, job.status == "successful"
                artifacts |= job.artifacts
            due = [*node["success_nodes" if went_well else "failure_nodes"], *node["always_nodes"]]
            if not went_well and not due:  # a failure that has a next node counts as handled
                jobs.status = "failed"
        return jobs


def answered(template, answers):
    """The variables of a launch. A question that was passed over sets its default, or nothing if it has none."""
    questions = {question["variable"]: question for question in template.get("survey_spec", {}).get("spec", ())}
    if answers.keys() - questions.keys() and not template["ask_variables_on_launch"]:
        raise BadRequest("Variables are not allowed on launch")
    for name, question in questions.items():
        if name not in answers:
            if question["required"]:
                raise BadRequest(f"{name} is missing")
        elif not isinstance(answers[name], str) or answers[name] not in question.get("choices", [answers[name]]):
            raise BadRequest(f"{name} must be text, and one of the choices")
        elif not question.get("min", 0) <= len(answers[name]) <= question.get("max", len(answers[name])):
            raise BadRequest(f"{name} is too short or too long")
    return {name: question["default"] for name, question in questions.items() if "default" in question} | answers


def extra_vars_file(path, variables, trusted):
    """Only a value that equals the template's own may be a Jinja template. All other text is tagged !unsafe."""
    parts = [
        yaml.dump({key: value}, Dumper=yaml.SafeDumper if key in trusted and trusted[key] == value else Unsafe)
        for key, value in variables.items()
    ]
    path.write_text("".join(parts) or "{}")
    return path


def script(folder, inventory):
    """AWX hands an inventory over as a script."""
    path = folder / "hosts"
    path.write_text(f"#!/bin/sh\ncat <<'JSON'\n{json.dumps({'_meta': {'hostvars': {}}, **inventory})}\nJSON\n")
    path.chmod(0o700)
    return path


def sliced(clusters, number, count):
    """One slice of a fleet. A group without hosts or variables is named only as a child of `all`."""
    hosts = sorted(clusters)[number - 1 :: count]
    group = {"slipway_clusters": {"hosts": hosts}} if hosts else {}
    variables = {"hostvars": {host: clusters[host] for host in hosts}}
    return {"all": {"hosts": [], "children": ["slipway_clusters"]}, **group, "_meta": variables}
