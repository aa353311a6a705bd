"""Kubeconfigs that are refused, cannot be used, or come in kubectl's other forms, against a real API server."""

import json
import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import urllib3

from ansible_collections.slipway.cloud.plugins.module_utils.kubernetes import parse
from tests.integration.inputs.kubeconfigs import kubeconfig, with_certificate
from tests.integration.scale_and_roll.running_cluster import Cluster
from tests.sandbox import certificates
from tests.support import flows
from tests.support.cloud import wait_until
from tests.support.leftovers import plant_balancer, site_of
from tests.support.leftovers_flow import ids, teardown_file

SECRET = "do-not-print-me"


@pytest.fixture
def nowhere():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"https://127.0.0.1:{closed.getsockname()[1]}"


@pytest.fixture
def nodes_seen(digitalocean, kube):
    """nodes_seen(kubeconfig) is ["only"] if the kubeconfig reaches the API server and is accepted."""
    kube.core.create_node({"metadata": {"name": "only"}})

    def nodes_seen(config, **options):
        result = digitalocean.module("instance_group_info", cluster="shop", kubeconfig=config, **options)
        assert result["nodes_without_member"] is not None, result["warnings"]
        return [node["name"] for node in result["nodes_without_member"]]

    return nodes_seen


@pytest.fixture
def refusal(digitalocean):
    def refusal(config, **options):
        result = digitalocean.module_fails("lb_cleanup", cluster="shop", kubeconfig=config, **options)
        assert SECRET not in json.dumps(result)
        assert "Unexpected" not in result["msg"]
        return result["msg"]

    return refusal


@pytest.fixture
def serve():
    """serve(reply, tls) starts a server that answers every GET with this JSON, and returns its URL."""

    def serve(reply, tls=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *_arguments):
                pass

        class Server(HTTPServer):
            def finish_request(self, request, client_address):
                with suppress(OSError):
                    secured = tls.wrap_socket(request.dup(), server_side=True) if tls else request
                    with secured:
                        super().finish_request(secured, client_address)
                with suppress(OSError):  # closing with unread data would reset the connection, and lose a TLS alert
                    request.shutdown(socket.SHUT_WR)
                    while request.recv(4096):
                        pass

        server = stack.enter_context(Server(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"

    with ExitStack() as stack:
        yield serve


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o700)
    return path


def exec_user(command, **more):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": str(command), "args": [SECRET], **more}
    return {"exec": {**plugin, "env": [{"name": "PASSWORD", "value": SECRET}]}}


def disowned_balancer(cloud, kube):
    flows.provision(cloud, cloud.cluster_file())
    site = replace(site_of(cloud, "shop"), nodes=tuple(cloud.servers()))
    balancer = plant_balancer(cloud, "shop", site=site)
    annotations = {
        "kubernetes.digitalocean.com/load-balancer-id": balancer.id,
        "service.kubernetes.io/do-loadbalancer-disown": "true",
    }
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}]}
    kube.core.create_namespaced_service(
        "default", {"metadata": {"name": "old", "annotations": annotations}, "spec": spec}
    )
    return balancer


# Refused by the API server


def test_a_refused_kubeconfig_stops_everything_that_deletes(digitalocean, kube, tmp_path):
    balancer = disowned_balancer(digitalocean, kube)
    stranger = certificates.issue(tmp_path, "admin", certificates.issue(tmp_path, "another-cluster"))
    image = digitalocean.other_image
    for user, words in [
        ({"token": "expired"}, "HTTP 401"),
        ({"token": kube.operator_token}, "HTTP 403"),
        (with_certificate(stranger), "HTTP 401"),
        (exec_user(tmp_path / "not-installed"), "not-installed"),
    ]:
        config = kubeconfig(kube, user)
        shared = {"cluster": "shop", "kubeconfig": config}
        files = {
            "teardown": teardown_file(digitalocean, kubeconfig=config),
            "provision": digitalocean.cluster_file(kubeconfig=config),
            "roll": digitalocean.cluster_file(kubeconfig=config),
        }
        files["provision"]["slipway_groups"][1]["count"] = 0
        files["roll"]["slipway_groups"][1]["image"] = image
        for module, options in [
            ("cluster_teardown", {**shared, "confirm": "shop"}),
            ("cluster_teardown", {**shared, "confirm": "shop", "state": "stopped"}),
            ("lb_cleanup", {**shared, "force": True}),
            ("instance_group", {**shared, "delete": "shop-workers-1"}),
            *(("cluster_plan", {"cluster_file": file, "goal": goal}) for goal, file in files.items()),
        ]:
            assert words in flows.refused(digitalocean, module, **options), (module, options.get("goal"))
    assert balancer.id in ids(digitalocean.balancers())


