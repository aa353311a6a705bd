import pytest

from tests.integration.awx import controller


@pytest.fixture(scope="session")
def loaded(tmp_path_factory):
    """The calls to awx.awx that playbooks/awx.yml makes with the example's settings, in order."""
    run, calls = controller.load(tmp_path_factory.mktemp("loader"), "-e", f"@{controller.SETTINGS}")
    run.succeeded()
    return calls


@pytest.fixture
def awx(loaded, tmp_path):
    return controller.Controller(loaded, tmp_path)
