import pytest

from tests.api.client import Rest
from tests.fixtures import bearer


@pytest.fixture
def api(curator):
    """A curator's token in the default space."""
    return Rest(bearer(curator, label="console"))


@pytest.fixture
def reviewed(writer):
    """A writer's token whose writes wait for review."""
    return Rest(bearer(writer, needs_review=True))
