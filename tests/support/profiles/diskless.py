"""A cloud that follows the standards of the Sovereign Cloud Stack (SCS).

- Most flavors have no disk (scs-0103). The lab's own Nova then refuses a server without a root volume.
- Nova has several zones, and Cinder has one for all of them (scs-0121).
- An image's name moves to each newer image, and the older one is renamed and hidden (scs-0102).
- There are several volume types (scs-0114).
"""

import json

from tests.sandbox import faults
from tests.support.cloud import only

ZONES = ("nova", "az2")  # the first is the lab's own, and Cinder has only that one
IMAGE = "Ubuntu 24.04"


def apply(cloud):
    cloud.size, cloud.image = _add_flavor(cloud), IMAGE
    add_image(cloud, IMAGE)
    _add_volume_type(cloud)
    _add_compute_zone(cloud)


def cluster_file(cloud, workers=1):
    keys = {"root_volume_gb": 20, "zones": list(ZONES)}
    etcd = {"name": "etcd", "size_gb": 1, "type": volume_type(cloud)}
    groups = [cloud.group("cp", "control_plane", volumes=[etcd], **keys), cloud.group(count=workers, **keys)]
    return cloud.cluster_file(groups=groups)


def volume_type(cloud):
    return f"ssd-{cloud.project_id[:8]}"  # the names of types and flavors are unique in the whole lab


def add_image(cloud, name, **fields):
    """Upload an image that belongs to this project, and return its id."""
    glance = cloud.http["glance"]
    body = {"name": name, "disk_format": "raw", "container_format": "bare", "image_original_user": "ubuntu", **fields}
    image_id = glance.post("/images", body)["id"]
    cloud.cleanup.callback(glance.delete, f"/images/{image_id}")
    headers = {"Content-Type": "application/octet-stream"}
    glance.session.put(f"{glance.url}/images/{image_id}/file", b"\0" * 1024, headers=headers).raise_for_status()
    return image_id


def replace_image(cloud):
    """Give the name to a newer image. Return the ids of the older and the newer one."""
    older = only(cloud.http["glance"].get("/images", name=IMAGE)["images"])["id"]
    cloud.api.image.update_image(older, name=f"{IMAGE} (20260101)", is_hidden=True)
    return older, add_image(cloud, IMAGE)


def _add_flavor(cloud):
    nova, name = cloud.admin_http["nova"], f"SCS-1V-2-{cloud.project_id[:8]}"
    body = {"name": name, "vcpus": 1, "ram": 2048, "disk": 0, "os-flavor-access:is_public": False}
    path = f"/flavors/{nova.post('/flavors', {'flavor': body})['flavor']['id']}"
    cloud.cleanup.callback(nova.delete, path)
    nova.post(f"{path}/action", {"addTenantAccess": {"tenant": cloud.project_id}})
    return name


def _add_volume_type(cloud):
    cinder = cloud.admin_http["cinder"]
    body = {"name": volume_type(cloud), "os-volume-type-access:is_public": False}
    path = f"/types/{cinder.post('/types', {'volume_type': body})['volume_type']['id']}"
    cloud.cleanup.callback(cinder.delete, path)
    cloud.cleanup.callback(cloud.purge)  # this runs first, because a type with volumes cannot be deleted
    cinder.post(f"{path}/action", {"addProjectAccess": {"project": cloud.project_id}})


def _add_compute_zone(cloud):
    """The lab has one compute host, so the proxy keeps a server's zone in its metadata."""

    def list_zones(document):
        document["availabilityZoneInfo"].append({"zoneName": ZONES[1], "zoneState": {"available": True}})

    def create(request, proceed):
        document = request.json()
        server = document["server"]
        server.setdefault("metadata", {})["zone"] = server.pop("availability_zone", ZONES[0])
        request.body = json.dumps(document).encode()
        return proceed()

    def show(document):
        for server in document["servers"]:
            server["OS-EXT-AZ:availability_zone"] = server["metadata"].pop("zone", ZONES[0])

    cloud.proxy.add(faults.rewrite(list_zones), service="nova", path="/os-availability-zone")
    cloud.proxy.add(create, service="nova", method="POST", path="/servers$")
    cloud.proxy.add(faults.rewrite(show), service="nova", method="GET", path="/servers/detail")
