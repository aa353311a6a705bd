"""The private key is checked as ssh will check it, and against the public key."""

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat

from ansible_collections.slipway.cloud.plugins.module_utils.installation.preflight.private_key import (
    private_key_problem,
)
from ansible_collections.slipway.cloud.plugins.module_utils.options.cluster_file import SshSpec
from tests.support.cloud import PUBLIC_KEY

KEY = ec.generate_private_key(ec.SECP256R1())
OWN = KEY.public_key().public_bytes(Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()


def private(form=PrivateFormat.OpenSSH, passphrase=None):
    how = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    return KEY.private_bytes(Encoding.PEM, form, how)


@pytest.mark.parametrize(
    ("content", "mode", "public", "expected"),
    [
        pytest.param(private(), 0o600, OWN, None, id="matches"),
        pytest.param(private(), 0o400, None, None, id="no-public-key"),
        pytest.param(private(), 0o600, PUBLIC_KEY, "does not belong", id="other-key"),
        pytest.param(private(PrivateFormat.TraditionalOpenSSL), 0o600, OWN, None, id="pem"),
        pytest.param(private(PrivateFormat.PKCS8), 0o600, PUBLIC_KEY, "does not belong", id="other-pem"),
        pytest.param(private(PrivateFormat.PKCS8, b"word"), 0o600, PUBLIC_KEY, None, id="passphrase-hides-it"),
        pytest.param(private(), 0o640, OWN, "chmod 600", id="too-open"),
        pytest.param(OWN.encode(), 0o644, OWN, "is not a private key", id="the-public-file"),
        pytest.param(None, 0, OWN, "No such file", id="missing"),
    ],
)
def test_private_key(tmp_path, content, mode, public, expected):
    path = tmp_path / "key"
    if content:
        path.write_bytes(content)
        path.chmod(mode)
    problem = private_key_problem(SshSpec(public_key=public, private_key_file=str(path)))
    assert expected in str(problem) if expected else problem is None
