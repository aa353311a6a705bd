"""Write the configuration of HAProxy. These functions do no I/O."""

import re

from tests.sandbox.boot.description import Balancer, Listener, Redirect
from tests.sandbox.boot.layout import digest

PLACEHOLDERS = {
    "{{host}}": "%[req.hdr(host),field(1,:)]",
    "{{path}}": "%[path,regsub(^/,)]",
    "{{query}}": "%[query]",
    "{{uri}}": "%[pathq]",
}


def certificate_file(certificate: str) -> str:
    """The name follows from the content, so a new certificate changes the configuration."""
    return f"{digest(certificate)}.pem"


def configuration(balancer: Balancer) -> str:
    if not (balancer.listeners and balancer.addresses):
        return ""
    lines = ["global", "maxconn 2000", "nbthread 1", "defaults", "mode tcp", "timeout connect 5s"]
    lines += ["retries 3", "option redispatch 1"]
    for listener in balancer.listeners:
        tls = f" ssl crt /run/{certificate_file(listener.certificate)}" if listener.certificate else ""
        lines += [f"listen port-{listener.port}", *(f"bind {ip}:{listener.port}{tls}" for ip in balancer.addresses)]
        lines += _clients(listener) + _backends(listener)
    return "\n".join(lines) + "\n"


def _clients(listener: Listener) -> list[str]:
    lines = [f"timeout {side} {listener.idle_ms}" for side in ("client", "server")]
    for rule in listener.clients:
        action = "accept" if rule.accept else "reject"
        lines += [f"tcp-request connection {action} if {{ src {peer} }}" for peer in rule.peers]
    if listener.sticky_address:
        lines += ["stick-table type ip size 1k", "stick on src"]
    if listener.http:
        lines += ["mode http", *(_redirect(redirect) for redirect in listener.redirects if redirect.clients)]
        lines += [f"cookie {_escaped(listener.sticky_cookie)} insert indirect nocache"] * bool(listener.sticky_cookie)
    return lines


def _redirect(redirect: Redirect) -> str:
    location = _escaped(redirect.location).replace("%", "%%")
    for placeholder, expression in PLACEHOLDERS.items():
        location = location.replace(placeholder, expression)
    condition = f"{{ src {' '.join(redirect.clients)} }}"
    condition += f" !{{ src {' '.join(redirect.except_for)} }}" if redirect.except_for else ""
    condition += f" {{ req.hdr(host),field(1,:) -i {_escaped(redirect.host)} }}" if redirect.host else ""
    return f"http-request redirect location {location} code {redirect.status} if {condition}"


def _backends(listener: Listener) -> list[str]:
    lines, options = [], ("", " send-proxy", " send-proxy-v2")[listener.proxy_protocol]
    options += " ssl verify none" if listener.backend_tls else ""
    if check := listener.check:
        options += f" check inter {check.interval_ms} rise {check.rise} fall {check.fall}"
        options += f" port {check.port}" if check.port else ""
        options += " check-ssl verify none" if check.protocol == "https" else ""
        lines.append(f"timeout check {check.timeout_ms}")
        if check.protocol != "tcp":
            lines += [f"option httpchk GET {_escaped(check.path)}", f"http-check expect status {check.statuses}"]
    for ip, port in listener.backends:
        cookie = f" cookie {digest(ip)}" if listener.http and listener.sticky_cookie else ""
        lines.append(f"server {ip}:{port} {ip}:{port}{options}{cookie}")
    return lines


def _escaped(text: str) -> str:
    return re.sub(r"""[\s#'"\\]""", lambda found: f"%{ord(found[0]):02X}", text)
