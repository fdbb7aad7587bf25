import pytest

from tests.hosts.isolation import require_isolation
from tests.hosts.mock_model import MockModel


@pytest.fixture
def model():
    """The mock model, on a loopback that is all the network there is."""
    require_isolation()
    with MockModel() as mock:
        yield mock
