"""An HTTP server for the mirror. It logs each request to standard error."""

import hashlib
import re
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from urllib.parse import unquote, urlsplit

from tests.sandbox.boot.mirror import charts

# One file answers for every version of the CNI plugins, and one for every version of Helm.
ANY_VERSION = {
    r"cni/(v[^/]+)/cni-plugins-linux-amd64-\1\.tgz": "cni/cni-plugins-linux-amd64.tgz",
    r"helm/helm-v[^/]+-linux-amd64\.tar\.gz": "helm/helm-linux-amd64.tar.gz",
}


def find(files: Path, path: str) -> Path | bytes | None:
    """Return the file or the content that the mirror has at a path."""
    name = path.removesuffix(".sha256")
    if name.startswith("charts/"):
        content = charts.find(name.removeprefix("charts/"))
        return content if content is None or name == path else hashlib.sha256(content).hexdigest().encode()
    for pattern, stored in ANY_VERSION.items():
        if re.fullmatch(pattern, name):
            file = files / stored
            if name == path:
                return file
            # Upstream writes the file's name after these checksums, but not after those of Kubernetes.
            return f"{Path(f'{file}.sha256').read_text()}  {name.rpartition('/')[2]}\n".encode()
    file = (files / path).resolve()
    return file if file.is_relative_to(files) and file.is_file() else None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "Mirror"

    def do_HEAD(self) -> Path | bytes | None:
        found = find(self.server.files, unquote(urlsplit(self.path).path).lstrip("/"))
        self.send_response(HTTPStatus.NOT_FOUND if found is None else HTTPStatus.OK)
        self.send_header("Content-Length", str(found.stat().st_size if isinstance(found, Path) else len(found or b"")))
        self.send_header("Content-Type", "application/octet-stream")
        self.end_headers()
        return found

    def do_GET(self) -> None:
        with suppress(ConnectionError):
            found = self.do_HEAD()
            if isinstance(found, Path):
                with found.open("rb") as file:
                    self.connection.sendfile(file)
            elif found:
                self.wfile.write(found)


class Mirror(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, address: tuple[str, int], files: Path) -> None:
        self.files = files.resolve()
        super().__init__(address, Handler)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer would also look up its own name in DNS
