"""Kubeconfigs for the test API server that differ from its own in one way."""

import json
from pathlib import Path


def kubeconfig(kube, user=None, **cluster):
    """As data. `user` replaces the user section. A cluster key is written with underscores."""
    document = json.loads(Path(kube.kubeconfig).read_text())
    document["clusters"][0]["cluster"] |= {key.replace("_", "-"): str(value) for key, value in cluster.items()}
    if user is not None:
        document["users"][0]["user"] = user
    return document


def with_certificate(certificate):
    return {"client-certificate": str(certificate.file), "client-key": str(certificate.key_file)}
