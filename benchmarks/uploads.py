"""What uploads cost a server, and how soon the command line answers: ``python -m benchmarks.uploads [PART]``.

large  a 1 GB array: the API process's memory, and how other requests fare meanwhile
bomb   a small zip that unpacks past the default limit
help   ``dirichlens --help`` and each command's
"""

import argparse
import subprocess
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import psutil

from dirichlens_backend.cli import main as commands
from tests.support.server import DIRICHLENS, Server

URL = "/api/v1/representations"
MB = 10**6


def upload(server, path):
    began = time.perf_counter()
    with path.open("rb") as file:
        response = httpx.post(server.url + URL, files={"file": file}, timeout=600, trust_env=False)
    return response, time.perf_counter() - began


def list_seconds(server):
    began = time.perf_counter()
    server.client.get("/api/v1/experiments").raise_for_status()
    return time.perf_counter() - began


def peak_bytes(process):
    """Linux's own record of the highest resident size, which misses no peak."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return 1024 * int(status["VmHWM"].split()[0])


def describe(seconds):
    median, slow, slowest = 1000 * np.percentile(seconds, [50, 95, 100])
    return (
        f"{len(seconds)} requests: median {median:.0f} ms, 95% within {slow:.0f} ms, slowest {slowest:.0f} ms"
    )


def large(folder):
    path = folder / "large.npy"
    np.save(path, np.random.default_rng(0).standard_normal((10_000, 25_600), np.float32))
    with Server(folder / "data", workers=0) as server, ThreadPoolExecutor(1) as pool:
        api = psutil.Process(server.process.pid)
        idle = [list_seconds(server) for _ in range(200)]
        before, busy, parser = api.memory_info().rss, [], 0
        sending = pool.submit(upload, server, path)
        while not sending.done():
            busy.append(list_seconds(server))
            with suppress(psutil.NoSuchProcess):
                parser = max([parser, *(child.memory_info().rss for child in api.children())])
            time.sleep(0.02)
        response, seconds = sending.result()
        (stored,) = response.raise_for_status().json()["representations"]
        print(f"{path.stat().st_size / MB:.0f} MB in {stored['rows']:,} rows: stored in {seconds:.1f} s")
        print(f"API: {before / MB:.0f} MB before, {(peak_bytes(api) - before) / MB:.0f} MB more at most")
        print(f"parser process: {parser / MB:.0f} MB")
        print(f"listing experiments, idle: {describe(idle)}")
        print(f"listing experiments, meanwhile: {describe(busy)}")


def bomb(folder):
    path, block, blocks = folder / "bomb.zip", bytes(2**26), 144
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("layer.csv", "w", force_zip64=True) as member,
    ):
        for _ in range(blocks):
            member.write(block)
    with Server(folder / "data", workers=0) as server:
        answers = [upload(server, path) for _ in range(5)]
    response = answers[0][0]
    print(f"a zip of {path.stat().st_size / MB:.0f} MB that unpacks to {blocks * len(block) / 2**30:.0f} GiB")
    print(f"{response.status_code}: {response.json()['detail']}")
    print(f"slowest of {len(answers)} refusals: {max(seconds for _, seconds in answers):.2f} s")


def help_(folder):
    for command in ["", *commands.list_commands(None)]:
        seconds = []
        for _ in range(5):
            began = time.perf_counter()
            subprocess.run([DIRICHLENS, *command.split(), "--help"], check=True, capture_output=True)
            seconds.append(time.perf_counter() - began)
        print(f"dirichlens {command:8} --help: median {np.median(seconds):.2f} s")


PARTS = {"large": large, "bomb": bomb, "help": help_}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=PARTS, help="by default all")
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))
