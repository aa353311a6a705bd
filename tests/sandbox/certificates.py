"""Certificates for servers and clients on loopback."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@dataclass(frozen=True)
class Certificate:
    file: Path
    key_file: Path
    key: ec.EllipticCurvePrivateKey
    subject: x509.Name


def issue(folder, name, authority=None, group="system:masters"):
    """Without an authority, it is one. Like those of old clusters, it has no key identifiers and no key usage."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name},O={group}")
    certificate = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(authority.subject if authority else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=30))
        .add_extension(x509.BasicConstraints(ca=not authority, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(authority.key if authority else key, hashes.SHA256())
    )
    made = Certificate(folder / f"{name}.crt", folder / f"{name}.key", key, subject)
    pem = serialization.Encoding.PEM
    made.file.write_bytes(certificate.public_bytes(pem))
    made.key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return made


def self_signed(names, days=90):
    """One PEM text with a certificate for these DNS names and its key. It stands in for one from Let's Encrypt."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={names[0]}")
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.SubjectAlternativeName(map(x509.DNSName, names)), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    key_bytes = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return (certificate.public_bytes(pem) + key_bytes).decode()


def describe(text):
    """What a cloud shows of an uploaded PEM text. ValueError unless its key matches its first certificate."""
    leaf = x509.load_pem_x509_certificates(text.encode())[0]
    try:
        key = serialization.load_pem_private_key(text.encode(), None)
    except TypeError as error:
        raise ValueError("the private key is encrypted") from error
    if key.public_key() != leaf.public_key():
        raise ValueError("the private key does not match the certificate")
    extensions = [each.value for each in leaf.extensions if isinstance(each.value, x509.SubjectAlternativeName)]
    return {
        "common_name": "".join(each.value for each in leaf.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)),
        "names": [name for each in extensions for name in each.get_values_for_type(x509.DNSName)],
        "starts": f"{leaf.not_valid_before_utc:%Y-%m-%dT%H:%M:%SZ}",
        "expires": f"{leaf.not_valid_after_utc:%Y-%m-%dT%H:%M:%SZ}",
        "sha1": leaf.fingerprint(hashes.SHA1()).hex(),
    }
