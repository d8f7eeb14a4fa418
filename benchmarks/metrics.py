"""What many metric values cost a server: ``python -m benchmarks.metrics [VALUES]``.

Each request goes to a server that has just started. Meanwhile one client asks for `/health`, and another
renames an experiment, which needs the database's write lock.
"""

import argparse
import io
import json
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.uploads import MB, peak_bytes
from tests.support.server import Server

API = "/api/v1/experiments"
NAMES = ("loss", "accuracy", "learning rate", "gradient norm")


def old_archive(server, count):
    """An archive as 0.2.0 wrote them, with every value in its manifest."""
    id = server.client.post(API, json={"name": "Steps", "axis": "epoch"}).json()["id"]
    with zipfile.ZipFile(io.BytesIO(server.client.get(f"{API}/{id}/export/archive.zip").content)) as empty:
        manifest = json.loads(empty.read("manifest.json"))
    values = np.random.default_rng(0).random((len(NAMES), count // len(NAMES))).tolist()
    manifest["version"], manifest["metrics"] = (
        2,
        [
            {"name": name, "condition": "", "copy": 0, "position": step / 1000, "value": value}
            for name, curve in sorted(zip(NAMES, values, strict=True))
            for step, value in enumerate(curve)
        ],
    )
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
    return id, content.getvalue()


def longest_wait(request, going):
    longest = 0
    while not going.done():
        began = time.perf_counter()
        request()
        longest = max(longest, time.perf_counter() - began)
        time.sleep(0.05)
    return longest


def measure(folder, other, title, method, path, **request):
    with Server(folder, workers=0) as server, ThreadPoolExecutor(3) as pool:
        # What is loaded on first use is no cost of the values.
        for file in ("metrics.csv", "metrics.parquet"):
            server.client.get(f"{API}/{other}/export/{file}").raise_for_status()
        server.client.get(f"/ui/experiments/{other}/curve").raise_for_status()
        # A connection that is kept open would be closed during a long wait.
        server.client.headers["Connection"] = "close"
        api = psutil.Process(server.process.pid)
        memory, processor, began = api.memory_info().rss, sum(api.cpu_times()[:2]), time.perf_counter()
        going = pool.submit(
            httpx.request, method, server.url + path, timeout=3600, trust_env=False, **request
        )
        health = pool.submit(longest_wait, lambda: server.client.get("/api/v1/health"), going)
        renaming = {"json": {"name": "Other"}, "timeout": 3600}
        write = pool.submit(longest_wait, lambda: server.client.patch(f"{API}/{other}", **renaming), going)
        response, seconds = going.result().raise_for_status(), time.perf_counter() - began
        print(
            f"{title:28} {seconds:6.1f} s, processor {sum(api.cpu_times()[:2]) - processor:6.1f} s, "
            f"longest wait: health {health.result():5.2f} s, write {write.result():6.2f} s, "
            f"{(peak_bytes(api) - memory) / MB:5.0f} MB more, {len(response.content) / MB:.1f} MB sent",
            flush=True,
        )
        return response


def main(folder, count):
    with Server(folder, workers=0) as server:
        other, archive = old_archive(server, count)

    def imported(title, content):
        return measure(folder, other, title, "POST", f"{API}/import", files={"file": content}).json()["id"]

    id = imported("Import an archive of 0.2.0", archive)
    for title, path in {
        "List the experiments": API,
        "List the values": f"{API}/{id}/metrics",
        "Export CSV": f"{API}/{id}/export/metrics.csv",
        "Export Parquet": f"{API}/{id}/export/metrics.parquet",
        "Plot one metric": f"/ui/experiments/{id}/curve?metric=loss",
    }.items():
        measure(folder, other, title, "GET", path)
    archive = measure(folder, other, "Export an archive", "GET", f"{API}/{id}/export/archive.zip").content
    measure(folder, other, "Delete the experiment", "DELETE", f"{API}/{id}")
    imported("Import that archive", archive)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("values", nargs="?", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch, "data"), parser.parse_args().values)
