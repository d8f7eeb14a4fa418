"""How promptly the dashboard shows things: ``python -m benchmarks.dashboard PART [DATA.npy]``.

live    the delay from a sweep being sampled to its being painted, on DATA (by default digits-30)
long    the time to draw four chains of 100,000 sweeps
list    the time for the list of experiments, with 10,000 analyses stored
memory  a running analysis's page over ten minutes, in a driven browser and in a plain one
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from sklearn.datasets import load_digits

from benchmarks.dashboard_data import store_long_analysis, store_many_analyses
from tests.support.browser import QUIET, chromium, chromium_path
from tests.support.seed import add_representation
from tests.support.server import Server, free_port
from tests.support.waiting import until

# An ordinary worker that also writes down when it samples.
TIMED_WORKER = """
import runpy, sys, time
from dirichlens.fitting.run import Run

log, advance = open(sys.argv.pop(1), "w", buffering=1), Run.advance

def timed(run, *arguments, **options):
    began = time.time()
    step = advance(run, *arguments, **options)
    print(step.start, step.stop, began, time.time(), file=log)
    return step

Run.advance = timed
runpy.run_module("dirichlens_worker", run_name="__main__")
"""

# Notes each sweep that an element takes on, once the frame that shows it has been painted.
NOTE_PAINTS = """element => {
    window.painted = [];
    new MutationObserver(() => {
        const sweep = Number(element.dataset.sweep);
        requestAnimationFrame(() => setTimeout(() => painted.push([sweep, Date.now() / 1000])));
    }).observe(element, {attributeFilter: ["data-sweep"]});
}"""


@contextmanager
def new_page():
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 900})
        page.set_default_timeout(300_000)
        yield page


def start_sampling(server, data):
    """Start four chains that run until they are stopped, and wait until they are past warm-up."""
    digits = load_digits()
    X, labels, dims = (np.load(data), None, "auto") if data else (digits.data, digits.target, 30)
    representation = add_representation(server.store, X, labels)
    body = {"representation_id": representation.id, "sweeps": 100_000, "warmup": 20, "dims": dims}
    id = server.client.post("/api/v1/analyses", json=body).raise_for_status().json()["id"]
    until(lambda: server.client.get(f"/api/v1/analyses/{id}").json()["completed"] > 25, 600)
    return f"{server.url}/analyses/{id}"


def delays(log, painted):
    """For each sweep that arrived while the page watched, taking sweeps as evenly spread over a slice."""
    shown, when = np.array(painted).T
    return [
        when[np.argmax(shown >= sweep)] - (began + (ended - began) * (sweep - start) / (stop - start))
        for start, stop, began, ended in np.loadtxt(log)
        for sweep in range(int(start) + 1, int(stop) + 1)
        if shown[0] < sweep <= shown.max()
    ]


def live(folder, options):
    log = folder / "slices.txt"
    with Server(folder / "data", workers=0) as server, new_page() as page:
        worker = subprocess.Popen(
            [sys.executable, "-c", TIMED_WORKER, log, "--queues", "cpu"], env=server.env
        )
        try:
            address = start_sampling(server, options.data)
            for name, selector in (("traces", "#plot-components"), ("restaurant", "[data-restaurant]")):
                page.goto(address)
                element = page.locator(f"{selector}[data-sweep]")
                element.evaluate("element => element.scrollIntoView()")
                page.wait_for_timeout(3000)
                element.evaluate(NOTE_PAINTS)
                page.wait_for_timeout(1000 * (options.seconds or 30))
                found = delays(log, page.evaluate("painted"))
                median, high = np.percentile(found, [50, 95])
                print(f"{name}: {len(found)} sweeps, median {median:.3f} s, 95% within {high:.3f} s")
        finally:
            worker.terminate()
            worker.wait()


def long(folder, options):
    def seconds_to_draw(page, id):
        page.goto("about:blank")
        page.goto(f"{server.url}/analyses/{id}", wait_until="commit")
        drawn = "n => document.querySelectorAll('.plot[data-sweep]').length >= n && performance.now() / 1000"
        return [page.wait_for_function(drawn, arg=plots).json_value() for plots in (1, 4)]

    with Server(folder / "data", workers=0) as server, new_page() as page:
        ids = [store_long_analysis(server.store, sweeps) for sweeps in (600, 100_000, 100_000, 100_000)]
        seconds_to_draw(page, ids[0])
        cases = {
            "600 sweeps": ids[:1] * 3,
            "100,000 sweeps, first opening": ids[1:],
            "100,000 sweeps, again": ids[1:],
        }
        print("From navigation, the median of three (target: 1 s for 4 x 100,000 points)")
        for name, opened in cases.items():
            first, every = np.median([seconds_to_draw(page, id) for id in opened], axis=0)
            print(f"{name}: first plot {first:.2f} s, all four plots {every:.2f} s")


def listing(folder, options):
    for experiments in (500, 25, 1):
        with Server(folder / f"data-{experiments}", workers=0) as server:
            store_many_analyses(server.store, 10_000, experiments)
            for address in ("/", "/?q=study&sort=name", "/api/v1/experiments", "/api/v1/analyses"):
                times = [
                    server.client.get(address).raise_for_status().elapsed.total_seconds() for _ in range(41)
                ]
                median, high = 1000 * np.percentile(times[1:], [50, 95])
                print(f"{experiments} x {address}: median {median:.0f} ms, 95% {high:.0f} ms")


@contextmanager
def unwatched_browser(folder, address):
    """Chromium as a user has it: nothing is attached to its debugging port until the end."""
    port = free_port()
    flags = ["--headless", "--window-size=1360,900", f"--remote-debugging-port={port}", *QUIET]
    flags += [f"--user-data-dir={folder / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    with psutil.Popen([chromium_path(), *flags, address], stderr=subprocess.DEVNULL) as process:
        try:
            yield process, f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def renderer_megabytes(processes):
    renderers = [each for each in processes if "--type=renderer" in " ".join(each.cmdline())]
    return max(renderers, key=lambda each: each.cpu_times().user).memory_info().rss / 1e6


def memory(folder, options):
    """The same page in two browsers, to show whether a tool that drives one adds to its growth."""
    with Server(folder / "data") as server, new_page() as page:
        address = start_sampling(server, options.data) + "#plot-components"
        fetched = []
        page.on("response", lambda response: fetched.append(int(response.headers.get("content-length", 0))))
        page.goto(address)
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        with unwatched_browser(folder, address) as (plain, debugger):
            seconds, began = options.seconds or 600, time.monotonic()
            print("seconds  sweeps  script heap  nodes  listeners  fetched  driven renderer  plain one (MB)")
            for _ in range(10):
                page.wait_for_timeout(100 * seconds)
                tools.send("HeapProfiler.collectGarbage")
                found = {
                    each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]
                }
                of_plain = set(plain.children(True))
                print(
                    f"{time.monotonic() - began:7.0f}",
                    page.get_attribute("#plot-components", "data-sweep").rjust(7),
                    f"{found['JSHeapUsedSize'] / 1e6:12.1f}",
                    f"{found['Nodes']:6.0f} {found['JSEventListeners']:10.0f} {sum(fetched) / 1e6:8.0f}",
                    f"{renderer_megabytes(set(psutil.Process().children(True)) - of_plain):16.0f}",
                    f"{renderer_megabytes(of_plain):10.0f}",
                    flush=True,
                )
            [shown] = page.context.browser.browser_type.connect_over_cdp(debugger).contexts[0].pages
            print(
                "The plain browser had followed to sweep",
                shown.get_attribute("#plot-components", "data-sweep"),
            )


def main():
    parts = {"live": live, "long": long, "list": listing, "memory": memory}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--seconds", type=float, help="how long to watch")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts[options.part](Path(folder), options)


if __name__ == "__main__":
    main()
