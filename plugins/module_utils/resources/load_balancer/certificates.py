"""Plans the certificates of one load balancer.

A certificate is replaced in three changes, so that the listener is never without one: the new one is created, the
listener is switched, and the old one is deleted. A run that ends in between leaves an unused certificate with our mark,
which the next run uses or deletes.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...cluster import api
from ...engine.plan import Action, AnyChange, Plan
from ...engine.queries import certificate_access
from ...engine.state import CloudState
from ...model.capabilities import BalancerFeatures
from ...model.errors import CloudError, some
from ...model.marks import Mark
from ...model.resources import Certificate, Listener, LoadBalancer, Status
from ...options.modules.load_balancer import LoadBalancerOptions
from .certificate_options import (
    HTTPS_PORT,
    asks_for_certificate,
    check_lets_encrypt,
    wanted_certificate,
    warn_of_expiry,
)

UNREADABLE = "these credentials may not list certificates"


class CertificatePlanner:
    """Gives the wanted listeners their certificates. Call `first_step`, `second_step` and `delete_unused` in order."""

    def __init__(
        self,
        plan: Plan,
        state: CloudState,
        want: LoadBalancerOptions,
        have: LoadBalancer | None,
        wanted: LoadBalancer,
        features: BalancerFeatures,
    ) -> None:
        self._plan, self._state, self._want, self._wanted, self._features = plan, state, want, wanted, features
        self._mark = wanted.mark or api.balancer_mark(want.cluster, want.name)
        self._is_replaced = have is not None and have.status in (Status.ERROR, Status.DELETING)
        self._have = None if self._is_replaced else have
        self._by_port: dict[int, Certificate] = {}  # those that the options ask for
        self._chosen: dict[str, Certificate] = {}  # by name: those of them that exist or are planned
        # Without the listeners option no certificate changes, so they are not read.
        self._existing = certificates_of(state, self._mark) if want.listeners is not None else []

    def first_step(self, is_public: bool) -> LoadBalancer:
        """Return the load balancer to create or update first.

        Where a load balancer holds its certificates, a listener that needs a new one has to wait for the second step.
        """
        self._read_options(is_public)
        for certificate in self._by_port.values():
            if existing := self._usable(certificate):
                self._chosen[certificate.name] = existing
        if not self._features.holds_certificates:
            self._create_missing()
        return replace(self._wanted, listeners=self._listeners())

    def second_step(self, balancer: LoadBalancer) -> LoadBalancer:
        """Create the certificates that need the load balancer, and return it with the listeners that use them."""
        is_created = self._features.holds_certificates and self._create_missing(balancer)
        return replace(balancer, listeners=self._listeners()) if is_created else balancer

    def delete_unused(self, balancer: LoadBalancer) -> None:
        """Delete our certificates that the load balancer no longer uses, and warn of those that will soon expire."""
        listeners = (*balancer.listeners, *balancer.service_listeners)
        used = {listener.certificate_id for listener in listeners} - {""}
        for listener in balancer.listeners:
            in_use = (found for found in self._existing if found.id == listener.certificate_id)
            if certificate := self._by_port.get(listener.port) or next(in_use, None):
                warn_of_expiry(self._plan, self._subject(listener.port), certificate)
        unused = [found for found in self._existing if found.id not in used and not self._may_be_renewal(found, used)]
        delete_certificates(self._plan, self._state, unused, balancer.id, "no listener uses it any more")
        if self._have and self._want.listeners is not None:
            warn_if_unreadable(self._plan, self._state, self._have, used)

    def _subject(self, port: int) -> str:
        return f"Load balancer {self._want.name!r}, port {port}"

    def _read_options(self, is_public: bool) -> None:
        plan, cloud, listeners = self._plan, self._state.capabilities.cloud, self._wanted.listeners
        specs = [spec for spec in self._want.listeners or () if asks_for_certificate(spec)]
        for spec in specs:
            subject = self._subject(spec.port)
            if spec.protocol not in (None, "https"):
                cause = f"a {spec.protocol} listener cannot have a certificate"
                plan.refuse(subject, cause, "Set protocol: https, or remove certificate, private_key and lets_encrypt")
            elif self._mark == api.api_mark(self._mark.cluster):
                cause = "the API's load balancer cannot have a certificate"
                plan.refuse(subject, cause, "Use another load balancer for HTTPS")
            elif certificate := wanted_certificate(plan, subject, spec, self._mark):
                self._by_port[spec.port] = certificate
            if spec.lets_encrypt:
                check_lets_encrypt(plan, subject, spec.lets_encrypt, listeners, is_public, self._features, cloud)
        if self._by_port:
            _require_readable(self._state, self._mark.cluster, self._wanted.label)
        if self._is_replaced and self._features.holds_certificates:
            for listener in listeners:
                if listener.certificate_id and all(spec.port != listener.port for spec in specs):
                    cause = "the load balancer must be replaced, and its certificate is deleted with it"
                    remedy = "Give certificate and private_key, or lets_encrypt"
                    plan.refuse(self._subject(listener.port), cause, remedy)

    def _with_same_content(self, wanted: Certificate) -> list[Certificate]:
        holders = ("", self._have.id if self._have else "")
        return [found for found in self._existing if found.mark == wanted.mark and found.balancer_id in holders]

    def _usable(self, wanted: Certificate) -> Certificate | None:
        """Return the existing certificate to use. During a renewal, the cloud may list two."""
        used = {listener.certificate_id for listener in self._have.listeners} if self._have else set()
        same = self._with_same_content(wanted)
        usable = (found for found in same if found.status is not Status.ERROR or found.id in used)
        best = max(usable, key=lambda found: (found.id in used, found.expires), default=None)
        self._plan.wait_if_busy(best)
        if best and best.status is Status.ERROR:
            self._plan.warn(
                f"{best.label} is in use, but its state is {best.state}. It may not be renewed, so look at it in the "
                "cloud's console."
            )
        return best

    def _create_missing(self, holder: LoadBalancer | None = None) -> bool:
        """Plan the certificates that do not exist yet, and return whether there are any."""
        count = len(self._chosen)
        defers = self._want.defer_lets_encrypt and self._features.lets_encrypt_uses_http
        for wanted in self._by_port.values():
            if wanted.name in self._chosen or (wanted.lets_encrypt and defers):
                continue
            if self._features.checks_certificate_access:
                self._state.read(certificate_access())
            needs = _changes_of_balancers(self._plan) if holder else []
            for failed in self._with_same_content(wanted):
                needs.append(self._plan.delete(failed, f"it is in state {failed.state}, and is replaced"))
            placed = replace(wanted, balancer_id=holder.id, zone=holder.zone) if holder else wanted
            self._chosen[wanted.name] = self._plan.create(placed, _description(wanted), needs).resource
        return len(self._chosen) > count

    def _listeners(self) -> tuple[Listener, ...]:
        """Return the wanted listeners. One whose certificate is still missing stays as it is, or is left out."""
        before = {old.port: old for old in (self._have.listeners if self._have else ()) if old.protocol != "udp"}
        waiting = {port for port, wanted in self._by_port.items() if wanted.name not in self._chosen}
        listeners = []
        for listener in self._wanted.listeners:
            old, wanted = before.get(listener.port), self._by_port.get(listener.port)
            if listener.protocol == "udp":
                listeners.append(listener)
            elif listener.port in waiting:
                listeners += [old] if old else []
            elif wanted:
                listeners.append(replace(listener, certificate_id=self._chosen[wanted.name].id))
            elif listener.redirect_to_https:
                # Clients that are served now must not be sent to a port that does not work yet.
                redirects = old.redirect_to_https if old and HTTPS_PORT in waiting else True
                listeners.append(replace(listener, redirect_to_https=redirects, redirect_hosts=self._hosts(listener)))
            else:
                listeners.append(replace(listener, redirect_hosts=()))
        return tuple(listeners)

    def _hosts(self, redirect: Listener) -> tuple[str, ...]:
        """Return the names to which a listener redirects, on a cloud that needs them. They are the certificate's."""
        if not self._features.redirect_needs_hosts:
            return ()
        certificate = self._by_port.get(HTTPS_PORT)
        names = [name for name in certificate.dns_names if "*" not in name] if certificate else redirect.redirect_hosts
        if not names and self._want.listeners is not None and not self._plan.errors:
            cause = (
                f"on {self._state.capabilities.cloud}, redirect_to_https leads to the names in the certificate of port "
                f"{HTTPS_PORT}, and no certificate with a name other than a wildcard is given"
            )
            remedy = "Give such a certificate, or let the targets redirect instead"
            self._plan.refuse(self._subject(redirect.port), cause, remedy)
        return (*names[:1], *sorted(names[1:])) if certificate else tuple(names)

    def _may_be_renewal(self, certificate: Certificate, used: Collection[str]) -> bool:
        """Return whether the cloud may be switching to this certificate. A renewal can have a new id."""
        if not certificate.lets_encrypt:
            return False
        listed = {found.id: found for found in _listed(self._state, self._mark.cluster)}
        planned = {found.id for found in self._chosen.values()} - listed.keys()
        return any(used_id not in listed or listed[used_id].mark == certificate.mark for used_id in set(used) - planned)


