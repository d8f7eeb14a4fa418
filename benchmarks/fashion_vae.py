"""The Fashion-MNIST VAE study of docs/studies.md, with its tables and pictures.

    python -m benchmarks.fashion_vae --folder runs --pictures docs/images

A second run with the same folder only analyses. Pictures need Playwright and Chromium.
"""

import argparse
import time
from pathlib import Path

import pandas as pd
from PIL import Image

from dirichlens_torch import VaeStudy, run_study

STUDY = VaeStudy(
    dataset="fashion-mnist",
    betas=(0.01, 0.1, 1, 4, 10, 30, 50),
    mmd_betas=(1, 4, 30, 50, 100, 200, 500, 1000),
    epochs=4,
    probe_examples=2500,
    analysis={"chains": 2, "sweeps": 100, "points": 2000},
)
MEASURES = ("held_out_entropy", "total_correlation", "components")
GRIDS_OF = ("beta-VAE, beta 0.01", "beta-VAE, beta 10", "MMD-VAE, beta 1")


def save_plots(result, path):
    from tests.support.browser import chromium

    parts = []
    for index, measure in enumerate(MEASURES):
        figure = result.figure(measure)
        figure.update_layout(width=1260 // len(MEASURES), height=360)
        plot = figure.to_html(full_html=False, include_plotlyjs=index == 0, config={"staticPlot": True})
        parts.append(f"<div>{plot}</div>")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1320, "height": 420}, device_scale_factor=1.5)
        page.set_content(
            f'<main style="display:flex;gap:12px;padding:8px;font:14px sans-serif">{"".join(parts)}</main>'
        )
        page.wait_for_selector(f".main-svg >> nth={3 * len(MEASURES) - 1}")
        page.locator("main").screenshot(path=path)


def save_grids(result, path):
    """A row of grids for each of `GRIDS_OF`. The grid of components is cut to the height of the others."""
    width, height = result.grids[GRIDS_OF[0]]["prior"].size
    sheet = Image.new("L", (4 * (width + 12) - 12, len(GRIDS_OF) * (height + 12) - 12), "white")
    for row, name in enumerate(GRIDS_OF):
        for column, grid in enumerate(result.grids[name].values()):
            shown = grid.crop((0, 0, width, min(height, grid.height)))
            sheet.paste(shown, (column * (width + 12), row * (height + 12)))
    sheet.save(path, optimize=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, help="keeps the networks")
    parser.add_argument("--pictures", type=Path, help="the folder for the pictures")
    arguments = parser.parse_args()

    began, working = time.perf_counter(), time.process_time()
    result = run_study(STUDY, folder=arguments.folder)
    print(f"{time.perf_counter() - began:.0f} s elapsed, {time.process_time() - working:.0f} s of CPU time")
    print(result.table().drop(columns="name").round(2).to_csv(index=False))
    last_rows = pd.DataFrame({name: curve[-1] for name, curve in result.training.items()}).T
    print(last_rows.round(3).to_string())
    for name, cause in result.failures.items():
        print(f"{name} failed: {cause}")
    if arguments.pictures:
        save_plots(result, arguments.pictures / "fashion-vae.png")
        save_grids(result, arguments.pictures / "fashion-vae-grids.png")


if __name__ == "__main__":
    main()
