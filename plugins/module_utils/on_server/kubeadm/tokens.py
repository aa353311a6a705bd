"""Creates and deletes what lets servers join: a token, and for the control plane also the cluster's keys."""

from __future__ import annotations

import base64
import re
import secrets
import string
from collections.abc import Mapping
from typing import Any

from . import local_api
from .programs import CRI_SOCKET, ServerError, as_documents, configuration_folder, output_of
from .progress import ENCRYPTION_FILE

_LIFETIME = "30m"
_CERTIFICATES_SECRET = "kubeadm-certs"


def token_settings() -> dict[str, str]:
    """Return an entry for kubeadm's `bootstrapTokens`. A later run finds the token by its description."""
    letters = "".join(secrets.choice(string.ascii_lowercase + string.digits) for _position in range(22))
    return {"token": f"{letters[:6]}.{letters[6:]}", "ttl": _LIFETIME, "description": local_api.TOKEN_DESCRIPTION}


def create(for_control_plane: bool) -> dict[str, Any]:
    """Create a token, and return what servers need to join. A worker must never get the keys."""
    delete()  # a new upload of the keys would hide the token that owns an interrupted run's upload
    token, certificate_key = token_settings(), secrets.token_hex(32)
    address, port = local_api.api_server_address()
    document = {
        "apiVersion": "kubeadm.k8s.io/v1beta4",
        "kind": "InitConfiguration",
        "bootstrapTokens": [token],
        "certificateKey": certificate_key,
        "localAPIEndpoint": {"advertiseAddress": address, "bindPort": port},
        "nodeRegistration": {"criSocket": CRI_SOCKET},
        "timeouts": {"kubernetesAPICall": "5m"},
    }
    # Without the cluster's own configuration, kubeadm would ask the internet for the newest version.
    configuration = f"{as_documents([document])}---\n{local_api.cluster_configuration()}"
    with configuration_folder(configuration) as (folder, option):
        options = [option, local_api.kubeconfig_option(folder)]
        hidden = [certificate_key]
        printed = output_of(["kubeadm", "token", "create", "--print-join-command", *options], hidden, direct=True)
        if for_control_plane:
            output_of(["kubeadm", "init", "phase", "upload-certs", "--upload-certs", *options], hidden, direct=True)
    ca_hash = re.search(r"sha256:[0-9a-f]{64}", printed)
    if not ca_hash:
        raise ServerError("kubeadm did not print the hash of the cluster's certificate authority.")
    for_workers = {"token": token["token"], "ca_hash": ca_hash[0]}
    if not for_control_plane:
        return {"credentials": for_workers}
    # Ansible hides a secret by searching for its text, and does not find one in which line breaks were escaped.
    encryption = base64.b64encode(ENCRYPTION_FILE.read_bytes()).decode() if ENCRYPTION_FILE.exists() else None
    keys = {"certificate_key": certificate_key, "encryption_configuration": encryption}
    return {"credentials": for_workers, "control_plane_credentials": {**for_workers, **keys}}


def delete(check_mode: bool = False) -> bool:
    """Delete the tokens of this collection, and the keys uploaded with them. Return whether there were any."""
    names = local_api.own_token_secrets()
    if names and not check_mode:
        uploaded = [secret["metadata"] for secret in local_api.secrets_with(f"metadata.name={_CERTIFICATES_SECRET}")]
        # Their owner is a second token, with which kubeadm limits the lifetime of the uploaded keys.
        owners = [owner["name"] for secret in uploaded for owner in secret.get("ownerReferences", ())]
        # Our own tokens go last, because they tell the next run that something is left.
        for name in (*owners, *(secret["name"] for secret in uploaded), *names):
            local_api.delete(f"{local_api.SECRETS}/{name}")
    return bool(names)


def delete_stale_nodes(uids: Mapping[str, str], check_mode: bool = False) -> bool:
    """Delete the Nodes of servers that are gone, and return whether there were any.

    The uid shows that no new server has taken the name since.
    """
    current = local_api.node_uids() if uids else {}
    stale = [name for name, uid in uids.items() if current.get(name) == uid]
    for name in () if check_mode else stale:
        local_api.delete(f"/api/v1/nodes/{name}")
    return bool(stale)
