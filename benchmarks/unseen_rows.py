"""What the last 2,000 rows of a file gain over the diagonal Gaussian, from models of its first rows.

    pip install zuko
    python -m benchmarks.unseen_rows ACTIVATIONS.npy [--rows 1000 --rows 4000] [--sweeps 600] [--folds 5]

The peers are tuned on a fifth of the training rows. Times are processor time.
"""

import copy
import time
from itertools import product

import click
import numpy as np
from scipy import stats
from sklearn.mixture import GaussianMixture

import dirichlens as dl

UNSEEN = 2000


def learned(train, test, **settings):
    fit = dl.fit(train, threads=1, **settings)
    return fit.score_samples(test), fit


def fixed(train, test, **settings):
    return learned(train, test, **settings | {"prior": dl.Prior(), "folds": 0})


def gaussian_mixture(train, test):
    cut, unit = len(train) * 4 // 5, train.var(axis=0).min()

    def fitted(rows, count, ridge):
        return GaussianMixture(count, reg_covar=ridge * unit, max_iter=20, tol=0.01, random_state=0).fit(rows)

    counts = [count for count in (2, 4, 8, 16, 32, 64) if len(train) / 1500 <= count <= len(train) / 30]
    count, ridge = max(
        product(counts, (0.003, 0.03, 0.3)), key=lambda each: fitted(train[:cut], *each).score(train[cut:])
    )
    return fitted(train, count, ridge).score_samples(test), f"{count} components, ridge {ridge}"


def flow(train, test):
    """A masked autoregressive flow, stopped when the validation rows have not gained for five epochs."""
    import torch
    import zuko

    torch.manual_seed(0)
    mean, spread, cut = train.mean(axis=0), train.std(axis=0), len(train) * 4 // 5
    rows, unseen = (torch.tensor((each - mean) / spread, dtype=torch.float32) for each in (train, test))
    model = zuko.flows.MAF(train.shape[1], transforms=5, hidden_features=(256, 256))
    optimiser, best, epoch = torch.optim.Adam(model.parameters(), 1e-3), (-np.inf, 0, None), 0
    while epoch < best[1] + 5:
        epoch += 1
        for batch in rows[torch.randperm(cut)].split(128):
            optimiser.zero_grad()
            (-model().log_prob(batch).mean()).backward()
            optimiser.step()
        with torch.no_grad():
            if (score := float(model().log_prob(rows[cut:]).mean())) > best[0]:
                best = score, epoch, copy.deepcopy(model)
    with torch.no_grad():
        return best[2]().log_prob(unseen).numpy() - np.log(spread).sum(), f"{best[1]} epochs"


@click.command()
@click.argument("activations", type=click.Path(exists=True))
@click.option("--rows", "counts", multiple=True, type=int, default=(1000, 4000, 23_600))
@click.option("--sweeps", default=600)
@click.option("--folds", default=5)
def main(activations, counts, **settings):
    X = np.load(activations).astype(float)
    for count in counts:
        train, test = X[:count], X[-UNSEEN:]
        reference = stats.norm(train.mean(axis=0), train.std(axis=0)).logpdf(test).sum(axis=1)
        for model in (learned, fixed, gaussian_mixture, flow):
            began = time.process_time()
            scores, about = model(train, test, **settings if model in (learned, fixed) else {})
            gain, seconds = np.mean(scores - reference), time.process_time() - began
            print(f"{count} rows, {model.__name__}: {gain:.2f} nats in {seconds:.0f} s; {about}", flush=True)


if __name__ == "__main__":
    main()
