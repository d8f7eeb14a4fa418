"""What a flow through fits of long texts' tokens costs a server: ``python -m benchmarks.token_flow``.

It takes 12 mixtures of the same token rows, 50 from each text of 2,000 words. While the API answers,
another client keeps asking for /health. With ``--folder``, the mixtures are kept there for the next run.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from benchmarks.uploads import MB, peak_bytes
from dirichlens.options import FitOptions
from dirichlens.origins import Origins
from dirichlens_store import analyses, experiments, representations
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store
from tests.support.inline import drain
from tests.support.server import Server

FITS, TOKENS, WORDS = 12, 50, 2000
BRIEF = FitOptions(chains=1, sweeps=2, folds=0, describe=False, search=False, points=100, learn_prior=False)
REQUESTS = {
    "flow": lambda ids: "/flow?" + "&".join(f"analysis={id}" for id in ids),
    "parquet": lambda ids: f"/analyses/{ids[0]}/export/assignments.parquet",
}


def fill(folder, rows):
    random = np.random.default_rng(0)
    texts = [" ".join(map(str, random.integers(1000, 10_000, WORDS))) for _ in range(rows // TOKENS)]
    example, position = np.divmod(np.arange(rows), TOKENS)
    spans = np.c_[5 * position, 5 * position + 4]
    origins = Origins(example, texts=np.array(texts, object)[example], position=position, spans=spans)
    store = Store.open(Settings(data_dir=folder))
    with store.write() as session:
        experiment = experiments.create(session, "tokens").id
    for layer in range(FITS):
        values = random.normal(size=(rows, 2)) + 6 * (example[:, None] % 3)
        stored = representations.save(store, values, labels=example % 3, origins=origins)
        with store.write() as session:
            added = representations.add(session, experiment, f"layer {layer}", stored, position=layer)
            analyses.submit(store, session, [added], BRIEF)
    drain(store)
    store.close()


def measure(folder, title, path):
    with Server(folder, workers=0) as server, ThreadPoolExecutor(1) as thread:
        ids = [each["id"] for each in server.client.get("/api/v1/analyses").json()["items"]]
        api, waits = psutil.Process(server.process.pid), []
        idle, before = peak_bytes(api), sum(api.cpu_times()[:2])
        began = time.perf_counter()
        asked = thread.submit(lambda: server.client.get(f"/api/v1{path(ids)}").raise_for_status())
        while not asked.done():
            sent = time.perf_counter()
            # A server that stalls for long drops the connections that it kept open.
            server.client.get("/api/v1/health", headers={"Connection": "close"}).raise_for_status()
            waits.append(time.perf_counter() - sent)
            time.sleep(0.02)
        asked.result()
        print(
            f"{title}: {time.perf_counter() - began:.1f} s ({sum(api.cpu_times()[:2]) - before:.1f} s of the "
            f"processor), longest wait on /health {max(waits):.2f} s, "
            f"peak memory {peak_bytes(api) / MB:,.0f} MB ({idle / MB:,.0f} MB when idle)"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--only", choices=REQUESTS, action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.folder or Path(scratch)) / f"{arguments.rows}-rows"
        if not folder.exists():
            fill(folder, arguments.rows)
        for title, path in REQUESTS.items():
            if title in (arguments.only or REQUESTS):
                measure(folder, title, path)


if __name__ == "__main__":
    main()
