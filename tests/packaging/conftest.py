import pytest

from tests.packaging import tools


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    return tools.build(tmp_path_factory.mktemp("build"))
