"""The CNN findings of Jamroż, Kurdziel and Opala (2020), tried at a scale that one core can afford.

    python -m benchmarks.paper_claims --folder runs            # every study
    python -m benchmarks.paper_claims demo depth --folder runs

A second run with the same folder only analyses. The tables of docs/studies.md are what it prints.
"""

import time
from pathlib import Path

import click
import pandas as pd

from dirichlens.studies.demo import DEMOS
from dirichlens_torch import run_study

DEMO = DEMOS["paper"].study
BRIEF = {"controls": [], "neuron_folds": ["units"]}
DROPOUT = BRIEF | {"conditions": ["true", "true+dropout"], "layers": [7, 8]}
DEEP = {"conditions": ["true"], "layers": None, "neuron_folds": ["units"]}
FASHION = {"dataset": "fashion-mnist", "train_examples": 512, "probe_examples": 700, "copies": 6}
FASHION |= {"batch_size": 32}
STUDIES = {
    "demo": {},
    "augmented": BRIEF | {"conditions": ["augmented"]},
    "narrow": DROPOUT | {"architectures": ["8x64"]},
    "wide": DROPOUT | {"architectures": ["8x192"]},
    "depth": DEEP | {"architectures": ["11x64", "11x128"]},
    "fashion": FASHION
    | {
        "architectures": ["8x64"],
        "conditions": ["true", "augmented", "true+dropout", "random"],
        "layers": [7, 8],
    },
    "fashion-depth": FASHION | DEEP | {"architectures": ["11x64"]},
}
SHOWN = [
    "held_out_entropy",
    "held_out_entropy_low",
    "held_out_entropy_high",
    "label_information",
    "components",
]


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(STUDIES)))
@click.option("--folder", type=click.Path(file_okay=False, path_type=Path), help="Keeps the networks.")
def main(names, folder):
    for name in names or STUDIES:
        began = time.process_time()
        result = run_study(DEMO.changed(STUDIES[name]), folder=folder, progress=False)
        print(f"\n{name}: {time.process_time() - began:.0f} s of processor time")
        table = result.table().reindex(columns=["condition", "position", "rows", "dims", "verdict", *SHOWN])
        print(table.round(2).to_string(index=False))
        last = pd.DataFrame({network: curve[-1] for network, curve in result.training.items()}).T
        print(last.groupby(result.conditions, sort=False).mean().round(2).to_string())
        print(*(f"{job} failed: {cause}" for job, cause in result.failures.items()), sep="\n", flush=True)


if __name__ == "__main__":
    main()
