"""Certificates for HTTPS listeners, as PEM text."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Issued:
    leaf: str
    intermediate: str
    ca: str  # the root, which a client must trust
    key: str
    intermediate_key: str

    @property
    def certificate(self):
        return self.leaf + self.intermediate

    def listener(self, port=443, **more):
        return {"port": port, "protocol": "https", "certificate": self.certificate, "private_key": self.key, **more}

    def is_leaked_in(self, text):
        return any(line in text for line in self.key.splitlines()[2:-2])


def key_text(key, form=serialization.PrivateFormat.PKCS8, password=None):
    encryption = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
    return key.private_bytes(PEM, form, encryption).decode()


def issue(names=("shop.example.com",), days=90, starts_in_days=-1, use_rsa=False):
    """A server's certificate from a new authority, through an intermediate one."""
    names, now = [names] if isinstance(names, str) else names, datetime.now(UTC)
    root_key, middle_key = (ec.generate_private_key(ec.SECP256R1()) for _key in range(2))
    key = rsa.generate_private_key(65537, 2048) if use_rsa else ec.generate_private_key(ec.SECP256R1())

    def signed(name, own_key, issuer, issuer_key, is_authority):
        start, end = (-365, 365) if is_authority else (min(starts_in_days, days - 1), days)
        usage = x509.KeyUsage(True, False, False, False, False, is_authority, is_authority, False, False)
        builder = (
            x509.CertificateBuilder()
            .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
            .issuer_name(x509.Name.from_rfc4514_string(f"CN={issuer}"))
            .public_key(own_key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now + timedelta(days=start))
            .not_valid_after(now + timedelta(days=end))
            .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(own_key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False)
        )
        if not is_authority:
            builder = builder.add_extension(x509.SubjectAlternativeName(map(x509.DNSName, names)), critical=False)
        return builder.sign(issuer_key, hashes.SHA256()).public_bytes(PEM).decode()

    return Issued(
        leaf=signed(names[0], key, "Test intermediate", middle_key, False),
        intermediate=signed("Test intermediate", middle_key, "Test root", root_key, True),
        ca=signed("Test root", root_key, "Test root", root_key, True),
        key=key_text(key),
        intermediate_key=key_text(middle_key),
    )