def certificates_of(state: CloudState, balancer: Mark) -> list[Certificate]:
    """Return the certificates that were created for the load balancer with this mark. The API's has none."""
    if balancer == api.api_mark(balancer.cluster):
        return []
    return [found for found in state.owned_by(Certificate, balancer.cluster) if found.balancer_name == balancer.name]


def certificate_creations(plan: Plan) -> list[AnyChange]:
    """Return what a change of the load balancer must wait for, because a listener can use only a ready certificate."""
    return [
        change for change in plan.changes if change.action is Action.CREATE and isinstance(change.resource, Certificate)
    ]


def delete_certificates(
    plan: Plan, state: CloudState, certificates: Sequence[Certificate], balancer_id: str, reason: str
) -> None:
    """Delete the certificates after the planned changes of their load balancer. Keep one that another one uses."""
    for certificate in certificates:
        if certificate.id in plan.deletions:
            continue
        others = [] if certificate.balancer_id else users_of(state, certificate)
        if names := [other.name for other in others if other.id != balancer_id and other.id not in plan.deletions]:
            plan.keep(certificate, f"load balancer {some(names)} uses it")
        else:
            plan.delete(certificate, reason, _changes_of_balancers(plan))


def users_of(state: CloudState, certificate: Certificate) -> list[LoadBalancer]:
    """Return the load balancers that use the certificate, as far as their list shows listeners."""
    return [
        balancer
        for balancer in state.skipping_unreadable().all(LoadBalancer)
        if any(listener.certificate_id == certificate.id for listener in balancer.listeners)
    ]


