from contextlib import ExitStack

import pytest

from tests.airsim.stand_in import StandIn


@pytest.fixture(autouse=True)
def _own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRSIM_CAPTURE_STATE", str(tmp_path / "state"))


@pytest.fixture
def serve():
    """Starts servers on free loopback ports. Every test also proves that none was sent input that crashes Unreal."""
    servers = []
    with ExitStack() as running:

        def start(*arguments, **options):
            servers.append(StandIn(*arguments, **options))
            running.enter_context(servers[-1].in_background())
            return servers[-1]

        yield start
    assert [crash for server in servers for crash in server.crashes] == []
