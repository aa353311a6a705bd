"""The certificates of Scaleway's load balancers. Each is a part of one load balancer, and its name is its mark."""

from __future__ import annotations

from collections.abc import Sequence

from ...engine.http_client import ApiError, Json, tolerating
from ...engine.runtime import in_parallel
from ...model import marks, names
from ...model.errors import About, CloudError
from ...model.marks import Mark, Part
from ...model.resources import Certificate, Status
from ..replies import hiding_key
from .base import BALANCERS, ScalewayAdapter, read_mark
from .client import ScalewayClient
from .sdk import argument

_STATUSES = {"pending": Status.BUSY, "error": Status.ERROR}
# A DNS record that was just created needs some time until Scaleway's resolvers see it.
_DNS_ATTEMPTS, _DNS_PAUSE_SECONDS = 12, 10


class Certificates(ScalewayAdapter[Certificate]):
    kind = Certificate
    filters_by_cluster = True

    def list_all(self) -> Sequence[Certificate]:
        return self.list_cluster("")

    def list_cluster(self, cluster: str) -> Sequence[Certificate]:
        """Return the certificates of the load balancers that can have one of ours. Each costs a request."""

        def read(balancer: Json) -> list[Certificate]:
            with tolerating(404):
                items = certificate_items(self.client, balancer["zone"], balancer["id"])
                return [_certificate(item, balancer["zone"], balancer["id"]) for item in items]
            return []

        balancers = [item for item in self.items(BALANCERS, cluster) if _can_have_ours(read_mark(item))]
        return [certificate for found in in_parallel(read, balancers) for certificate in found]

    def create(self, wanted: Certificate) -> Certificate:
        deadline, cause = self.runtime.deadline, ""
        for attempts_left in reversed(range(_DNS_ATTEMPTS)):
            try:
                with hiding_key(wanted.key_pair):
                    return self._create(wanted)
            except ApiError as error:
                if not (wanted.lets_encrypt and error.code == "invalid_arguments" and "dns_name" in error.cause):
                    raise
                cause = f"Scaleway refused it: {error.cause}"
            if attempts_left:
                self.runtime.progress.say("dns", f"waiting until {wanted.dns_names[0]} resolves to the load balancer")
                deadline.sleep(_DNS_PAUSE_SECONDS * deadline.pace)
        remedy = f"Create DNS records that point {', '.join(wanted.dns_names)} at the load balancer, and run again"
        raise CloudError(About(wanted), cause, remedy)

    def _create(self, wanted: Certificate) -> Certificate:
        zone, balancer_id = wanted.zone, wanted.balancer_id
        name = wanted.mark.token_with_attributes if wanted.mark else wanted.name

        def create() -> Json:
            return self.client.lb.create_certificate(zone=zone, lb_id=balancer_id, name=name, **_content(wanted))

        def find() -> Json | None:
            items = certificate_items(self.client, zone, balancer_id)
            return next((item for item in items if item.get("name") == name), None)

        return _certificate(self.client.create_once(create, find), zone, balancer_id)

    def delete(self, to_delete: Certificate) -> None:
        with tolerating(404):
            self.client.lb.delete_certificate(zone=to_delete.zone, certificate_id=to_delete.id)


def certificate_items(client: ScalewayClient, zone: str, balancer_id: str) -> list[Json]:
    """Return the certificates of one load balancer, through the list cache."""

    def read() -> list[Json]:
        return client.items(client.lb.list_certificates, "certificates", zone=zone, lb_id=balancer_id)

    return client.list_cache.get("certificates", read, {"lb_id": balancer_id})


def certificate_mark(item: Json) -> Mark | None:
    mark = marks.read([item.get("name") or ""])
    return mark if mark and mark.part == Part.CERTIFICATE else None


def _can_have_ours(balancer: Mark | None) -> bool:
    return balancer is not None and balancer.name != names.api_balancer(balancer.cluster)


def _content(wanted: Certificate) -> Json:
    from scaleway.lb.v1 import CreateCertificateRequestCustomCertificate, CreateCertificateRequestLetsencryptConfig

    if wanted.key_pair:
        text = wanted.key_pair.private_key + "".join(wanted.key_pair.chain)
        return {"custom_certificate": CreateCertificateRequestCustomCertificate(certificate_chain=text)}
    first, *others = wanted.dns_names
    config = {"common_name": first, "subject_alternative_name": others}
    return {"letsencrypt": argument(CreateCertificateRequestLetsencryptConfig, config)}


def _certificate(item: Json, zone: str, balancer_id: str) -> Certificate:
    mark, state = certificate_mark(item), item.get("status") or ""
    status = _STATUSES.get(state, Status.ACTIVE)
    dns_names = {item.get("common_name") or "", *(item.get("subject_alternative_name") or ())}
    return Certificate(
        id=item["id"],
        name=mark.name if mark else item.get("name") or "",
        mark=mark,
        zone=zone,
        status=status,
        state=f"{state} ({item['status_details']})" if item.get("status_details") else state,
        dns_names=tuple(sorted(dns_names - {""})),
        expires=(item.get("not_valid_after") or "") if status is Status.ACTIVE else "",
        lets_encrypt=str(item.get("type")).startswith("letsencry"),  # the SDK also has the spelling letsencryt
        balancer_id=balancer_id,
    )
