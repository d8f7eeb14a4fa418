from contextlib import ExitStack, closing

import pytest
from fastapi.testclient import TestClient

from dirichlens_backend.app import create_app
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store


@pytest.fixture
def application(tmp_path):
    """Makes a client of the application in this process. Each call opens the same data folder."""
    with ExitStack() as stack:

        def make(host="127.0.0.1", **settings):
            store = stack.enter_context(closing(Store.open(Settings(data_dir=tmp_path / "data", **settings))))
            client = TestClient(
                create_app(store, host=host), base_url="http://127.0.0.1", follow_redirects=False
            )
            return stack.enter_context(client)

        yield make
