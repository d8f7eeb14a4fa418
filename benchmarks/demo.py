"""How soon the demo shows something, and how soon it is done, from the moment that the command starts.

    python -m benchmarks.demo [--cold]

With --cold the kernels are compiled afresh, as on the first run after installing.
"""

import tempfile
import time
from pathlib import Path

import click

from tests.support import events
from tests.support.server import Server


@click.command()
@click.option("--cold", is_flag=True)
def main(cold):
    with tempfile.TemporaryDirectory() as folder:
        env = {"NUMBA_CACHE_DIR": f"{folder}/kernels"} if cold else {}
        began, moments = time.perf_counter(), {}
        with Server(Path(folder) / "data", workers=2, env=env, command="demo") as server:
            moments["the page answers"] = time.perf_counter() - began
            [experiment] = server.client.get("/api/v1/experiments").json()["items"]
            for event in events.read(server.client, f"/api/v1/experiments/{experiment['id']}/events"):
                if event.name == "job" and event.data["seq"]:
                    moments.setdefault("a training curve moves (target: 15 s)", time.perf_counter() - began)
                if event.name == "analysis" and event.data["held_out_entropy"]:
                    moments.setdefault("the first point on the curves", time.perf_counter() - began)
            assert event.data == {"state": "done"}, server.log()
            moments["done (target: 180 s)"] = time.perf_counter() - began
            for point in server.client.get(f"/api/v1/experiments/{experiment['id']}/curves").json()["points"]:
                held, fitted = (point["measures"][name] for name in ("held_out_entropy", "relative_entropy"))
                print(
                    f"{point['name']}: {point['verdict']}, held-out {held['mean']:.2f} "
                    f"({held['low']:.2f} to {held['high']:.2f}), fitted {fitted['mean']:.2f}"
                )
    for moment, seconds in moments.items():
        print(f"{seconds:6.1f} s  {moment}")


if __name__ == "__main__":
    main()
