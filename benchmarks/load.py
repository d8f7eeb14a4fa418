"""Read latency with many open streams and a long queue, while workers work through it.

    python -m benchmarks.load embedded
    python -m benchmarks.load cluster

Everything runs on this machine, on loopback. Reads are sent on a fixed schedule, and each one's time counts
from when it was due, so a stall is charged to every read that it holds up.
"""

import asyncio
import random
import secrets
import time
from collections import Counter, defaultdict
from itertools import cycle

import click
import httpx
import numpy as np

from dirichlens.options import FitOptions
from dirichlens_store import analyses
from tests.support.faults import setups
from tests.support.seed import add_representation, blobs
from tests.support.waiting import until

PER_EXPERIMENT = 50
READS = [
    "/analyses/{analysis}",
    "/analyses/{analysis}/trace?points=500",
    "/analyses?experiment_id={experiment}",
    "/analyses?state=queued",
    "/experiments",
    "/experiments/{experiment}",
    "/experiments/{experiment}/curves",
    "/workers",
]


def queue_up(store, count):
    """Analyses that outlast the benchmark, each as its id and its experiment's."""
    queued = []
    for start in range(0, count, PER_EXPERIMENT):
        layer = add_representation(store, *blobs(rows=2000, columns=16, seed=start))
        with store.write() as session:
            for seed in range(min(PER_EXPERIMENT, count - start)):
                job = analyses.submit(store, session, [layer], FitOptions(sweeps=100_000, seed=seed))
                queued.append({"analysis": job.id, "experiment": job.experiment_id})
    return queued


def stream_paths(queued, count):
    """Mostly analyses, those that run first; a fifth are experiments, and a twentieth the list."""
    in_turn = [each for start in range(PER_EXPERIMENT) for each in queued[start::PER_EXPERIMENT]]
    kinds = ["/events"] + ["/experiments/{experiment}/events"] * 4 + ["/analyses/{analysis}/events"] * 15
    return [kind.format(**each) for kind, each in zip(sorted((kinds * count)[:count]), cycle(in_turn))]


async def follow(port, token, path, tally):
    """A bare socket, so that this script takes little of the cores that it shares with the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(
        f"GET /api/v1{path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n\r\n".encode()
    )
    try:
        status = await reader.readline()
        assert b" 200 " in status, status
        tally["open"] += 1
        while chunk := await reader.read(2**16):
            tally["events"] += chunk.count(b"event: ")
    finally:
        tally["open"] -= 1
        writer.close()


async def measure(api, token, queued, streams, rate, seconds):
    tally, times, chance = Counter(), defaultdict(list), random.Random(0)
    async with (
        asyncio.TaskGroup() as followers,
        httpx.AsyncClient(
            base_url=f"{api.url}/api/v1", headers=api.client.headers, timeout=120, trust_env=False
        ) as client,
    ):
        tasks = [
            followers.create_task(follow(api.port, token, path, tally))
            for path in stream_paths(queued, streams)
        ]
        while tally["open"] < streams:
            await asyncio.sleep(0.1)
        for path in READS:
            (await client.get(path.format(**queued[0]))).raise_for_status()

        async def read(path, due):
            await asyncio.sleep(due - time.monotonic())
            (await client.get(path.format(**chance.choice(queued)))).raise_for_status()
            times[path].append(time.monotonic() - due)

        began, tally["events"] = time.monotonic(), 0
        await asyncio.gather(
            *(read(READS[n % len(READS)], began + n / rate) for n in range(int(rate * seconds)))
        )
        assert tally["open"] == streams, "Some streams closed."
        for task in tasks:
            task.cancel()
    return times, tally["events"]


@click.command(help=__doc__)
@click.argument("setup", type=click.Choice(["embedded", "cluster"]))
@click.option("--streams", default=200, show_default=True)
@click.option("--queued", "count", default=1000, show_default=True)
@click.option("--workers", default=2, show_default=True)
@click.option("--rate", default=20, show_default=True, help="Reads a second.")
@click.option("--seconds", default=20, show_default=True)
def main(setup, streams, count, workers, rate, seconds):
    token = secrets.token_hex(16)
    with (
        setups.cluster_for(setup) as cluster,
        setups.installation(cluster, workers, require_token=True, initial_token=token) as installation,
    ):
        api = installation.api
        queued = queue_up(api.store, count)

        def sweeps():
            listed = api.client.get("/api/v1/analyses", params={"state": "running", "limit": 1000}).json()
            return sum(each["completed"] for each in listed["items"])

        before = until(sweeps, 300)
        times, events = asyncio.run(measure(api, token, queued, streams, rate, seconds))
        sampled = sweeps() - before
    click.echo("| Read | Median | 95th percentile | Longest |\n|---|---|---|---|")
    for path, each in [*times.items(), ("all", np.concatenate(list(times.values())))]:
        click.echo(
            f"| `{path}` | "
            + " | ".join(f"{ms:.0f} ms" for ms in 1000 * np.percentile(each, [50, 95, 100]))
            + " |"
        )
    click.echo(f"{workers} workers made {sampled:,.0f} sweeps, and {streams} streams got {events:,} events.")


if __name__ == "__main__":
    main()
