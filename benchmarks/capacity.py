"""What one step of a job costs PostgreSQL, Redis and S3, and so how many workers one server can feed.

    python -m benchmarks.capacity

Two workers share eight analyses, so the figures include handing jobs over, heartbeats and recovery passes.
They are processor times and counts, which other work on the machine disturbs far less than a clock.
"""

import time
from contextlib import suppress

import click
import psutil
from redis import Redis
from sqlalchemy import func, select, text

from benchmarks.load import queue_up
from dirichlens_store.tables import Job
from tests.support.faults import setups
from tests.support.waiting import until

WORKERS = 2


def processor_seconds(server):
    total = 0.0
    parent = psutil.Process(server.process.pid)
    for process in (parent, *parent.children()):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def counters(store, cluster):
    with store.read() as session, Redis.from_url(cluster.redis.url) as redis:
        own = "FROM pg_stat_database WHERE datname = current_database()"
        return {
            "steps": int(session.scalar(select(func.sum(Job.steps)))),
            "PostgreSQL transactions": session.scalar(text(f"SELECT xact_commit + xact_rollback {own}")),
            "PostgreSQL log, kB": float(session.scalar(text("SELECT pg_current_wal_lsn() - '0/0'"))) / 1000,
            "Redis commands": redis.info("stats")["total_commands_processed"],
            "PostgreSQL, ms of a core": 1000 * processor_seconds(cluster.postgres),
            "Redis, ms of a core": 1000 * processor_seconds(cluster.redis),
            "S3, ms of a core": 1000 * processor_seconds(cluster.s3),
        }


@click.command(help=__doc__)
@click.option("--seconds", default=30, show_default=True)
def main(seconds):
    with setups.cluster_for("cluster") as cluster, setups.installation(cluster, WORKERS) as installation:
        store = installation.api.store
        queue_up(store, 8)
        until(lambda: counters(store, cluster)["steps"] > 24, 600)
        before = counters(store, cluster)
        time.sleep(seconds)
        after = counters(store, cluster)
        ports = {
            connection.laddr.port
            for worker in installation.machines[0].workers()
            for connection in worker.net_connections()
            if connection.raddr and connection.raddr.port == cluster.postgres.port
        }
    steps = after.pop("steps") - before["steps"]
    most_steps = 1 / store.settings.step_seconds
    click.echo(f"{steps} steps, {steps / seconds / WORKERS:.1f} a second for each worker.")
    click.echo(f"| For each step | Cost | Workers that take half a core, at {most_steps:g} steps a second |")
    click.echo("|---|---|---|")
    for name, value in after.items():
        cost = (value - before[name]) / steps
        fed = f"{500 / (cost * most_steps):,.0f}" if name.endswith("core") and cost else ""
        click.echo(f"| {name} | {cost:.3g} | {fed} |")
    click.echo(f"A worker holds {len(ports)} connections to PostgreSQL, and its supervisor one.")


if __name__ == "__main__":
    main()
