"""The two set-ups, as real processes on loopback."""

import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support import servers
from tests.support.server import Server, Worker
from tests.support.waiting import until


@dataclass
class Cluster:
    postgres: servers.Postgres
    redis: servers.Redis
    s3: servers.S3

    def env(self):
        """The settings of a new, empty installation."""
        return self.s3.env() | {
            "DIRICHLENS_DATABASE_URL": self.postgres.database(),
            "DIRICHLENS_REDIS_URL": self.redis.database(),
        }


@contextmanager
def cluster_for(setup):
    """The servers that a set-up needs: None for the embedded one."""
    with ExitStack() as stack:
        kinds = (servers.Postgres, servers.Redis, servers.S3)
        yield Cluster(*(stack.enter_context(kind()) for kind in kinds)) if setup == "cluster" else None


@dataclass
class Installation:
    api: Server
    machines: list
    """The commands that keep workers running. When embedded, that is the server itself."""
    cluster: Cluster | None

    def logs(self):
        return "\n".join(command.log() for command in {self.api, *self.machines})


@contextmanager
def installation(cluster, workers=2, **settings):
    """An API and its workers. On a cluster each has a data folder of its own, so that they share no disk."""
    env = {f"DIRICHLENS_{name.upper()}": str(value) for name, value in settings.items()}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dirichlens-")))
        if cluster is None:
            machines = [api := stack.enter_context(Server(folder / "data", workers, env))]
        else:
            env |= cluster.env()
            machines = [stack.enter_context(Worker(folder / f"worker-{n}", env=env)) for n in range(workers)]
            api = stack.enter_context(Server(folder / "api", 0, env))
        if token := settings.get("initial_token"):
            api.client.headers["Authorization"] = f"Bearer {token}"
        until(lambda: len(api.client.get("/api/v1/workers").json()["workers"]) == workers)
        yield Installation(api, machines, cluster)
