"""What a worker costs while it has nothing to do, and how soon it then starts a job.

python -m benchmarks.idle [--cluster]
"""

import random
import statistics
import time

import click
import numpy as np

from benchmarks.service import serving, through_service
from dirichlens_store.tables import Job


@click.command()
@click.option("--cluster", is_flag=True)
@click.option("--seconds", default=30)
@click.option("--jobs", default=20)
def main(cluster, seconds, jobs):
    X = np.random.default_rng(0).normal(size=(50, 2))
    with serving(1, cluster) as server:
        through_service(server, [X], sweeps=4)
        [worker] = server.workers()
        worker.cpu_percent()
        time.sleep(seconds)
        print(f"idle worker: {worker.cpu_percent():.1f}% of a core, in processor time", flush=True)
        for _ in range(jobs):
            # So that jobs arrive at any point of the worker's polling.
            time.sleep(random.uniform(0.3, 0.5))
            through_service(server, [X], sweeps=4)
        with server.store.read() as session:
            later = session.query(Job).order_by(Job.created_at).offset(1)
            waits = [1000 * (job.started_at - job.created_at) for job in later]
    print(f"from submitting to starting: median {statistics.median(waits):.0f} ms, most {max(waits):.0f} ms")


if __name__ == "__main__":
    main()
