import pytest

from tests.fog.world import Servers, make_world


@pytest.fixture(scope="package", autouse=True)
def _isolated(tmp_path_factory):
    """The user's own token and cache are left alone."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CONFIG_HOME", "REID_CACHE", "AIRSIM_CAPTURE_STATE"):
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="package")
def world(tmp_path_factory):
    return make_world(tmp_path_factory.mktemp("world"))


@pytest.fixture
def servers(world, tmp_path):
    with Servers(world, tmp_path) as started:
        yield started
