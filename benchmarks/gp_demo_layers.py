"""What an early and a late layer of the demo's networks share, under true and under random labels.

python -m benchmarks.gp_demo_layers [--layers 2 8] [--seed 0] [--shuffle]
"""

import argparse

import numpy as np
import torch

from dirichlens.steps import Site
from dirichlens.studies.demo import DEMOS
from dirichlens.studies.plan import cnn_groups
from dirichlens_torch import fit_latent_gp
from dirichlens_torch.cnn.training import CnnTraining
from dirichlens_torch.data.sources import study_data

DEMO = DEMOS["labels"].study


def demo_layers():
    """For each of the demo's networks: its title, its layers by number, and the probe digits' labels."""
    data = study_data(DEMO, Site())
    for network, *_ in cnn_groups(DEMO):
        recorded = CnnTraining(DEMO, network, data, torch.device("cpu")).advance().recorded
        yield (
            network.title(DEMO),
            {layer: values for (_, layer), values in recorded.items()},
            data.test_labels,
        )


def describe(title, fit, labels):
    pair = fit.report.pairs[0]
    print(f"{title}: {fit.verdict}. {fit.advice}", *fit.notices, sep="\n  ")
    print(f"  shared {pair.shared}; overlap {_spread(pair.overlap)}; linear CKA {pair.cka:.2f}")
    within = sum((labels == digit).mean() * fit.latent_mean[labels == digit].var(0) for digit in set(labels))
    print(
        "  share of each dimension that the digit explains:", (1 - within / fit.latent_mean.var(0)).round(2)
    )
    for view, weights in zip(fit.report.views, fit.relevance, strict=True):
        print(f"  {view.name}: private {view.private}; effective {_spread(view.effective_dimension)}")
        print(f"    PCA's ratio {view.participation_ratio:.2f}; noise {view.noise:.1%}")
        print("    relevance", weights.round(3).tolist(), flush=True)


def _spread(measure):
    return f"{measure.mean:.2f} ({measure.low:.2f} to {measure.high:.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, nargs=2, default=(2, 8))
    parser.add_argument("--latent-dims", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--shuffle", action="store_true", help="a control: one network, its late rows shuffled"
    )
    arguments = parser.parse_args()
    for title, layers, labels in demo_layers():
        early, late = arguments.layers
        rows = np.random.default_rng(0).permutation(len(labels)) if arguments.shuffle else slice(None)
        views = {f"layer {early}": layers[early], f"layer {late}": layers[late][rows]}
        describe(title, fit_latent_gp(views, latent_dims=arguments.latent_dims, seed=arguments.seed), labels)
        if arguments.shuffle:
            break


if __name__ == "__main__":
    main()
