"""Serve a WSGI application on loopback, in a thread. Callers in the same process can also skip the socket."""

import io
import logging
import socket
import sys
import threading
import traceback
from email.utils import formatdate
from urllib.parse import unquote

from werkzeug.serving import make_server
from werkzeug.test import run_wsgi_app

HOST = "127.0.0.1"


class Served:
    """A running server. Port 0 takes a free one."""

    def __init__(self, application, port=0):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._application = application
        self._server = make_server(HOST, port, application, threaded=True)
        self.url = f"http://{HOST}:{self._server.port}"
        self._stopping = False
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def _accept(self):
        while not self._stopping:
            self._server.handle_request()

    def call(self, method, target, headers, body):
        """Return the status, headers and body of the reply that a request over the socket would get."""
        path, _separator, query = target.partition("?")
        environ = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in headers.items()}
        if "HTTP_CONTENT_TYPE" in environ:
            environ["CONTENT_TYPE"] = environ.pop("HTTP_CONTENT_TYPE")
        environ |= {
            "REQUEST_METHOD": method,
            "SCRIPT_NAME": "",
            "PATH_INFO": unquote(path, "latin-1"),
            "QUERY_STRING": query,
            "CONTENT_LENGTH": str(len(body)),
            "HTTP_HOST": f"{HOST}:{self._server.port}",
            "SERVER_NAME": HOST,
            "SERVER_PORT": str(self._server.port),
            "SERVER_PROTOCOL": "HTTP/1.1",
            "wsgi.url_scheme": "http",
            "wsgi.input": io.BytesIO(body),
            "wsgi.errors": sys.stderr,
        }
        try:
            chunks, status, reply_headers = run_wsgi_app(self._application, environ, buffered=True)
        except Exception:
            traceback.print_exc()
            return 500, [], b""
        return int(status[:3]), [("Date", formatdate(usegmt=True)), *reply_headers], b"".join(chunks)

    def stop(self):
        self._stopping = True
        socket.create_connection((HOST, self._server.port)).close()  # wakes the thread that waits for a client
        self._acceptor.join()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_details):
        self.stop()
