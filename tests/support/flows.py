"""The playbooks' module calls, made in this process: much faster than ansible-playbook, and blind to Ansible."""

PROVISION_STEPS = {  # in the role's order: the step, its module, and what the role adds to the step's options
    "network": ("network", {}),
    "start_load_balancer": ("load_balancer", {"wait": False}),
    "firewall": ("firewall", {}),
    "cluster_protection": ("cluster_protection", {}),
    "instance_group": ("instance_group", {}),
    "adjust_firewall": ("firewall", {}),
    "load_balancer": ("load_balancer", {}),
    "dns_record": ("dns_record", {}),
}


def gist(plan):
    """What must be equal between a plan and its run, whose ids and addresses are not known beforehand."""
    return sorted((entry["action"], entry["kind"], entry["name"]) for entry in plan)


def plan(cloud, file, goal="provision"):
    return cloud.module("cluster_plan", check=True, cluster_file=file, goal=goal)


def provision(cloud, file, as_planned=True):
    """Returns what was done, having checked that it is what was planned."""
    planned, done = plan(cloud, file), []
    assert planned["steps"].keys() <= PROVISION_STEPS.keys()
    for step, (module, more) in PROVISION_STEPS.items():
        if step in planned["steps"]:
            options = {**planned["steps"][step], **more, "timeout": file.get("slipway_timeout")}
            options["approved_plan"] = planned["binding_plan"]
            if module == "network":
                del options["pod_cidrs"]
            if module == "instance_group":  # secrets are kept out of results
                options |= {"groups": file["slipway_groups"], "kubeconfig": file.get("slipway_kubeconfig")}
            done += cloud.module(module, **options)["plan"]
    if as_planned:
        assert gist(done) == gist(planned["plan"])
    return done


def teardown(cloud, name=None, **options):
    name = name or cloud.named("shop")
    return cloud.module("cluster_teardown", cluster=name, confirm=name, **options)["plan"]


def converge(cloud, module, /, **options):
    """Run a module as every module must behave: check mode predicts and writes nothing, and so does a second run."""
    with cloud.recording() as checking:
        predicted = cloud.module(module, check=True, **options)
    result = cloud.module(module, **options)
    with cloud.recording() as repeating:
        again = cloud.module(module, **options)
    assert (checking.writes, repeating.writes, again["changed"], again["plan"]) == ([], [], False, [])
    assert gist(predicted["plan"]) == gist(result["plan"])
    assert predicted["changed"] == result["changed"] == bool(result["plan"]) == bool(result["diff"])
    return result


def refused(account, module, /, **options):
    """The message of a module that must fail before its first write. `cloud` may be among its options."""
    with account.recording() as seen:
        result = account.module_fails(module, **options)
    assert (seen.writes, result["changed"]) == ([], False)
    assert "Unexpected" not in result["msg"]
    return result["msg"]
