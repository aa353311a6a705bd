"""Every kind of login, and one login for all the tasks of a run."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.providers import token_cache
from tests.sandbox import certificates, faults
from tests.support import flows
from tests.support.commands import BIN

CODE = "012345"


def read(account, **options):
    """Run a module that only reads, and return its requests."""
    with account.recording() as seen:
        account.module("instance_group_info", cluster="shop", **options)
    return seen


def refusal(account, **options):
    return account.module_fails("instance_group_info", cluster="shop", **options)["msg"]


def tokens_in(seen):
    return {request.headers["x-auth-token"] for request in seen.requests if "x-auth-token" in request.headers}


def require_one_time_code(cloud):
    """Accept CODE once, as if it had expired by the next login. The lab's Keystone does not have the method totp.

    The request has the form of "Time-based One-time Password (TOTP)" in Keystone's guide for administrators.
    """
    unused = [CODE]
    refuse = faults.reply(
        401, {"error": {"code": 401, "message": "The request you have made requires authentication."}}
    )

    def check(request, proceed):
        body = request.json()
        identity = body["auth"]["identity"]
        if identity["methods"] != ["password", "totp"] or identity.pop("totp")["user"]["passcode"] not in unused:
            return refuse(request, proceed)
        unused.clear()
        identity["methods"] = ["password"]
        request.body = json.dumps(body).encode()
        return proceed()

    cloud.proxy.add(check, service="keystone", method="POST")


def test_each_kind_of_login_works_or_gives_keystones_reason(openstack, subtests, tmp_path):
    auth, openrc, keystone = openstack.auth, openstack.env, openstack.http["keystone"]
    url, token = auth["auth_url"], keystone.session.headers["X-Auth-Token"]
    with_token = {"auth_url": url, "token": token, "project_id": openstack.project_id}

    def methods(**options):
        (login,) = read(openstack, **options).logins
        return login.json()["auth"]["identity"]["methods"]

    with subtests.test("a token"):
        assert methods(auth=with_token) == methods(auth={"token": token}) == ["token"]
        openstack.env = {**openrc, "OS_TOKEN": "an-old-token"}
        assert methods(auth={"token": token}) == ["token"]
        openstack.env["OS_TOKEN"] = token
        assert methods() == ["password"]
        del openstack.env["OS_PASSWORD"]  # the user and the user's domain are left over
        assert methods() == ["token"]
        message = refusal(openstack, auth={**with_token, "token": "expired-token"})
        assert "Keystone refused them: " in message
        assert "get a new token" in message

    with subtests.test("an application credential with a left-over project"):
        body = {"application_credential": {"name": "ci"}}
        made = keystone.post(f"/users/{openstack.user_id}/application_credentials", body)["application_credential"]
        openstack.env = {f"OS_APPLICATION_CREDENTIAL_{key.upper()}": made[key] for key in ("id", "secret")}
        openstack.env |= {"OS_AUTH_URL": url, "OS_PROJECT_ID": openstack.project_id}
        message = refusal(openstack)
        assert "Application credentials cannot request a scope" in message
        assert "unset OS_PROJECT_ID" in message

    with subtests.test("a password with a left-over application credential"):
        openstack.env |= openrc
        assert methods() == ["password"]

    openstack.env = {}
    with subtests.test("settings in auth"):
        pair = certificates.issue(tmp_path, "client")
        settings = {"auth_type": "v3password", "cert": str(pair.file), "key": str(pair.key_file), "interface": ""}
        seen = read(
            openstack, auth={**auth, **settings, "compute_endpoint_override": f"{openstack.lab.urls()['nova']}/v2.1"}
        )
        assert [request.method for request in seen.requests if request.service in ("keystone", "nova")] == ["POST"]
        assert "catalog has no" in refusal(openstack, auth={**auth, "interface": "nowhere"})

    with subtests.test("a second factor in clouds.yaml"):
        clouds = {"mfa": {"auth_type": "v3multifactor", "auth_methods": ["v3password", "v3totp"], "auth": auth}}
        (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": clouds}))
        openstack.env = {"OS_CLIENT_CONFIG_FILE": str(tmp_path / "clouds.yaml")}
        require_one_time_code(openstack)
        assert len(read(openstack, cloud="mfa", auth={"passcode": CODE}).logins) == 1
        openstack.proxy.clear()

    with subtests.test("mistakes"):
        assert "does not take the key 'usrname'" in refusal(openstack, auth={**auth, "usrname": "me"})
        assert "does not take the key 'password'" in refusal(openstack, auth={**auth, "auth_type": "token"})
        assert "nothing could not be found" in refusal(openstack, auth={**auth, "auth_type": "nothing"})
        admin_token = {"auth_type": "admin_token", "endpoint": url, "token": token}
        (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": {"plain": admin_token}}))
        assert "gets no project and no service catalog" in refusal(openstack, cloud="plain")
        assert "cert is not the path of a file" in refusal(openstack, auth={**auth, "cert": "missing.pem"})
        assert "requires authentication (HTTP 401)" in refusal(openstack, auth={**auth, "password": "wrong"})
        quoting = faults.reply(400, {"error": {"message": "918273645 is not of type 'string'"}})
        openstack.proxy.add(quoting, method="POST", times=1)
        assert "******** is not of type 'string' (HTTP 400)" in refusal(openstack, auth={**auth, "password": 918273645})

    with subtests.test("a missing second factor"):
        rules = {"multi_factor_auth_enabled": True, "multi_factor_auth_rules": [["password", "token"]]}
        openstack.admin_http["keystone"].patch(f"/users/{openstack.user_id}", {"user": {"options": rules}})
        with openstack.recording() as seen:
            message = refusal(openstack, auth=auth)
        assert "Keystone accepted only password, and requires password with token" in message
        assert len(seen.logins) == 1


def test_tasks_share_a_token_until_it_is_refused_or_expires(openstack, subtests, tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    with token_cache.enabled(str(folder)):
        first, second = read(openstack), read(openstack, auth=openstack.auth)
        assert (len(first.logins), second.logins, tokens_in(second)) == (1, [], tokens_in(first))

        with subtests.test("other credentials log in themselves"):
            assert "Keystone refused" in refusal(openstack, auth={"password": "wrong"})
            assert "Keystone refused" in refusal(openstack, auth={**openstack.auth, "project_name": "admin"})
            assert "auth names the project 'admin'" in refusal(openstack, auth={"project_name": "admin"})
            assert read(openstack, auth={**openstack.auth, "auth_url": openstack.proxy.urls["keystone"]}).logins

        with subtests.test("a refused token is renewed, and the new one is shared"):
            openstack.proxy.add(faults.expire_token())
            renewing, later = read(openstack), read(openstack)
            assert (len(renewing.logins), later.logins) == (1, [])
            assert not tokens_in(later) & tokens_in(first)
            openstack.proxy.clear()

        with subtests.test("a token that is about to expire is not used"):
            soon = (datetime.now(UTC) + timedelta(seconds=30)).isoformat()
            shorten = faults.rewrite(lambda body: body["token"].update(expires_at=soon))
            openstack.proxy.add(shorten, service="keystone", method="POST", times=1)
            by_id = {"project_id": openstack.project_id}
            assert [len(read(openstack, auth=by_id).logins) for _task in range(2)] == [2, 0]


def play(cloud, *tasks):
    variables = {"ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    path = cloud.folder / "play.yml"
    keywords = {"hosts": "all", "connection": "local", "gather_facts": False, "strategy": "host_pinned"}
    path.write_text(json.dumps([{**keywords, "vars": variables, "tasks": list(tasks)}]))
    return path


INFO = {"slipway.cloud.instance_group_info": {"provider": "openstack", "cluster": "shop"}}


@pytest.mark.plain_ansible
def test_one_code_serves_the_inventory_parallel_hosts_loops_and_module_processes(openstack):
    require_one_time_code(openstack)
    temporary = openstack.folder / "local-tmp"
    openstack.env |= {"OS_PASSCODE": CODE, "ANSIBLE_LOCAL_TEMP": str(temporary)}
    on_one_host = {"when": "inventory_hostname == 'a'"}
    path = play(
        openstack,
        {**INFO, "loop": [1, 2]},
        {**INFO, "environment": {"SLIPWAY_SEPARATE_PROCESS": "1"}, **on_one_host},
        {"ansible.builtin.setup": {"gather_subset": ["!all", "!min", "env"]}, **on_one_host},
    )
    source = openstack.folder / "slipway.yml"
    source.write_text(json.dumps({"plugin": "slipway.cloud.cluster", "provider": "openstack", "cluster": "shop"}))
    with openstack.recording() as seen:
        run = openstack.start(BIN / "ansible-playbook", path, "-i", "a,b", "-i", source, "-vvv").wait().succeeded()
    assert f"Parsed {source} inventory source" in run.output
    (token,) = tokens_in(seen)
    assert len(seen.logins) == 1
    assert "AnsiballZ_instance_group_info" in run.output
    assert "ANSIBLE_LOCAL_TEMP" in json.dumps(run.tasks)
    for secret in (token, token_cache.VARIABLE):
        assert secret not in run.output + json.dumps(run.tasks)
    assert list(temporary.iterdir()) == []
    assert "Run again with a new one-time code" in refusal(openstack)


@pytest.mark.soak
def test_a_provision_logs_in_once_and_a_killed_run_leaves_no_readable_token(openstack):
    temporary = openstack.folder / "local-tmp"
    openstack.env |= {"ANSIBLE_LOCAL_TEMP": str(temporary)}
    with openstack.recording() as killed:
        assert openstack.playbook_killed("provision", openstack.cluster_file(), at_write=2)
    (token,) = tokens_in(killed)
    left = [path for path in temporary.rglob("*") if path.is_file()]
    assert any(path.name.startswith("token-") for path in left)
    assert not any(token.encode() in path.read_bytes() for path in left)

    require_one_time_code(openstack)
    openstack.env |= {"OS_PASSCODE": CODE}
    with openstack.recording() as seen:
        openstack.playbook("provision", openstack.cluster_file()).succeeded()
    assert len(seen.logins) == 1


@pytest.mark.soak
def test_teardown_names_the_key_pair_of_another_user(make_cloud):
    mine, colleague = make_cloud("openstack"), make_cloud("openstack")
    keystone, users = mine.admin_http["keystone"], f"/projects/{mine.project_id}/users"
    for role in keystone.get(f"{users}/{mine.user_id}/roles")["roles"]:
        keystone.put(f"{users}/{colleague.user_id}/roles/{role['id']}")
    colleague.env["OS_PROJECT_NAME"] = mine.auth["project_name"]
    mine.proxy.add(faults.lose_reply(), method="POST", path="/os-keypairs", times=1)
    flows.provision(mine, mine.cluster_file(workers=0, api={"load_balancer": False}))
    (pair,) = mine.list("key_pair")

    def warnings(cloud, check):
        return " ".join(cloud.module("cluster_teardown", check=check, cluster="shop", confirm="shop")["warnings"])

    assert "another user" not in warnings(mine, check=True)
    assert f"{pair['name']!r} is not deleted, because it belongs to another user" in warnings(colleague, check=False)
    assert list(mine.snapshot()) == ["key_pair"]
    flows.teardown(mine)
    assert mine.snapshot() == {}


@pytest.mark.soak
def test_broken_replies_about_keystones_versions_and_key_pairs(openstack):
    page = faults.reply(200, "<html>Down for maintenance</html>", {"Content-Type": "text/html"})
    for fault in (page, faults.reply(200, {}), faults.reply(204), faults.reply(403), faults.reply(404)):
        openstack.proxy.add(fault, service="keystone", method="GET")
        assert read(openstack).logins  # the SDK takes the version from auth_url
        without_version = {**openstack.auth, "auth_url": openstack.proxy.urls["keystone"]}
        assert "no version of Keystone" in refusal(openstack, auth=without_version)
        openstack.proxy.clear()
    for body in ({}, {"keypairs": None}, {"keypairs": [{}]}, {"keypairs": [{"keypair": None}]}):
        openstack.proxy.add(faults.reply(200, body), path="/os-keypairs")
        result = openstack.module_fails("cluster_teardown", check=True, cluster="shop", confirm="shop")
        assert "GET compute/os-keypairs" in result["msg"]
        openstack.proxy.clear()