def warn_if_unreadable(plan: Plan, state: CloudState, before: LoadBalancer, still_used: Collection[str] = ()) -> None:
    """Warn if a certificate becomes unused, and the credentials can neither see nor delete it."""
    dropped = {listener.certificate_id for listener in before.listeners} - {"", *still_used}
    if dropped and before.mark and not all(found.is_readable for found in _listed(state, before.mark.cluster)):
        plan.warn(
            f"{before.label}: its certificate is not deleted, because {UNREADABLE}. "
            "If this collection created it, run again with credentials that may list and delete certificates."
        )


def _listed(state: CloudState, cluster: str) -> list[Certificate]:
    return state.skipping_unreadable().read(state.query(Certificate, cluster))


def _require_readable(state: CloudState, cluster: str, subject: str) -> None:
    if not all(found.is_readable for found in state.read(state.query(Certificate, cluster))):
        remedy = "Give them the permissions for certificates, which the cloud's page in docs/clouds/ lists"
        raise CloudError(subject, f"it needs a certificate, but {UNREADABLE}", remedy)


def _changes_of_balancers(plan: Plan) -> list[AnyChange]:
    return [change for change in plan.changes if isinstance(change.resource, LoadBalancer)]


def _description(certificate: Certificate) -> str:
    names = f"for {some(certificate.dns_names)}, " if certificate.dns_names else ""
    return names + ("from Let's Encrypt" if certificate.lets_encrypt else f"valid until {certificate.expires[:10]}")
