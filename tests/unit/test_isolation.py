"""The guard in conftest.py stops a unit test that starts a process or uses the network."""

import socket
import subprocess
import sys

import pytest


def test_a_subprocess_is_refused():
    with pytest.raises(pytest.fail.Exception, match="subprocess"):
        subprocess.run([sys.executable, "-c", ""], check=False)


def test_a_server_is_refused():
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        with pytest.raises(pytest.fail.Exception, match="listen"):
            server.listen()


def test_a_connection_is_refused():
    with socket.socket() as own, socket.socket() as client:
        own.bind(("127.0.0.1", 0))
        with pytest.raises(pytest.fail.Exception, match="connect"):
            client.connect(own.getsockname())
