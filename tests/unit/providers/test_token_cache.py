"""The files in which a run's tasks share their tokens."""

import os

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.engine.deadline import Deadline
from ansible_collections.slipway.cloud.plugins.module_utils.model.errors import TimedOut
from ansible_collections.slipway.cloud.plugins.module_utils.providers import token_cache


def swap(folder, credentials, token="the token"):
    """Return the cached token, and cache another."""
    with token_cache.enabled(folder and str(folder)), token_cache.locked_entry(credentials, Deadline(60)) as entry:
        found = entry.read()
        entry.write(token)
    return found


def test_only_the_same_credentials_in_the_same_run_get_a_token(tmp_path, monkeypatch):
    assert swap(tmp_path, "me", "a long first token") is None
    assert swap(tmp_path, "you") is None
    assert swap(tmp_path, "me", "second") == "a long first token"
    assert swap(tmp_path, "me") == "second"
    monkeypatch.setattr(token_cache, "_KEY_OF_THIS_RUN", "the next run")
    assert swap(tmp_path, "me") is None
    assert token_cache.VARIABLE not in os.environ


def test_the_file_is_private_and_encrypted_and_may_be_cut_short(tmp_path):
    swap(tmp_path, "me")
    (file,) = tmp_path.glob("token-*")
    assert file.stat().st_mode & 0o777 == 0o600
    assert b"the token" not in file.read_bytes()
    file.write_bytes(file.read_bytes()[:40])
    assert swap(tmp_path, "me") is None


def test_without_a_directory_nothing_is_cached(tmp_path):
    for folder in (None, tmp_path / "deleted"):
        assert [swap(folder, "me"), swap(folder, "me")] == [None, None]


def test_a_task_waits_for_the_login_of_another_until_its_timeout(tmp_path):
    with token_cache.enabled(str(tmp_path)), token_cache.locked_entry("me", Deadline(60)):
        with token_cache.locked_entry("you", Deadline(60)):
            pass
        with pytest.raises(TimedOut, match="still logging in"), token_cache.locked_entry("me", Deadline(0.1)):
            pass
