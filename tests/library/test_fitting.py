"""Whole runs: seeds, checkpoints, stopping, and what a fit offers."""

import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks

import dirichlens as dl
from dirichlens.arrays import pack
from dirichlens.fitting.run import Run
from dirichlens.fitting.work import MixtureWork
from dirichlens.mixture.checkpoint import Checkpoint
from dirichlens.steps import GivenInput, Task, store_files
from tests.library.twin import blobs

X, CLASSES = blobs(3, 240, 5, centres=3)
OVERLAPPING, _ = blobs(0, 200, 3, centres=6, distance=1.5)
SHORT = {"chains": 2, "sweeps": 40, "points": 200, "folds": 2}


@pytest.fixture(scope="module")
def fit():
    return dl.fit(X, labels=np.array(["cat", "dog", "eel"])[CLASSES], sweeps=200, points=1000)


def test_a_fit_finds_clear_clusters_from_every_start(fit):
    assert len(set(fit.trace["components"][:, 0])) > 1
    assert fit.verdict in ("converged", "stable")
    assert fit.report.label_agreement.adjusted_rand == 1
    assert fit.report.component_distribution[3] > 0.9
    assert fit.certainty.min() > 0.9
    assert fit.partitions.shape == (4, 100, 240)
    assert (
        fit.relative_entropy.minimum - 0.05
        < fit.predictive.relative_entropy().mean
        < fit.relative_entropy.maximum + 0.05
    )
    assert (
        fit.held_out_entropy.mean
        < fit.relative_entropy.mean
        < dl.predictive(X, CLASSES).relative_entropy().mean
    )
    assert fit.relative_entropy.low <= min(fit.relative_entropy.per_chain)


