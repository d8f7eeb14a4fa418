import numpy as np
import pytest

import dirichlens as dl
from tests.support.seed import blobs

QUICK = {"chains": 2, "sweeps": 20, "points": 200}


@pytest.fixture(scope="session")
def client(server):
    with dl.Client(server.url) as client:
        yield client


@pytest.fixture(scope="session")
def layers():
    """Two layers, and labels that a spreadsheet would like to run."""
    X, groups = blobs()
    return {"stem": X, "head": X[:, :2], "labels": np.array(["=1+1", "café", "@dog"])[groups]}


@pytest.fixture(scope="session")
def finished(client, layers):
    """An experiment that tests only read."""
    return client.analyze(layers, name='=run "1"', condition="-true", seed=3, **QUICK).wait()
