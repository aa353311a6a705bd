"""Makes a kubeconfig for the control node from a server's admin.conf, without writing a file."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from ...engine.runtime import Runtime
from ...kubernetes.client import KubernetesClient
from ...model.errors import CloudError
from ...options import values
from ...options.cluster_file import PREFIX
from ...results.summary_text import api_url
from ...results.types import ApiEndpoint
from ..kubeconfig_file import for_administrator

_KUBECONFIG = f"{PREFIX}kubeconfig"
_SECONDS = 25  # a load balancer needs 15 seconds to notice that a server is gone


def working_kubeconfig(admin_conf: str, cluster: str, api: ApiEndpoint) -> str:
    """Return a kubeconfig with which the control node has reached the API. The address is tried before the name."""
    urls = list(dict.fromkeys(filter(None, (api_url({**api, "dns_name": None}), api_url(api)))))
    causes = []
    for url in urls:
        kubeconfig = json.dumps(for_administrator(admin_conf, cluster, url))
        try:
            with ExitStack() as cleanup:
                KubernetesClient(kubeconfig, None, Runtime(_SECONDS, cleanup)).get("/version")
        except CloudError as error:
            causes.append(f"at {url} ({error.cause})")
        else:
            return kubeconfig
    remedy = (
        "Add this machine's address to slipway_api.allowed_cidrs, and apply only that change with provision.yml first. "
        f"If the API is private, run the playbook inside its network, or give a {_KUBECONFIG} that reaches it"
    )
    where = " or ".join(causes) or "because it has no address"
    raise CloudError(f"Cluster {cluster}", f"this machine cannot reach the Kubernetes API {where}", remedy)


def with_kubeconfig(file: Mapping[str, Any], login: Mapping[str, Any]) -> dict[str, Any]:
    """Return the cluster file with the kubeconfig of `login`, unless it has its own or is for another cluster."""
    is_same_cluster = login.get("cluster") == str(file.get(f"{PREFIX}cluster")).strip()
    if not (login.get("kubeconfig") and is_same_cluster and values.is_empty(file.get(_KUBECONFIG))):
        return dict(file)
    others = {name: value for name, value in file.items() if name != f"{PREFIX}kube_context"}
    return {**others, _KUBECONFIG: login["kubeconfig"]}
