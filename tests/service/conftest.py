from types import SimpleNamespace

import pytest

from dirichlens_store.settings import Settings
from dirichlens_store.store import Store
from dirichlens_worker import tasks
from tests.service.counting import Counting


@pytest.fixture(scope="session")
def _postgres_url(postgres):
    return postgres.database()


@pytest.fixture(params=["sqlite", "postgresql"])
def either_store(request, tmp_path):
    """An empty store on each database in turn. Every step is a whole turn."""
    url = None
    if request.param == "postgresql":
        import psycopg

        url = request.getfixturevalue("_postgres_url")
        with psycopg.connect(url) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    store = Store.open(Settings(data_dir=tmp_path / "data", database_url=url, turn_seconds=0))
    yield store
    store.close()


@pytest.fixture
def counting(monkeypatch):
    """Adds the job kind "counting" to this process. Set `before_step` to act just before each step ends."""
    kind = SimpleNamespace(steps=[], starts=[], overlap=False, before_step=lambda job, count: None)
    usual = tasks.work_class

    def work_class(name):
        if name == "counting":
            return lambda task: Counting(task.files._job_id, task, kind)
        return usual(name)

    monkeypatch.setattr(tasks, "work_class", work_class)
    return kind