def test_the_search_removes_the_dependence_on_the_start():
    digits = PCA(16).fit_transform(load_digits().data[:700])
    init = [np.zeros(700), np.arange(700) // 5]
    plain, searched = (
        dl.fit(digits, init=init, sweeps=160, points=200, search=on, split_merge=0, prior=dl.Prior(), folds=0)
        for on in (0, 1)
    )
    assert plain.verdict == "disagree"
    assert searched.verdict == "stable"
    assert searched.trace["log_joint"][:, -1].min() > plain.trace["log_joint"][:, -1].max()


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_a_chain_draws_the_same_across_a_checkpoint(covariance):
    whole, part = (dl.Chain(OVERLAPPING, seed=5, split_merge=3, covariance=covariance) for _ in range(2))
    resumed = dl.Chain.resume(OVERLAPPING, part.step(7).checkpoint()).step(13)
    assert resumed.checkpoint() == whole.step(20).checkpoint()
    assert resumed.log_joint == whole.log_joint
    assert dl.Chain(OVERLAPPING, seed=6).step(20).log_joint != whole.log_joint
    with pytest.raises(dl.InputError, match="other data"):
        dl.Chain.resume(OVERLAPPING + 1, part.checkpoint())


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_a_run_resumed_after_every_sweep_gives_the_same_bytes(covariance):
    options, labels = (
        SHORT | {"covariance": covariance, "holdout": 0.1, "describe": False},
        np.arange(200) % 3,
    )
    given, files, checkpoint = GivenInput("the array", OVERLAPPING, labels), {}, None
    while not (step := (work := MixtureWork(Task([given], options, files, checkpoint))).advance(0, 1)).result:
        store_files(step, files)
        checkpoint = work.checkpoint()
    assert step.result.to_bytes() == dl.fit(OVERLAPPING, labels=labels, threads=2, **options).to_bytes()


def test_threads_change_no_draw():
    rows = blobs(1, 1300, 16)[0]
    one, two = (dl.fit(rows, threads=count, **SHORT | {"sweeps": 10}) for count in (1, 2))
    assert one.to_bytes() == two.to_bytes()


def test_extending_equals_running_longer():
    settings = SHORT | {"warmup": 20, "draws": 8}
    longer = dl.fit(OVERLAPPING, **settings | {"sweeps": 100})
    assert dl.fit(OVERLAPPING, **settings).extend(60).to_bytes() == longer.to_bytes()
    assert longer.draw_sweeps.tolist() == [35, 51, 67, 83, 99]


def test_a_run_stops_once_stable():
    stopped = dl.fit(X, sweeps=100_000, warmup=50, stop_when_stable=True, points=200, folds=2)
    assert stopped.report.sweeps == 150
    assert stopped.verdict in ("converged", "stable")
    assert stopped.partitions.shape[1] == 100


def test_ctrl_c_returns_what_was_sampled():
    script = (
        "import signal, numpy as np, dirichlens as dl\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "X = np.random.default_rng(0).normal(size=(50, 2))\n"
        "fit = dl.fit(X, sweeps=10**7, progress=True, points=100)\n"
        "print(fit.trace['alpha'].shape == (4, fit.report.sweeps), fit.notices[-1])"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        shown = b""
        while b"nats" not in shown and process.poll() is None:
            shown += process.stderr.read1()
        process.send_signal(signal.SIGINT)
        printed, _ = process.communicate()
    assert process.returncode == 0
    assert printed.startswith(b"True The run ended")


def test_tables_keep_their_ids_and_new_ones_name_their_parent():
    run = Run.start(X, dl.FitOptions(chains=1, sweeps=40, folds=0), CLASSES, [np.zeros(240)])
    known, opened = {0}, 0
    for seating in run.advance(seconds=1000).seatings:
        (room,) = seating["chains"]
        for table, parent in zip(room["tables"], room["parents"], strict=True):
            assert parent == -1 if table in known else parent in known
            opened += table not in known
        assert np.sum(room["mix"], axis=1).tolist() == room["sizes"]
        known = set(room["tables"])
    assert 0 in known
    assert opened >= 2


def test_held_out_density_is_the_score_of_the_rows_set_aside():
    fit = dl.fit(X, holdout=0.25, **SHORT)
    aside = np.delete(X, fit.rows, axis=0)
    assert (len(aside), len(fit.labels)) == (60, 180)
    assert fit.report.held_out_log_density.mean == pytest.approx(fit.score_samples(aside).mean())


def test_a_fixed_alpha_and_the_paper_preset():
    assert set(dl.fit(X, alpha=2.5, **SHORT).trace["alpha"].ravel()) == {2.5}
    paper = dl.fit(X, preset="paper", sweeps=10, points=200, dims=3)
    assert paper.trace["proposals"].tolist() == [[0] * 10]
    assert not paper.prepared.projection.origin.any()
    chain = dl.Chain(paper.prepared.values, prior=dl.Prior(expected_components=7)).step(10)
    assert chain.log_joint == paper.trace["log_joint"][0, -1]


def test_a_saved_fit_opens_whole(fit, tmp_path):
    fit.save(tmp_path / "fit.npz")
    loaded = dl.load(tmp_path / "fit.npz")
    assert loaded.to_bytes() == fit.to_bytes()
    np.testing.assert_array_equal(loaded.score_samples(X), fit.score_samples(X))
    for content, message in ((fit.to_bytes()[:-99], "damaged"), (pack("fit", 99, {}, {}), "Upgrade")):
        (tmp_path / "other.npz").write_bytes(content)
        with pytest.raises(dl.InputError, match=message):
            dl.load(tmp_path / "other.npz")


def test_traces_export_to_arviz(fit):
    tree = fit.to_arviz()
    assert tree["warmup_posterior"]["alpha"].shape == (4, 100)
    assert tree["posterior"]["alpha"].dims == ("chain", "draw")
    np.testing.assert_array_equal(tree["posterior"]["log_joint"], fit.trace["log_joint"][:, 100:])


def test_the_estimator_recovers_clusters():
    estimator = dl.DirichletProcessMixture(chains=2, sweeps=60, random_state=0)
    assert len(set(zip(estimator.fit_predict(X), CLASSES, strict=True))) == estimator.n_components_ == 3
    rows, components = estimator.sample(30)
    np.testing.assert_array_equal(estimator.predict(rows), components)


def test_the_estimator_reads_rows_as_fit_does():
    settings = {"chains": 1, "sweeps": 4, "folds": 2, "resolution": 0.3, "scale": "units"}
    estimator = dl.DirichletProcessMixture(random_state=0, **settings).fit(X)
    assert estimator.coarse_entropy_ == dl.fit(X, progress=False, describe=False, **settings).coarse_entropy


@parametrize_with_checks([dl.DirichletProcessMixture(chains=2, sweeps=4, folds=0, threads=1)])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "damage",
    [{"alpha": -1.0}, {"proposals": 10**9}, {"sweeps": 5}, {"labels": np.arange(len(X))}],
    ids="".join,
)
def test_a_checkpoint_that_does_not_add_up_is_refused(damage):
    saved = Checkpoint.from_bytes(Run.start(X, dl.FitOptions(chains=1)).checkpoint())
    with pytest.raises(dl.InputError, match="damaged"):
        Checkpoint.from_bytes(replace(saved, chains=[saved.chains[0]._replace(**damage)]).to_bytes())