def test_the_teardown_playbook_stops_on_an_expired_token_in_the_chosen_context(digitalocean, kube, nowhere):
    disowned_balancer(digitalocean, kube)
    config = two_contexts(kube, nowhere, {"token": "expired"})
    with digitalocean.recording() as seen:
        run = digitalocean.playbook("teardown", teardown_file(digitalocean, kubeconfig=config, kube_context="lab"))
    assert (run.rc != 0, "has expired" in run.output, seen.writes) == (True, True, [])


def test_teardown_reads_the_services_of_a_cluster_that_has_only_workers(digitalocean, kube):
    balancer = disowned_balancer(digitalocean, kube)
    digitalocean.delete_server("shop-cp-1")
    options = {"cluster": "shop", "confirm": "shop"}
    expired = kubeconfig(kube, {"token": "expired"})
    assert "HTTP 401" in flows.refused(digitalocean, "cluster_teardown", kubeconfig=expired, **options)

    def planned(**more):
        return ids(digitalocean.module("cluster_teardown", check=True, **options, **more)["kept"])

    assert (balancer.id in planned(), balancer.id in planned(kubeconfig=kube.kubeconfig)) == (False, True)


@pytest.mark.soak
def test_the_teardown_playbook_names_an_exec_plugin_that_hangs(digitalocean, kube, tmp_path):
    disowned_balancer(digitalocean, kube)
    config = kubeconfig(kube, exec_user(script(tmp_path / "login", "sleep 600")))
    with digitalocean.recording() as seen:
        run = digitalocean.playbook("teardown", teardown_file(digitalocean, kubeconfig=config, timeout=10))
    assert (run.rc != 0, "login' did not finish within" in run.output, seen.writes) == (True, True, [])
    assert SECRET not in run.output


def test_an_api_server_that_does_not_answer_is_only_a_warning_in_teardown(digitalocean, kube, nowhere):
    flows.provision(digitalocean, digitalocean.cluster_file(workers=0))
    config = kubeconfig(kube, server=nowhere)
    result = digitalocean.module("cluster_teardown", cluster="shop", confirm="shop", kubeconfig=config)
    assert any("no answer" in warning for warning in result["warnings"])
    assert digitalocean.servers() == []


def test_a_load_balancer_that_closes_the_connection_counts_as_no_answer(digitalocean, kube):
    def close_each_connection():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    connection.recv(65536)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=close_each_connection, daemon=True).start()
        config = kubeconfig(kube, server=f"https://127.0.0.1:{listener.getsockname()[1]}")
        result = digitalocean.module("lb_cleanup", cluster="shop", kubeconfig=config)
        listener.shutdown(socket.SHUT_RDWR)
    assert any("no answer" in warning for warning in result["warnings"])


def test_a_report_goes_on_without_nodes_when_its_kubeconfig_is_refused(digitalocean, kube):
    result = digitalocean.module("instance_group_info", cluster="shop", kubeconfig=kubeconfig(kube, {"token": "x"}))
    assert any("HTTP 401" in warning for warning in result["warnings"])


# TLS


def test_a_rejected_certificate_says_why(kube, refusal, tmp_path):
    other = certificates.issue(tmp_path, "another-cluster")
    assert "not accepted: self-signed certificate" in refusal(kubeconfig(kube, certificate_authority=other.file))
    assert "other.example" in refusal(kubeconfig(kube, tls_server_name="other.example"))
    assert "its certificate-authority names cannot" in refusal(kubeconfig(kube, certificate_authority=tmp_path / "x"))
    mismatched = {"client-certificate": str(other.file), "client-key": str(kube.client_authority.key_file)}
    assert "key values mismatch" in refusal(kubeconfig(kube, mismatched))
    assert "no TLS connection" in refusal(kubeconfig(kube, certificate_authority=other.key_file))


def test_a_proxy_that_refuses_the_client_certificate_is_a_refusal(kube, refusal, serve, tmp_path):
    authority = certificates.issue(tmp_path, "authority")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority.file)
    tls.load_cert_chain(authority.file, authority.key_file)
    tls.verify_mode = ssl.CERT_REQUIRED
    user = with_certificate(certificates.issue(tmp_path, "stranger"))
    config = kubeconfig(kube, user, server=serve({}, tls), certificate_authority=authority.file)
    assert "it refused the TLS connection" in refusal(config)


