"""A real browser for tests, and screenshots: ``python -m tests.support.browser URL out.png``."""

import argparse
import contextlib
import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.waiting import PATIENCE

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def chromium_path():
    """The browser that CHROMIUM names, else the one on PATH. With None, Playwright takes its own."""
    return os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")


@contextlib.contextmanager
def chromium(*flags):
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=chromium_path(), args=[*QUIET, *flags], timeout=1000 * PATIENCE
        )
        try:
            yield launched
        finally:
            launched.close()


def record_faults(context):
    """A list that fills with console errors, uncaught exceptions and requests that leave this machine."""
    faults = []

    def check_host(request):
        address = urlsplit(request.url)
        if address.scheme.startswith("http") and address.hostname not in ("127.0.0.1", "localhost"):
            faults.append(f"request to {request.url}")

    context.on(
        "console",
        lambda note: note.type == "error" and faults.append(f"{note.text} ({note.location['url']})"),
    )
    context.on("weberror", lambda failure: faults.append(str(failure.error.stack)))
    context.on("request", check_host)
    return faults


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=1000 * PATIENCE)
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A page that fails its test on any fault. A test that provokes one removes it from `page.faults`."""
    context = browser.new_context(viewport={"width": 1360, "height": 900})
    context.set_default_timeout(1000 * PATIENCE)
    faults = record_faults(context)
    opened = context.new_page()
    opened.faults = faults
    yield opened
    found = list(faults)
    context.close()
    assert found == [], found


def accessibility_problems(page):
    """What axe-core finds serious or critical on the page."""
    assert AXE.exists(), "axe-core is missing: run `npm ci`"
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [
        f"{violation['id']}: {node['html'][:200]} {node['failureSummary']}"
        for violation in found
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def main():
    parser = argparse.ArgumentParser(description="Save a screenshot of a whole page.")
    parser.add_argument("url")
    parser.add_argument("output")
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--width", type=int, default=1360)
    parser.add_argument("--wait", type=float, default=2, help="seconds to let the page draw")
    arguments = parser.parse_args()
    with chromium() as launched:
        context = launched.new_context(
            viewport={"width": arguments.width, "height": 900},
            color_scheme="dark" if arguments.dark else "light",
        )
        faults = record_faults(context)
        shown = context.new_page()
        shown.goto(arguments.url)
        shown.wait_for_timeout(1000 * arguments.wait)
        shown.screenshot(path=arguments.output, full_page=True)
        print(*faults, sep="\n")


if __name__ == "__main__":
    main()
