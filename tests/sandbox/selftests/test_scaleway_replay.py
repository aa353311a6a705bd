"""The simulator against traffic that Scaleway's own tools recorded."""

from fnmatch import fnmatchcase

import pytest
import yaml

from tests.sandbox.outside import require
from tests.sandbox.provider_data.scaleway import SOURCES
from tests.sandbox.selftests.scaleway_replay import Account, Replay, compare, content, load

NEWER = "The API gained this field later: the newest recordings have it."
FASTER = "Two volumes that are attached together finish together here; in the recording one took longer."
NO_MAC = "A booked address that was given to a gateway later showed no MAC address. Here it always has one."

#: (Difference, pattern for recording:index) -> why it is accepted.
ACCEPTED = {
    ("has_s3_integration: added", "*"): NEWER,
    ("s3_integration_enabled: added", "*"): NEWER,
    ("transitivity_enabled: added", "*"): NEWER,
    ("subnets[].region: added", "*"): NEWER,
    ("server.dns: added", "*"): NEWER,
    ("server.volumes.0.state: added", "block-volume-attach:*"): NEWER,
    ("server.volumes.1.state: added", "block-volume-attach:*"): NEWER,
    ("kms_key_id: added", "*"): "block/v1alpha1 is served by the v1 routes, which have this field.",
    ("server.admin_password_encryption_ssh_key_id: added", "*"): "The cloud sends this null in some replies only.",
    ("local_images[].compatible_commercial_types: length", "*"): "The simulator sells fewer server types.",
    ("servers[].gpu_info: NoneType for dict", "instance-types-and-prices:*"): "It sells no type with a GPU.",
    ("server.allowed_actions: length", "block-volume-attach-by-update:113"): FASTER,
    ("server.volumes.2.state: available for attaching", "block-volume-attach-by-update:113"): FASTER,
    ("ips[].resource.mac_address: str for NoneType", "gateway-network:39"): NO_MAC,
    ("resource.mac_address: str for NoneType", "gateway-network:44"): NO_MAC,
    (
        "version: missing",
        "gateway-reserved-ip:3",
    ): "A gateway shows its version at different moments in the recordings.",
    ("version: value", "gateway-reserved-ip:*"): "The simulator's gateways have the version of the newer recording.",
    ("refused while volume is creating", "block-volume-detach:7"): (
        "The client last saw the volume `creating`. It may have been ready by then, so the stricter reading holds."
    ),
    ("instances: length", "lb-list-filters:7"): (
        "A balancer in `to_create` has no instance yet in the other recordings; here it already had one."
    ),
    ("frontend.lb.instances: length", "lb-acl:15"): (
        "Replies to writes list the balancer's instances, as recorded for all writes but this one."
    ),
    ("lb.instances[].status: pending for ready", "lb-backend:30"): (
        "Every change makes the instance `pending` at once; this reply came before the cloud showed it."
    ),
}


def rebuild_lost_requests(exchanges):
    """One recorder overwrote the request bodies. The replies tell what they were."""
    if not any(exchange.get("request_lost") for exchange in exchanges):
        return {}
    replies = {exchange["index"]: exchange["response"] for exchange in exchanges}
    volume, server = replies[0], replies[5]["server"]
    copied = {key: server[key] for key in ("name", "project", "commercial_type", "dynamic_ip_required")}
    return {
        0: {"name": volume["name"], "project_id": volume["project_id"], "from_empty": {"size": volume["size"]}},
        5: copied | {"image": server["image"]["id"]},
        8: {"volume_id": volume["id"], "volume_type": "sbs_volume"},
    }


@pytest.fixture(scope="module")
def differences():
    found = set()
    folder = require("scaleway-recordings")
    for source in yaml.safe_load(SOURCES.read_text())["scenarios"]:
        for path in (folder / f"{name}.jsonl" for name in source["cassettes"]):
            exchanges = load(path)
            replay = Replay(exchanges, rebuild_lost_requests(exchanges))
            found |= {(difference, f"{path.stem}:{index}") for index, difference in replay.differences()}
    return found


def covers(entry, found):
    return entry[0] == found[0] and fnmatchcase(found[1], entry[1])


def test_every_difference_is_accepted(differences):
    assert sorted(found for found in differences if not any(covers(entry, found) for entry in ACCEPTED)) == []


def test_every_accepted_difference_still_occurs(differences):
    assert [entry for entry in ACCEPTED if not any(covers(entry, found) for found in differences)] == []


def provoke_errors():
    """The simulator's reply for each recorded shape of error. Several were recorded on products that it lacks."""
    account, missing = Account(quotas={"vpc": 0}), "11111111-1111-4111-8111-111111111111"
    instance, lbs, vpc = "/instance/v1/zones/fr-par-1", "/lb/v1/zones/fr-par-1/lbs", "/vpc/v2/regions/fr-par"
    named = {"name": "a", "project_id": account.project}
    body = {"name": "a", "project": account.project, "commercial_type": "DEV1-S", "image": "ubuntu_noble"}
    server = f"{instance}/servers/{account.ok('POST', f'{instance}/servers', body)['server']['id']}"
    network = account.ok("POST", f"{vpc}/private-networks", named)["id"]
    account.ok("POST", f"{server}/private_nics", {"private_network_id": network})
    lb = account.ok("POST", lbs, named | {"type": "LB-S"})["id"]
    replies = {
        "not_found": account.send("GET", f"{instance}/servers/{missing}"),
        "not_found (load balancer API, no type)": account.send("GET", f"{lbs}/{missing}"),
        "transient_state": account.send("DELETE", f"{lbs}/{lb}"),
        "precondition_failed": account.send("DELETE", f"{vpc}/private-networks/{network}"),
        "quotas_exceeded": account.send("POST", f"{vpc}/vpcs", named),
        "invalid_arguments": account.send("POST", f"{server}/detach-volume", {"volume_id": missing}),
        "invalid_request_error": account.send("PATCH", server, {"placement_group": "invalid"}),
        "message only": account.send("DELETE", "/domain/v2beta1/dns-zones/example.com"),
    }
    account.settings.denied_apis.add("lb")
    replies["permissions_denied"] = account.send("GET", lbs)
    account.token = missing
    replies["denied_authentication"] = account.send("GET", server)
    account.settings.throttled_requests = 1
    return replies | {"rate limit (empty body)": account.send("GET", server)}


def test_errors_have_the_recorded_bodies():
    recordings, replies = load(require("scaleway-recordings") / "errors.jsonl"), provoke_errors()
    assert {recorded["shape"] for recorded in recordings} == set(replies)
    for recorded in recordings:
        reply, body = replies[recorded["shape"]], recorded["response"]
        assert reply.status_code == recorded["status"]
        assert list(compare(body, content(reply), {}, values=False)) == []
        for key in {"type", "message", "precondition", "help_message", "reason", "fields"} & set(body or ()):
            assert reply.json[key] == body[key]
        for name, value in recorded.get("headers", {}).items():
            assert reply.headers[name] == value