def test_the_strict_checks_of_newer_pythons_are_explained(kube, refusal, serve, tmp_path, monkeypatch):
    def strict(*arguments, **options):
        context = urllib3.util.create_urllib3_context(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT  # the default from Python 3.13 on
        return context

    monkeypatch.setattr(urllib3.connection, "create_urllib3_context", strict)
    authority = certificates.issue(tmp_path, "authority")
    own, tls = certificates.issue(tmp_path, "server", authority), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(own.file, own.key_file)
    message = refusal(kubeconfig(kube, server=serve({}, tls), certificate_authority=authority.file))
    assert "Missing Authority Key Identifier. Python 3.13" in message


# Exec plugins


@pytest.mark.parametrize(
    ("text", "words"),
    [
        pytest.param(None, "could not be started (No such file or directory)", id="missing"),
        pytest.param('echo "$1"; echo "$PASSWORD" >&2; exit 3', "failed with exit status 3", id="fails"),
        pytest.param('echo "$PASSWORD"', "did not print an ExecCredential", id="prints-no-json"),
        pytest.param("echo '{\"status\": null}'", "did not print an ExecCredential", id="prints-no-token"),
    ],
)
def test_a_broken_exec_plugin_is_named_and_its_secrets_are_not(kube, refusal, tmp_path, capfd, text, words):
    command = script(tmp_path / "login", text) if text else tmp_path / "login"
    assert f"its exec plugin '{command}' {words}" in refusal(kubeconfig(kube, exec_user(command)))
    assert SECRET not in "".join(capfd.readouterr())


def test_a_hanging_exec_plugin_is_stopped_with_its_children_at_the_timeout(kube, refusal, tmp_path):
    command = script(tmp_path / "login", f"sleep 600 & echo $! > {tmp_path}/child; wait")
    assert "login' did not finish within" in refusal(kubeconfig(kube, exec_user(command)), timeout=2)
    state = ["ps", "-o", "stat=", "-p", (tmp_path / "child").read_text().strip()]
    wait_until(
        lambda: subprocess.run(state, capture_output=True, check=False).stdout.strip()[:1] in (b"", b"Z"), "its end", 30
    )


def test_an_exec_plugin_gives_a_token_or_a_certificate(kube, nodes_seen, tmp_path):
    admin = certificates.issue(tmp_path, "admin", kube.client_authority)
    script(tmp_path / "login", f'echo "$1 $PASSWORD $KUBERNETES_EXEC_INFO" > {tmp_path}/given; cat {tmp_path}/reply')
    (tmp_path / "config").write_text(json.dumps(kubeconfig(kube, exec_user("./login", provideClusterInfo=True))))
    for status in (
        {"token": kube.token},
        {"clientCertificateData": admin.file.read_text(), "clientKeyData": admin.key_file.read_text()},
    ):
        (tmp_path / "reply").write_text(json.dumps({"kind": "ExecCredential", "status": status}))
        assert nodes_seen(str(tmp_path / "config")) == ["only"]
    argument, variable, request = (tmp_path / "given").read_text().split(" ", 2)
    assert (argument, variable, json.loads(request)["spec"]["cluster"]["server"]) == (SECRET, SECRET, kube.url)


def test_an_exec_plugin_runs_again_when_its_token_has_expired(kube, nodes_seen, tmp_path):
    replies = [{"token": "old", "expirationTimestamp": "2020-01-01T00:00:00Z"}, {"token": kube.token}]
    first, later = (json.dumps({"status": status}) for status in replies)
    command = script(tmp_path / "login", f"mkdir {tmp_path}/ran && echo '{first}' || echo '{later}'")
    assert nodes_seen(kubeconfig(kube, exec_user(command))) == ["only"]


# Paths and contexts


def two_contexts(kube, nowhere, user=None):
    """Its current context, `staging`, leads nowhere."""
    config = kubeconfig(kube, user)
    config["clusters"].append({"name": "staging", "cluster": {"server": nowhere}})
    config["contexts"].append({"name": "staging", "context": {"cluster": "staging"}})
    return {**config, "current-context": "staging"}


def test_paths_joined_with_a_colon_are_merged_and_the_first_file_wins(kube, nodes_seen, nowhere, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "token").write_text(kube.token)
    user = {"current-context": "lab", "users": [{"name": "admin", "user": {"tokenFile": "token"}}]}
    rest = {**two_contexts(kube, nowhere), "users": [{"name": "admin", "user": {"token": "expired"}}]}
    files = {"empty": "", "home/user": json.dumps(user), "rest": json.dumps(rest)}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert nodes_seen(":".join(str(tmp_path / name) for name in ("missing", *files)) + ":") == ["only"]
    (tmp_path / "a:b").write_text(Path(kube.kubeconfig).read_text())
    assert nodes_seen(str(tmp_path / "a:b")) == ["only"]


def test_kube_context_chooses_the_context(kube, nodes_seen, refusal, nowhere):
    config = two_contexts(kube, nowhere)
    assert nodes_seen(config, kube_context="lab") == ["only"]
    assert "has no context 'stageing'. Similar names: staging" in refusal(config, kube_context="stageing")
    assert "no current-context. Set kube_context" in refusal({**config, "current-context": ""})


@pytest.mark.soak
def test_slipway_kube_context_reaches_every_task_of_the_playbooks(digitalocean, kube, nowhere):
    balancer = disowned_balancer(digitalocean, kube)
    settings = {"kubeconfig": two_contexts(kube, nowhere), "kube_context": "lab"}
    for server in digitalocean.servers():
        kube.core.create_node({"metadata": {"name": server["name"]}, "spec": {"providerID": f"x://{server['id']}"}})
    file = digitalocean.cluster_file(**settings)
    file["slipway_groups"][1]["count"] = 0
    digitalocean.playbook("provision", file).succeeded()
    assert [node.metadata.name for node in kube.core.list_node().items] == ["shop-cp-1"]
    run = digitalocean.playbook("teardown", teardown_file(digitalocean, **settings))
    assert "no answer" not in run.output
    assert (digitalocean.servers(), ids(digitalocean.balancers())) == ([], {balancer.id})


@pytest.mark.soak
def test_slipway_kube_context_reaches_a_roll(digitalocean, kube, nowhere):
    cluster = Cluster(digitalocean, kube, digitalocean.cluster_file()).started()
    try:
        cluster.change(image=digitalocean.other_image)
        settings = {"slipway_kubeconfig": two_contexts(kube, nowhere), "slipway_kube_context": "lab"}
        digitalocean.playbook("roll", cluster.file | settings).succeeded()
    finally:
        cluster.stop_kubelets()
    assert sorted(cluster.nodes()) == ["shop-cp-1", "shop-workers-2"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        pytest.param({"contexts": None}, "it has no contexts", id="no-contexts"),
        pytest.param({"contexts": SECRET}, "it has no contexts", id="contexts-as-text"),
        pytest.param({"users": [None]}, "the user of its context 'lab' is not in it", id="no-user"),
        pytest.param({"clusters": [{"name": "lab"}]}, "its server is not an https:// address", id="no-server"),
        pytest.param({"clusters": [{"name": "lab"}] * 2}, "two of its clusters have the name", id="doubled"),
        pytest.param({"users": [{"name": "admin", "user": {"exec": SECRET}}]}, "needs a command", id="exec-as-text"),
        pytest.param(
            {"clusters": [{"name": "lab", "cluster": {"server": "https://127.0.0.1:port"}}]}, "malformed", id="bad-port"
        ),
    ],
)
def test_an_incomplete_kubeconfig_is_refused_with_the_cause(kube, refusal, change, words):
    assert words in refusal(kubeconfig(kube) | change)


