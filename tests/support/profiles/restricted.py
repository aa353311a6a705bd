"""A cloud that gives its tenants little, as research clouds and companies do.

- Only an application credential can log in. Source: Jetstream2's pages on the OpenStack CLI.
- The project may have one router, and its automatic network already has it. Source: Jetstream2's policies.
- Octavia admits only the roles load-balancer_*, and the user has none. Source: Octavia's policies/advanced_rbac.py.
- A subnet has no resolver unless it names one. Source: Catalyst Cloud's guide to a first instance. The lab's servers do
  not boot, so only the cluster file shows this.
"""

from tests.sandbox import faults

RESOLVERS = ["192.0.2.53"]
_POLICY = {"faultcode": "Client", "faultstring": "Policy does not allow this request to be performed."}


def apply(cloud):
    _use_application_credential(cloud)
    cloud.foreign_network()
    cloud.admin_http["neutron"].put(f"/quotas/{cloud.project_id}", {"quota": {"router": 1}})
    cloud.proxy.add(faults.reply(403, _POLICY), service="octavia", path="/lbaas/")


def cluster_file(cloud, workers=1):
    network = {"router": cloud.named("foreign"), "dns_servers": RESOLVERS}
    groups = [cloud.group("cp", "control_plane"), cloud.group(count=workers)]
    return cloud.cluster_file(groups=groups, network=network, api={"load_balancer": False})


def _use_application_credential(cloud):
    path = f"/users/{cloud.user_id}/application_credentials"
    body = {"application_credential": {"name": "slipway", "roles": [{"name": "member"}]}}
    made = cloud.http["keystone"].post(path, body)["application_credential"]
    cloud.env = {
        **{name: value for name, value in cloud.env.items() if not name.startswith("OS_")},
        "OS_AUTH_URL": cloud.auth["auth_url"],
        "OS_AUTH_TYPE": "v3applicationcredential",
        "OS_APPLICATION_CREDENTIAL_ID": made["id"],
        "OS_APPLICATION_CREDENTIAL_SECRET": made["secret"],
    }
