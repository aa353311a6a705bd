"""How the module node_files writes a node's files."""

from unittest import mock

import pytest

from ansible_collections.slipway.cloud.plugins.module_utils.on_server.host_files import ensure_files, with_block
from tests.support.commands import run_module

BEGIN, END = "# BEGIN slipway.cloud\n", "# END slipway.cloud\n"


@pytest.mark.parametrize(
    ("text", "block", "expected"),
    [
        ("", "ours", f"{BEGIN}ours\n{END}"),
        ("theirs", "ours\n", f"theirs\n{BEGIN}ours\n{END}"),
        (f"a\n{BEGIN}old\n{END}b\n", "new\n", f"a\n{BEGIN}new\n{END}b\n"),
        (f"a\n{BEGIN}old\n{END}b\n", "", "a\nb\n"),
        (f"{BEGIN}theirs\n", "ours\n", f"{BEGIN}theirs\n{BEGIN}ours\n{END}"),
        ("theirs", "", "theirs"),
    ],
)
def test_only_our_block_changes_and_only_once(text, block, expected):
    assert with_block(text, block) == expected
    assert with_block(expected, block) == expected


def test_files_are_written_once_and_a_private_text_is_not_in_the_result(tmp_path):
    private, public, absent = tmp_path / "a/config.toml", tmp_path / "b/unit", tmp_path / "absent"
    blocks = [{"path": str(public), "text": "ours"}, {"path": str(absent), "text": ""}]

    def ensure(check_mode=False):
        return ensure_files({str(private): "hunter2"}, blocks, check_mode)

    predicted = ensure(check_mode=True)
    assert list(tmp_path.iterdir()) == []
    assert ensure() == predicted
    assert predicted["paths"] == [str(private), str(public)]
    assert "hunter2" not in str(predicted)
    assert (private.read_text(), public.stat().st_mode & 0o777, absent.exists()) == ("hunter2", 0o644, False)
    assert not ensure()["changed"]

    # A newer config.toml would restart containerd.
    written = private.stat()
    private.chmod(0o644)
    assert ensure()["paths"] == [str(private)]
    assert (private.stat().st_mode & 0o777, private.stat().st_mtime_ns) == (0o600, written.st_mtime_ns)


def test_a_link_and_bytes_that_are_not_text_are_kept(tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    target.write_bytes(b"# \xff\r\n")
    link.symlink_to(target)
    ensure_files({}, [{"path": str(link), "text": "ours"}], check_mode=False)
    assert target.read_bytes() == b"# \xff\r\n" + f"{BEGIN}ours\n{END}".encode()


def test_a_password_of_containerd_does_not_reach_the_journal():
    with mock.patch("ansible.module_utils.basic.AnsibleModule.log") as log:
        result = run_module("node_files", {"containerd_config": 'version = 2\npassword = "hunter2"\n'}, {}, check=True)
    assert "Invoked with" in str(log.call_args_list)
    assert "hunter2" not in f"{log.call_args_list} {result}"
