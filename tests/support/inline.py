"""Running jobs in the test's own process, with the worker's loop but without Celery."""

from dirichlens_store.tables import QUEUES
from dirichlens_worker.identity import Identity
from dirichlens_worker.runner import Runner


def runner(store, queues=QUEUES):
    return Runner(store, Identity.here(store.settings, queues))


def drain(store):
    """Run jobs until none is ready."""
    runner(store).work()
