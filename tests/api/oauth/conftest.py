import pytest

from tests.api.oauth.flow import App


@pytest.fixture
def app(db):
    return App()
