"""The audit as text."""

from ansible_collections.slipway.cloud.plugins.module_utils.audit.table import lines

COST = {"monthly_cost": 2.5, "currency": "EUR", "unpriced": []}


def resource(kind, name, **more):
    fates = {"removed_by_command": False, "removed_by_purge": False, "kept_because": None}
    return {"kind": kind, "name": name, "id": name, "monthly_cost": None, **fates, **more}


def test_leftovers_are_grouped_by_what_deletes_them_and_cloud_text_starts_no_line():
    resources = [
        resource("volume", "pvc-10", kept_because="it is in use"),
        resource("volume", "pvc-2", kept_because="it is in use"),
        resource("volume", "data", id="7", removed_by_purge=True, monthly_cost=2.5),
        resource("load_balancer", "web\n- server x", removed_by_command=True),
        resource("note", "slipway:v1:gone", removed_by_command=True),
    ]
    cluster = {"name": "- gone", "built_by": "other", "alive": False, "protected": False, "api": None}
    leftover = {"cluster": "- gone", "command": "teardown", "purge_command": None, "notes": ["Be careful."]}
    report = {
        "clusters": [{**cluster, "resources": resources, **COST}],
        "leftovers": [{**leftover, "resources": resources, **COST}],
        "unattributed": [],
        "unreadable": [],
        "leftover_cost": {**COST, "unpriced": [{}]},
    }
    assert "\n".join(lines(report)) == (
        """
Found 1 cluster:
  CLUSTER  BUILT BY  STATE  SERVERS  RESOURCES  API   COST A MONTH
  - gone   other     dead   0        4          none  2.50 EUR

Left over from cluster - gone (2.50 EUR a month)
The teardown below would delete:
  load balancer  web?- server x
Only the purge below would delete:
  volume  data  2.50 a month
Kept (it is in use):
  volume  pvc-2
  volume  pvc-10
! Be careful.
To run the teardown (add --check to see its plan first):
  teardown

Cost of all leftovers: 2.50 EUR a month, and 1 resource without a published price."""
    )
