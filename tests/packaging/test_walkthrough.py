"""The commands of docs/getting-started.md work, and that page and the README show their real output.

To write the real output into both pages: REWRITE_OUTPUT=1 .venv/bin/pytest tests/packaging/test_walkthrough.py
"""

import os

import pytest

from tests.packaging import walkthrough
from tests.support.commands import ROOT

PAGE, README = ROOT / "docs" / "getting-started.md", ROOT / "README.md"
KUBERNETES = "examples/kubernetes.yml"


def test_the_pages_show_the_real_output(tmp_path):
    commands = walkthrough.blocks(PAGE.read_text(), "console")
    printed = walkthrough.run(commands, tmp_path)
    plan = next(output for block, output in zip(commands, printed, strict=False) if KUBERNETES in block)

    for page in (PAGE, README):
        real = [
            walkthrough.excerpt(plan if page == README else printed[shown.commands], shown.first_words)
            for shown in walkthrough.shown_outputs(page.read_text())
        ]
        assert real
        if os.environ.get("REWRITE_OUTPUT"):
            page.write_text(walkthrough.with_outputs(page.read_text(), real))
        shown_text = "".join(shown.text for shown in walkthrough.shown_outputs(page.read_text()))
        assert walkthrough.comparable(shown_text) == walkthrough.comparable("".join(real)), __doc__


def test_the_readme_has_the_cluster_file_of_the_walkthrough():
    [cluster_file] = walkthrough.blocks(README.read_text(), "yaml")
    servers, key, kubernetes = cluster_file.partition("slipway_kubernetes:")
    assert f"<<'EOF'\n{servers}EOF\n" in PAGE.read_text()
    assert (ROOT / KUBERNETES).read_text().endswith(f"\n{key}{kubernetes}")


@pytest.mark.parametrize(
    ("shown", "real", "same"),
    [
        ("cp-1  10.6.0.2    up", "cp-1  10.6.0.200  up", True),
        ("team (0a1b2c3d-0000-4000-8000-0123456789ab)", "team (ffffffff-1111-4000-8000-0123456789ab)", True),
        ("tcp 22 from 198.51.100.0/24", "tcp 22 from 198.51.101.0/24", False),
        ("3 to create", "4 to create", False),
        ("+ server  shop-cp-1", "+ server shop-cp-1", False),
    ],
)
def test_only_ids_and_addresses_may_differ(shown, real, same):
    assert (walkthrough.comparable(shown) == walkthrough.comparable(real)) is same
