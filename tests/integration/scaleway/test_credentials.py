"""Options, variables, profiles and the config file. SCW_API_URL always leads to the simulator."""

import pytest
import yaml

from tests.support.flows import refused

WRONG_KEY = "99999999-9999-4999-8999-999999999999"


def configure(cloud, text):
    path = cloud.folder / "config.yaml"
    path.write_text(text if isinstance(text, str) else yaml.safe_dump(text))
    cloud.env = {name: cloud.env[name] for name in ("SCW_API_URL", "SLIPWAY_PACE")} | {"SCW_CONFIG_PATH": str(path)}


@pytest.mark.parametrize(
    ("active", "variables", "options", "zone"),
    [
        pytest.param(None, {}, {}, "fr-par-2", id="top-level"),
        pytest.param("north", {}, {}, "nl-ams-3", id="active-profile"),
        pytest.param("north", {"SCW_PROFILE": "east"}, {}, "pl-waw-1", id="variable-chooses-profile"),
        pytest.param(None, {"SCW_PROFILE": "east"}, {"profile": "north"}, "nl-ams-3", id="option-chooses-profile"),
        pytest.param("north", {"SCW_DEFAULT_ZONE": "nl-ams-2"}, {}, "nl-ams-2", id="variable-beats-file"),
        pytest.param(None, {"SCW_DEFAULT_REGION": "nl-ams"}, {"region": "pl-waw-3"}, "pl-waw-3", id="option-beats-all"),
    ],
)
def test_where_settings_come_from(scaleway, active, variables, options, zone):
    top = {"secret_key": scaleway.env["SCW_SECRET_KEY"], "default_project_id": scaleway.project_id}
    profiles = {"north": {"default_zone": "nl-ams-3"}, "east": {"default_region": "pl-waw"}}
    configure(scaleway, {**top, "default_zone": "fr-par-2", "active_profile": active, "profiles": profiles})
    scaleway.env |= variables
    scaleway.module("floating_ip", name="spare", **{"region": None, **options})
    scaleway.zones = (zone,)
    assert [ip["project"] for ip in scaleway.list("floating_ip")] == [scaleway.project_id]


@pytest.mark.parametrize(
    ("config", "options", "words"),
    [
        pytest.param("", {}, "secret key: none is given. Give secret_key, set SCW_SECRET_KEY", id="nothing"),
        pytest.param(f"secret_key: {WRONG_KEY}\n", {}, "project: none is given", id="no-project"),
        pytest.param(f"secret_key: x{WRONG_KEY}\n", {}, "secret key: it is not a UUID", id="malformed-key"),
        pytest.param(f"a: b\nsecret_key: {WRONG_KEY}: [\n", {}, "not YAML at line 2", id="not-yaml"),
        pytest.param(f"- {WRONG_KEY}\n", {}, "does not hold settings", id="not-a-mapping"),
        pytest.param("profiles: &a [*a]\n", {}, "refers to the value that contains it", id="alias-cycle"),
        pytest.param("profiles: {prod: {}}\n", {"profile": "prd"}, "Similar names: prod", id="unknown-profile"),
    ],
)
def test_a_bad_config_is_explained_without_quoting_it(scaleway, config, options, words):
    configure(scaleway, config)
    with scaleway.recording() as seen:
        message = refused(scaleway, "floating_ip", name="spare", **options)
    assert words in message
    assert (WRONG_KEY in message, seen.requests) == (False, [])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        pytest.param({"secret_key": WRONG_KEY}, "(HTTP 401). Check secret_key", id="key"),
        pytest.param({"project_id": WRONG_KEY}, "(HTTP 403). Check project_id", id="project"),
        pytest.param({"region": "fr-paris"}, "no such region or zone. Similar names: fr-par", id="region"),
        pytest.param({"region": None}, "SCW_DEFAULT_REGION", id="no-region"),
    ],
)
def test_what_is_refused_is_explained_and_asked_once(scaleway, options, words):
    with scaleway.recording() as seen:
        assert words in refused(scaleway, "floating_ip", name="spare", **options)
    assert len(seen.requests) == len({request.target for request in seen.requests})
