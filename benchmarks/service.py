"""What the service adds to an analysis, and what a second worker gains.

    python -m benchmarks.service overhead ACTIVATIONS.npy [--cluster]
    python -m benchmarks.service scaling ACTIVATIONS.npy [--cluster]

With --cluster it starts PostgreSQL, Redis and an S3 server on the same machine, where they share its cores.
"""

import statistics
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import dirichlens as dl
from tests.support import events, servers
from tests.support.seed import add_representation
from tests.support.server import Server, Worker
from tests.support.waiting import until

path = click.argument("path", type=click.Path(exists=True, dir_okay=False))
cluster = click.option("--cluster", is_flag=True)
repeats = click.option("--repeats", default=3)


@click.group()
def main():
    pass


@contextmanager
def serving(workers, cluster, **env):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if cluster:
            env |= stack.enter_context(servers.S3()).env()
            env["DIRICHLENS_DATABASE_URL"] = stack.enter_context(servers.Postgres()).database()
            env["DIRICHLENS_REDIS_URL"] = stack.enter_context(servers.Redis()).url
        server = stack.enter_context(Server(folder / "data", workers, env))
        until(lambda: len(server.client.get("/api/v1/workers").json()["workers"]) == workers)
        yield server


def through_service(server, matrices, **options):
    """Seconds from submitting an analysis of each matrix to the end of their stream, and their results."""
    experiment_id = server.client.post("/api/v1/experiments", json={"name": "benchmark"}).json()["id"]
    for position, X in enumerate(matrices):
        add_representation(server.store, X, experiment_id=experiment_id, position=position)
    experiment = f"/api/v1/experiments/{experiment_id}"
    began = time.perf_counter()
    started = server.client.post(f"{experiment}/analyses", json=options).raise_for_status().json()["analyses"]
    followed = f"/api/v1/analyses/{started[0]['id']}" if len(started) == 1 else experiment
    *_, end = events.read(server.client, f"{followed}/events")
    seconds = time.perf_counter() - began
    assert end.data == {"state": "done"}, server.log()
    points = server.client.get(f"{experiment}/curves").json()["points"]
    return seconds, [point["measures"]["relative_entropy"]["mean"] for point in points]


def processor_seconds(server):
    """Those of the API, and of each worker."""
    processes = [psutil.Process(server.process.pid), *sorted(server.workers(), key=lambda each: each.pid)]
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


@main.command()
@path
@cluster
@repeats
@click.option("--rows", type=int, help="Only the first so many.")
@click.option("--sweeps", default=600)
@click.option("--threads", type=int, help="By default every core.")
def overhead(path, cluster, repeats, rows, sweeps, threads):
    """One analysis, with a client following its stream, against `dirichlens.fit`.

    Processor time is that of the API and both workers. Steps and polls go by the clock, so a busy machine
    makes more of them for the same work, and raises this ratio too.
    """
    X, elapsed, processor = np.load(path)[:rows], [], []
    # The library's priority, or other programs would slow only the service.
    env = {"DIRICHLENS_WORKER_NICENESS": "0"} | ({"DIRICHLENS_THREADS": str(threads)} if threads else {})
    with serving(2, cluster, **env) as server, threadpool_limits(1, "blas"):
        dl.fit(X[:500], sweeps=20, progress=False)
        through_service(server, [X[:500]] * 2, sweeps=20)
        for _ in range(repeats):
            began, working = time.perf_counter(), time.process_time()
            fit = dl.fit(X, sweeps=sweeps, threads=threads, progress=False)
            library, working = time.perf_counter() - began, time.process_time() - working
            before = processor_seconds(server)
            service, [nats] = through_service(server, [X], sweeps=sweeps)
            api, *workers = processor_seconds(server) - before
            assert nats == fit.relative_entropy.mean, "the two did different work"
            elapsed.append(service / library)
            processor.append((api + sum(workers)) / working)
            print(
                f"elapsed: library {library:.1f} s, service {service:.1f} s; processor: library "
                f"{working:.1f} s, worker {max(workers):.1f} s, API {api:.1f} s, idle {min(workers):.1f} s",
                flush=True,
            )
    print(f"service / library, processor time: {statistics.median(processor):.2f}")
    print(f"service / library, elapsed time: {statistics.median(elapsed):.2f} (target: at most 1.10)")


@main.command()
@path
@cluster
@repeats
@click.option("--analyses", default=8)
@click.option("--rows", default=3000)
@click.option("--sweeps", default=200)
def scaling(path, cluster, repeats, analyses, rows, sweeps):
    """A queue of analyses, on one worker and on two. Each worker has one thread."""
    X, random, ratios = np.load(path), np.random.default_rng(0), []
    matrices = [X[random.choice(len(X), rows, replace=False)] for _ in range(analyses)]
    with serving(1, cluster, DIRICHLENS_THREADS="1") as server:
        for _ in range(repeats):
            through_service(server, [X[:500]], sweeps=20)
            one, expected = through_service(server, matrices, sweeps=sweeps)
            with Worker(server.data_dir, env=server.env):
                until(lambda: len(server.client.get("/api/v1/workers").json()["workers"]) == 2)
                through_service(server, matrices, sweeps=20)
                two, results = through_service(server, matrices, sweeps=sweeps)
            assert results == expected, "the two did different work"
            ratios.append(one / two)
            print(f"one worker {one:.1f} s, two workers {two:.1f} s", flush=True)
    print(f"one / two: {statistics.median(ratios):.2f} (target: at least 1.8)")


if __name__ == "__main__":
    main()
