"""The topic model: planted topics, shuffled views, a sweep beside tomotopy's, and two layers of distilgpt2.

python -m benchmarks.topics planted|shuffled [--seeds N] [--documents N]
python -m benchmarks.topics scarce
pip install tomotopy && python -m benchmarks.topics speed
apt install fortunes && python -m benchmarks.topics layers /usr/share/games/fortunes
"""

import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy import sparse

import dirichlens as dl
from dirichlens.topics.chain import TopicChain, tokens_of
from dirichlens.topics.priors import Priors
from tests.topics.planted import planted, shuffled, worst_cosine

SUBJECTS = ("computers", "food", "law", "love", "politics", "science", "sports", "startrek")


@click.group()
def main():
    pass


def over_seeds(command):
    seeds, documents = click.option("--seeds", default=10), click.option("--documents", default=300)
    return seeds(documents(command))


def line_for(views, seed):
    began = time.process_time()
    fit = dl.fit_topics(views, shared=4, private=2, seed=seed, threads=1, progress=False)
    line = {"verdict": fit.verdict, "shares": [view.shares for view in fit.report.views]}
    return fit, line | {"gain": fit.report.prediction_gain.mean, "seconds": time.process_time() - began}


@main.command("planted")
@over_seeds
def recovery(seeds, documents):
    lines = []
    # The warm-up was designed on seeds below 100.
    for seed in range(100, 100 + seeds):
        truth = planted(seed, documents)
        fit, line = line_for(truth.views, seed)
        found = zip((view.shared_fraction for view in fit.report.views), truth.fractions, strict=True)
        line["covered"] = sum(each.low <= true <= each.high for each, true in found)
        line["error"] = np.abs(fit.shared_fraction - truth.fractions).max()
        lines.append(line | {"cosine": worst_cosine(fit, truth)})
    print((table := pd.DataFrame(lines)).round(3).to_string())
    print(f"Recovered in {((table.cosine >= 0.9) & (table.error <= 0.08)).sum()} of {seeds} seeds.")
    print(f"{table.covered.sum()} of {2 * seeds} intervals cover the planted fraction.")


@main.command("shuffled")
@over_seeds
def nothing(seeds, documents):
    lines = []
    for seed in range(100, 100 + seeds):
        fit, line = line_for(shuffled(planted(seed, documents).views, seed), seed)
        lines.append(line | {"fitted": [round(view.fitted_fraction.mean, 2) for view in fit.report.views]})
    print((table := pd.DataFrame(lines)).round(3).to_string())
    print(f"Nothing is shared in {sum(each == [False, False] for each in table.shares)} of {seeds} seeds.")


@main.command()
@click.option("--seeds", default=10)
def scarce(seeds):
    """Views that do share topics, with too little data to learn them well."""
    for documents, length in ((20, 60), (60, 15), (170, 15)):
        found = Counter()
        for seed in range(100, 100 + seeds):
            views = planted(seed, documents, length=length).views
            fit = dl.fit_topics(views, shared=4, private=2, chains=1, sweeps=301, warmup=300, threads=1)
            found.update(view.shares for view in fit.report.views)
        counts = f"{found[True]} share, {found[None]} unsettled, {found[False]} wrongly nothing"
        print(f"{documents} documents of {length} words in each view: {counts}")


@main.command()
def speed():
    """tomotopy gets both views' words as one document, and as many topics as a word here can choose from."""
    import tomotopy

    lines, rng, sweeps = [], np.random.default_rng(0), 10
    for shared, private in ((4, 2), (8, 4), (16, 8), (32, 16), (64, 36)):
        count, views = shared + private, planted(0, 1000, shared, private, (500, 2000)).views
        tokens = tokens_of([sparse.csr_array(view) for view in views])
        ours = TopicChain(tokens, rng.integers(count, size=len(tokens.words)), shared, count, Priors.usual(2))
        theirs = tomotopy.LDAModel(k=count, alpha=0.3, eta=0.05, seed=1)
        theirs.optim_interval = 0
        for words in np.split(tokens.words, tokens.starts[2:-1:2]):
            theirs.add_doc(list(map(str, words)))
        rounds = []
        for _ in range(6):
            times = [time.process_time()]
            theirs.train(sweeps, workers=1)
            times.append(time.process_time())
            for _ in range(sweeps):
                ours.sweep(rng)
            times.append(time.process_time())
            for _ in range(sweeps):
                (urns := ours.urns()).log_probabilities(urns.draw(ours.priors, rng).flat)
            rounds.append(np.diff([*times, time.process_time()]) * 1e9 / sweeps / len(tokens.words))
        peer, sweep, more = np.median(rounds[1:], axis=0)
        line = {"topics": count, "tomotopy": peer, "sweep": sweep, "ratio": peer / sweep}
        lines.append(line | {"priors and trace": more, "ratio with those": peer / (sweep + more)})
    print(f"Nanoseconds for each token. tomotopy {tomotopy.__version__}, {tomotopy.isa}.")
    print(pd.DataFrame(lines).round(2).to_string(index=False))


@main.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def layers(folder):
    import torch

    from dirichlens_torch import PretrainedStudy, run_study

    torch.set_num_threads(1)
    rows = []
    for subject in SUBJECTS:
        texts = (" ".join(each.split()) for each in (folder / subject).read_text().split("\n%\n"))
        rows += [(text, subject) for text in texts if 15 <= len(text.split()) <= 45][:60]
    study = PretrainedStudy(
        model="distilbert/distilgpt2",
        layers=["h.0", "h.4"],
        pool="tokens",
        skip_first_token=True,
        controls=(),
        analysis={"dims": 32, "chains": 1, "sweeps": 60, "folds": 0, "describe": False, "points": 100},
    )
    with tempfile.TemporaryDirectory() as scratch:
        pd.DataFrame(rows, columns=["text", "label"]).to_csv(data := Path(scratch) / "texts.csv", index=False)
        fits = run_study(study, data=data).fits
    topics = dl.fit_topics(fits, threads=1)
    print(topics, topics.advice, *topics.notices, sep="\n")
    tables = topics.tables()
    print(
        tables["views"].iloc[:, :9].round(3).to_string(), tables["predictions"].round(3).to_string(), sep="\n"
    )
    print(tables["topics"].round(2).to_string(max_colwidth=110))


if __name__ == "__main__":
    main()
