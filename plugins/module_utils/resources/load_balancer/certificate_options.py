"""Turns the options certificate, private_key and lets_encrypt of a listener into the certificate that is wanted."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from ...cluster.file_entries import file_mark
from ...engine.plan import Plan
from ...model.capabilities import BalancerFeatures
from ...model.marks import FROM_FILE, Mark, Part, digest
from ...model.resources import Certificate, Listener
from ...options.modules.load_balancer import ListenerSpec
from ...options.values import Invalid
from .key_pairs import check_key_pair

HTTP_PORT, HTTPS_PORT = 80, 443
_WARNING_PERIOD = timedelta(days=14)
_DATE = "%Y-%m-%d %H:%M UTC"


def asks_for_certificate(spec: ListenerSpec) -> bool:
    return bool(spec.certificate or spec.private_key or spec.lets_encrypt)


def wanted_certificate(plan: Plan, subject: str, spec: ListenerSpec, balancer: Mark) -> Certificate | None:
    """Return the certificate that the listener's options describe, or refuse them and return None."""
    if spec.lets_encrypt:
        if spec.certificate or spec.private_key:
            plan.refuse(subject, "lets_encrypt is given together with a certificate of your own", "Remove one of them")
            return None
        mark = _mark(balancer, " ".join(sorted(spec.lets_encrypt)))
        return Certificate(name=mark.name, mark=mark, dns_names=spec.lets_encrypt, lets_encrypt=True)
    try:
        checked = check_key_pair(spec.certificate, spec.private_key)
    except Invalid as error:
        plan.refuse(subject, error.cause, error.remedy)
        return None
    now = datetime.now(UTC)
    if checked.expires <= now:
        plan.refuse(subject, f"the certificate expired on {checked.expires:{_DATE}}", "Give a renewed one")
        return None
    if checked.starts > now:
        cause = f"the certificate is not valid before {checked.starts:{_DATE}}"
        plan.refuse(subject, cause, "Run again after that time. If it has passed, correct this machine's clock")
        return None
    mark = _mark(balancer, "".join(checked.key_pair.chain))
    return Certificate(
        name=mark.name,
        mark=mark,
        dns_names=checked.dns_names,
        expires=f"{checked.expires:%Y-%m-%dT%H:%M:%SZ}",
        key_pair=checked.key_pair,
    )


def _mark(balancer: Mark, content: str) -> Mark:
    """Return a mark that changes with the content. No cloud returns enough of a certificate to compare it."""
    mark = Mark(balancer.cluster, Part.CERTIFICATE, name=f"{balancer.name}-{digest(content, 12)}")
    return file_mark(mark, FROM_FILE in balancer.attributes)


def warn_of_expiry(plan: Plan, subject: str, certificate: Certificate) -> None:
    """Warn if a certificate that the cloud does not renew has expired, or will soon."""
    if certificate.lets_encrypt or not certificate.expires:
        return
    expires, now = datetime.fromisoformat(certificate.expires).replace(tzinfo=UTC), datetime.now(UTC)
    if expires < now + _WARNING_PERIOD:
        verb = "expires" if expires > now else "expired"
        plan.warn(f"{subject}: the certificate {verb} on {expires:{_DATE}}. Give a renewed one, and run again.")


def check_lets_encrypt(
    plan: Plan,
    subject: str,
    names: Sequence[str],
    listeners: Sequence[Listener],
    is_public: bool,
    features: BalancerFeatures,
    cloud: str,
) -> None:
    """Refuse a certificate from Let's Encrypt that the cloud cannot get, or cannot renew."""
    own = "Give certificate and private_key instead"
    if not features.lets_encrypt:
        plan.refuse(subject, f"this {cloud} load balancer has no lets_encrypt", own)
    if not features.lets_encrypt_uses_http:
        return
    if wildcard := next((name for name in names if name.startswith("*")), None):
        plan.refuse(subject, f"on {cloud}, lets_encrypt cannot have a wildcard such as {wildcard}", own)
    if not is_public:
        plan.refuse(subject, f"on {cloud}, lets_encrypt needs a public load balancer", own)
    for listener in listeners:
        if listener.port == HTTP_PORT and listener.protocol == "tcp":
            cause = f"on {cloud}, lets_encrypt does not work beside a tcp listener on port {HTTP_PORT}"
            plan.refuse(subject, cause, f"Give the listener on port {HTTP_PORT} protocol: http")
        elif listener.port == HTTP_PORT and listener.allowed_cidrs:
            plan.warn(
                f"{subject}: Let's Encrypt checks the names through port {HTTP_PORT}, from addresses that it does not "
                "publish. So that port's allowed_cidrs may prevent the certificate or its renewal."
            )
