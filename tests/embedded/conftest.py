import pytest

from airsim_capture.simulators.embedded.simulator import EmbeddedSimulator


@pytest.fixture(scope="session")
def simulator():
    return EmbeddedSimulator()
