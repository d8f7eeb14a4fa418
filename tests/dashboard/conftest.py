import pytest

from tests.dashboard.watching import start
from tests.support.browser import browser, page  # noqa: F401


@pytest.fixture
def running(server):
    """An analysis that lasts as long as the test does."""
    analysis = start(server, sweeps=200_000)
    yield analysis
    server.client.delete(f"/api/v1/experiments/{analysis['experiment_id']}")