# Replies


def test_a_server_that_is_not_kubernetes_is_refused(kube, refusal, serve):
    for reply in ({"status": "ok"}, ["a"]):
        assert "not a Kubernetes API server" in refusal(kubeconfig(kube, server=serve(reply)))


def emptied(value):
    """The value once for each key or item at any depth, with that one null, and once with it absent."""
    entries = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in entries:
        for variant in (None, *emptied(item)):
            changed = value.copy()
            changed[key] = variant
            yield changed
        shorter = value.copy()
        del shorter[key]
        yield shorter


def test_any_field_of_a_reply_may_be_absent_or_null(digitalocean, kube, serve):
    names = {"annotations": {"csi.volume.kubernetes.io/nodeid": '{"csi": "1"}'}, "labels": {"a": "b"}}
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": True}
    metadata = {"name": "full", "ownerReferences": [owner], **names}
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    status = {**ready, "addresses": [{"type": "InternalIP", "address": "10.0.0.1"}]}
    container = {"name": "app", "image": "app", "command": ["a"], "args": ["b"]}
    kube.core.create_node({"metadata": metadata, "status": status})
    spec = {"containers": [container], "volumes": [{"name": "work", "emptyDir": {}}]}
    kube.core.create_namespaced_pod("default", {"metadata": metadata, "spec": spec})
    for read, resource in ((parse.node, "nodes"), (parse.pod, "pods"), (parse.service, "services")):
        item = kube._request("GET", f"/api/v1/{resource}").json()["items"][0]
        assert {read(variant).name for variant in emptied(item)} == {item["metadata"]["name"], ""}
    for items in (None, [None, {"metadata": None, "spec": None, "status": None}]):
        config = kubeconfig(kube, server=serve({"kind": "NodeList", "metadata": None, "items": items}))
        found = digitalocean.module("instance_group_info", cluster="shop", kubeconfig=config)
        assert len(found["nodes_without_member"]) == bool(items)
