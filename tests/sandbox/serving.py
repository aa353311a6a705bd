"""Serve a WSGI application on loopback, in a thread, and record what it was asked."""

import logging
import threading
import time
from dataclasses import dataclass

from werkzeug.serving import make_server

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Exchange:
    time: float
    method: str
    path: str
    query: str
    status: int


class Served:
    """A running server. Port 0 takes a free one."""

    def __init__(self, application, port=0):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.exchanges = []
        self._application = application
        self._server = make_server(HOST, port, self._record, threaded=True)
        self.url = f"http://{HOST}:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def _record(self, environ, start_response):
        def record_and_start(status, *rest):
            method, path, query = environ["REQUEST_METHOD"], environ["PATH_INFO"], environ["QUERY_STRING"]
            self.exchanges.append(Exchange(time.time(), method, path, query, int(status[:3])))
            return start_response(status, *rest)

        return self._application(environ, record_and_start)

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_details):
        self.stop()
