"""A private cloud that has run for many years.

- The catalog lists Nova at /v2/<project>, which ignores microversions. Source: the legacy filter in Nova's
  api-paste.ini. The lab's Nova serves that path itself.
- Cinder is listed as volumev3, and its newest microversion is 3.27, as in Ocata. Source: Cinder's history of
  microversions.
- The catalog still lists an Octavia that no longer runs.
- Nova keeps a deleted server for a while. See _soft_delete.py.
- A subnet has no resolver, and no route to the metadata service. Source: the defaults in Neutron's conf/agent/dhcp.py.
  The lab's servers do not boot, so only the cluster file shows this.
"""

import json
from dataclasses import replace

from tests.sandbox import faults
from tests.support.profiles import _catalog, _soft_delete

CINDER_VERSION = 27  # after "3."


def apply(cloud):
    _catalog.move(cloud, "compute", lambda url: url.replace("/v2.1", f"/v2/{cloud.project_id}"))
    _catalog.move(cloud, "block-storage", lambda url: f"{url}/{cloud.project_id}", new_type="volumev3")
    _catalog.kill(cloud, "load-balancer")
    cloud.proxy.add(_old_cinder, service="cinder")
    _soft_delete.apply(cloud)


def cluster_file(cloud, workers=1):
    groups = [
        cloud.group("cp", "control_plane", config_drive=True, volumes=[{"name": "etcd", "size_gb": 1}]),
        cloud.group(count=workers, config_drive=True),
    ]
    return cloud.cluster_file(groups=groups, network={"dns_servers": ["192.0.2.53"]}, api={"load_balancer": False})


def _old_cinder(request, proceed):
    asked = request.headers.get("openstack-api-version", "volume 3.0").removeprefix("volume 3.")
    if asked.isdecimal() and int(asked) > CINDER_VERSION:
        message = f"Version 3.{asked} is not supported by the API. Minimum is 3.0 and maximum is 3.{CINDER_VERSION}."
        return faults.reply(406, {"computeFault": {"code": 406, "message": message}})(request, proceed)
    reply = proceed()
    if not reply.body.startswith(b'{"versions"'):
        return reply
    document = json.loads(reply.body)
    for version in document["versions"]:
        version["version"] = f"3.{CINDER_VERSION}"
    return replace(reply, body=json.dumps(document).encode())
